"""The ids of a scope's lines that hold a word or a phrase."""

import json
from collections.abc import Iterable, Iterator

from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import fold, holds_literally, phrase_query, words
from lossless.scope.sql import IN_LIST, Scope, id_list
from lossless.sqlite import Connection


class Postings:
    """For one type of record. Each FTS5 query is run once."""

    def __init__(self, db: Connection, scope: Scope, kind: str) -> None:
        self._db = db
        self._scope = scope
        self._kind = kind
        self._table = FTS_TABLES[kind]
        self._in_scope = scope.on_ids(f"{self._table}.rowid")
        self._known: dict[str, list[int]] = {}

    def holding(self, query: str) -> list[int]:
        """In order of id."""
        if query not in self._known:
            (ids,) = self._db.execute(
                f"select json_group_array(rowid) from {self._table}"
                f" where {self._table} match ? and {self._in_scope.sql}",
                (query, *self._in_scope.values),
            ).fetchone()
            self._known[query] = json.loads(ids)
        return self._known[query]

    def holding_literally(self, phrase: str, newest: int = 0) -> set[int]:
        """Punctuation included. With `newest`, only so many lines are read."""
        if words(phrase):
            texts = folded_texts(self._db, self.holding(phrase_query(phrase))[-newest:])
        else:
            texts = self._with_first_character(phrase)
        return {record_id for record_id, text in texts if holds_literally(text, phrase)}

    def lines_in_scope(self) -> float:
        """Roughly: it counts whole days, and ignores the other filters."""
        column = "speech" if self._kind == "text" else "records - speech"
        query = f"select total({column}) from days where day between ? and ?"
        return float(self._db.execute(query, self._scope.days).fetchone()[0])

    def _with_first_character(self, phrase: str) -> Iterator[tuple[int, str]]:
        """Punctuation and emoji are not in the word index, so the lines are scanned."""
        where, values = self._scope.on_ids("scanned.id")
        first = json.dumps([phrase.strip()[0], fold(phrase).strip()[:1]])
        rows = self._db.execute(
            f"select id, text from records scanned where type = ? and {where}"
            " and exists (select 1 from json_each(?) where instr(text, value))",
            (self._kind, *values, first),
        )
        return ((record_id, fold(text)) for record_id, text in rows)


def folded_texts(db: Connection, ids: Iterable[int]) -> Iterator[tuple[int, str]]:
    rows = db.execute(f"select id, text from records where id {IN_LIST}", (id_list(ids),))
    return ((record_id, fold(text)) for record_id, text in rows)
