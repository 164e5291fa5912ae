"""Which lines hold the terms, and how much that says.

FTS5 only lists ids here. Its bm25() would count every term over the whole history, however
narrow the range; rarity within the range is cheaper, and closer to what was asked.
"""

import json
from collections import Counter
from itertools import chain
from math import log
from typing import NamedTuple

from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import fold, literal_pattern, phrase_query, words
from lossless.recall.scope import IN_LIST, Scope, id_list
from lossless.recall.terms import Terms
from lossless.recall.vocabulary import TIME_WORDS
from lossless.sqlite import Connection

_MOST_LITERAL_CHECKS = 2000


class Matches(NamedTuple):
    scores: dict[int, float]  # of every line that matches
    holders: list[tuple[float, set[int]]]  # each piece's weight, and the lines that hold it
    literal: set[int]  # lines that hold a piece of code or a whole message as it was typed
    complete: set[int]  # lines that hold every term
    most_terms: set[int]  # lines that hold more than half of them
    dated: set[int]  # for a question that asks when: lines that name a time
    coverage: float  # the largest share of the terms that one line holds


class Matcher:
    def __init__(self, db: Connection, scope: Scope, kind: str) -> None:
        self._db = db
        self._scope = scope
        self._kind = kind
        self._table = FTS_TABLES[kind]
        self._where, self._values = scope.on_ids(f"{self._table}.rowid")

    def holding(self, query: str) -> set[int]:
        (ids,) = self._db.execute(
            f"select json_group_array(rowid) from {self._table}"
            f" where {self._table} match ? and {self._where}",
            (query, *self._values),
        ).fetchone()
        return set(json.loads(ids))

    def holding_literally(self, phrase: str, at_most: int | None = None) -> set[int]:
        pattern = literal_pattern(phrase)
        if words(phrase):
            ids = sorted(self.holding(phrase_query(phrase)), reverse=True)[:at_most]
            rows = self._db.execute(
                f"select id, text from records where id {IN_LIST}", (id_list(ids),)
            )
        else:
            # Punctuation and emoji are not in the word index.
            where, values = self._scope.on_ids("scanned.id")
            first = json.dumps([phrase.strip()[0], fold(phrase).strip()[:1]])
            rows = self._db.execute(
                f"select id, text from records scanned where type = ? and {where}"
                " and exists (select 1 from json_each(?) where instr(text, value))",
                (self._kind, *values, first),
            )
        return {record_id for record_id, text in rows if pattern.search(fold(text))}

    def match(self, terms: Terms) -> Matches:
        held = {piece.query: self.holding(piece.query) for piece in terms.pieces}
        if terms.quoted:
            matched = set.intersection(*map(self.holding_literally, terms.quoted))
        else:
            matched = set().union(*(held[piece.query] for piece in terms.pieces if piece.counts))
            characters = Counter(i for query in terms.characters for i in held[query])
            needed = max(2, len(terms.characters) / 2)
            matched.update(i for i, count in characters.items() if count >= needed)
        if not matched:
            return Matches({}, [], set(), set(), set(), set(), 0)
        lines = self._lines_in_scope()
        holders = []
        scores = dict.fromkeys(matched, 0.0 if terms.pieces else 1.0)
        for piece in terms.pieces:
            ids = held[piece.query]
            weight = piece.weight * log(1 + (max(lines - len(ids), 0) + 0.5) / (len(ids) + 0.5))
            ids = ids if piece.counts and not terms.quoted else ids & matched
            holders.append((weight, ids))
            for record_id in ids:
                scores[record_id] += weight
        literal = set().union(
            *(self.holding_literally(text, _MOST_LITERAL_CHECKS) for text in terms.literals)
        )
        whole = [held[piece.query] for piece in terms.pieces if piece.term is not None]
        complete = matched.intersection(*whole)
        # Of one or two terms, "most" means all; counting is for longer questions.
        counts = Counter(chain.from_iterable(whole)) if len(whole) > 2 else Counter()
        most_terms = complete | {i for i, count in counts.items() if 2 * count > len(whole)}
        best = max(counts.values(), default=int(any(whole)))
        coverage = 1.0 if complete or terms.quoted else best / len(whole)
        dated = self.holding(" OR ".join(TIME_WORDS)) if terms.asks_when else set()
        return Matches(scores, holders, literal & matched, complete, most_terms, dated, coverage)

    def _lines_in_scope(self) -> int:
        column = "speech" if self._kind == "text" else "records - speech"
        query = f"select total({column}) from days where day between ? and ?"
        return int(self._db.execute(query, self._scope.days).fetchone()[0])
