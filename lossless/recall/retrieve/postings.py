"""The ids of a scope's lines that hold a word or a phrase."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from math import log
from typing import Any

from lossless.display import without_colours
from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import fold
from lossless.recall import effort
from lossless.record import LINE_BITS
from lossless.scope.sql import IN_LIST, Scope, id_list
from lossless.sqlite import Connection

# Reading on through so many lines costs about as much as a new seek.
_GAP_WORTH_A_SEEK = 1000
_A_PHRASE = r'(?:^|[ (])"[^"]* [^"]*"(?:$|[ )])|AND'
_LONGEST_PHRASE = 64
_MOST_REPEATS = 8


class Postings:
    """For some types of record. Callers must not change the sets that it gives."""

    def __init__(self, db: Connection, scope: Scope, kinds: Sequence[str]) -> None:
        self.db = db
        self.scope = scope
        query = "select total(speech), total(records - speech) from days where day between ? and ?"
        speech, others = db.execute(query, scope.days).fetchone()
        sizes = {kind: speech if kind == "text" else others for kind in kinds}
        self.kinds = [kind for kind in kinds if sizes[kind]]
        # Roughly: it counts whole days, and ignores the other filters.
        self.lines: float = sum(sizes.values())
        self._whole: dict[tuple[str, str], set[int]] = {}
        self._newest: dict[tuple[str, str, int], set[int]] = {}
        self._texts: dict[int, str] = {}
        self._counts: dict[tuple[str, str], int] = {}
        self._not_speech: set[int] = set()

    def holding(self, query: str) -> set[int]:
        return union([self.holding_in(kind, query) for kind in self.kinds])

    def holding_in(self, kind: str, query: str) -> set[int]:
        if (kind, query) not in self._whole:
            if self.scope.only is None:
                self._whole[kind, query] = self._ids(kind, *_matching(kind, query, self.scope))
            else:
                self._whole[kind, query] = self.among(kind, query, set(self.scope.only))
        return self._whole[kind, query]

    def if_at_most(self, kind: str, query: str, most: int) -> set[int] | None:
        """The holders, unless they are more than so many."""
        key = kind, query
        if key not in self._whole and self._counts.get(key, 0) <= most:
            found = self.first(kind, query, most + 1, self.scope, newest=False)
            if len(found) <= most:
                self._whole[key] = found
        return self._whole.get(key)

    def count_in(self, kind: str, query: str) -> int:
        key = kind, query
        if key in self._whole:
            return len(self._whole[key])
        if key not in self._counts:
            sql, values = _matching(kind, query, self.scope)
            self._counts[key] = self._one(f"select count(*) from ({sql})", values)
        return self._counts[key]

    def count(self, query: str) -> int:
        return sum(self.count_in(kind, query) for kind in self.kinds)

    def rarity(self, holders: int) -> float:
        """What a word says of a line, if so many hold it."""
        return log(1 + (max(self.lines - holders, 0) + 0.5) / (holders + 0.5))

    def first(self, kind: str, query: str, count: int, part: Scope, *, newest: bool) -> set[int]:
        """So many holders from one end of a part of the scope."""
        sql, values = _matching(kind, query, part)
        ending = f"order by rowid {'desc' if newest else 'asc'} limit {count}"
        return self._ids(kind, f"{sql} {ending}", values)

    def newest_holding(self, query: str, count: int) -> set[int]:
        """So many of each type."""
        found = []
        for kind in self.kinds:
            if (kind, query) in self._whole or self.scope.only is not None:
                found.append(set(sorted(self.holding_in(kind, query))[-count:]))
                continue
            if (kind, query, count) not in self._newest:
                newest = self.first(kind, query, count, self.scope, newest=True)
                self._newest[kind, query, count] = newest
            found.append(self._newest[kind, query, count])
        return union(found)

    def among(self, kind: str, query: str, ids: set[int]) -> set[int]:
        """Those of these lines that hold it, at a cost that follows their number."""
        if (kind, query) in self._whole:
            return self._whole[kind, query] & ids
        table, runs = FTS_TABLES[kind], _runs(ids)
        # A phrase reads on to its next holder, however far past the end of a run that lies.
        if runs and re.search(_A_PHRASE, query):
            runs = [[runs[0][0], runs[-1][1]]]
        where, values = ("1", []) if self.scope.only else self.scope.on_ids(f"+{table}.rowid")
        sql = (
            f"select {table}.rowid as id from json_each(?) run cross join {table} on {table}.rowid"
            " between json_extract(run.value, '$[0]') and json_extract(run.value, '$[1]')"
            f" where {table} match ? and +{table}.rowid {IN_LIST} and {where}"
        )
        return self._ids(kind, sql, [str(runs), affordable(query), id_list(ids), *values])

    def any_holds(self, query: str) -> bool:
        return any(self.first(kind, query, 1, self.scope, newest=False) for kind in self.kinds)

    def folded_texts(self, ids: set[int]) -> list[tuple[int, str]]:
        unread = ids - self._texts.keys()
        if unread:
            query = f"select id, text from records where id {IN_LIST}"
            rows = self.db.execute(query, (id_list(unread),))
            self._texts |= {i: fold(without_colours(text)) for i, text in rows}
        return [(i, self._texts[i]) for i in sorted(ids) if i in self._texts]

    def noted(self, kind: str, ids: Iterable[int]) -> set[int]:
        """The same ids, whose type `speech_among` then knows."""
        found = set(ids)
        if kind != "text":
            self._not_speech |= found
        return found

    def speech_among(self, ids: set[int]) -> set[int]:
        """For ids that this object has given."""
        return ids - self._not_speech if self._not_speech else ids

    def _ids(self, kind: str, sql: str, values: list[Any]) -> set[int]:
        """As one JSON array, which costs half of what a row for each does."""
        array = self._one(f"select json_group_array(id) from ({sql})", values)
        return self.noted(kind, json.loads(array))

    def _one(self, sql: str, values: list[Any]) -> Any:
        with effort.counted():
            return self.db.execute(sql, values).fetchone()[0]


def _matching(kind: str, query: str, scope: Scope) -> tuple[str, list[Any]]:
    table = FTS_TABLES[kind]
    where, values = ("1", []) if scope == Scope() else scope.on_ids(f"{table}.rowid")
    sql = f"select rowid as id from {table} where {table} match ? and {where}"
    return sql, [affordable(query), *values]


def union(sets: list[set[int]]) -> set[int]:
    """Without a copy, if only one holds anything."""
    filled = list(filter(None, sets))
    return filled[0] if len(filled) == 1 else set().union(*filled)


def _runs(ids: set[int]) -> list[list[int]]:
    """The first and last of each group that lies close together."""
    runs: list[list[int]] = []
    for record_id in sorted(ids):
        if runs and _are_close(runs[-1][1], record_id):
            runs[-1][1] = record_id
        else:
            runs.append([record_id, record_id])
    return runs


def _are_close(earlier: int, later: int) -> bool:
    """The start of a day lies close to the day before, however far apart their ids are."""
    if later - earlier <= _GAP_WORTH_A_SEEK:
        return True
    day, line = divmod(later, 1 << LINE_BITS)
    return line <= _GAP_WORTH_A_SEEK and day == (earlier >> LINE_BITS) + 1


def affordable(query: str) -> str:
    """FTS5 reads a word's whole list once for each time that it stands in a phrase.

    So a phrase that is very long, or repeats itself, is sought as a few of its pieces.
    """
    if query.count(" ") < _MOST_REPEATS:
        return query

    def in_pieces(phrase: re.Match[str]) -> str:
        words = phrase[1].split()
        repeats = max(Counter(words).values(), default=0)
        if len(words) <= _LONGEST_PHRASE and repeats <= _MOST_REPEATS:
            return phrase[0]
        pieces = dict.fromkeys(" ".join(words[at : at + 3]) for at in range(len(words) - 2))
        # The longest words are likely to be the rarest.
        telling = sorted(pieces, key=len, reverse=True)[:8]
        return "({})".format(" AND ".join(f'"{piece}"' for piece in telling))

    return re.sub(r'"([^"]*)"', in_pieces, query)
