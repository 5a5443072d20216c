"""A next step is a tool if one is on offer, and otherwise stays as the hub worded it."""

import re
import string

import pytest

import hubbub
from hubbub.apps.mcp import next_steps
from hubbub.apps.mcp.tool_sets import TOOL_SETS, tools_in
from hubbub.protocol.errors import HubbubError
from hubbub.protocol.next_steps import COMMANDS, step

EVERY_TOOL = tools_in(TOOL_SETS)


def fields(wording):
    return {name for _, name, _, _ in string.Formatter().parse(wording) if name}


def test_each_wording_fits_its_step_and_its_tool():
    for do, wordings in next_steps.TOOLS.items():
        for tool, wording in wordings.items():
            assert fields(wording) == fields(COMMANDS[do]) | {"tool"}
            assert set(re.findall(r"(\w+)=", wording)) <= set(EVERY_TOOL[tool].parameters)


@pytest.mark.parametrize(
    ("sets", "advice"),
    [
        ("mail,team", "`channel action=list` shows them, and `channel action=create` makes one."),
        ("agentchat", "`agentchat_channels` shows them, and `agentchat_create_channel` makes one."),
        ("mail", "`hubbub channel create` makes one. Leave that command to your user."),
    ],
)
def test_a_refusal_names_what_is_on_offer(hub, sets, advice):
    with hubbub.Client() as client, pytest.raises(HubbubError) as refusal:
        client.send("#nowhere", "Hello")
    assert type(refusal.value.message) is str
    assert refusal.value.message.endswith("and `hubbub channel create` makes one.")
    told = next_steps.explain(refusal.value, tools_in(sets.split(",")))
    assert told.endswith(f"{advice} [CHANNEL_NOT_FOUND]")


def test_words_that_only_look_like_a_step_are_left_alone():
    said = "No agent is called '`hubbub who --all` 🙂'. "
    error = HubbubError("RECIPIENT_NOT_FOUND", said + step("list_agents") + " lists everyone.")
    assert next_steps.explain(error, EVERY_TOOL).startswith(
        f"{said}`list_active_sessions all=true`"
    )
    # An older hub sends no steps.
    plain = HubbubError(error.code, error.message)
    assert next_steps.explain(plain, EVERY_TOOL) == f"{error.message} [RECIPIENT_NOT_FOUND]"


def test_a_step_of_a_newer_hub_stays_as_it_came():
    steps = [{"do": "fly", "args": {}, "start": 4, "end": 16}]
    assert next_steps.with_tools("Run `hubbub fly`.", steps, EVERY_TOOL) == "Run `hubbub fly`."


def test_a_step_without_a_command_adds_a_tool_or_nothing():
    error = HubbubError("TALK_BUSY", "End that one first." + step("end_talk"))
    assert (
        next_steps.explain(error, EVERY_TOOL) == "End that one first. Use `talk_end`. [TALK_BUSY]"
    )
    assert next_steps.explain(error, ()) == "End that one first. [TALK_BUSY]"


def test_a_stored_notice_keeps_its_steps(hub, agent):
    hub.script("temp").close()
    sent = agent.call("send_message", to="temp", body="Hello").split()[0]
    with hubbub.Client() as person:
        person.retire("temp")
    assert f"`read_message id={sent}` has your message" in agent.call("check_messages")
    assert "Hello" in agent.call("read_message", id=sent)
