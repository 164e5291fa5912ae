"""Answering a question that has no words to look for: a scope's own lines, in order."""

from datetime import timedelta, tzinfo

from lossless.display import local_time
from lossless.recall import second_clock
from lossless.recall.answer import Answer
from lossless.recall.plan import Order, Plan
from lossless.recall.question import Question
from lossless.recall.rank.order import Ranked
from lossless.recall.retrieve.place import Place
from lossless.record import FIRST_TS, format_ts, parse_ts
from lossless.scope import listing
from lossless.scope.sql import Scope, fetch
from lossless.sqlite import Connection

_SOFT_EDGE = timedelta(hours=1)
_MOST_BESIDE_OWN_LINES = 4


def answer(db: Connection, question: Question, plan: Plan, place: Place, zone: tzinfo) -> Answer:
    """Lines that speak of the time come first: a few, if the time has lines of its own."""
    second = second_clock.search(db, question, plan, place, is_answered=False)
    ahead = second.by_time_alone
    if not ahead:
        return _by_the_first_clock(db, question, plan, place, zone)
    has_own_lines = listing.count(db, place.scope, "text")
    ahead = ahead[:_MOST_BESIDE_OWN_LINES] if has_own_lines else ahead
    page = ahead[question.offset : question.lines_needed]
    limit = question.limit and question.limit - len(page)
    rest = question._replace(offset=max(question.offset - len(ahead), 0), limit=limit)
    own = _listed(db, rest, plan, place.scope, in_range=True)
    ids = {line.id for line in ahead}
    return own._replace(
        page=page + own.page,
        total=len(ahead) + own.total,
        all_matching=lambda later: ids,
    )


def _by_the_first_clock(
    db: Connection, question: Question, plan: Plan, place: Place, zone: tzinfo
) -> Answer:
    if place.is_lost:
        return Answer([], 0)
    if not (place.range or question.filters.are_set or plan.project):
        return Answer([], 0, ("The query holds no time and no words to look for.",))
    inside = _listed(db, question, plan, place.scope, in_range=True)
    if inside.total:
        return inside
    if not place.range:
        return Answer([], 0, ("No line passes the filters.",))
    if plan.spoken_of and plan.time and plan.time.is_ahead:
        return Answer([], 0, ("No line speaks of that time.",))
    notes = ["Nothing was said in that range."]
    if plan.time and plan.time.has_soft_edges and place.wider:
        start, end = (
            parse_ts(place.scope.start) - _SOFT_EDGE,
            parse_ts(place.scope.end) + _SOFT_EDGE,
        )
        around = place.wider.between(format_ts(start), format_ts(end))
        nearby = _listed(db, question, plan, around, in_range=False)
        if nearby.total:
            return nearby._replace(notes=(*notes, "The lines within an hour of it are given."))
    earlier = (place.wider or place.scope._replace(start=FIRST_TS)).between(
        FIRST_TS, min(place.scope.start, format_ts(question.now))
    )
    for line in fetch(db, listing.last_page(db, earlier, "text", 0, 1)[0]).values():
        notes.append(f"The last line before it is from {local_time(line.ts, zone)}.")
    return Answer([], 0, tuple(notes))


def _listed(
    db: Connection, question: Question, plan: Plan, scope: Scope, *, in_range: bool
) -> Answer:
    kind = question.filters.type or "text"
    page = listing.last_page if plan.order is Order.NEWEST else listing.page
    ids, total = page(db, scope, kind, question.offset, question.limit)
    return Answer([Ranked(i, "range", in_range=in_range) for i in ids], total, listed=scope)
