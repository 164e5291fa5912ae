"""Lines outside a question's range, for when none inside it answers well."""

from lossless.recall import effort
from lossless.recall.answer import Part
from lossless.recall.inside import Inside
from lossless.recall.plan import Order, Plan
from lossless.recall.question import Question
from lossless.recall.rank.order import rank
from lossless.recall.retrieve import candidates, matching
from lossless.recall.retrieve.place import Place
from lossless.recall.retrieve.postings import Postings
from lossless.recall.retrieve.shortlist import End
from lossless.record import FIRST_TS, LAST_TS, LINE_BITS, day_number
from lossless.scope.sql import IN_LIST, Scope, id_list
from lossless.sqlite import Connection

_MOST = 20
_MOST_BESIDE_OTHERS = 3
_HALF_WEIGHT_DAYS = 7


def _is_worth_looking(
    db: Connection, question: Question, plan: Plan, wider: Scope, inside: Inside
) -> bool:
    matches = inside.matches
    # A stray word of a whole question does not make a line relevant.
    if not inside.total or (plan.is_question and matches.coverage < 0.5):
        return True
    if matches.complete or matches.passages:
        return False
    every_term = " AND ".join(f"({term.query})" for term in plan.words.needed)
    queries = [every_term, *(passage.query for passage in plan.words.passages[:1])]
    return any(map(Postings(db, wider, question.kinds).any_holds, queries))


def search_outside(
    db: Connection, question: Question, plan: Plan, place: Place, inside: Inside, others: int
) -> Part:
    """The nearest matches. `others` counts the lines that the answer has."""
    assert place.wider
    try:
        if _is_worth_looking(db, question, plan, place.wider, inside):
            return _nearest(db, question, plan, place, inside, others)
    except effort.TooCostly:
        return Part([], 0, ("The question is too long to be sought outside its range.",))
    return Part([], 0)


def _nearest(
    db: Connection, question: Question, plan: Plan, place: Place, inside: Inside, others: int
) -> Part:
    assert place.wider
    first, last = map(day_number, place.scope.days)

    def nearness(record_id: int) -> float:
        day = record_id >> LINE_BITS
        return 1 + 2 / (1 + max(first - day, day - last, 0) / _HALF_WEIGHT_DAYS)

    ends = [
        End(place.wider.between(FIRST_TS, place.scope.end)),
        End(place.wider.between(FIRST_TS, place.scope.start)),
        End(place.wider.between(place.scope.end, LAST_TS), is_newest=False),
    ]
    ends = ends if plan.order is Order.BEST else []
    matches = matching.match(db, plan.words, place.wider, question.kinds, ends)
    found = candidates.gather(db, plan, place.wider, matches, question.kinds, nearness=nearness)
    lines = rank(plan, found, 500).best
    # With lines of the range in hand, only a line that answers better is worth adding.
    if others:
        worthy = matches.most_terms if inside.total else matches.ids
        if inside.matches.coverage >= 0.5:
            worthy = matches.complete.union(matches.passages)
        lines = [line for line in lines if line.id in worthy]
    where, values = place.scope.on_records()
    query = f"select id from records where id {IN_LIST} and {where}"
    in_range = {i for (i,) in db.execute(query, (id_list(line.id for line in lines), *values))}
    lines = [line._replace(in_range=False) for line in lines if line.id not in in_range]
    lines = lines[: _MOST_BESIDE_OTHERS if others else _MOST]
    if not lines:
        return Part([], 0)
    what = "matches well" if inside.total else "matches"
    note = f"Nothing in the range {what}; the nearest matches outside it are given."
    return Part(lines, len(lines), (note,))
