import pytest

from hubbub.hub.doors.visitors import Rates
from hubbub.protocol.errors import HubbubError


def passed(rates, count, now):
    for number in range(count):
        try:
            rates.count_frame(20, now)
        except HubbubError:
            return number
    return count


def test_a_burst_of_100_passes_and_then_20_a_second():
    rates = Rates()
    assert [passed(rates, 500, now) for now in (100, 101, 101, 1000)] == [100, 20, 0, 100]


def test_a_refusal_says_when_the_next_frame_will_pass():
    rates = Rates()
    passed(rates, 100, 0)
    with pytest.raises(HubbubError) as raised:
        rates.count_frame(20, 0)
    assert passed(rates, 5, raised.value.details["retry_after"]) == 1


def test_the_window_before_login_slides():
    rates = Rates()
    assert all(rates.allows_before_login(second) for second in range(30))
    assert not rates.allows_before_login(29.5)


def test_a_nick_can_change_again_after_30_seconds():
    rates = Rates()
    rates.count_nick(0)
    rates.count_nick(30)
    with pytest.raises(HubbubError, match="once in 30 s"):
        rates.count_nick(59)
