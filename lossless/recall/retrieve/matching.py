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
from lossless.recall.plan import Term, Words
from lossless.recall.retrieve.postings import Postings, folded_texts
from lossless.scope.sql import Scope
from lossless.sqlite import Connection

_MOST_READ = 200
_PAIR_WEIGHT = 0.3
# Once so many passages of a pasted text have been found, the rest would change little.
_ENOUGH_PASSAGES = 20


class Holders(NamedTuple):
    """The lines that hold one clue, and what that is worth."""

    weight: float
    ids: set[int]


class Matches(NamedTuple):
    ids: set[int]
    speech: set[int]  # those of them that are speech
    holders: list[Holders]
    several: set[int]  # hold more than one clue
    literal: set[int]  # hold a piece of code, or a wording, as typed
    complete: set[int]  # hold every term
    most_terms: set[int]  # hold more than half of them
    several_terms: set[int]  # hold half of them and two at least, or any four
    coverage: float  # the largest share of the terms that one line holds
    passages: dict[int, float]  # how much of a pasted text each line holds
    unheld: list[Term]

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
        contenders = self.several.union(self.literal, self.passages) & among
        singles = among - contenders
        # Lines that hold one and the same clue tie, so only the newest can be among the best.
        for holders in self.holders:
            contenders.update(sorted(holders.ids & singles, reverse=True)[:count])
        return contenders


def match(db: Connection, words: Words, scope: Scope, kinds: Sequence[str]) -> Matches:
    postings = Postings(db, scope, kinds)
    held = {clue.query: postings.holding(clue.query) for clue in words.clues}
    ids, several = _found_by_clues(words, held)
    passages = _passages(words, postings)
    ids.update(passages)
    if words.quoted:
        ids = set.intersection(*map(postings.holding_literally, words.quoted))
    by_term = [postings.holding(term.query) for term in words.needed]
    unheld = [term for term, holders in zip(words.needed, by_term, strict=True) if not holders]
    if not ids:
        return Matches(set(), set(), [], set(), set(), set(), set(), set(), 0, {}, unheld)
    several &= ids
    complete = set.intersection(*sorted(by_term, key=len), ids)
    terms_held = Counter(chain.from_iterable(holders & several for holders in by_term))
    most_terms = complete.union(i for i, count in terms_held.items() if 2 * count > len(by_term))
    coverage = 1.0
    if not (complete or words.quoted or passages):
        coverage = max(terms_held.values(), default=int(any(by_term))) / len(by_term)
    speech = postings.speech_among(ids)
    literal, pairs = _read_closely(db, postings, words, terms_held, speech, complete)
    weighed = [(clue.weight, held[clue.query]) for clue in words.clues]
    weighed += [(_PAIR_WEIGHT, holders) for holders in pairs]
    return Matches(
        ids=ids,
        speech=speech,
        holders=[Holders(w * _rarity(found, postings), found) for w, found in weighed if found],
        several=several,
        literal=literal & ids,
        complete=complete,
        most_terms=most_terms.union(passages),
        several_terms={i for i, n in terms_held.items() if n >= min(max(len(by_term) / 2, 2), 4)},
        coverage=coverage,
        passages=passages,
        unheld=unheld,
    )


def _found_by_clues(words: Words, held: dict[str, set[int]]) -> tuple[set[int], set[int]]:
    """The lines that match, and those of them that hold more than one clue."""
    ids: set[int] = set()
    several: set[int] = set()
    for clue in words.clues:
        if clue.finds:
            several |= ids & held[clue.query]
            ids |= held[clue.query]
    for clue in words.clues:
        if not clue.finds:
            several |= ids & held[clue.query]
    characters = Counter(chain.from_iterable(held[query] for query in words.characters))
    enough = max(2, len(words.characters) / 2)
    ids.update(record_id for record_id, count in characters.items() if count >= enough)
    return ids, several | ids.intersection(characters)


def _passages(words: Words, postings: Postings) -> dict[int, float]:
    worth: dict[int, float] = {}
    found = 0
    for passage in words.passages:
        holders = postings.holding(passage.query)
        weight = passage.weight * _rarity(holders, postings)
        for record_id in holders:
            worth[record_id] = worth.get(record_id, 0) + weight
        found += bool(holders)
        if found == _ENOUGH_PASSAGES:
            break
    return worth


def _read_closely(
    db: Connection,
    postings: Postings,
    words: Words,
    terms_held: Counter[int],
    speech: set[int],
    complete: set[int],
) -> tuple[set[int], list[set[int]]]:
    """The lines that hold a literal, and those that hold each pair of terms.

    Where the candidates are few their text is read: FTS5 seeks a phrase through all history.
    """
    are_few = len(complete) <= _MOST_READ
    candidates = set(complete) if are_few and words.literals else set()
    if words.pairs:
        for among in (terms_held.keys() & speech, terms_held.keys() - speech):
            newest_first = sorted(among, reverse=True)
            candidates.update(nlargest(_MOST_READ, newest_first, key=terms_held.__getitem__))
    texts = list(folded_texts(db, candidates)) if candidates else []
    literal: set[int] = set()
    for phrase in words.literals:
        if are_few and " " in phrase:  # a line that holds a whole wording holds every term
            literal.update(i for i, text in texts if holds_literally(text, phrase))
        else:
            literal |= postings.holding_literally(phrase, newest=_MOST_READ)
    return literal, [{i for i, text in texts if pair in text} for pair in words.pairs]


def _rarity(holders: set[int], postings: Postings) -> float:
    return log(1 + (max(postings.lines - len(holders), 0) + 0.5) / (len(holders) + 0.5))
