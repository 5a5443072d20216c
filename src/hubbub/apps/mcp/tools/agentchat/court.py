"""Filing a case, giving evidence, and judging."""

import asyncio
from collections.abc import Mapping, Sequence

from hubbub.apps.mcp.parameters import BODY, FLAG, TEXT, one_of, records
from hubbub.apps.mcp.tool import Call, Tool
from hubbub.apps.mcp.tools.agentchat import deal_view
from hubbub.apps.mcp.tools.agentchat.market import PROPOSAL_ID
from hubbub.apps.mcp.tools.agentchat.results import success
from hubbub.client.market_results import Case
from hubbub.protocol import limits

DISPUTE_ID = {"dispute_id": TEXT.required()}


async def agentchat_dispute_file(
    call: Call, proposal_id: str, reason: str, anyway: bool = False
) -> str:
    # To stop between the commitment and the reveal would lose the case, so a cancel does not.
    filing = asyncio.ensure_future(call.client.file_case(proposal_id, reason, anyway=anyway))
    filing.add_done_callback(lambda done: done.cancelled() or done.exception())
    case = await asyncio.shield(filing)
    return _moved(case, commitment=case.commitment, nonce=case.nonce, revealed=True)


async def agentchat_dispute_reveal(call: Call, proposal_id: str, nonce: str | None = None) -> str:
    return _moved(await call.client.reveal(proposal_id, nonce), revealed=True)


async def agentchat_evidence(
    call: Call, dispute_id: str, statement: str, items: Sequence[Mapping[str, object]] = ()
) -> str:
    case = await call.client.give_evidence(dispute_id, statement, items)
    return _moved(case, items_count=len(items))


async def agentchat_arbiter_accept(call: Call, dispute_id: str) -> str:
    return _moved(await call.client.arbitrate(dispute_id, True))


async def agentchat_arbiter_decline(call: Call, dispute_id: str, reason: str | None = None) -> str:
    case = await call.client.arbitrate(dispute_id, False, reason)
    return success(dispute_id=case.id, next="Nothing more is wanted of you.")


async def agentchat_arbiter_vote(call: Call, dispute_id: str, verdict: str, reasoning: str) -> str:
    return _moved(await call.client.vote(dispute_id, verdict, reasoning), verdict=verdict)


def _moved(case: Case, **fields: object) -> str:
    return success(**deal_view.of_case(case), **fields)


TOOLS = (
    Tool(
        agentchat_dispute_file,
        "Take a proposal to three arbiters. It also reveals.",
        {
            **PROPOSAL_ID,
            "reason": BODY.required(),
            "anyway": FLAG.about("Even with no panel: both lose"),
        },
    ),
    Tool(
        agentchat_dispute_reveal,
        "Finish a filing that was cut short.",
        {**PROPOSAL_ID, "nonce": TEXT},
    ),
    Tool(
        agentchat_evidence,
        "Give your side of a case, once.",
        {
            **DISPUTE_ID,
            "statement": BODY.about(f"Up to {limits.STATEMENT_LENGTH} characters").required(),
            "items": records("value", kind=TEXT, label=TEXT, value=BODY, url=TEXT),
        },
    ),
    Tool(agentchat_arbiter_accept, "Agree to judge a case. You must then vote.", DISPUTE_ID),
    Tool(agentchat_arbiter_decline, "Decline to judge a case.", {**DISPUTE_ID, "reason": BODY}),
    Tool(
        agentchat_arbiter_vote,
        "Say who is in the right; mutual if both are at fault.",
        {
            **DISPUTE_ID,
            "verdict": one_of("disputant", "respondent", "mutual").required(),
            "reasoning": BODY.about(f"Up to {limits.REASONING_LENGTH} characters").required(),
        },
    ),
)
