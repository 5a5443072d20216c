import pickle
import re

from hubbub.protocol.errors import CATALOGUE, HubbubError
from tests.support.environment import REPOSITORY


def test_the_source_raises_exactly_the_codes_in_the_catalogue():
    source = "".join(path.read_text() for path in (REPOSITORY / "src").rglob("*.py"))
    raised = set(re.findall(r'(?:HubbubError|super\(\).__init__)\(\s*"([A-Z_]+)"', source))
    assert raised == set(CATALOGUE)


def test_the_manual_lists_every_code_with_its_meaning():
    page = (REPOSITORY / "docs/reference/errors.md").read_text()
    rows = re.findall(r"^\| `([A-Z_]+)` \| (.*) \| `?(\w*)`? ?\|$", page, re.MULTILINE)
    assert {code: (stock or None, meaning) for code, meaning, stock in rows} == CATALOGUE


def test_an_error_crosses_a_process_boundary_whole():
    copy = pickle.loads(pickle.dumps(HubbubError("NO_ANSWER", "Not yet.", {"id": "m1"})))
    assert (copy.code, str(copy), copy.details) == ("NO_ANSWER", "Not yet.", {"id": "m1"})
