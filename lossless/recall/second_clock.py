"""Lines that were said at another time, and speak of the one that a question names."""

from typing import NamedTuple

from lossless.index.rollups import name_key
from lossless.recall.plan import Plan
from lossless.recall.question import Question
from lossless.recall.rank.order import Ranked, rank
from lossless.recall.retrieve import candidates, matching, turns
from lossless.recall.retrieve.place import Place
from lossless.scope import mentioned
from lossless.scope.mentioned import Mentioned
from lossless.scope.sql import IN_LIST, Range, Scope, id_list
from lossless.sqlite import Connection

# A week is close enough to a day of it. Only its words can speak for a broader mention.
_CLOSE_FIT = 0.14
_MOST_LINES = 200


class SecondClock(NamedTuple):
    by_words: list[Ranked]  # the best first
    by_time_alone: list[Ranked]  # the others that fit closely, the closest first
    about: dict[int, Range]  # for the range's own lines too
    most_terms: set[int]


def search(db: Connection, question: Question, plan: Plan, place: Place) -> SecondClock:
    found: dict[int, Mentioned] = {}
    if not (place.wider and plan.spoken_of and question.filters.type in (None, "text")):
        return SecondClock([], [], {}, set())
    for span in reversed(plan.spoken_of):
        for line, each in mentioned.within(db, place.wider, span.start, span.end).items():
            found[line] = each._replace(fit=each.fit * span.weight)
    about = {line: each.about for line, each in found.items()}
    where, values = place.scope.on_records()
    query = f"select id from records where id {IN_LIST} and {where}"
    for (line,) in db.execute(query, (id_list(found), *values)):
        del found[line]
    scope = place.wider._replace(only=tuple(sorted(found)))
    by_words, most_terms = _by_words(db, plan, scope, found) if found else ([], set())
    close = {line for line in found if found[line].fit >= _CLOSE_FIT * plan.spoken_of[-1].weight}
    close -= {line.id for line in by_words}
    named = set(map(name_key, plan.speakers))
    speakers = turns.around(db, scope, close, steps=0)
    in_order = sorted(
        speakers, key=lambda i: (speakers[i].actor in named, found[i].fit, i), reverse=True
    )
    by_time = [Ranked(line, "range", in_range=False) for line in in_order[:_MOST_LINES]]
    return SecondClock(by_words, by_time, about, most_terms)


def _by_words(
    db: Connection, plan: Plan, scope: Scope, found: dict[int, Mentioned]
) -> tuple[list[Ranked], set[int]]:
    if plan.words.are_none:
        return [], set()
    matches = matching.match(db, plan.words, scope, ["text"])
    pool = candidates.gather(
        db, plan, scope, matches, ["text"], nearness=lambda i: found[i].fit ** 0.3
    )
    ranked = rank(plan, pool, _MOST_LINES).best
    lines = [line._replace(in_range=False) for line in ranked if line.match == "exact"]
    return lines, matches.most_terms
