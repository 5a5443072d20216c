"""The loop: ask the model, run the tools that it calls, and ask again until it has finished."""

import itertools

import anthropic
from anthropic.types import Message, MessageParam

from hubbub.runtime.api import CRASHED, MISCONFIGURED, RunError, say
from hubbub.runtime.api.hub_tools import HubTools, hub_tools

MOST_TOKENS = 16_000
CUT_OFF = "Your answer was cut off at its length limit, and no tool in it was run. Be briefer."
# A wrong key, a key without the right, and an unknown model or address.
LASTING_REFUSALS = (401, 403, 404)


async def run(prompt: str, model: str, most_turns: int) -> None:
    """A turn is one request to the model. A `most_turns` of 0 is no limit."""
    messages: list[MessageParam] = [{"role": "user", "content": prompt}]
    async with anthropic.AsyncAnthropic() as api, hub_tools() as tools:
        for _ in range(most_turns) if most_turns else itertools.count():
            answer = await _ask(api, model, tools, messages)
            if answer.stop_reason == "max_tokens":
                # Left out of the conversation, since a tool call in it may lack its end.
                say("The answer was cut off at its length limit.", "[note] ")
                messages.append({"role": "user", "content": CUT_OFF})
                continue
            if answer.stop_reason not in ("end_turn", "tool_use"):
                raise RunError(f"The model stopped before it had finished: {answer.stop_reason}.")
            if not (calls := [block for block in answer.content if block.type == "tool_use"]):
                return
            messages.append({"role": "assistant", "content": answer.content})
            messages.append({"role": "user", "content": [await tools.use(call) for call in calls]})
        # A failure, as in the hosts, so that mail which was read and not answered comes back.
        limit = f"Reached the limit of {most_turns} turns (AGENT_MAX_TURNS)."
        say(limit, "[note] ")
        raise RunError(limit)


async def _ask(
    api: anthropic.AsyncAnthropic, model: str, tools: HubTools, messages: list[MessageParam]
) -> Message:
    try:
        async with api.messages.stream(
            model=model,
            max_tokens=MOST_TOKENS,
            system=tools.instructions,
            tools=tools.offered,
            messages=messages,
        ) as stream:
            unfinished = ""
            async for text in stream.text_stream:
                lines, line_break, unfinished = (unfinished + text).rpartition("\n")
                say(lines + line_break)
            say(unfinished)
            return await stream.get_final_message()
    except anthropic.APIStatusError as error:
        lasts = error.status_code in LASTING_REFUSALS
        advice = " Check ANTHROPIC_API_KEY and AGENT_MODEL." if lasts else ""
        message = f"The API refused a request for {model}: {error.message[:500]}{advice}"
        raise RunError(message, MISCONFIGURED if lasts else CRASHED) from error
    except anthropic.APIError as error:
        raise RunError(f"No answer came from {api.base_url.host}: {error.message}") from error
