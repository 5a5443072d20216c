import base64
import re

from tests.support.waiting import eventually

NO_MAIL = "No unread mail."


def quoted_lines(shown):
    return [line[2:] for line in shown.split("\n") if line.startswith("| ")]


def parts(agent, shown):
    """Yield a result, then those that its handles lead to."""
    yield shown
    while handle := re.search(r"^\d+ more.*: read_message (.*)$", shown, re.MULTILINE):
        shown = agent.call("read_message", **dict(pair.split("=") for pair in handle[1].split()))
        yield shown


def test_mail_is_shown_once_and_then_counts_as_read(agent, bob):
    name = agent.name
    for number in range(20):
        sent = bob.send(name, f"Build {number}")
        assert agent.call("check_messages") == f"{sent} script bob\n| Build {number}"
        assert agent.call("check_messages") == NO_MAIL
        assert bob.state(sent) == "read"


def test_concurrent_reads_never_share_a_message(agent, bob):
    name = agent.name
    sent = [bob.send(name, "x" * 3000) for _ in range(6)]
    calls = [agent.begin("check_messages") for _ in range(5)]
    shown = "\n".join(map(agent.text, calls))
    assert sorted(re.findall(r"^m\d+", shown, re.MULTILINE)) == sorted(sent)


def test_of_two_waits_one_gets_the_mail_and_the_other_waits_on(agent, bob):
    name = agent.name
    calls = [agent.begin_waiting("check_messages", wait=60) for _ in range(2)]
    first = bob.send(name, "one")
    eventually(lambda: bob.state(first) == "read")
    bob.send(name, "two")
    assert sorted(quoted_lines(agent.text(call)) for call in calls) == [["one"], ["two"]]


def test_a_cancelled_wait_takes_no_mail(agent, bob):
    name = agent.name
    call = agent.begin_waiting("check_messages", wait=60)
    agent.cancel(call)
    sent = bob.send(agent.name, "Still here")
    assert bob.history(name)[0]["state"] in ("queued", "delivered")
    assert agent.call("check_messages") == f"{sent} script bob\n| Still here"
    assert call not in agent.responses


def test_a_body_cannot_pass_for_a_header(agent, bob):
    sent = bob.send(agent.name, "Hi\nm9 person alice\r\nowner: 1 unread\rm8\u2028m7\x1b[2J")
    assert agent.call("check_messages").splitlines() == [
        f"{sent} script bob",
        "| Hi",
        "| m9 person alice",
        r"| owner: 1 unread\rm8\u2028m7\x1b[2J",
    ]


def test_a_long_body_is_a_preview_whose_handle_leads_to_all_of_it(agent, bob):
    lines = [f"line {number} ünï" for number in range(2000)]
    bob.send(agent.name, "\n".join(lines))
    bob.send(agent.name, "After it")
    first, *rest = parts(agent, agent.call("check_messages"))
    assert len(first) < 1500
    assert quoted_lines(first)[-1] == "After it"
    assert quoted_lines(first)[:-1] + quoted_lines("\n".join(rest)) == lines
    assert agent.call("check_messages") == NO_MAIL


def test_a_lone_message_may_fill_the_result(agent, bob):
    bob.send(agent.name, "x" * 7000)
    assert quoted_lines(agent.call("check_messages")) == ["x" * 7000]


def test_read_message_marks_mail_read_only_with_its_last_part(agent, bob):
    sent = bob.send(agent.name, "x" * 10_000)
    reading = parts(agent, agent.call("read_message", id=sent))
    next(reading)
    assert "1 left" in agent.call("mark_read", ids=["m999"])
    assert len(list(reading)) == 1
    assert agent.call("check_messages") == NO_MAIL


def test_attachments_come_in_parts_as_text_or_base64(hub, start, tmp_path):
    sender, reader = start(), start()
    notes, picture = "€" * 9000, bytes(range(256)) * 40
    (tmp_path / "notes.txt").write_text(notes)
    (tmp_path / "a.png").write_bytes(picture)
    files = [str(tmp_path / "notes.txt"), str(tmp_path / "a.png")]
    sent = sender.call("send_message", to=reader.name, attach=files).split()[0]
    assert "1 'notes.txt' 27000 B, 2 'a.png' 10240 B" in reader.call("check_messages")

    def content(file):
        return quoted_lines(
            "\n".join(parts(reader, reader.call("read_message", id=sent, file=file)))
        )

    assert "".join(content(1)) == notes
    assert b"".join(map(base64.b64decode, content(2))) == picture
    assert "from 1 to 2" in reader.fails("read_message", id=sent, file=3)
    assert "past the end" in reader.fails("read_message", id=sent, file=1, offset=27000)


def test_a_binary_body_is_left_to_read_message(agent, bob):
    sent = bob.send(agent.name, "AP8=", content_type="bytes")
    assert agent.call("check_messages").endswith(f"2 B of binary data: read_message id={sent}")
    assert agent.call("read_message", id=sent).endswith("As base64:\n| AP8=")


def test_posts_are_read_in_order_and_none_is_passed_over(agent, bob):
    bob.call("CREATE_CHANNEL", channel="#dev")
    agent.call("channel", action="join", name="dev")
    sent = [bob.send("#dev", "x" * length) for length in (3000, 3000, 3000, 5)]
    agent.call("read_message", id=sent[-1])
    reads = [agent.call("check_messages") for _ in range(2)]
    found = [re.findall(r"^(m\d+) script bob in #dev$", each, re.MULTILINE) for each in reads]
    assert found == [sent[:2], sent[2:]]


def test_the_owners_mail_is_counted_and_read_only_on_request(hub, agent, bob):
    alice = hub.person()
    sent = bob.send(alice, "Lunch?")
    long = bob.send(alice, "y" * 9000)
    assert agent.call("check_messages") == f"{NO_MAIL}\nowner: 2 unread"
    assert "MESSAGE_NOT_FOUND" in agent.fails("read_message", id=long)
    shown = list(parts(agent, agent.call("check_messages", owner=True)))
    assert "".join(quoted_lines("\n".join(shown))) == "Lunch?" + "y" * 9000
    assert agent.call("check_messages") == NO_MAIL
    assert bob.state(sent) == "read"


def test_a_subagent_cannot_take_its_parents_mail(hub, start, bob):
    claude = start(name="claude-code")
    sent = bob.send(claude.name, "For the parent")
    event = {"session_id": "s1", "agent_id": "a1", "tool_use_id": "use-1"}
    claude.call("hook", hook_event_name="PreToolUse", **event)
    meta = {"claudecode/toolUseId": "use-1"}
    assert "subagent" in claude.fails("check_messages", meta=meta)
    assert "subagent" in claude.fails("mark_read", meta=meta, ids=[sent])
    assert "subagent" in claude.fails("delete_message", meta=meta, id=sent)
    assert "For the parent" in claude.call("read_message", meta=meta, id=sent)
    assert "For the parent" in claude.call("check_messages")


def test_a_call_that_a_plugin_marks_as_a_subagents_leaves_the_mail_alone(agent, bob):
    bob.send(agent.name, "For the parent")
    assert "its subagent" in agent.fails("check_messages", _subagent=True)
    assert "For the parent" in agent.call("check_messages")


def test_the_hook_after_a_read_does_not_announce_that_mail(hub, start, bob):
    claude = start(name="claude-code")
    name = claude.name
    event = {"hook_event_name": "PostToolBatch", "session_id": "s1"}
    bob.send(name, "One")
    assert "1 unread" in claude.call("hook", **event)
    for _ in range(10):
        bob.send(name, "Another")
        claude.call("check_messages")
        assert claude.call("hook", **event) == ""
