"""The identity files in a home's `keys` folder."""

import os

from hubbub.keys.key import Key
from hubbub.local.files import remove_if_present
from hubbub.local.home import Home
from hubbub.protocol.errors import HubbubError

# The person's key, which also opens their agents' sessions on a shared hub.
PERSON = "identity"


def path_of(home: Home, label: str = PERSON) -> str:
    home.refuse_root()
    return os.path.join(home.path, "keys", f"{label}.json")


def load_or_generate(path: str, name: str) -> Key:
    """Return the key at `path`. However many race to make it, all get the same one."""
    if not os.path.lexists(path):
        draft = f"{path}.{os.urandom(4).hex()}.new"
        Key.generate(name).save(draft)
        try:
            os.link(draft, path)
        except FileExistsError:
            pass
        except OSError as error:
            raise HubbubError("FILE_ERROR", f"Cannot write {path}: {error.strerror}.") from error
        finally:
            remove_if_present(draft)
    return Key.load(path)
