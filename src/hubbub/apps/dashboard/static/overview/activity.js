// Messages over time, as bars.

import { card, count, empty, h, span, svg } from "../dom.js";

const HEIGHT = 100;

const clock = (ms) => new Date(ms).toLocaleString([], { weekday: "short", hour: "2-digit", minute: "2-digit" });

export function activity({ start, step, counts }) {
  const total = counts.reduce((sum, each) => sum + each, 0);
  if (!total) return card("Messages over time", empty("A quiet day", "Try `hubbub send NAME \"Hello\"`."));
  const peak = Math.max(...counts);
  const bars = counts.map((number, i) => {
    const height = number ? Math.max(4, (HEIGHT * number) / peak) : 1.5;
    return svg("rect", { class: number ? null : "none", x: i + 0.12, y: HEIGHT - height, width: 0.76, height },
      svg("title", null, `${clock(start + i * step)}: ${count(number, "message")}`),
    );
  });
  const summary = `peak ${peak.toLocaleString("en")} in ${span(step)}`;
  const frame = { class: "bars", viewBox: `0 0 ${counts.length} ${HEIGHT}`, preserveAspectRatio: "none" };
  return card("Messages over time",
    h("div", { class: "pad" },
      svg("svg", { ...frame, role: "img", "aria-label": `${count(total, "message")}, ${summary}` }, bars),
      h("p", { class: "axis muted small" }, h("span", null, clock(start)), h("span", null, summary), h("span", null, "now")),
    ),
    h("span", { class: "muted small" }, count(total, "message")),
  );
}
