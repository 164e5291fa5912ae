"""Which lines hold the question's words, and how much that says.

FTS5 only lists ids here. Its bm25() would count every term over the whole history, however
narrow the range; rarity within the range is cheaper, and closer to what was asked.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import nlargest
from itertools import chain
from math import log
from typing import NamedTuple

from lossless.index.tokens import holds_literally
from lossless.recall.plan import Words
from lossless.recall.retrieve.postings import Postings, folded_texts
from lossless.scope.sql import Scope
from lossless.sqlite import Connection

_MOST_READ = 200
_PAIR_WEIGHT = 0.3


class Holders(NamedTuple):
    """The lines that hold one clue, and what that is worth."""

    weight: float
    ids: set[int]


class Matches(NamedTuple):
    ids: set[int]
    speech: set[int]  # those of them that are speech
    holders: list[Holders]
    several: set[int]  # hold more than one clue
    literal: set[int]  # hold a piece of code, or a whole message, as typed
    complete: set[int]  # hold every term
    most_terms: set[int]  # hold more than half of them
    coverage: float  # the largest share of the terms that one line holds

    def scores(self, ids: Iterable[int]) -> dict[int, float]:
        """By their own words alone."""
        scores = dict.fromkeys(ids, 0.0)
        for weight, holders in self.holders:
            for record_id in holders.intersection(scores):
                scores[record_id] += weight
        return scores

    def contenders(self, among: set[int], count: int | None) -> set[int]:
        """A subset of `among` that is sure to hold its best `count` by words."""
        if count is None or count >= len(among) or not self.holders:
            return among
        contenders = (self.several | self.literal) & among
        singles = among - contenders
        # Lines that hold one and the same clue tie, so only the newest can be among the best.
        for holders in self.holders:
            contenders.update(sorted(holders.ids & singles, reverse=True)[:count])
        return contenders


def match(db: Connection, words: Words, scope: Scope, kinds: Sequence[str]) -> Matches:
    tables = {kind: Postings(db, scope, kind) for kind in kinds}

    def holding(query: str) -> set[int]:
        return set(chain.from_iterable(table.holding(query) for table in tables.values()))

    held = {clue.query: holding(clue.query) for clue in words.clues}
    ids, several = _found_by_clues(words, held)
    if words.quoted:
        ids = set.intersection(*(_literally(tables.values(), text) for text in words.quoted))
    if not ids:
        return Matches(set(), set(), [], set(), set(), set(), set(), coverage=0)
    several &= ids
    by_term = [held.get(term.query) or holding(term.query) for term in words.needed]
    complete = set.intersection(*sorted(by_term, key=len), ids)
    terms_held = Counter(chain.from_iterable(holders & several for holders in by_term))
    most_terms = complete.union(i for i, count in terms_held.items() if 2 * count > len(by_term))
    coverage = 1.0
    if not (complete or words.quoted):
        coverage = max(terms_held.values(), default=int(any(by_term))) / len(by_term)
    literal, pairs = _read_closely(db, tables.values(), words, several, complete)
    weighed = [(clue.weight, held[clue.query]) for clue in words.clues]
    weighed += [(_PAIR_WEIGHT, holders) for holders in pairs]
    lines = sum(table.lines_in_scope() for table in tables.values())
    return Matches(
        ids=ids,
        speech=_speech_among(ids, tables, words),
        holders=[Holders(w * _rarity(len(found), lines), found) for w, found in weighed if found],
        several=several,
        literal=literal & ids,
        complete=complete,
        most_terms=most_terms,
        coverage=coverage,
    )


def _found_by_clues(words: Words, held: dict[str, set[int]]) -> tuple[set[int], set[int]]:
    """The lines that match, and those of them that hold more than one clue."""
    ids: set[int] = set()
    several: set[int] = set()
    for clue in words.clues:
        if clue.finds:
            several |= ids & held[clue.query]
            ids |= held[clue.query]
    characters = Counter(chain.from_iterable(held[query] for query in words.characters))
    enough = max(2, len(words.characters) / 2)
    ids.update(record_id for record_id, count in characters.items() if count >= enough)
    return ids, several | ids.intersection(characters)


def _speech_among(ids: set[int], tables: dict[str, Postings], words: Words) -> set[int]:
    if "text" not in tables:
        return set()
    if len(tables) == 1:
        return ids
    if not words.clues:
        return ids & tables["text"].holding_literally(words.quoted[0])
    holding = (tables["text"].holding(clue.query) for clue in words.clues)
    return ids.intersection(chain.from_iterable(holding))


def _literally(tables: Iterable[Postings], phrase: str, newest: int = 0) -> set[int]:
    return set().union(*(table.holding_literally(phrase, newest) for table in tables))


def _read_closely(
    db: Connection, tables: Iterable[Postings], words: Words, several: set[int], complete: set[int]
) -> tuple[set[int], list[set[int]]]:
    """The lines that hold a literal, and those that hold each pair of terms.

    Where the candidates are few their text is read: FTS5 seeks a phrase through all history.
    """
    are_few = len(complete) <= _MOST_READ
    candidates = set(nlargest(_MOST_READ, several)) if words.pairs else set()
    if are_few and words.literals:
        candidates |= complete
    texts = list(folded_texts(db, candidates)) if candidates else []
    literal: set[int] = set()
    for phrase in words.literals:
        if are_few and " " in phrase:  # a line that holds a whole message holds every term
            literal.update(i for i, text in texts if holds_literally(text, phrase))
        else:
            literal |= _literally(tables, phrase, _MOST_READ)
    return literal, [{i for i, text in texts if pair in text} for pair in words.pairs]


def _rarity(holding: int, lines: float) -> float:
    return log(1 + (max(lines - holding, 0) + 0.5) / (holding + 0.5))
