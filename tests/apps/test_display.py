"""What others wrote stays text, piped and on a terminal."""

import re

import pytest

from hubbub.apps.cli import terminal
from hubbub.apps.cli.layout import Line
from hubbub.local import text
from tests.apps.terminal import on_terminal, without_styles

FORGED = "m9 from alice (person) to bob, 2026-01-01 00:00"
HOSTILE = (
    f"\x1b[2J\x1b]0;title\x07[bold red]markup[/] :smile: \u202eevil\ud800\n{FORGED}"
    f"\r{FORGED}\u2028{FORGED}\x85{FORGED}\x0b{FORGED}\n{'.' * 76}{FORGED}\t{'日' * 50}{FORGED}"
)


@pytest.fixture(params=["piped", "terminal", "ascii terminal"])
def page(request, cli, ok):
    def piped(*words):
        return ok(*words).stdout

    def styled(*words):
        env = {"PYTHONIOENCODING": "ascii"} if "ascii" in request.param else {}
        written = on_terminal(cli, *words, env=env)
        assert "\x1b[1m" in written
        plain = without_styles(written)
        assert max(map(text.width, plain.splitlines())) <= 80
        return plain

    return piped if request.param == "piped" else styled


def test_a_body_cannot_act_or_pass_for_a_header(page, hub, bob):
    bob.send(hub.person(), HOSTILE)
    printed = page("inbox")
    header, *body = printed.splitlines()
    assert re.fullmatch(r"m1 from bob \(script\) to alice, [\d: -]{16}", header)
    assert all(line.startswith("  | ") for line in body)
    assert body[0] == r"  | \x1b[2J\x1b]0;title\x07[bold red]markup[/] :smile: \u202eevil\ud800"
    assert re.sub("[\n\t]", "", printed).isprintable()


def test_json_is_exact_and_inert(cli, hub, bob):
    bob.send(hub.person(), HOSTILE)
    result = cli("inbox", "--json")
    assert result.json["messages"][0]["body"] == HOSTILE
    assert result.stdout.isascii()
    assert result.stdout.removesuffix("\n").isprintable()


def test_a_guest_is_marked_with_its_id(page, hub):
    hub.person()
    guest = hub.stock("alice")
    guest.exchange("MSG", to="@alice", content="It is me")
    assert f'm1 from guest {guest.id} "alice" to alice' in page("inbox")
    assert f'guest {guest.id} "alice"  guest' in page("who", "--all")


def test_a_table_fits_80_columns(page, hub):
    agent = hub.script("n" * 32, project={"id": "p", "name": "プロジェクト" * 8})
    agent.call("SET_PRESENCE", status="listening", status_text="\x1b[2J[red]\n" + "日" * 80)
    lines = page("who", "--all").splitlines()
    assert lines[1].split()[:3] == ["NAME", "KIND", "PRESENCE"]
    assert any(line.startswith(r"  status: \x1b[2J[red] ") for line in lines)
    assert any(re.match("n{32}  script +alice +listening", line) for line in lines), lines
    assert all(line.isprintable() and text.width(line) <= 80 for line in lines)


@pytest.mark.parametrize("words", ["who --all", "finger bob"])
def test_plans_reasons_paths_and_branches_stay_text(page, hub, words):
    hostile = f"\x1b[2J[bold red]markup[/]\u202e\n{FORGED}"
    bob = hub.script("bob", project={"id": "p", "name": "p", "branch": hostile})
    assert bob.request("SET_PLAN", plan=hostile)["type"] == "AGENT"
    assert bob.request("CLAIM", paths=["[red]\u202e.py"], reason=hostile)["type"] == "CLAIMS"
    lines = page(*words.split()).splitlines()
    assert any(r"\x1b[2J[bold red]markup[/]\u202e" in line for line in lines)
    assert all(line.isprintable() and not line.startswith("m9") for line in lines)


def test_no_color_and_pipes_get_no_escapes(cli, ok, bob):
    # Not `who`, whose idle times can differ between two runs.
    plain = ok("channel", "list", env={"FORCE_COLOR": "1"}).stdout
    assert "\x1b" not in plain
    assert on_terminal(cli, "channel", "list", env={"NO_COLOR": "1"}) == plain


def test_a_header_tells_what_kind_of_message_it_is(ok, hub, bob):
    alice = hub.person()
    old = alice.send(bob, "old")
    alice.send(bob, "{}", content_type="json", urgent=True, question=True, replaces=old)
    headers = [line for line in ok("history").stdout.splitlines() if line.startswith("m")]
    assert headers[-1].endswith(", urgent, question, JSON, replaces m1, queued")


def test_rich_styles_no_line_of_a_body(monkeypatch):
    styled = []
    monkeypatch.setattr(terminal, "_with_escapes", lambda row, _: styled.append(row) or row.plain)
    monkeypatch.setenv("COLUMNS", "20")
    lines = [Line(words, margin="| ") for words in ("a\tb", "日本", "x" * 20)] * 100
    assert terminal.render(lines) == f"| a       b\n| 日本\n| {'x' * 18}\n| xx\n" * 100
    assert len(styled) == 1
