"""The `key` commands that make, replace or end a key, and tell the hubs."""

import json
import os
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from hubbub.apps.cli.acting import client_for, next_command, refuse_guest
from hubbub.apps.cli.body import read_body
from hubbub.apps.cli.command import UsageError
from hubbub.apps.cli.commands.agents import key_files
from hubbub.apps.cli.output import Output
from hubbub.client.app_client import AppClient
from hubbub.client.link.login import LOCAL
from hubbub.client.manage import key_news
from hubbub.client.trust import joined_hubs
from hubbub.keys import public
from hubbub.keys.key import Key
from hubbub.local.home import Home
from hubbub.local.platform.disk import FileLock
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.names import check_name


def described(path: str, key: Key) -> dict[str, Any]:
    return {"id": key.id, "file": os.path.abspath(path), **key.export()}


def generate(args: Namespace, output: Output) -> None:
    if not args.file:
        refuse_guest(args, "it cannot hold a key")
    path = key_files.path_for(args)
    key_files.keep_for_person(path, None, "make")
    if os.path.lexists(path) and not args.force:
        raise HubbubError(
            "FILE_ERROR",
            f"{path} exists. `hubbub key rotate` replaces a key and keeps its name and mail; "
            "--force starts afresh with one that nothing vouches for.",
        )
    if args.file:
        key = Key.generate(check_name(args.name or "agent"))
        key.save(path)
    elif args.name:
        raise UsageError("--name goes with --file. To change your own name, use `hubbub rename`.")
    else:
        key = _generate_own(args, path)
    output.result(described(path, key), f"Made the key {key.id} in {path}.")


def _generate_own(args: Namespace, path: str) -> Key:
    if key_files.is_person(args) and (hubs := joined_hubs.in_use(Home())):
        raise HubbubError(
            "NOT_ALLOWED",
            f"The hub at {hubs[0]} knows you by your present key. Use `hubbub key rotate`, "
            "or first run `hubbub disconnect` in each connected project.",
        )
    with client_for(args) as client:
        key = Key.generate(client.me.name)
        key.save(path)
        client.add_key(key)
    return key


def rotate(args: Namespace, output: Output) -> None:
    path, old = key_files.load(args)
    key_files.keep_for_person(path, old.id, "rotate")
    # Two rotations of one key would fork its chain, and a hub follows only one branch.
    lock = FileLock(f"{os.path.realpath(path)}.lock")
    try:
        lock.acquire(wait=True)
        old = Key.load(path)
        key = old.rotate()
        # Saved before any hub hears of it, so that no hub can hold a key that is lost.
        key.save(path)
    except OSError as error:
        raise HubbubError("FILE_ERROR", f"Cannot write beside {path}: {error.strerror}.") from error
    finally:
        lock.release()
    _announce(args, output, path, key, f"Replaced the key {old.id} with {key.id} in {path}.")


def announce(args: Namespace, output: Output) -> None:
    path, key = key_files.load(args)
    key_files.keep_for_person(path, key.id, "announce")
    _announce(args, output, path, key, f"The key in {path} is {key.id}.")


def _announce(args: Namespace, output: Output, path: str, key: Key, headline: str) -> None:
    again = next_command(args, "key announce" + (f" --file {path}" if args.file else ""))
    if args.file or key_files.is_person(args):
        urls = key_news.hubs_of(Home())
        hubs = _tell(urls, lambda url: key_news.announce(Home(), url, key), headline, again)
    else:
        # An agent lives on one hub, and its own key may be on no allowlist.
        with client_for(args) as client:
            hubs = _tell([client.url or LOCAL], lambda _: _added(client, key), headline, again)
    output.result({**described(path, key), "hubs": hubs}, headline, *_lines(hubs, "has it"))


def _added(client: AppClient, key: Key) -> bool:
    client.add_key(key)
    return True


def revoke(args: Namespace, output: Output) -> None:
    if args.notice:
        path, notice = None, _read_notice(args.notice)
    else:
        path, key = key_files.load(args)
        notice = key.revocation(args.reason)
    if not (revoked := public.revoked(notice)):
        raise HubbubError(
            "VERIFICATION_FAILED",
            f"{args.notice} is no revocation signed by its key. `hubbub key revoke` prints one.",
        )
    key_files.keep_for_person(path, revoked.id, "revoke")
    if not (args.submit or args.notice):
        output.result(notice, *json.dumps(notice, indent=2).splitlines())
        output.aside("No hub has been told. To end the key, add --submit.")
        return
    headline = f"Handed in the revocation of the key {revoked.id}."
    urls, again = key_news.hubs_of(Home()), "this command again"
    hubs = _tell(urls, lambda url: key_news.revoke(Home(), url, notice), headline, again)
    lines = _lines(hubs, "refuses it from now on") or ["No hub is in use here, so none was told."]
    output.result({"id": revoked.id, "hubs": hubs}, headline, *lines)


def _read_notice(path: str) -> dict[str, Any]:
    try:
        notice = json.loads(read_body(None, path, False, optional=False))
    except (ValueError, RecursionError) as error:
        raise HubbubError(
            "VERIFICATION_FAILED",
            f"{path} is not JSON ({error}). Save only what `hubbub key revoke` prints.",
        ) from None
    return notice if isinstance(notice, dict) else {}


def _tell(urls: list[str], news: Callable[[str], bool], done: str, again: str) -> dict[str, bool]:
    """Return whether each hub knew the key. One that fails keeps no other from being told."""
    hubs, failures = {}, {}
    for url in urls:
        try:
            hubs[url] = news(url)
        except HubbubError as error:
            failures[url] = error
    if failures:
        causes = " ".join(f"{_hub(url)} did not take it: {why}" for url, why in failures.items())
        raise HubbubError(
            next(iter(failures.values())).code,
            f"{done} {causes} Then run {again}.",
            {"hubs": hubs, "failed": list(failures)},
        )
    return hubs


def _lines(hubs: dict[str, bool], effect: str) -> list[str]:
    return [f"{_hub(url)} {effect if knew else 'does not know it'}." for url, knew in hubs.items()]


def _hub(url: str) -> str:
    return "The local hub" if url == LOCAL else f"The hub at {url}"
