"""Fetching an answer's page, and saying how it was found."""

from datetime import datetime, tzinfo

from lossless.index.store import Index
from lossless.recall import second_clock
from lossless.recall.answer import Answer
from lossless.recall.plan import Order, Plan, Wanted
from lossless.recall.present.highlight import Highlighter
from lossless.recall.present.result import Hit, Result
from lossless.recall.question import Question
from lossless.recall.retrieve.place import Place
from lossless.scope import mentioned, timeline, visible
from lossless.scope.sql import IN_LIST, fetch, name_list
from lossless.sqlite import Connection


def present(
    index: Index,
    db: Connection,
    question: Question,
    plan: Plan,
    place: Place,
    answer: Answer,
    zone: tzinfo,
) -> Result:
    hits = visible.released(db, question.asker.audience, _hits(db, plan, answer))
    keeps_its_order = plan.order is not Order.BEST or plan.wanted is Wanted.OUTPUT
    if plan.words.are_none or (place.range and not keeps_its_order):
        hits.sort(key=lambda hit: (hit.ts, hit.id))
    if not plan.words.are_none:
        hits.sort(key=lambda hit: hit.withdrawn)
    notes = [*plan.notes, *place.notes, *answer.notes]
    if any(hit.about for hit in hits):
        notes.append(
            "The second clock was used: some lines are here for the time that they speak of."
        )
    if len(answer.page) < answer.total:
        notes.append(_which_page(question, plan, len(answer.page), answer.total))

    def over_time(later: Connection) -> dict[datetime, int]:
        counts = timeline.of_lines(later, answer.all_matching(later), zone)
        if answer.listed:
            counts |= timeline.of_scope(later, answer.listed, question.filters.type or "text", zone)
        return counts

    return Result(
        question.query,
        place.range,
        plan.words.shown,
        notes,
        answer.total,
        hits,
        matched=answer.matched,
        zone=zone,
        highlighter=Highlighter(plan.words),
        over_time=lambda: index.read(over_time),
    )


def _hits(db: Connection, plan: Plan, answer: Answer) -> list[Hit]:
    lines = fetch(db, (ranked.id for ranked in answer.page))
    about = mentioned.of_lines(db, lines) if plan.asks_when else {}
    about |= {line: each.about for line, each in second_clock.fitting(db, plan, lines).items()}
    query = f"select session, project from sessions where session {IN_LIST}"
    projects = dict(db.execute(query, (name_list({line.session for line in lines.values()}),)))
    return [
        Hit(
            *lines[ranked.id][:8],
            match=ranked.match,
            in_range=ranked.in_range,
            similarity=ranked.similarity,
            project=projects.get(lines[ranked.id].session),
            about=about.get(ranked.id),
            withdrawn=lines[ranked.id].withdrawn,
        )
        for ranked in answer.page
        if ranked.id in lines
    ]


def _which_page(question: Question, plan: Plan, shown: int, total: int) -> str:
    if question.offset and shown:
        which = f"lines {question.offset + 1:,} to {question.offset + shown:,}"
    else:
        best = "first" if plan.words.are_none else "best"
        kinds = {Order.BEST: best, Order.NEWEST: "last", Order.OLDEST: "first"}
        which = f"the {kinds[plan.order]} {shown:,}"
    return f"Showing {which} of {total:,}; a higher limit or an offset gives more."
