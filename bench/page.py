"""Writing results into the manual: the marked part of docs/internals/speed.md, and its chart."""

from bench import chart, report
from bench.results import Results
from bench.rig import REPOSITORY, BenchError

PAGE, CHART = REPOSITORY / "docs/internals/speed.md", REPOSITORY / "docs/internals/speed.svg"
BEGIN, END = "<!-- ./dev bench writes from here -->", "<!-- to here -->"
PICTURE = f"![Bars for the main figures of the table, hubbub beside its baseline]({CHART.name})"


def write(results: Results) -> None:
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(BEGIN)
    _, ended, after = rest.partition(END)
    if not ended:
        raise BenchError(f"put `{BEGIN}` and `{END}` back in {PAGE}, then run with --redraw")
    CHART.write_text(chart.draw(results), encoding="utf-8")
    block = "\n\n".join([BEGIN, PICTURE, report.text(results), END])
    PAGE.write_text(before + block + after, encoding="utf-8")
