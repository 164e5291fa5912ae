"""Answering by words, and the fallbacks: meaning, the range's own lines, and lines outside it."""

from collections.abc import Callable
from typing import NamedTuple

from lossless.display import counted
from lossless.recall import second_clock, unheld
from lossless.recall.answer import Answer
from lossless.recall.plan import Order, Plan
from lossless.recall.question import Question
from lossless.recall.rank.order import Ranked, Ranking, rank
from lossless.recall.retrieve import candidates, matching
from lossless.recall.retrieve.matches import Matches
from lossless.recall.retrieve.place import Place
from lossless.recall.retrieve.postings import Postings
from lossless.recall.retrieve.shortlist import LISTED_SPEECH, End
from lossless.recall.retrieve.similar import Meaning
from lossless.record import FIRST_TS, LAST_TS, LINE_BITS, day_number
from lossless.scope import listing
from lossless.scope.sql import IN_LIST, Scope, id_list
from lossless.sqlite import Connection

ByMeaning = Callable[[Scope, str], Meaning]

_PLENTY = 10
_MOST_OUTSIDE = 20
_MOST_OUTSIDE_BESIDE_OTHERS = 3
_MOST_SPOKEN_OF_FIRST = 3
_HALF_WEIGHT_DAYS = 7


class _Part(NamedTuple):
    """One stretch of the whole answer."""

    lines: list[Ranked]  # as many of its first as the page can reach
    total: int
    notes: tuple[str, ...] = ()


class _Inside(NamedTuple):
    matches: Matches
    ranking: Ranking
    unlisted: int  # matches that the ranking does not name
    is_enough: bool
    notes: tuple[str, ...]

    @property
    def total(self) -> int:
        return len(self.ranking.matching) + self.unlisted + len(self.ranking.context)


def finds_any(db: Connection, question: Question, plan: Plan, place: Place) -> bool:
    scope = place.wider or place.scope
    return bool(matching.match(db, plan.words, scope, _kinds(question), [End(scope)]).ids)


def answer(
    db: Connection, question: Question, plan: Plan, place: Place, by_meaning: ByMeaning
) -> Answer:
    inside = _search(db, question, plan, place.scope, by_meaning)
    matches = inside.matches
    second = second_clock.search(db, question, plan, place, is_answered=matches.coverage > 0.5)
    spoken_of = second.by_words
    if not (matches.ids or plan.words.quoted):
        spoken_of = spoken_of + second.by_time_alone[:_MOST_OUTSIDE]
    # One that holds less of the question than the range's own lines do comes after them.
    ahead = [x for x in second.by_words if x.id in second.most_terms or not matches.most_terms]
    ahead = ahead[: _MOST_SPOKEN_OF_FIRST if inside.total else None]
    behind = [line for line in spoken_of if line not in ahead]
    own_lines = outside = _Part([], 0)
    if place.wider and not second.most_terms:
        if not (inside.is_enough or matches.coverage >= 0.5 or plan.words.quoted):
            own_lines = _own_lines(db, question, place.scope, inside)
        if _is_worth_looking_outside(db, question, plan, place.wider, inside):
            others = inside.total + own_lines.total + len(spoken_of)
            outside = _outside(db, question, plan, place, inside, others)
            lines = [x for x in outside.lines if x.id not in {each.id for each in spoken_of}]
            outside = _Part(lines, len(lines), outside.notes if lines else ())
    notes = list(inside.notes)
    if not (matches.passages or second.most_terms):
        wider, advise = place.wider or place.scope, matches.coverage <= 0.5
        notes += unheld.notes(db, matches.unheld, wider, _kinds(question), advise=advise)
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
        return listed | matching.match(later, plan.words, place.scope, _kinds(question)).ids

    matched = len(listed) + inside.unlisted
    return Answer(page, total, tuple(notes), matched, all_matching)


def _kinds(question: Question) -> list[str]:
    return [question.filters.type] if question.filters.type else ["text", "action"]


