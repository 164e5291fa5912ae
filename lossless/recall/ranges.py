"""Where to look: the filters, the question's project and its time, as one scope."""

from typing import NamedTuple

from lossless.config import Config
from lossless.display import NARROWED
from lossless.index import project_table
from lossless.index.japanese import FORM_MARK
from lossless.index.schema import FTS_TABLES
from lossless.notes import Note
from lossless.recall import anchors, parse
from lossless.recall.anchors import Anchored, NoSuchAnchor
from lossless.recall.query import Query
from lossless.recall.question import Asker, Question
from lossless.recall.scope import listing
from lossless.recall.scope.filters import KnownNames, compile_filters, sessions_of_project
from lossless.recall.scope.sql import Range, Scope
from lossless.recall.terms import Names
from lossless.store.record import FIRST_TS, format_ts, id_bounds, well_formed
from lossless.store.sqlite import Connection
from lossless.when.calendar import evening_in_progress
from lossless.when.reading import VOCABULARIES


class SearchArea(NamedTuple):
    scope: Scope
    # The scope without the question's own time. None if it has none.
    wider: Scope | None
    range: Range | None
    notes: tuple[Note, ...]
    is_lost: bool = False  # the question's time is an anchor that the memory does not hold
    is_filtered_out: bool = False  # it lies outside `since` and `until`


def names_in(db: Connection, text: str, config: Config, within: Scope) -> Names:
    has_japanese = False
    if not text.isascii():
        marked = f"select 1 from {FTS_TABLES['text']}(?) limit 1"
        has_japanese = bool(db.execute(marked, (f'"{FORM_MARK}"',)).fetchone())
    languages = ["en", *(code for code in config.languages if code not in VOCABULARIES)]
    return Names(KnownNames(db, within).speakers(), languages, has_japanese)


def understand(db: Connection, question: Question, config: Config, within: Scope) -> Query:
    """Parse a question with the names that the asker may know."""
    names = names_in(db, question.query, config, within)
    known = project_table.names(project for _, project in KnownNames(db, within).folders())
    return parse.parse(question.query, question.now, config, names, known)


def locate(
    db: Connection, question: Question, query: Query, config: Config, within: Scope
) -> SearchArea:
    """Return the scope to search for a query. `within` is all that the asker may see."""
    filtered, notes = compile_filters(db, question.filters, question.now, config, within)
    filtered = filtered._replace(hidden=_own_prompt(db, question.asker))
    if query.project:
        filtered = filtered.among(sessions_of_project(KnownNames(db, within), query.project).values)
        notes.append(Note("filters", f'Only the project "{query.project}" was searched.'))
    if not query.has_words and query.names_speakers and filtered.actors is None:
        filtered = filtered._replace(actors=query.speakers)
        notes.append(Note("filters", f"Only lines by {' and '.join(query.speakers)} are shown."))
    is_narrowed = (filtered.start, filtered.end) != (within.start, within.end)
    bounds = Range(NARROWED, filtered.start, filtered.end) if is_narrowed else None
    try:
        time = _time_of(db, question, query, filtered, config)
    except NoSuchAnchor as error:
        return SearchArea(filtered, None, bounds, (*notes, Note("time", str(error))), is_lost=True)
    if not (query.time and time):
        return SearchArea(filtered, None, bounds, tuple(notes))
    wider = filtered
    if query.time.is_relative:
        wider = filtered.between(FIRST_TS, format_ts(question.now))
    if (
        "plans" in query.cues
        and query.mentioned
        and query.mentioned[0].end > format_ts(question.now)
    ):
        # A question about plans reads its time forward, from this morning.
        today = question.now.astimezone(config.zone).replace(
            hour=0, minute=0, second=0, microsecond=0
        )
        time = time._replace(
            start=max(query.mentioned[0].start, format_ts(today)), end=query.mentioned[0].end
        )
    scope = wider.between(time.start, time.end)
    scope = scope._replace(gaps=time.gaps, closed=scope.closed + time.closed)
    if time.sessions is not None:
        scope = scope.among(time.sessions)
    found = Range(query.time.phrase, time.start, time.end)
    if "plans" in query.cues:  # `since` and `until` say when they were made
        return SearchArea(scope, wider, found, (*notes, *time.notes))
    if bounds and (bounds.start >= found.end or bounds.end <= found.start):
        note = Note(
            "conflict", f'The time "{found.phrase}" lies outside your since and until dates.'
        )
        return SearchArea(scope, wider, found, (*notes, *time.notes, note), is_filtered_out=True)
    if bounds and (bounds.start > found.start or bounds.end < found.end):
        found = bounds._replace(start=scope.start, end=scope.end)
    return SearchArea(scope, wider, found, (*notes, *time.notes))


def _time_of(
    db: Connection, question: Question, query: Query, filtered: Scope, config: Config
) -> Anchored | None:
    if query.time is None:
        return None
    if query.time.start and query.time.end:
        time = Anchored(format_ts(query.time.start), format_ts(query.time.end))
        evening = evening_in_progress(question.now.astimezone(config.zone))
        if not (evening and query.time.is_today):
            return time
        if listing.count(db, filtered.between(time.start, time.end), "text"):
            return time
        note = Note(
            "time", "Nothing has been said since midnight, so this shows the evening in progress."
        )
        return time._replace(start=format_ts(evening), notes=(note,))
    if query.time.needs_memory:
        return anchors.resolve(db, question, query.time, filtered, config.zone)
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
