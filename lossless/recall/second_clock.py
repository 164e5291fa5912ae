"""Lines that were said at another time, and speak of the one that a question names."""

from collections.abc import Collection
from typing import NamedTuple

from lossless.index.rollups import name_key
from lossless.recall.plan import Plan
from lossless.recall.question import Question
from lossless.recall.rank.order import Ranked, rank
from lossless.recall.retrieve import candidates, matching, turns
from lossless.recall.retrieve.matches import Matches
from lossless.recall.retrieve.place import Place
from lossless.scope import mentioned
from lossless.scope.mentioned import Mentioned
from lossless.scope.sql import Scope
from lossless.sqlite import Connection

# A week is close enough to a day of it. Only its words can speak for a broader mention.
_CLOSE_FIT = 0.14
_MOST_LINES = 200


class SecondClock(NamedTuple):
    by_words: list[Ranked]  # the best first
    by_time_alone: list[Ranked]  # the others that fit closely, the closest first
    most_terms: set[int]


_NOTHING = SecondClock([], [], set())


def search(
    db: Connection, question: Question, plan: Plan, place: Place, *, is_answered: bool
) -> SecondClock:
    """If the range's own lines answer, only a close mention with most of the words is added."""
    if not (place.wider and plan.spoken_of and question.filters.type in (None, "text")):
        return _NOTHING
    wider = place.wider
    least_fit = _CLOSE_FIT if is_answered or plan.words.are_none else 0
    lines: set[int] = set()
    for span in plan.spoken_of:
        lines |= mentioned.speaking_of(db, wider, place.scope, span.start, span.end, least_fit)
    scope = wider._replace(only=tuple(sorted(lines)))
    matches = None
    if lines and not plan.words.are_none:
        matches = matching.match(db, plan.words, scope, ["text"])
        if is_answered:
            lines = matches.most_terms
            matches = matches._replace(ids=lines, speech=lines)
    if not lines:
        return _NOTHING
    found = fitting(db, plan, lines)
    by_words = _ranked(db, plan, scope, matches, found) if matches and matches.ids else []
    close = {line for line in found if found[line].fit >= _CLOSE_FIT * plan.spoken_of[-1].weight}
    close -= {line.id for line in by_words}
    named = set(map(name_key, plan.speakers))
    speakers = turns.around(db, scope, close, steps=0)
    in_order = sorted(
        speakers, key=lambda i: (speakers[i].actor in named, found[i].fit, i), reverse=True
    )
    by_time = [Ranked(line, "range", in_range=False) for line in in_order[:_MOST_LINES]]
    return SecondClock(by_words, by_time, matches.most_terms if matches else set())


def fitting(db: Connection, plan: Plan, lines: Collection[int]) -> dict[int, Mentioned]:
    """For those of these lines that speak of the question's time, the mention that does."""
    found: dict[int, Mentioned] = {}
    for span in reversed(plan.spoken_of):
        for line, each in mentioned.best_fitting(db, lines, span.start, span.end).items():
            found[line] = Mentioned(each.about, each.fit * span.weight)
    return found


def _ranked(
    db: Connection, plan: Plan, scope: Scope, matches: Matches, found: dict[int, Mentioned]
) -> list[Ranked]:
    def nearness(line: int) -> float:
        return float(found[line].fit ** 0.3) if line in found else 0.0

    pool = candidates.gather(db, plan, scope, matches, ["text"], nearness=nearness)
    ranked = rank(plan, pool, _MOST_LINES).best
    return [line._replace(in_range=False) for line in ranked if line.match == "exact"]
