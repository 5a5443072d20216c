"""Which project a folder belongs to. It reads git's files: running git costs too much time."""

from __future__ import annotations

import os

from hubbub.protocol.errors import HubbubError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

PROJECT_FILES = (".hubbub.toml", ".biff")
ID_LENGTH = 512
NAME_LENGTH = 100
BRANCH_LENGTH = 200
SHORT_HASH_LENGTH = 7
UNAPPROVED_RELAY = "the relay is not used, since anyone who commits here can change it"

# Such a file holds one path or one branch.
GIT_FILE_CHARACTERS = 8192


class Project:
    """`id` is compared, and `name` is shown. `top` and `branch` are those of one work tree."""

    def __init__(self, id: str, name: str) -> None:
        self.top = ""
        self.branch: str | None = None
        self.members: tuple[str, ...] = ()
        self.id = _storable(id)
        self.name = _storable(name)[:NAME_LENGTH]
        if len(self.id) > ID_LENGTH:
            import hashlib

            digest = hashlib.sha256(self.id.encode()).hexdigest()
            self.id = self.id[: ID_LENGTH - len(digest)] + digest

    def __repr__(self) -> str:
        return f"Project({self.id!r}, {self.name!r})"


def current_project(
    cwd: str | os.PathLike[str], warn: Callable[[str], None] = lambda problem: None
) -> Project:
    """Identify by the team name, else the remote, else the repository, else the folder.

    A project file that cannot be understood is passed over, and `warn` is told why: anyone who
    commits to a repository can break that file, and it must not block the others' mail.
    """
    folders, git = _up_to_work_tree(cwd)
    if git is None:
        team, members, file_folder = _team(folders, warn)
        top = file_folder or folders[0]
        project = team or _at_path(top)
    else:
        top = folders[-1]
        common = _common_git_folder(git)
        main_tree = _without_git_folder(common)
        # A project file that is not committed is in the main work tree alone.
        if main_tree not in folders:
            folders.append(main_tree)
        team, members, _ = _team(folders, warn)
        project = team or _remote(common) or _at_path(common)
        project.branch = _branch(git)
    project.top, project.members = top, members
    return project


def relay_at(cwd: str | os.PathLike[str]) -> str | None:
    """Return the hub that the nearest project file suggests. Nobody has approved it."""
    from hubbub.local.project_file import read_relay

    folders, git = _up_to_work_tree(cwd)
    if git is not None:
        folders.append(_without_git_folder(_common_git_folder(git)))
    paths = (os.path.join(folder, name) for folder in folders for name in PROJECT_FILES)
    return next(filter(None, map(read_relay, filter(os.path.isfile, paths))), None)


def branch_at(cwd: str | os.PathLike[str]) -> str | None:
    """Return the branch that is checked out, a short hash if none is, or None outside git."""
    git = _up_to_work_tree(cwd)[1]
    return None if git is None else _branch(git)


def _up_to_work_tree(cwd: str | os.PathLike[str]) -> tuple[list[str], str | None]:
    """Return the folders from `cwd` up to the top of its work tree, and that tree's git folder."""
    folders = [os.path.realpath(cwd)]
    while (git := _git_folder(folders[-1])) is None:
        parent = os.path.dirname(folders[-1])
        if parent == folders[-1]:
            break
        folders.append(parent)
    return folders, git


def _branch(git: str) -> str | None:
    head = _read_git_file(os.path.join(git, "HEAD"))
    if not head.startswith("ref:"):
        return _storable(head[:SHORT_HASH_LENGTH]) or None
    branch = head.removeprefix("ref:").strip().removeprefix("refs/heads/")
    # With reftable storage HEAD holds this placeholder, and the branch is in a binary file.
    return None if branch in ("", ".invalid") else _storable(branch)[:BRANCH_LENGTH]


def _storable(text: str) -> str:
    # A path need not be UTF-8, and the hub stores these as text.
    return text.encode(errors="backslashreplace").decode()


