"""Gathering what the sources offer: lines that hold words, their neighbours, and meaning."""

from collections.abc import Callable, Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

from lossless.recall.plan import Plan
from lossless.recall.retrieve import turns
from lossless.recall.retrieve.matching import Matches
from lossless.recall.retrieve.meaning import Similar
from lossless.recall.retrieve.postings import Postings
from lossless.recall.retrieve.turns import Turn
from lossless.scope.sql import Scope
from lossless.sqlite import Connection

# So many of the best matches are ranked in their context. The rest follow by their words alone.
_POOL = 80

# For a search outside the range: how much a line gains from lying near it, by its id.
Nearness = Callable[[int], float]


class Candidates(NamedTuple):
    matches: Matches
    turns: Mapping[int, Turn]
    dated: set[int]  # lines that name a time, if the question asks when
    similar: Sequence[Similar]  # closest first
    nearness: Nearness | None


def gather(
    db: Connection,
    plan: Plan,
    scope: Scope,
    matches: Matches,
    *,
    similar: Sequence[Similar] = (),
    nearness: Nearness | None = None,
) -> Candidates:
    pool = _best_by_words(matches, matches.speech, _POOL, nearness)
    pool.update(line.id for line in similar if line.is_relevant)
    # Neighbours would crowd out lines that answer in full, or break a quotation's promise.
    stand_alone = plan.words.quoted or len(matches.complete & matches.speech) > _POOL
    dated = set()
    if plan.time_words and pool:
        dated = set(Postings(db, scope, "text").holding(plan.time_words))
    around = turns.around(db, scope, pool, steps=0 if stand_alone else 2)
    return Candidates(matches, around, dated, similar, nearness)


def _best_by_words(
    matches: Matches, among: set[int], count: int, nearness: Nearness | None
) -> set[int]:
    if len(among) <= count:
        return set(among)
    scores = matches.scores(among if nearness else matches.contenders(among, count))
    if nearness:
        scores = {record_id: score * nearness(record_id) for record_id, score in scores.items()}
    return set(nlargest(count, scores, key=lambda i: (i in matches.literal, scores[i], i)))
