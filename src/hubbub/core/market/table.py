"""The rows that the market and the court add to core/table.py."""

from hubbub.core.court import filing, hearing, panel
from hubbub.core.court import views as case_views
from hubbub.core.market import (
    disputes,
    escrow_queue,
    imports,
    proposals,
    ratings,
    receipts,
    skills,
    views,
)
from hubbub.core.rule import NAME, NOTHING, Rule, survey
from hubbub.protocol import market_frames as frames
from hubbub.protocol.frames import Request

DEADLINES = {"proposal": proposals.lapse, "escrow": proposals.free_stakes, "case": hearing.lapse}

RULES: dict[type[Request], Rule] = {
    frames.RegisterSkills: Rule(skills.register),
    frames.ClearSkills: Rule(skills.clear),
    frames.SearchSkills: survey(skills.search),
    frames.Propose: Rule(proposals.propose),
    frames.Accept: Rule(proposals.accept),
    frames.Reject: Rule(proposals.reject),
    frames.Complete: Rule(proposals.complete),
    frames.Dispute: Rule(disputes.dispute),
    frames.Concede: Rule(disputes.concede),
    frames.GetProposal: Rule(views.get_proposal, bulky=True, active=False, local=True),
    frames.ListProposals: survey(views.list_proposals),
    frames.GetRating: Rule(ratings.get_rating, local=True),
    frames.Leaderboard: survey(ratings.leaderboard),
    frames.ListReceipts: survey(receipts.listing),
    frames.ImportReceipts: Rule(imports.take_receipts, NAME, bulky=True),
    frames.ExportRatings: survey(imports.give_ratings),
    frames.AdminImportRatings: Rule(imports.take_ratings, NOTHING),
    escrow_queue.EventProgress: Rule(escrow_queue.note_progress, NOTHING),
    escrow_queue.EventHandled: Rule(escrow_queue.remove, NOTHING),
    frames.DisputeIntent: Rule(filing.intend, bulky=True),
    frames.DisputeReveal: Rule(filing.reveal, bulky=True),
    frames.ArbiterAccept: Rule(panel.accept, bulky=True),
    frames.ArbiterDecline: Rule(panel.decline, bulky=True),
    frames.Evidence: Rule(hearing.give_evidence, bulky=True),
    frames.ArbiterVote: Rule(hearing.vote, bulky=True),
    frames.GetCase: Rule(case_views.get_case, bulky=True, active=False, local=True),
    frames.ListCases: survey(case_views.list_cases),
}
