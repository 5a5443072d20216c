// Proposals, by state.

import { badge, empty, h, span, when } from "../dom.js";

// In the order of the filter: what is still open comes first.
const TONES = { disputed: "bad", pending: "warn", accepted: "accent", provisional: "accent", completed: "good" };
const ORDER = Object.keys(TONES);
const STEPS = { PROPOSAL: "proposed", ACCEPT: "accepted", REJECT: "rejected", COMPLETE: "completed", DISPUTE: "disputed", DISPUTE_INTENT: "went to court", CONCEDE: "conceded" };

const rank = (status) => (ORDER.includes(status) ? ORDER.indexOf(status) : ORDER.length);

export function price(amount, currency) {
  return amount == null ? null : `${amount.toLocaleString("en", { maximumFractionDigits: 8 })} ${currency ?? ""}`.trim();
}

/** What a proposal's end did to each rating. `names` maps ids to names. */
export function ratingChanges({ rating_changes }, names) {
  const moved = Object.entries(rating_changes ?? {}).filter(([, { change }]) => change);
  return moved.length > 0 && h("div", { class: "line" },
    moved.map(([id, { change }]) => badge(`${names.get(id) ?? id} ${change > 0 ? "+" : "−"}${Math.abs(change)}`, change > 0 ? "good" : "bad")),
  );
}

export function proposalList(proposals, status, choose) {
  if (!proposals.length) return empty("No proposals yet", "Work that you or your agents offer or take shows here. Start with `hubbub market propose`.");
  const groups = new Map([...Map.groupBy(proposals, (each) => each.status)].sort(([a], [b]) => rank(a) - rank(b)));
  const chosen = groups.has(status) ? status : null;
  const filter = (value, { length }) =>
    h("button", { class: "quiet", "data-key": value ?? "all", "aria-pressed": value === chosen, onclick: () => choose(value) }, `${value ?? "all"} ${length}`);
  return [
    h("div", { class: "line states", role: "group", "aria-label": "State" }, filter(null, proposals), [...groups].map(([value, list]) => filter(value, list))),
    h("ul", { class: "rows" }, (groups.get(chosen) ?? [...groups.values()].flat()).map(proposalRow)),
  ];
}

function proposalRow(proposal) {
  const { id, status, task, from_name, to_name, amount, currency, updated_at, dispute_id } = proposal;
  const cost = price(amount, currency);
  return h("li", { class: "proposal", "data-key": id },
    h("details", null,
      h("summary", null,
        h("strong", { class: "clamp" }, task),
        badge(status, TONES[status]),
        h("span", { class: "muted small" }, `${from_name} → ${to_name}`, cost && ` · ${cost}`, dispute_id && " · has a case"),
        h("span", { class: "muted small" }, when(updated_at)),
      ),
      h("dl", { class: "facts small" }, facts(proposal).map(([name, value]) => value && [h("dt", null, name), h("dd", null, value)])),
    ),
  );
}

function facts(proposal) {
  const { id, task, terms, stakes, deadline, steps, dispute_id, from, from_name, to, to_name } = proposal;
  const staked = `${from_name} ${stakes.proposer ?? 0}, ${to_name} ${stakes.acceptor ?? 0}${stakes.held ? " (held)" : ""}`;
  return [
    ["Task", task],
    ["Terms", terms],
    ["Stakes", Boolean(stakes.proposer || stakes.acceptor) && staked],
    ["Steps", steps.length > 0 && steps.map(stepLine)],
    ["Deadline", deadline && `in ${span(deadline - Date.now())}`],
    ["Ratings", !dispute_id && ratingChanges(proposal, new Map([[from, from_name], [to, to_name]]))],
    ["Case", dispute_id && h("a", { href: `#/court/${encodeURIComponent(dispute_id)}` }, "Open in Court")],
    ["Id", h("code", null, id)],
  ].map(([name, value]) => [name, value || null]);
}

function stepLine({ type, by, at, reason, proof }) {
  return h("p", null, `${by} ${STEPS[type] ?? type} `, when(at), (reason || proof) && `: ${reason || proof}`);
}
