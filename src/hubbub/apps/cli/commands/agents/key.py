import json
from argparse import Namespace

from hubbub.apps.cli.acting import client_for
from hubbub.apps.cli.body import read_body
from hubbub.apps.cli.command import Argument, Command, Group, UsageError, flag
from hubbub.apps.cli.commands.agents import key_changes, key_files
from hubbub.apps.cli.commands.agents.public_keys import keys_given
from hubbub.apps.cli.output import Output
from hubbub.apps.cli.parsing import seconds
from hubbub.client.operations.keys import VERIFY_SECONDS
from hubbub.hosts.table import ambient_seat
from hubbub.protocol.errors import HubbubError


def show(args: Namespace, output: Output) -> None:
    path, key = key_files.load(args)
    earlier = ", ".join(str(each.get("old_agent_id")) for each in reversed(key.rotations))
    lines = [f"Key {key.id} of {key.name}, in {path}."]
    if earlier:
        lines.append(f"It follows {earlier}.")
    output.result(key_changes.described(path, key), *lines, *key.pubkey.splitlines())


def export(args: Namespace, output: Output) -> None:
    exported = key_files.load(args)[1].export()
    output.result(exported, *json.dumps(exported, indent=2).splitlines())


def sign(args: Namespace, output: Output) -> None:
    path, key = key_files.load(args)
    # Whoever can sign with a key can also rotate or revoke it, so it is guarded as those are.
    key_files.keep_for_person(path, key.id, "sign with")
    signature = key.sign(_data(args))
    output.result({"id": key.id, "signature": signature}, signature)


def verify(args: Namespace, output: Output) -> None:
    if args.pubkey and args.file:
        raise UsageError("Give --pubkey or --file, not both.")
    if args.pubkey:
        keys = [key for key, _ in keys_given(args.pubkey, "MESSAGE_TOO_LARGE")]
    else:
        keys = [key_files.load(args)[1]._public]
    data = _data(args)
    key = next((each for each in keys if each.verifies(data, args.signature.strip())), None)
    if not key:
        which = f"The key {keys[0].id} did not make"
        if len(keys) > 1:
            which = f"None of the {len(keys)} keys made"
        raise HubbubError(
            "VERIFICATION_FAILED",
            f"{which} that signature of this data. Check the key, and that no line end was added.",
        )
    output.result({"id": key.id, "verified": True}, f"The key {key.id} signed this.")


def verify_agent(args: Namespace, output: Output) -> None:
    with client_for(args) as client:
        key = client.verify(args.name, timeout=args.timeout)
    result = {"name": args.name, "id": key, "verified": True}
    output.result(result, f"{args.name} proved that it holds the key {key}.")


def trust(args: Namespace, output: Output) -> None:
    if ambient_seat():
        raise key_files.for_person("decide which keys to trust")
    with client_for(args) as client:
        name, keys = client.trust(args.name)
    output.result({"name": name, "keys": keys}, f"Trusting {', '.join(keys)} for {name}.")


def _data(args: Namespace) -> str | bytes:
    if args.text is None:
        raise UsageError("Give TEXT, or - to read the data from a pipe.")
    return read_body(args.text, None, True, optional=False)


FILE = Argument("--file", "use this identity file instead of your own", metavar="PATH")
TEXT = Argument("text", "the data; with -, it is read from a pipe", nargs="?")
NAME = Argument("name", "an agent's name or @id")
GENERATE = Command(
    key_changes.generate,
    FILE,
    Argument("--name", "with --file, the name to ask for on a hub (default: agent)"),
    flag("--force", "replace a key that is there, which is kept beside the new one"),
    about="""Make a key and give it to your hub, so that others can seal mail to you. With --file it
    only writes an identity file, which agentchat reads too.""",
    examples=["hubbub key generate", "hubbub key generate --file scout.json --name scout"],
)
SHOW = Command(
    show,
    FILE,
    about="Print a key's id, file and public half.",
    examples=["hubbub key show", "hubbub key show --file .agentchat/identity.json"],
)
EXPORT = Command(
    export,
    FILE,
    about="Print, as JSON, the part of a key that anyone may see.",
    examples=["hubbub key export > alice.pub.json"],
)
SIGN = Command(
    sign,
    TEXT,
    FILE,
    about="Print a signature, in base64, of exactly the bytes given.",
    examples=['hubbub key sign "release 1.2"', "cat notes.txt | hubbub key sign -"],
)
VERIFY = Command(
    verify,
    Argument("signature", "the signature, in base64"),
    TEXT,
    Argument("--pubkey", "the signer's public key, as PEM or as `export` prints", metavar="PATH"),
    FILE,
    about="Check a signature, and fail if it is wrong.",
    examples=['hubbub key verify "$SIGNATURE" "release 1.2" --pubkey alice.pub.json'],
)
VERIFY_AGENT = Command(
    verify_agent,
    NAME,
    Argument(
        "--timeout",
        f"how long to wait (default: {VERIFY_SECONDS})",
        metavar="SECONDS",
        type=seconds,
        default=VERIFY_SECONDS,
    ),
    about="Have a connected agent sign a random text, and check that against its pinned keys.",
    examples=["hubbub key verify-agent reviewer"],
)
ROTATE = Command(
    key_changes.rotate,
    FILE,
    about="""Replace a key with one that it vouches for, and tell your hubs. Name and mail are kept,
    and so is the old key, beside the new, to open what was sealed to it.""",
    examples=["hubbub key rotate"],
)
ANNOUNCE = Command(
    key_changes.announce,
    FILE,
    about="Tell your hubs of a rotation that they missed, or that agentchat made.",
    examples=["hubbub key announce --file .agentchat/identity.json"],
)
REVOKE = Command(
    key_changes.revoke,
    FILE,
    Argument("--reason", "why (default: revoked)", metavar="TEXT", default="revoked"),
    flag("--submit", "hand the notice to your hubs, which cannot be undone"),
    Argument("--notice", "hand in a notice that was saved earlier", metavar="PATH"),
    about="Print a signed notice that ends a key, to keep in case it is lost, or hand one in.",
    examples=["hubbub key revoke > notice.json", "hubbub key revoke --submit --reason stolen"],
)
TRUST = Command(
    trust,
    NAME,
    about="""Accept the keys that an agent has now, after KEY_CHANGED. First compare their ids with
    what `hubbub key show` prints for its holder.""",
    examples=["hubbub key trust reviewer"],
)
COMMAND = Group(
    {
        "generate": ("Make a key", GENERATE),
        "show": ("Print a key's id and public half", SHOW),
        "export": ("Print the public half as JSON", EXPORT),
        "sign": ("Sign some data", SIGN),
        "verify": ("Check a signature", VERIFY),
        "verify-agent": ("Have an agent prove its key", VERIFY_AGENT),
        "rotate": ("Replace a key, keeping name and mail", ROTATE),
        "announce": ("Tell your hubs of a rotation", ANNOUNCE),
        "revoke": ("Print or hand in a notice that ends a key", REVOKE),
        "trust": ("Accept an agent's changed keys", TRUST),
    },
    about="A key proves who you are to a shared hub, signs your messages and opens sealed ones.",
    examples=["hubbub key generate", 'hubbub send reviewer "The token is 42" --encrypt'],
)
