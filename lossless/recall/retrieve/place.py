"""Where to look: the filters, the question's project and its time, as one scope."""

from typing import NamedTuple

from lossless.config import Config
from lossless.display import NARROWED
from lossless.index import projects
from lossless.index.japanese import FORM_MARK
from lossless.index.schema import FTS_TABLES
from lossless.recall.interpret.question import Names
from lossless.recall.plan import Plan
from lossless.recall.question import Asker, Question
from lossless.recall.retrieve import anchors
from lossless.recall.retrieve.anchors import Anchored, Unanchored
from lossless.record import FIRST_TS, format_ts, id_bounds, well_formed
from lossless.scope import listing
from lossless.scope.filters import Known, compile_filters, sessions_of_project
from lossless.scope.sql import Range, Scope
from lossless.sqlite import Connection
from lossless.when.calendar import evening_in_progress


class Place(NamedTuple):
    scope: Scope
    # The scope without the question's own time. None if it has none.
    wider: Scope | None
    range: Range | None
    notes: tuple[str, ...]
    is_lost: bool = False  # the question's time is an anchor that the memory does not hold


def names_in(db: Connection, query: str, within: Scope) -> Names:
    has_japanese = False
    if not query.isascii():
        marked = f"select 1 from {FTS_TABLES['text']}(?) limit 1"
        has_japanese = bool(db.execute(marked, (f'"{FORM_MARK}"',)).fetchone())
    known = Known(db, within)
    return Names(known.speakers(), projects.names(p for _, p in known.folders()), has_japanese)


def locate(db: Connection, question: Question, plan: Plan, config: Config, within: Scope) -> Place:
    """`within` is all that the asker may see."""
    filtered, notes = compile_filters(db, question.filters, question.now, config, within)
    filtered = filtered._replace(hidden=_own_prompt(db, question.asker))
    if plan.project:
        filtered = filtered.among(sessions_of_project(Known(db, within), plan.project).values)
        notes.append(f'Only the project "{plan.project}" was searched.')
    if plan.words.are_none and plan.names_speakers and filtered.actors is None:
        filtered = filtered._replace(actors=plan.speakers)
        notes.append(f"Only lines by {' and '.join(plan.speakers)} are given.")
    bounds = Range(NARROWED, filtered.start, filtered.end) if filtered.is_bounded else None
    try:
        time = _time_of(db, question, plan, filtered, config)
    except Unanchored as error:
        return Place(filtered, None, bounds, (*notes, str(error)), is_lost=True)
    if not (plan.time and time):
        return Place(filtered, None, bounds, tuple(notes))
    wider = filtered
    if plan.time.is_relative:
        wider = filtered.between(FIRST_TS, format_ts(question.now))
    scope = wider.between(time.start, time.end)._replace(gaps=time.gaps)
    if time.sessions is not None:
        scope = scope.among(time.sessions)
    found = Range(plan.time.phrase, time.start, time.end)
    if bounds and (bounds.start > found.start or bounds.end < found.end):
        found = bounds._replace(start=scope.start, end=scope.end)
    return Place(scope, wider, found, (*notes, *time.notes))


def _time_of(
    db: Connection, question: Question, plan: Plan, filtered: Scope, config: Config
) -> Anchored | None:
    if plan.time is None:
        return None
    if plan.time.start and plan.time.end:
        time = Anchored(format_ts(plan.time.start), format_ts(plan.time.end))
        evening = evening_in_progress(question.now.astimezone(config.zone))
        if not (evening and plan.time.is_today):
            return time
        if listing.count(db, filtered.between(time.start, time.end), "text"):
            return time
        note = "Nothing has been said since midnight, so the evening in progress is given."
        return time._replace(start=format_ts(evening), notes=(note,))
    if plan.time.needs_memory:
        return anchors.resolve(db, question, plan, filtered, config.zone)
    return None  # an impossible date


def _own_prompt(db: Connection, asker: Asker) -> tuple[int, ...]:
    if not (asker.session and asker.prompt):
        return ()
    query = "select max(day) from activity where session = ? and role = 'user'"
    (day,) = db.execute(query, (well_formed(asker.session),)).fetchone()
    if day is None:
        return ()
    rows = db.execute(
        "select id, text from records where id between ? and ? and session = ?"
        " and role = 'user' and type = 'text'",
        (*id_bounds(day), well_formed(asker.session)),
    )
    return tuple(i for i, text in rows if text.strip() == well_formed(asker.prompt).strip())
