"""The one id of a repository's address, however it is spelt."""

import os
import re
from urllib.parse import unquote

# The other hosts at which the large forges serve the same repositories.
FORGES = {
    "github.com": ("ssh.github.com", "www.github.com"),
    "gitlab.com": ("altssh.gitlab.com", "www.gitlab.com"),
    "bitbucket.org": ("altssh.bitbucket.org", "www.bitbucket.org"),
    "dev.azure.com": ("ssh.dev.azure.com", "vs-ssh.visualstudio.com"),
}
_FORGE_OF = {host: forge for forge, others in FORGES.items() for host in (forge, *others)}


def identify(written: str, host: str, path: str) -> tuple[list[str], str]:
    """Return the ids of a remote that git and ssh take to `host` and `path`, and its name.

    The first id is the one that other clones are likeliest to have. A full host name may have been
    redirected to a mirror or a private address, so it gives way only where it looks like an alias.
    """
    reached, spelt = _usual(host, path), _usual(*host_and_path(written))
    is_alias = "." not in spelt[0] or reached[0] in spelt[0]
    if is_alias or (reached[0] in FORGES and spelt[0] not in FORGES):
        return [_id(*reached)], _name(*reached)
    return [_id(*spelt), _id(*reached)], _name(*spelt)


def as_written(url: str, folder: str) -> str:
    """Return the id of `url` taken literally, under which release 0.1 stored things."""
    host, path = host_and_path(url)
    if host:
        return _id(host, _bare(path))
    source = without_git_folder(os.path.realpath(os.path.join(folder, path)))
    return f"path:{source}"


def host_and_path(url: str) -> tuple[str, str]:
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


def is_ssh(url: str) -> bool:
    scheme, has_scheme, _ = url.partition("://")
    return not has_scheme or "ssh" in scheme


def is_host_name(text: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]{0,252}", text, re.ASCII))


def without_git_folder(path: str) -> str:
    parent, name = os.path.split(path)
    return parent if name == ".git" else path


def folder_name(path: str) -> str:
    parent, name = os.path.split(path)
    # The usual name of a bare repository that lies beside its work trees.
    return (os.path.basename(parent) if name == ".bare" else name.removesuffix(".git")) or path


def _usual(host: str, path: str) -> tuple[str, str]:
    host, path = host.lower(), _bare(path)
    host = _FORGE_OF.get(host, host)
    if host.endswith(".visualstudio.com"):
        organisation = host.partition(".")[0]
        host, path = "dev.azure.com", f"{organisation}/{path.removeprefix('DefaultCollection/')}"
    if host == "dev.azure.com":
        parts = [part for part in path.removeprefix("v3/").split("/") if part != "_git"]
        # The project is left out of the address when the repository has its name.
        path = "/".join([*parts[:2], "_git", parts[-1]]) if parts else ""
    return host, path


def _bare(path: str) -> str:
    return path.strip("/").removesuffix(".git")


def _id(host: str, path: str) -> str:
    # The large forges ignore case, so two clones of one repository can differ in it.
    return f"remote:{host}/{path}".lower()


def _name(host: str, path: str) -> str:
    return unquote(path.rpartition("/")[2]) or host
