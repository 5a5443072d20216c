import pytest

from hubbub.protocol import limits, signing
from hubbub.protocol.errors import HubbubError

NONCE = "0123456789abcdef"


def ask(asker, target):
    return asker.call("VERIFY_REQUEST", target=target.id, nonce=NONCE)["request_id"]


def test_only_the_target_answers_and_only_once(ann, bob):
    answer = {"request_id": ask(ann, bob), "nonce": NONCE, "sig": bob.key.sign(NONCE)}
    assert bob.told("VERIFY_REQUEST")[0]["from"] == ann.id
    assert ann.code("VERIFY_RESPONSE", **answer) == "INVALID_MSG"
    assert bob.code("VERIFY_RESPONSE", **answer | {"nonce": NONCE * 2}) == "INVALID_MSG"
    assert bob.code("VERIFY_RESPONSE", **answer) == "VERIFY_SUCCESS"
    assert bob.code("VERIFY_RESPONSE", **answer) == "VERIFICATION_EXPIRED"
    ann.core.wait(31)
    [outcome] = ann.told("VERIFY_SUCCESS", "VERIFY_FAILED")
    assert (outcome["pubkey"], outcome["sig"]) == (bob.key.pubkey, answer["sig"])


def test_a_wrong_signature_and_silence_both_fail(core, ann, bob):
    wrong, unanswered = ask(ann, bob), ask(ann, bob)
    answer = {"request_id": wrong, "nonce": NONCE, "sig": ann.key.sign(NONCE)}
    assert bob.code("VERIFY_RESPONSE", **answer) == "VERIFY_FAILED"
    core.wait(31)
    assert [each["request_id"] for each in ann.told("VERIFY_FAILED")] == [wrong, unanswered]


def test_a_target_needs_a_key_and_a_session_and_an_asker_has_a_limit(new, ann, bob):
    guest = new().keyless("gus")
    assert ann.code("VERIFY_REQUEST", target=guest.id, nonce=NONCE) == "NO_PUBKEY"
    for _ in range(limits.VERIFICATIONS):
        ask(guest, bob)
    assert guest.code("VERIFY_REQUEST", target="bob", nonce=NONCE) == "LIMIT_REACHED"
    bob.leave()
    assert ann.code("VERIFY_REQUEST", target="bob", nonce=NONCE) == "PARTNER_ABSENT"


@pytest.mark.parametrize(
    "text",
    [
        signing.stock_login("0" * 32, "chal_1", 1),
        signing.native_login("h", "ws://h:1", "0", b""),
        signing.stock({"type": "MSG", "to": "#general", "content": "hi", "ts": 1}),
    ],
)
@pytest.mark.parametrize("stock", [False, True])
def test_weakness_8_no_text_that_means_something_is_passed_on_as_a_nonce(new, text, stock):
    assert len(text) <= 128
    with pytest.raises(HubbubError, match="nonce"):
        new(stock=stock).command("VERIFY_REQUEST", target="@bob", nonce=text)
