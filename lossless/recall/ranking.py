"""Ordering matches by the shape of the conversation around them.

A line earns each term's weight once: in full if it holds the term, in part if a neighbour does,
and a little more if its session does anywhere. docs/benchmarks.md says how the weights were set.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import log1p
from typing import NamedTuple

from lossless.index.rollups import name_key
from lossless.recall.matching import Matches
from lossless.recall.scope import Scope, id_list
from lossless.recall.terms import Terms
from lossless.record import LAST_LINE
from lossless.sqlite import Connection

# So many of the best matches are ranked in context. The rest follow by their words alone.
_POOL = 80
_ANSWER = 0.8
_NEIGHBOUR = 0.4
_SECOND_NEIGHBOUR = 0.3
_SESSION = 0.6
_NAMED_SPEAKER = 1.6
_DATED = 1.3
_MEANING = 0.4
_LONG_BYTES = 1000
# On a scale from unrelated sentences (0) to the same sentence (1).
RELEVANT = 0.3
STRONG = 0.45

Nearness = Callable[[int], float]


class Found(NamedTuple):
    id: int
    match: str
    in_range: bool = True
    similarity: float | None = None


class Similar(NamedTuple):
    id: int
    similarity: float
    strength: float


class _Turn(NamedTuple):
    before: int | None
    after: int | None
    length: int
    asks: int
    session: int
    actor: int


def plainly(
    matches: Matches, need: int | None, nearness: Nearness | None = None
) -> tuple[list[Found], int]:
    """The first `need` lines, and how many there are."""
    return [Found(i, "exact") for i in matches.best(need, nearness)], len(matches.ids)


def in_context(
    db: Connection,
    scope: Scope,
    terms: Terms,
    matches: Matches,
    need: int | None,
    *,
    nearness: Nearness | None = None,
    similar: Sequence[Similar] = (),
) -> tuple[list[Found], int]:
    """Like `plainly`, for speech: lines beside a match, and close in meaning, take part too."""
    close = {line.id: line for line in similar if line.strength >= RELEVANT}
    pool = {*matches.best(_POOL, nearness), *close}
    # Neighbours would crowd out lines that answer in full, or break a quotation's promise.
    alone = bool(terms.quoted) or len(matches.complete) > _POOL
    turns = _turns_around(db, scope, pool, steps=0 if alone else 2)
    scores = _scores(turns, matches, similar)
    named = set(map(name_key, terms.speakers))
    for record_id in scores:
        scores[record_id] *= (
            (_NAMED_SPEAKER if turns[record_id].actor in named else 1)
            * (_DATED if record_id in matches.dated else 1)
            * (nearness(record_id) if nearness else 1)
        )
    order = sorted(scores, key=lambda i: (i in matches.literal, scores[i], i), reverse=True)
    total = len(matches.ids) + sum(i not in matches.ids for i in scores)
    if len(order) < min(total, total if need is None else need):
        order += (i for i in matches.best(need, nearness) if i not in scores)

    def found(record_id: int) -> Found:
        if record_id in matches.ids:
            return Found(record_id, "exact")
        if record_id in close:
            return Found(record_id, "semantic", True, close[record_id].similarity)
        return Found(record_id, "context")

    return list(map(found, order[:need])), total


def _turns_around(db: Connection, scope: Scope, ids: set[int], steps: int) -> dict[int, _Turn]:
    where, values = scope.on_ids("turns.id")
    day = f"(id & ~{LAST_LINE})"
    query = (
        f"select id, {day} | before, {day} | after, length, asks, session, actor from"
        f" (select value from json_each(?)) cross join turns on turns.id = value where {where}"
    )
    turns: dict[int, _Turn] = {}
    for _ in range(steps + 1):
        loaded = {
            row[0]: _Turn._make(row[1:]) for row in db.execute(query, (id_list(ids), *values))
        }
        turns |= loaded
        ids = {i for turn in loaded.values() for i in turn[:2] if i and i not in turns}
    return turns


def _reach(turns: dict[int, _Turn], record_id: int) -> Iterator[tuple[int, float]]:
    """The lines that share in what this line holds, and their shares."""
    turn = turns[record_id]
    # A long line holds many words by chance.
    share = 1 / (1 + log1p(turn.length / _LONG_BYTES) / 4)
    yield record_id, share
    for side, nearest in ((0, _NEIGHBOUR), (1, _ANSWER if turn.asks else _NEIGHBOUR)):
        if (first := turn[side]) in turns:
            yield first, share * nearest
            if (second := turns[first][side]) in turns:
                yield second, share * _SECOND_NEIGHBOUR


def _scores(
    turns: dict[int, _Turn], matches: Matches, similar: Sequence[Similar]
) -> dict[int, float]:
    scores: dict[int, float] = defaultdict(float)
    sessions: dict[int, float] = defaultdict(float)
    reach = {i: list(_reach(turns, i)) for i in turns if i in matches.ids}

    for weight, holders, _ in matches.holders:
        shares: dict[int, float] = {}
        held = holders.intersection(reach)
        for holder in held:
            for record_id, share in reach[holder]:
                if share > shares.get(record_id, 0):
                    shares[record_id] = share
        for record_id, share in shares.items():
            scores[record_id] += weight * share
        for session in {turns[holder].session for holder in held}:
            sessions[session] += weight
    for record_id in reach:
        scores.setdefault(record_id, 1.0)  # a quotation of punctuation alone has no weight
    if similar:
        top, least = max(scores.values(), default=1.0), similar[-1].strength
        spread = max(similar[0].strength - least, 1e-6)
        for line in similar:
            if line.id in turns and (line.id in scores or line.strength >= RELEVANT):
                scores[line.id] += _MEANING * top * (line.strength - least) / spread
    return {i: score + _SESSION * sessions[turns[i].session] for i, score in scores.items()}
