// The leaderboard, and the rating history of the agent chosen in it.

import { count, empty, h, svg } from "../dom.js";

const FIRST_RATING = 1200;
// GET_RATING gives this many changes, so a shorter history is the whole of it.
const HISTORY_LENGTH = 100;
const [WIDTH, HEIGHT, LEFT, MARGIN] = [420, 112, 42, 9];

export function leaderboard(leaders, rating, choose) {
  if (!leaders.length) return empty("No ratings yet", "Everyone starts at 1200. Finished work and verdicts move a rating.");
  return [
    rating && history(rating),
    h("ol", { class: "leaders" },
      leaders.map((leader, i) =>
        h("li", { "data-key": leader.agent_id },
          h("button", { "aria-pressed": leader.agent_id === rating?.agent_id, onclick: () => choose(leader.agent_id) },
            h("span", { class: "muted" }, i + 1),
            h("span", { class: "name" }, leader.name),
            h("span", { class: "muted small" }, count(leader.transactions, "dealing")),
            h("strong", null, leader.rating),
          ),
        ),
      ),
    ),
  ];
}

function history({ name, rating, staked, history: changes }) {
  const fresh = changes.length > 0 && changes.length < HISTORY_LENGTH;
  const points = [...(fresh ? [[null, FIRST_RATING]] : []), ...changes];
  const values = points.map(([, value]) => value);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  // One step for each change, however far apart in time: dealings come in bursts.
  const x = (i) => LEFT + (i * (WIDTH - LEFT - MARGIN)) / (points.length - 1);
  const y = (value) => MARGIN + (HEIGHT - 2 * MARGIN) * (high === low ? 0.5 : (high - value) / (high - low));
  const line = values.map((value, i) => `${x(i)},${y(value)}`).join(" ");
  return h("figure", { class: "history pad" },
    h("figcaption", { class: "line" },
      h("strong", null, name),
      h("span", { class: "muted small push" }, count(changes.length, "change"), staked > 0 && ` · ${staked} staked`),
    ),
    points.length > 1 &&
      svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Rating of ${name}: from ${values[0]} to ${rating}` },
        [...new Set([low, high])].map((value) => [
          svg("line", { x1: LEFT, x2: WIDTH - MARGIN, y1: y(value), y2: y(value) }),
          svg("text", { x: 0, y: y(value) + 4 }, value),
        ]),
        svg("polygon", { points: `${LEFT},${y(low)} ${line} ${WIDTH - MARGIN},${y(low)}` }),
        svg("polyline", { points: line }),
        points.map(([at, value], i) =>
          at && svg("circle", { cx: x(i), cy: y(value), r: points.length > 30 ? 1.5 : 3.5 }, svg("title", null, `${value}, ${new Date(at).toLocaleString()}`)),
        ),
      ),
  );
}
