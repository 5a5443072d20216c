import pytest

from hubbub.protocol.errors import HubbubError
from hubbub.runtime.supervisor.journal import Backoff, check_transition


def test_backoff_doubles_to_its_limit_and_starts_over_after_a_steady_run():
    now = 0
    backoff = Backoff(5, lambda: now)

    def fail_after(seconds):
        nonlocal now
        backoff.run_began()
        now += seconds
        wait = backoff.run_failed()
        now += wait
        return wait

    assert [fail_after(1) for _ in range(8)] == [5, 10, 20, 40, 80, 160, 300, 300]
    assert [fail_after(300), fail_after(301), fail_after(1)] == [300, 5, 10]


def test_a_transition_that_is_not_in_the_table_is_refused():
    with pytest.raises(HubbubError, match="stopped cannot become running"):
        check_transition("stopped", "running")
