import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub.apps.setup.json_document import JsonDocument
from hubbub.apps.setup.json_syntax import Malformed

GAPS = st.lists(
    st.sampled_from([" ", "\t", "\n", "\r\n", "\n  ", '// a, "b" }\n', "/* ] // */", "/*\n*/"]),
    max_size=3,
).map("".join)
SCALARS = st.sampled_from([None, True, 0, -1.5, "", "http://a/*b*/", 'é"\\', "},"])
KEYS = st.sampled_from(["a", "b", "c", "//", "é"])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=3)


def spelt(draw, value):
    """Write a value as a person might, with comments and blanks wherever they may stand."""
    if not isinstance(value, (dict, list)):
        return json.dumps(value, ensure_ascii=False)
    is_object = isinstance(value, dict)
    members = []
    for key in value if is_object else range(len(value)):
        label = f"{json.dumps(key)}{draw(GAPS)}:{draw(GAPS)}" if is_object else ""
        members.append(draw(GAPS) + label + spelt(draw, value[key]) + draw(GAPS))
    comma = "," if members and draw(st.booleans()) else ""
    return ("{%s}" if is_object else "[%s]") % (",".join(members) + comma + draw(GAPS))


def containers(value, path=()):
    if isinstance(value, (dict, list)):
        yield path, value
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from containers(value[key], (*path, key))


def comments(text):
    return [text.count(comment) for comment in ('// a, "b" }', "/* ] // */", "/*\n*/")]


@settings(max_examples=300)
@given(st.data(), OBJECTS, OBJECTS)
def test_removing_an_added_member_gives_back_every_character(data, value, added):
    text = data.draw(GAPS) + spelt(data.draw, value) + data.draw(GAPS)
    document = JsonDocument(text)
    assert document.get(()) == value
    path, parent = data.draw(st.sampled_from(list(containers(value))))
    key = "new" if isinstance(parent, dict) else len(parent)
    vacancy = document.vacancy(path)

    document.put((*path, key), added)
    assert JsonDocument(document.text).get(path) == (
        {**parent, key: added} if key == "new" else [*parent, added]
    )
    document.remove((*path, key))
    if vacancy is not None:
        document.restore(path, vacancy)
    assert document.text == text


@settings(max_examples=300)
@given(st.data(), st.lists(SCALARS, min_size=1, max_size=4))
def test_removing_any_member_keeps_the_others_and_every_comment(data, items):
    text = '{"list":' + spelt(data.draw, items) + "}"
    index = data.draw(st.integers(0, len(items) - 1))
    document = JsonDocument(text)
    document.remove(("list", index))
    assert JsonDocument(document.text).get(("list",)) == items[:index] + items[index + 1 :]
    assert comments(document.text) == comments(text)


@given(OBJECTS, OBJECTS, st.sampled_from([None, 2, 4, "\t"]))
def test_strict_json_stays_strict(value, added, indent):
    document = JsonDocument(json.dumps(value, indent=indent))
    document.put(("x", "y", 0), added)
    assert json.loads(document.text) == {**value, "x": {"y": [added]}}
    if value:
        assert document.text == json.dumps(json.loads(document.text), indent=indent)


def test_a_comment_stays_on_the_line_that_it_is_about():
    document = JsonDocument('{\r\n\t"a": 1 // one\r\n}')
    document.put(("b",), [2])
    assert document.text == '{\r\n\t"a": 1, // one\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}'


def test_of_two_properties_with_one_name_the_later_is_edited():
    document = JsonDocument('{"a": [1], "a": [2]}')
    document.put(("a", 1), 3)
    assert document.text == '{"a": [1], "a": [2, 3]}'


@pytest.mark.parametrize(
    ("text", "problem", "offset"),
    [
        ('{"a": 1 "b": 2}', "expected a comma or }", 8),
        ("{a: 1}", "double quotes", 1),
        ('{"a" 1}', "colon", 5),
        ('{"a": [1,,]}', "expected a value", 9),
        ('{"a": "C:\\Users"}', "backslash", 9),
        ('{"a": 1', "the file ends", 7),
        ("{} /* open", "comment is not closed", 3),
        ("{}{}", "end of the file", 2),
        ("[]", "must be an object", 0),
        ("[" * 5000, "nests too deeply", 201),
    ],
)
def test_a_fault_is_named_and_placed(text, problem, offset):
    with pytest.raises(Malformed) as raised:
        JsonDocument(text)
    assert problem in raised.value.problem
    assert raised.value.offset == offset
