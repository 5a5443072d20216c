import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub.local import text

ANY_TEXT = st.text(
    st.characters(exclude_categories=()) | st.sampled_from("\n\r\t\x1b\x85\u2028\u202e\ud800")
)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("\x1b[2J", r"\x1b[2J"),
        ("a\nb\rc\x00\x7f\x9b", r"a\nb\rc\x00\x7f\x9b"),
        ("\u202eabc\u2066\u200f\u061c", r"\u202eabc\u2066\u200f\u061c"),
        ("\u2028\u2029", r"\u2028\u2029"),
        ("\ud83d", r"\ud83d"),
        ("\U000e0041\ufeff", r"\U000e0041\ufeff"),
    ],
)
def test_what_a_display_would_obey_is_spelt_out(written, shown):
    assert text.harmless(written) == shown


@pytest.mark.parametrize("words", ["café 日本語 שלום", "👩\u200d💻", "می\u200cخواهم", "a\xa0b\\n"])
def test_ordinary_writing_is_left_alone(words):
    assert text.harmless(words) == words


@given(ANY_TEXT)
def test_every_line_of_any_body_is_prefixed_and_inert(body):
    shown = text.quoted(body)
    assert all(line.startswith(text.BODY_PREFIX) for line in shown.splitlines())
    assert {char for char in shown if unicodedata.category(char) in ("Cc", "Cs")} <= set("\n\t")


def test_line_ends_and_tabs_are_shown_as_such():
    assert text.quoted("a\r\n\tb\n\nc\r\n") == "  | a\n  | \tb\n  | \n  | c"


@pytest.mark.parametrize(
    ("body", "start"),
    [
        ("a\nb", "a\nb"),
        ("a\r\nb\r\n", "a\r\nb\r\n"),
        ("a\r\nb\r\nc", "a\r\nb"),
        ("x" * 11, "x" * 10),
    ],
)
def test_a_preview_is_the_start_of_the_body(body, start):
    assert text.preview(body, lines=2, characters=10) == start


def test_a_guest_is_named_by_its_id_first():
    assert text.speaker("bob", "script", "@12") == "bob"
    assert text.speaker('a" to\n', "guest", "@12") == 'guest @12 "a\' to\\n"'


@given(ANY_TEXT, st.integers(3, 20))
def test_clipped_text_fits(words, columns):
    assert text.width(text.clipped(text.harmless(words), columns)) <= columns


def test_width_counts_columns_not_characters():
    assert text.width("日本e\u0301") == 5
    assert text.clipped("日本語日本語", 8) == "日本..."


def test_an_emoji_of_several_characters_is_measured_and_cut_as_one():
    coder = "\U0001f469\u200d\U0001f4bb"
    assert text.width(coder) == text.width("\u2764\ufe0f") == 2
    assert text.clipped(coder * 4, 6) == f"{coder}..."
