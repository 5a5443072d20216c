"""The main figures as an SVG: a panel for each, with hubbub's bar above its baseline's."""

from html import escape

from bench.catalogue import BENCHMARKS
from bench.figures import MET, MISSED, Figure, Reading, number
from bench.results import Results

COLUMNS, PANEL_WIDTH, PANEL_HEIGHT, MARGIN = 2, 410, 130, 20
NAME_WIDTH, LONGEST_BAR = 74, 240
# It has a background of its own, so it stays readable where the page's theme is not the system's.
STYLE = """
  svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --ours: #0969da; --theirs: #8c959f }
  @media (prefers-color-scheme: dark) {
    svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --ours: #4493f8; --theirs: #656c76 }
  }
  text { font: 13px system-ui, sans-serif; fill: var(--ink, #1f2328) }
  .title { font-size: 14px; font-weight: 600 }
  .note { font-size: 12px; fill: var(--faint, #59636e) }
  .missed { font-size: 12px; font-weight: 600 }
  .paper { fill: var(--paper, #fff) }
  .ours { fill: var(--ours, #0969da) }
  .theirs { fill: var(--theirs, #8c959f) }
"""


def draw(results: Results) -> str:
    panels = [
        panel(figure, reading, benchmark.baseline)
        for name, benchmark in BENCHMARKS.items()
        if name in results.outcomes
        for figure in benchmark.figures
        if figure.headline and (reading := results.outcomes[name].readings.get(figure.key))
    ]
    width = COLUMNS * PANEL_WIDTH + MARGIN
    height = -(-len(panels) // COLUMNS) * PANEL_HEIGHT + MARGIN
    placed = [
        f'<g transform="translate({MARGIN + at % COLUMNS * PANEL_WIDTH} '
        f'{MARGIN + at // COLUMNS * PANEL_HEIGHT})">\n{each}\n</g>\n'
        for at, each in enumerate(panels)
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img">\n'
        f"<title>hubbub beside its baselines</title>\n<style>{STYLE}</style>\n"
        f'<rect class="paper" width="{width}" height="{height}" rx="8"/>\n{"".join(placed)}</svg>\n'
    )


def panel(figure: Figure, reading: Reading, baseline: str) -> str:
    better = "more" if figure.target.comparison == ">=" else "less"
    note = f"{figure.label}; {better} is better"
    if (verdict := figure.verdict(reading)) in (MET, MISSED):
        bound = "at least" if better == "more" else "at most"
        times = "×" if figure.target.of_ratio else ""  # noqa: RUF001
        goal = f"Target: {bound} {figure.target.bound:g}{times}, {verdict.lower()}"
    else:
        goal = ""
    title = figure.headline + (f": {reading.ratio:.2f}×" if reading.ratio else "")  # noqa: RUF001
    parts = [text(0, 14, title, "title"), text(0, 32, note, "note")]
    parts.append(text(NAME_WIDTH, 104, goal, "missed" if verdict == MISSED else "note"))
    bars = [("hubbub", reading.ours, "ours"), (baseline, reading.baseline, "theirs")]
    for top, (name, value, style) in zip((44, 68), bars, strict=True):
        parts.append(text(0, top + 14, name))
        if value is None:
            parts.append(text(NAME_WIDTH, top + 14, "not measured", "note"))
            continue
        length = LONGEST_BAR * max(value, 0) / (max(reading.ours, reading.baseline or 0) or 1)
        box = f'x="{NAME_WIDTH}" y="{top}" width="{length:.1f}" height="18" rx="2"'
        parts.append(f'<rect class="{style}" {box}/>')
        parts.append(text(NAME_WIDTH + length + 6, top + 14, number(value)))
    return "\n".join(parts)


def text(x: float, y: float, words: str, style: str = "label") -> str:
    return f'<text class="{style}" x="{x:.0f}" y="{y}">{escape(words)}</text>'