def _team(
    folders: list[str], warn: Callable[[str], None]
) -> tuple[Project | None, tuple[str, ...], str | None]:
    """Return the nearest named team, the nearest members, and the folder that defines the team."""
    members: tuple[str, ...] = ()
    members_folder = None
    for folder in folders:
        for file_name in PROJECT_FILES:
            path = os.path.join(folder, file_name)
            # biff also keeps a folder called .biff, in the user's home.
            if not os.path.isfile(path):
                continue
            from hubbub.local.project_file import read_team

            try:
                name, listed = read_team(path, warn)
            except HubbubError as error:
                warn(
                    f"{error.message} Until then it is ignored, which can put you in another "
                    "project, with other claims."
                )
                continue
            if listed and not members:
                members, members_folder = listed, folder
            if name:
                return Project(f"team:{name.casefold()}", name), members, folder
    return None, members, members_folder


def _git_folder(folder: str) -> str | None:
    """Return the git folder of the work tree whose top is `folder`, if it is the top of one."""
    git = os.path.join(folder, ".git")
    if os.path.isfile(os.path.join(git, "HEAD")):
        return git
    pointer = _read_git_file(git)
    if not pointer.startswith("gitdir:"):
        return None
    return os.path.join(folder, pointer.removeprefix("gitdir:").strip())


def _common_git_folder(git: str) -> str:
    """Return the git folder that all work trees share."""
    return os.path.realpath(os.path.join(git, _read_git_file(os.path.join(git, "commondir"))))


def _read_git_file(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return file.read(GIT_FILE_CHARACTERS).strip()
    except OSError:
        return ""


def _remote(common: str) -> Project | None:
    urls = _remote_urls(_read_git_file(os.path.join(common, "config")))
    url = urls.get("origin") or next(iter(urls.values()), "")
    if not url:
        return None
    host, path = _host_and_path(url)
    if not host:
        # A clone of a folder is the same project as that folder.
        return _at_path(os.path.realpath(os.path.join(_without_git_folder(common), path)))
    path = path.strip("/").removesuffix(".git")
    # The large forges ignore case, so two clones of one repository can differ in it.
    return Project(f"remote:{host}/{path}".lower(), path.rpartition("/")[2] or host)


def _remote_urls(config: str) -> dict[str, str]:
    """Return the first URL of each remote in the text of a git config file."""
    urls: dict[str, str] = {}
    remote = ""
    for line in map(str.strip, config.splitlines()):
        setting = line
        if line.startswith("["):
            header, _, setting = line[1:].partition("]")
            section, _, subsection = header.partition(" ")
            remote = subsection.strip(' "') if section.lower() == "remote" else ""
        key, _, value = setting.partition("=")
        if remote and key.strip().lower() == "url":
            urls.setdefault(remote, _config_value(value.strip()))
    return urls


def _config_value(text: str) -> str:
    if text.startswith('"'):
        text = text[1:].partition('"')[0]
    else:
        text = text.partition("#")[0].partition(";")[0].strip()
    return text.replace("\\\\", "\\")


def _host_and_path(url: str) -> tuple[str, str]:
    """Split a remote's URL, dropping user, password, port and query. A folder has no host."""
    scheme, has_scheme, rest = url.partition("://")
    if scheme == "file":
        return "", rest
    if has_scheme:
        # The last @, since a password that was not escaped can hold @ and / itself.
        host, _, path = rest.rpartition("@")[2].partition("/")
        name, _, port = host.rpartition(":")
        return name if name and port.isdigit() else host, path.partition("?")[0]
    # git's short form for ssh. One letter before the colon is a Windows drive.
    pieces = url.partition("/")[0].split("@")
    for place in reversed(range(len(pieces))):
        host, has_colon, _ = pieces[place].partition(":")
        if has_colon and len(host) > 1:
            return host, url.split("@", place)[-1].partition(":")[2]
    return "", url


def _without_git_folder(path: str) -> str:
    parent, name = os.path.split(path)
    return parent if name == ".git" else path


def _at_path(path: str) -> Project:
    path = _without_git_folder(path)
    return Project(f"path:{path}", os.path.basename(path).removesuffix(".git") or path)
