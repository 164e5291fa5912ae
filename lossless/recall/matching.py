"""Which lines hold the terms, and how much that says.

FTS5 only lists ids here. Its bm25() would count every term over the whole history, however
narrow the range; rarity within the range is cheaper, and closer to what was asked.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from heapq import nlargest
from itertools import chain, islice
from math import log
from typing import NamedTuple

from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import fold, literal_pattern, phrase_query, words
from lossless.recall.scope import IN_LIST, Scope, id_list
from lossless.recall.terms import Terms
from lossless.recall.vocabulary import TIME_WORDS
from lossless.sqlite import Connection

_MOST_READ = 200
_PAIR_WEIGHT = 0.3


class Holders(NamedTuple):
    """The lines that hold one piece of the question."""

    weight: float
    ids: set[int]
    in_order: list[int]


class Matches:
    def __init__(self, ids: set[int], several: set[int]) -> None:
        """`several` are the lines that hold more than one piece."""
        self.ids = ids
        self.holders: list[Holders] = []
        self.several = several
        self.literal: set[int] = set()  # hold a piece of code, or a whole message, as typed
        self.complete: set[int] = set()  # hold every term
        self.most_terms: set[int] = set()  # hold more than half of them
        self.dated: set[int] = set()  # name a time, where the question asks when
        self.coverage = 0.0  # the largest share of the terms that one line holds

    def scores(self, ids: Iterable[int]) -> dict[int, float]:
        scores = dict.fromkeys(ids, 0.0)
        for weight, holders, _ in self.holders:
            for record_id in holders.intersection(scores):
                scores[record_id] += weight
        return scores

    def best(self, count: int | None, nearness: Callable[[int], float] | None = None) -> list[int]:
        """By words alone: literal matches first, and of equals the newer."""
        candidates = self.ids
        if count is not None and count < len(candidates) and self.holders and not nearness:
            # Lines that hold one and the same piece tie, so only the newest can be among the best.
            candidates = self.several | self.literal
            for holders in self.holders:
                single = (
                    i for i in reversed(holders.in_order) if i in self.ids and i not in self.several
                )
                candidates.update(islice(single, count))
        keyed = (
            (
                record_id in self.literal,
                score * nearness(record_id) if nearness else score,
                record_id,
            )
            for record_id, score in self.scores(candidates).items()
        )
        ranked = sorted(keyed, reverse=True) if count is None else nlargest(count, keyed)
        return [record_id for _, _, record_id in ranked]


class Matcher:
    def __init__(self, db: Connection, scope: Scope, kind: str) -> None:
        self._db = db
        self._scope = scope
        self._kind = kind
        self._table = FTS_TABLES[kind]
        self._where, self._values = scope.on_ids(f"{self._table}.rowid")
        self._known: dict[str, list[int]] = {}

    def holding(self, query: str) -> list[int]:
        """In order of id."""
        if query not in self._known:
            (ids,) = self._db.execute(
                f"select json_group_array(rowid) from {self._table}"
                f" where {self._table} match ? and {self._where}",
                (query, *self._values),
            ).fetchone()
            self._known[query] = json.loads(ids)
        return self._known[query]

    def _folded(self, ids: Iterable[int]) -> Iterator[tuple[int, str]]:
        query = f"select id, text from records where id {IN_LIST}"
        return ((i, fold(text)) for i, text in self._db.execute(query, (id_list(ids),)))

    def holding_literally(self, phrase: str, at_most: int | None = None) -> set[int]:
        if words(phrase):
            return _with_phrase(
                phrase, self._folded(self.holding(phrase_query(phrase))[-(at_most or 0) :])
            )
        # Punctuation and emoji are not in the word index.
        where, values = self._scope.on_ids("scanned.id")
        first = json.dumps([phrase.strip()[0], fold(phrase).strip()[:1]])
        rows = self._db.execute(
            f"select id, text from records scanned where type = ? and {where}"
            " and exists (select 1 from json_each(?) where instr(text, value))",
            (self._kind, *values, first),
        )
        return _with_phrase(phrase, ((record_id, fold(text)) for record_id, text in rows))

    def match(self, terms: Terms) -> Matches:
        held = {piece.query: set(self.holding(piece.query)) for piece in terms.pieces}
        ids: set[int] = set()
        several: set[int] = set()
        for holders in (held[piece.query] for piece in terms.pieces if piece.counts):
            several |= ids & holders
            ids |= holders
        characters = Counter(chain.from_iterable(held[query] for query in terms.characters))
        ids.update(i for i, n in characters.items() if n >= max(2, len(terms.characters) / 2))
        several |= ids.intersection(characters)
        if terms.quoted:
            ids = set.intersection(*map(self.holding_literally, terms.quoted))
            several &= ids
        matches = Matches(ids, several)
        if ids:
            _count_terms(
                matches, [held[p.query] for p in terms.pieces if p.term is not None], terms
            )
            weighed = [
                (piece.weight, held[piece.query], self.holding(piece.query))
                for piece in terms.pieces
            ]
            weighed += (
                (_PAIR_WEIGHT, set(found), found) for found in self._read_closely(matches, terms)
            )
            lines = self._lines_in_scope()
            matches.holders = [
                Holders(w * _rarity(len(s), lines), s, o) for w, s, o in weighed if s
            ]
        if ids and terms.asks_when:
            matches.dated = set(self.holding(" OR ".join(TIME_WORDS)))
        return matches

    def _lines_in_scope(self) -> float:
        column = "speech" if self._kind == "text" else "records - speech"
        query = f"select total({column}) from days where day between ? and ?"
        return float(self._db.execute(query, self._scope.days).fetchone()[0])

    def _read_closely(self, matches: Matches, terms: Terms) -> list[list[int]]:
        """Finds the literal matches, and returns the lines that hold each pair of terms.

        Where the candidates are few their text is read: FTS5 seeks a phrase through all history.
        """
        few = len(matches.complete) <= _MOST_READ
        candidates = set(nlargest(_MOST_READ, matches.several)) if terms.pairs else set()
        candidates |= matches.complete if few and terms.literals else set()
        texts = list(self._folded(candidates)) if candidates else []
        for literal in terms.literals:
            if few and " " in literal:  # a whole message holds every term
                matches.literal |= _with_phrase(literal, texts)
            else:
                matches.literal |= self.holding_literally(literal, _MOST_READ) & matches.ids
        return [[record_id for record_id, text in texts if pair in text] for pair in terms.pairs]


def _with_phrase(phrase: str, folded: Iterable[tuple[int, str]]) -> set[int]:
    spaced = " ".join(fold(phrase).split())
    likely = [(i, text) for i, text in folded if spaced in " ".join(text.split())]
    return {record_id for record_id, text in likely if literal_pattern(phrase).search(text)}


def _count_terms(matches: Matches, whole: list[set[int]], terms: Terms) -> None:
    matches.complete = complete = set.intersection(*sorted(whole, key=len), matches.ids)
    counts = Counter(chain.from_iterable(ids & matches.several for ids in whole))
    matches.most_terms = complete.union(i for i, n in counts.items() if 2 * n > len(whole))
    most = max(counts.values(), default=int(any(whole)))
    matches.coverage = 1.0 if complete or terms.quoted else most / len(whole)


def _rarity(holding: int, lines: float) -> float:
    return log(1 + (max(lines - holding, 0) + 0.5) / (holding + 0.5))
