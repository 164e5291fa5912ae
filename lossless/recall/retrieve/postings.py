"""The ids of a scope's lines that hold a word or a phrase."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from lossless.display import without_colours
from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import any_phrase_query, fold, holds_literally, in_either_script, words
from lossless.scope.sql import IN_LIST, Scope, id_list
from lossless.sqlite import Connection


class Postings:
    """For some types of record. Each FTS5 query is run once."""

    def __init__(self, db: Connection, scope: Scope, kinds: Sequence[str]) -> None:
        self._db = db
        self._scope = scope
        query = "select total(speech), total(records - speech) from days where day between ? and ?"
        speech, others = db.execute(query, scope.days).fetchone()
        sizes = {kind: speech if kind == "text" else others for kind in kinds}
        self._kinds = [kind for kind in kinds if sizes[kind]]
        # Roughly: it counts whole days, and ignores the other filters.
        self.lines: float = sum(sizes.values())
        self._known: dict[str, set[int]] = {}
        self._not_speech: set[int] = set()

    def holding(self, query: str) -> set[int]:
        """The caller must not change the set."""
        if query not in self._known:
            self._known[query] = {i for kind in self._kinds for i in self._listed(kind, query)}
        return self._known[query]

    def any_holds(self, query: str) -> bool:
        return any(self._select("1", kind, query, "limit 1") for kind in self._kinds)

    def newest_holding(self, query: str, count: int) -> list[int]:
        """So many of each type."""
        ending = f"order by rowid desc limit {count}"
        return [i for kind in self._kinds for (i,) in self._select("rowid", kind, query, ending)]

    def holding_literally(self, phrase: str, newest: int = 0) -> set[int]:
        """Punctuation included. With `newest`, only so many lines of each type are read."""
        found: set[int] = set()
        for kind in self._kinds:
            if words(phrase):
                ids = self._listed(kind, any_phrase_query(in_either_script(phrase)))
                texts = folded_texts(self._db, ids[-newest:])
            else:
                texts = self._with_first_character(kind, phrase)
            holders = {record_id for record_id, text in texts if holds_literally(text, phrase)}
            found |= holders
            if kind != "text":
                self._not_speech |= holders
        return found

    def speech_among(self, ids: set[int]) -> set[int]:
        """For ids that this object has given."""
        return ids - self._not_speech if self._not_speech else ids

    def _listed(self, kind: str, query: str) -> list[int]:
        """In order of id."""
        ids: list[int] = json.loads(self._select("json_group_array(rowid)", kind, query)[0][0])
        if kind != "text":
            self._not_speech.update(ids)
        return ids

    def _select(self, column: str, kind: str, query: str, ending: str = "") -> list[Any]:
        table = FTS_TABLES[kind]
        where, values = self._scope.on_ids(f"{table}.rowid")
        sql = f"select {column} from {table} where {table} match ? and {where} {ending}"
        return self._db.execute(sql, (query, *values)).fetchall()

    def _with_first_character(self, kind: str, phrase: str) -> Iterator[tuple[int, str]]:
        """Punctuation and emoji are not in the word index, so the lines are scanned."""
        where, values = self._scope.on_ids("scanned.id")
        first = json.dumps([phrase.strip()[0], fold(phrase).strip()[:1]])
        rows = self._db.execute(
            f"select id, text from records scanned where type = ? and {where}"
            " and exists (select 1 from json_each(?) where instr(text, value))",
            (kind, *values, first),
        )
        return ((record_id, fold(text)) for record_id, text in rows)


def folded_texts(db: Connection, ids: Iterable[int]) -> Iterator[tuple[int, str]]:
    rows = db.execute(f"select id, text from records where id {IN_LIST}", (id_list(ids),))
    return ((record_id, fold(without_colours(text))) for record_id, text in rows)
