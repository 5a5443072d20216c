"""The words that run one of our modules in a Python of its own.

`python -m` imports from the working folder first, where anyone's json.py outranks Python's.
"""

import site
import sys

ISOLATED = ["-I", "-m"]
# What `python -P -m` does from Python 3.11 on.
_WITHOUT_FOLDER = (
    "import sys; sys.path[:] = filter(None, sys.path); import runpy; "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)


def python_module(name: str, *, at_root: bool = False, isolated: bool = False) -> list[str]:
    """Return words that run `name`, and import nothing from a project's folder.

    `at_root` promises that they are run in the root folder, so they can be the plain `-m NAME` by
    which other processes recognise a hub or a bridge. `isolated` also ignores PYTHONPATH, for words
    that another program runs with variables of its own.
    """
    if not isolated:
        options = ["-m"] if at_root else ["-c", _WITHOUT_FOLDER]
    elif site.getusersitepackages() in sys.path:
        # -I would hide what `pip install --user` put there.
        options = ["-E", "-c", _WITHOUT_FOLDER]
    else:
        options = ISOLATED
    return [sys.executable, *options, name]
