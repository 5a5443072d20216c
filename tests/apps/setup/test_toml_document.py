import pytest

from hubbub.apps.setup.json_syntax import Malformed
from hubbub.apps.setup.toml_document import TomlDocument

OURS = ("mcp_servers", "hubbub")
ENTRY = {"command": 'C:\\a "b"', "args": ["mcp"], "env": {"HUBBUB_HOME": "/é"}}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\n",
        "# only a comment",
        'model = "x"',
        'model = "x"\r\n\r\n[a]\r\nb = nan\r\n',
        'model = "x"\r\nmixed = 1\n\n\n',
        "[mcp_servers]\n",
        '[mcp_servers.a]\ncommand = "a"\n\n# about b\n[b]\nc = 1\n',
        '[mcp_servers.a]\ncommand = "a"\n[b]\n[mcp_servers.c]\ncommand = "c" # last\n',
        'mcp_servers.a.command = "a"\n',
        '[mcp_servers]\na = { command = "a" }\n',
        'mcp_servers = {a = {command = "a"}}\n',
        'mcp_servers = { a = { command = "a" } }\n',
        "mcp_servers = {}\n",
        'text = """\n[mcp_servers.hubbub]\n"""\n[[list]]\na = 1\n',
    ],
)
def test_removing_the_added_table_gives_back_every_character(text):
    document = TomlDocument(text)
    document.put(OURS, ENTRY)
    later = TomlDocument(document.text)
    assert later.get(OURS) == ENTRY
    later.remove(OURS)
    assert later.text == text


def test_removal_takes_subtables_wherever_they_are_and_leaves_comments():
    document = TomlDocument(
        'a = 1\n\n[mcp_servers.hubbub]\ncommand = "x"\n\n[mcp_servers.hubbub.env]\nA = "b"\n\n'
        "# about b\n[b]\nc = 1\n\n[mcp_servers.hubbub.tools.ask]\nenabled = false\n"
    )
    document.remove(OURS)
    assert document.text == "a = 1\n\n# about b\n[b]\nc = 1\n"


def test_fields_change_in_place():
    document = TomlDocument('[mcp_servers.hubbub]\r\ncommand = "x" # mine\r\n\r\n[b]\r\n')
    document.put((*OURS, "command"), "y")
    document.put((*OURS, "env"), {"A": "b"})
    assert document.text == (
        '[mcp_servers.hubbub]\r\ncommand = "y" # mine\r\nenv = {A = "b"}\r\n\r\n[b]\r\n'
    )


def test_a_wrong_shape_is_placed():
    with pytest.raises(Malformed) as raised:
        TomlDocument("a = 1\n[[mcp_servers]]\n").get(OURS)
    assert (raised.value.problem, raised.value.offset) == ("`mcp_servers` must be a table", 8)