def _is_worth_looking_outside(
    db: Connection, question: Question, plan: Plan, wider: Scope, inside: _Inside
) -> bool:
    matches = inside.matches
    # A stray word of a whole question does not make a line relevant.
    if not inside.total or (plan.is_question and matches.coverage < 0.5):
        return True
    if matches.complete or matches.passages:
        return False
    every_term = " AND ".join(f"({term.query})" for term in plan.words.needed)
    queries = [every_term, *(passage.query for passage in plan.words.passages[:1])]
    return any(map(Postings(db, wider, _kinds(question)).any_holds, queries))


def _search(
    db: Connection, question: Question, plan: Plan, scope: Scope, by_meaning: ByMeaning
) -> _Inside:
    ends = [End(scope)] if _needs_only_the_best(question, plan) else []
    matches, meaning = matching.match(db, plan.words, scope, _kinds(question), ends), Meaning()
    has_vectors = question.filters.type in (None, "text")
    # Neither depends on the limit, so that every page belongs to the same answer.
    is_answered = matches.coverage > 0.5
    is_enough = is_answered or len(matches.speech) >= _PLENTY if has_vectors else bool(matches.ids)
    wants_meaning = question.semantic == "always" or (
        question.semantic == "auto" and not is_answered
    )
    if wants_meaning and has_vectors and not plan.words.quoted:
        meaning = by_meaning(scope, plan.words.sentence)
    found = candidates.gather(db, plan, scope, matches, _kinds(question), meaning=meaning)
    matches, ranking = found.matches, rank(plan, found, question.lines_needed)
    close = [x for x in meaning.similar if x.id in ranking.matching and x.id not in matches.ids]
    notes = [*matches.notes, *meaning.notes]
    if meaning.was_searched and question.semantic == "always":
        notes.append("Words and meaning were searched together.")
    elif meaning.was_searched:
        outcome = counted(len(close), "line") if close else "nothing close"
        notes.append(f"Words found too little, so meaning was searched: {outcome}.")
    weak = [line.similarity for line in close if not line.is_strong]
    if weak:
        notes.append(f"Matches by meaning at a similarity of {max(weak):.2f} or less are weak.")
    is_enough = is_enough or len(weak) < len(close)
    return _Inside(matches, ranking, matches.count_unlisted(), is_enough, tuple(notes))


def _needs_only_the_best(question: Question, plan: Plan) -> bool:
    needed = question.lines_needed
    return plan.order is Order.BEST and needed is not None and needed <= LISTED_SPEECH


def _own_lines(db: Connection, question: Question, scope: Scope, inside: _Inside) -> _Part:
    listed = inside.ranking.matching | inside.ranking.context
    limit = question.lines_needed and question.lines_needed + len(listed)
    kind = question.filters.type or "text"
    ids, total = listing.page(db, scope, kind, 0, limit)
    query = f"select count(*) from records where type = ? and id {IN_LIST}"
    total -= db.execute(query, (kind, id_list(listed))).fetchone()[0]
    if not total:
        return _Part([], 0)
    how_many = (
        "Few lines in the range match" if inside.matches.ids else "No line in the range matches"
    )
    lines = [Ranked(record_id, "range") for record_id in ids if record_id not in listed]
    return _Part(lines, total, (f"{how_many}, so the range's own lines are given.",))


def _outside(
    db: Connection, question: Question, plan: Plan, place: Place, inside: _Inside, others: int
) -> _Part:
    """The nearest matches outside the range. `others` counts the lines that the answer has."""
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
    matches = matching.match(db, plan.words, place.wider, _kinds(question), ends)
    found = candidates.gather(db, plan, place.wider, matches, _kinds(question), nearness=nearness)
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
    lines = lines[: _MOST_OUTSIDE_BESIDE_OTHERS if others else _MOST_OUTSIDE]
    if not lines:
        return _Part([], 0)
    what = "matches well" if inside.total else "matches"
    note = f"Nothing in the range {what}; the nearest matches outside it are given."
    return _Part(lines, len(lines), (note,))
