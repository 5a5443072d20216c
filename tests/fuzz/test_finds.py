"""What fuzzing has found."""

import copy

import pytest

from hubbub import HubbubError
from hubbub.keys import receipts
from tests.fuzz import doors
from tests.fuzz.targets import RECEIPTS


def test_the_handshake_is_answered_before_frames_that_came_with_it():
    unmasked = b"\x81\x01x"
    written = doors._converse(doors._web, doors.UPGRADE + doors.masked(b"{") + unmasked)
    assert written.startswith(b"HTTP/1.1 101")
    assert written.index(b"INVALID_MSG") < written.index(b"must mask")


@pytest.mark.parametrize("name", ["kind", "completed_by", "amount"])
def test_an_empty_list_in_a_receipt_is_not_taken_for_an_absent_field(name):
    with pytest.raises(HubbubError, match=f"its `{name}` is (not text|out of range)"):
        receipts.check(RECEIPTS[0] | {name: []})


def test_a_concession_without_a_signer_is_refused():
    receipt = copy.deepcopy(next(each for each in RECEIPTS if each["kind"] == "concession"))
    del receipt["signatures"][-1]["signer"]
    with pytest.raises(HubbubError, match="no `signer`"):
        receipts.check(receipt)
