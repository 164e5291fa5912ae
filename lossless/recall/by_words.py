"""Answering by words, and the fallbacks: meaning, the range's own lines, and lines outside it."""

from lossless.index.tokens import phrase_query
from lossless.recall import effort, second_clock, unheld
from lossless.recall.answer import Answer, Part
from lossless.recall.inside import ByMeaning, Inside, search_inside
from lossless.recall.outside import search_outside
from lossless.recall.plan import Plan
from lossless.recall.question import Question
from lossless.recall.rank.order import Ranked
from lossless.recall.retrieve import matching
from lossless.recall.retrieve.place import Place
from lossless.recall.retrieve.postings import Postings
from lossless.recall.retrieve.shortlist import End
from lossless.scope import listing
from lossless.scope.sql import IN_LIST, Scope, id_list
from lossless.sqlite import Connection

_MOST_BY_TIME_ALONE = 20
_MOST_SPOKEN_OF_FIRST = 3


def finds_any(db: Connection, question: Question, plan: Plan, place: Place) -> bool:
    scope = place.wider or place.scope
    return bool(matching.match(db, plan.words, scope, question.kinds, [End(scope)]).ids)


def is_held_by_an_action(db: Connection, question: Question, text: str, place: Place) -> bool:
    if "action" not in question.kinds:
        return False
    return Postings(db, place.wider or place.scope, ["action"]).any_holds(phrase_query(text))


def answer(
    db: Connection, question: Question, plan: Plan, place: Place, by_meaning: ByMeaning
) -> Answer:
    inside = search_inside(db, question, plan, place.scope, by_meaning)
    matches = inside.matches
    second = second_clock.search(db, question, plan, place, is_answered=matches.coverage > 0.5)
    spoken_of = second.by_words
    if not (matches.ids or plan.words.quoted):
        spoken_of = spoken_of + second.by_time_alone[:_MOST_BY_TIME_ALONE]
    # One that holds less of the question than the range's own lines do comes after them.
    ahead = [x for x in second.by_words if x.id in second.most_terms or not matches.most_terms]
    ahead = ahead[: _MOST_SPOKEN_OF_FIRST if inside.total else None]
    behind = [line for line in spoken_of if line not in ahead]
    own_lines = outside = Part([], 0)
    if place.wider and not second.most_terms:
        if not (inside.is_enough or matches.coverage >= 0.5 or plan.words.quoted):
            own_lines = _own_lines(db, question, place.scope, inside)
        others = inside.total + own_lines.total + len(spoken_of)
        outside = search_outside(db, question, plan, place, inside, others)
        given = {line.id for line in spoken_of}
        lines = [line for line in outside.lines if line.id not in given]
        if len(lines) < outside.total:
            outside = Part(lines, len(lines), outside.notes if lines else ())
    notes = list(inside.notes)
    if not (matches.passages or second.most_terms or effort.is_spent()):
        wider, advise = place.wider or place.scope, matches.coverage <= 0.5
        notes += unheld.notes(db, matches.unheld, wider, question.kinds, advise=advise)
    notes += [*own_lines.notes, *outside.notes]
    if place.is_lost:
        notes.insert(0, "The other words were sought in all of history.")
    total = len(spoken_of) + outside.total + inside.total + own_lines.total
    if not total:
        notes.append("Nothing in the memory matches.")
    lines = [*ahead, *outside.lines, *inside.ranking.best]
    if len(inside.ranking.best) == inside.total:
        lines += [*behind, *own_lines.lines]
    others_found = {x.id for x in (*outside.lines, *second.by_words) if x.match != "context"}
    page = lines[question.offset : question.lines_needed]
    listed = inside.ranking.matching | others_found

    def all_matching(later: Connection) -> set[int]:
        if not inside.unlisted:
            return listed
        return listed | matching.match(later, plan.words, place.scope, question.kinds).ids

    matched = len(listed) + inside.unlisted
    return Answer(page, total, tuple(notes), matched, all_matching)


def _own_lines(db: Connection, question: Question, scope: Scope, inside: Inside) -> Part:
    listed = inside.ranking.matching | inside.ranking.context
    limit = question.lines_needed and question.lines_needed + len(listed)
    kind = question.filters.type or "text"
    ids, total = listing.page(db, scope, kind, 0, limit)
    query = f"select count(*) from records where type = ? and id {IN_LIST}"
    total -= db.execute(query, (kind, id_list(listed))).fetchone()[0]
    if not total:
        return Part([], 0)
    how_many = (
        "Few lines in the range match" if inside.matches.ids else "No line in the range matches"
    )
    lines = [Ranked(record_id, "range") for record_id in ids if record_id not in listed]
    return Part(lines, total, (f"{how_many}, so the range's own lines are given.",))
