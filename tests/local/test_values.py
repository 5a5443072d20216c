from datetime import date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub.local import values

NOW = datetime(2026, 12, 26, 12, tzinfo=timezone.utc)
CHRISTMAS = datetime(2026, 12, 25).astimezone()


def moment(text):
    return values.moment(text, NOW)


@pytest.mark.parametrize(
    ("reader", "typed", "meant"),
    [
        *((values.number, each, 1.5) for each in ("1.5", " +1.50 ", 1.5, "15e-1")),
        *((values.whole, each, 10**6) for each in ("1_000_000", "1,000,000", 1e6, "1000000.0")),
        *((values.duration, each, 5400) for each in (5400, "90m", "1h30m", "1.5H", "5400 s")),
        (values.duration, "1 hour 30 Minutes", 5400),
        (values.duration, "250ms", 0.25),
        (values.duration, "1.1h", 3960),
        (values.duration, "2w", 14 * 86_400),
        *((values.size, each, 2_000_000) for each in ("2MB", "2 mb", "2000kB", 2_000_000)),
        (values.size, "1.5 MiB", 1_572_864),
        (values.size, "0.0001", None),
        (values.duration, "0.0001ms", 1e-7),
        (moment, "7D", NOW - timedelta(7)),
        (moment, "90 minutes ago", NOW - timedelta(minutes=90)),
        *((moment, each, CHRISTMAS) for each in ("2026-12-25", "2026/12/25", "25.12.2026")),
        *((moment, each, CHRISTMAS) for each in ("12/25/2026", "25 Dec 2026", "December 25, 2026")),
        (moment, "2026/1/2 9:30", datetime(2026, 1, 2, 9, 30).astimezone()),
        *((moment, each, NOW) for each in ("2026-12-26T12:00:00.000Z", "2026-12-26 13:00+01:00")),
    ],
)
def test_a_spelling_means_what_it_says(reader, typed, meant):
    assert reader(typed) == meant


@pytest.mark.parametrize(
    ("reader", "typed"),
    [
        *((values.number, each) for each in ("1,5", "1,000")),
        *((values.duration, each) for each in ("1,5h", "1M", "3 months", "1y", "1:30")),
        *((values.size, each) for each in ("2M", "2k", "1,5MB")),
        *((moment, each) for each in ("01/02/2026", "1.2.2026", "10/11/12", "1M")),
    ],
)
def test_an_ambiguous_spelling_is_refused_as_that(reader, typed):
    assert reader(typed) is None
    assert "ambiguous" in values.doubt(typed)


@pytest.mark.parametrize(
    "typed", ["", "-1", "-1h", "nan", "inf", "1e999", True, None, "1h30", "1m1h", "h", "1 5", [1]]
)
def test_nonsense_is_no_value(typed):
    readers = (values.number, values.duration, values.size, moment)
    assert [reader(typed) for reader in readers] == [None] * 4


@given(st.integers(0, 999), st.integers(0, 59), st.integers(0, 59))
def test_the_terms_of_a_duration_add_up(hours, minutes, seconds):
    meant = timedelta(hours=hours, minutes=minutes, seconds=seconds).total_seconds()
    assert values.duration(f"{hours}h {minutes}min{seconds}s") == meant


@given(st.dates(date(1971, 1, 1), date(2200, 1, 1)))
def test_a_date_is_read_rightly_in_any_order_or_not_at_all(day):
    meant = datetime(day.year, day.month, day.day).astimezone()
    assert moment(f"{day:%Y/%m/%d}") == meant
    for typed in (f"{day:%d/%m/%Y}", f"{day:%m/%d/%Y}"):
        assert moment(typed) == (meant if day.day > 12 or day.day == day.month else None)
