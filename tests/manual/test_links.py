import re
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.support.environment import REPOSITORY

README, DOCS = REPOSITORY / "README.md", REPOSITORY / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
INDEXES = [page for page in PAGES if page.name == "README.md"]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    """Each link or picture that stays inside the repository, as a file and an anchor."""
    for block in tokens(page):
        for token in block.children or ():
            if token.type in ("link_open", "image"):
                url = urlsplit(token.attrs.get("href") or token.attrs["src"])
                if not url.scheme:
                    yield (page.parent / (url.path or page.name)).resolve(), url.fragment


def anchors(page):
    """The anchors that GitHub makes of the page's headings."""
    parsed = tokens(page)
    titles = [parsed[n + 1].content for n, t in enumerate(parsed) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_every_link_and_anchor_resolves(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not target.is_file() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_every_page_is_in_an_index_that_the_readme_leads_to():
    listed, waiting = {README}, [README]
    while waiting:
        found = {target for target, _ in links(waiting.pop())} - listed
        listed |= found
        waiting += found.intersection(INDEXES)
    assert set(PAGES) - listed == set()


def test_every_page_that_the_code_names_exists():
    folders = ("src", "tests", "bench", "scripts")
    sources = [path for folder in folders for path in (REPOSITORY / folder).rglob("*.py")]
    # Tests of file claims make up paths too, such as one with a single letter for a name.
    mention = re.compile(r"\bdocs/(?:[a-z]+/)?[\w-]{2,}\.(?:md|svg|png|conf)\b")
    named = {name for path in sources for name in mention.findall(path.read_text("utf-8"))}
    assert named
    assert {name for name in named if not (REPOSITORY / name).is_file()} == set()
