"""The search index. It trails the messages, because indexing inside their commit halves the rate.

Beside its words each message is indexed under its sender and its recipient or channel. A search
asks for those too, so it skips other people's mail instead of fetching and rejecting it.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator

# A private-use character is part of a word to the tokenizer, and starts no word of any language.
_MARK = "\ue000"
# Scripts written without spaces are indexed a character at a time.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]"
)

_DOCUMENTS = f"""
    number,
    '{_MARK}' || sender || ' {_MARK}' || coalesce(recipient, 'c' || channel) || ' ' ||
    CASE WHEN length(CAST(body AS TEXT)) = length(body) THEN body ELSE spaced(body) END
    FROM messages WHERE content_type != 'bytes' AND body IS NOT NULL
"""


def _spaced(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", text.replace(_MARK, " ").replace("\0", " "))


class SearchIndex:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        db.create_function("spaced", 1, lambda body: _spaced(body.decode(errors="replace")))
        # A query is split by the index's own tokenizer, so that no input is FTS5 syntax.
        db.executescript("""
            CREATE VIRTUAL TABLE temp.query USING fts5(
                words, tokenize='unicode61 remove_diacritics 2'
            );
            CREATE VIRTUAL TABLE temp.query_terms USING fts5vocab(query, instance);
        """)

    def catch_up(self) -> None:
        indexed, newest = self._db.execute(
            "SELECT indexed, (SELECT max(number) FROM messages) FROM search_progress"
        ).fetchone()
        if newest and newest > indexed:
            self._db.execute(
                f"INSERT INTO search (rowid, words) SELECT {_DOCUMENTS} AND number > ?", (indexed,)
            )
            self._db.execute("UPDATE search_progress SET indexed = ?", (newest,))

    def forget(self, number: int) -> None:
        """Take a message out. Call this while its body is still there."""
        self._db.execute(
            f"INSERT INTO search (search, rowid, words) SELECT 'delete', {_DOCUMENTS}"
            " AND number = ? AND number <= (SELECT indexed FROM search_progress)",
            (number,),
        )

    def terms(self, query: str) -> list[str]:
        """Return the words of `query` as quoted FTS5 terms."""
        words = _spaced(query).split()
        self._db.executemany("INSERT INTO query (rowid, words) VALUES (?, ?)", enumerate(words))
        found = self._db.execute("SELECT term, doc FROM query_terms").fetchall()
        self._db.execute("DELETE FROM query")
        return [f'"{term}"' + "*" * words[place].endswith("*") for term, place in found]

    def matches(
        self, terms: list[str], agent: int, channels: Iterable[int], before: int
    ) -> Iterator[int]:
        """Yield, newest first, the messages of that agent and those channels with every term."""
        self.catch_up()
        parties = " OR ".join([f'"{_MARK}{agent}"', *(f'"{_MARK}c{each}"' for each in channels)])
        rows = self._db.execute(
            "SELECT rowid FROM search WHERE search MATCH ? AND rowid < ? ORDER BY rowid DESC",
            (f"{' AND '.join(terms)} AND ({parties})", before),
        )
        return (number for (number,) in rows)
