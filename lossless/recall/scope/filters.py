"""The filters that every front end takes, and what they mean in a given memory."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from lossless.config import Config
from lossless.display import some_of
from lossless.errors import BadInput, did_you_mean, nearest, require_choice
from lossless.index import project_table
from lossless.index.tokens import fold
from lossless.notes import Note
from lossless.recall.scope.sql import IN_LIST, Scope, name_list
from lossless.store.record import FIRST_TS, LAST_TS, ROLES, TYPES, aware, format_ts, well_formed
from lossless.store.sqlite import Connection
from lossless.when.reading import Reading, read_time

Bound = datetime | date | str


def start_of(since: Bound, now: datetime, config: Config) -> str:
    return _ends("since", since, now, config)[0]


def end_of(until: Bound, now: datetime, config: Config) -> str:
    """Return the end of a bound. A day, a week or a month is included, and an instant is not."""
    return _ends("until", until, now, config)[1]


def read_phrase(text: str, now: datetime, config: Config) -> Reading | None:
    """Return the time that a text speaks of, by this memory's settings."""
    return read_time(
        text,
        now.astimezone(config.zone),
        config.languages,
        week_start=config.first_weekday,
        day_first=config.date_order == "dmy",
    )


def _ends(name: str, value: Bound, now: datetime, config: Config) -> tuple[str, str]:
    if isinstance(value, str):
        value = _from_iso(value.strip(), config) or value
    if isinstance(value, date) and value.year < 100:
        raise BadInput(
            f"{name} has the year {value.year}. Write it in full, as in {2000 + value.year}."
        )
    if isinstance(value, datetime):
        instant = max(format_ts(aware(name, value)), FIRST_TS)
        return instant, instant
    if isinstance(value, date):
        midnight = aware(name, datetime.combine(value, time(), config.zone))
        return max(format_ts(midnight), FIRST_TS), format_ts(midnight + timedelta(days=1))
    reading = read_phrase(well_formed(value[:200]), now, config) if isinstance(value, str) else None
    if not (reading and reading.start and reading.end and reading.is_all_of_the_text):
        raise BadInput(
            f'{name} must be a time, such as 2026-07-21, 2026-07-21T18:00 or "last week", '
            f"not {value!r:.80}."
        )
    return format_ts(reading.instant or reading.start), format_ts(reading.instant or reading.end)


def _from_iso(text: str, config: Config) -> datetime | date | None:
    if "W" in text.upper():
        return None  # a week is more than its Monday
    with suppress(ValueError):
        return date.fromisoformat(text)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=config.zone)
    return None


class Filters(NamedTuple):
    actor: str | None = None
    role: str | None = None
    type: str | None = None
    session: str | None = None
    project: str | None = None
    source: str | None = None
    since: datetime | date | str | None = None
    until: datetime | date | str | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Filters":
        """Return checked filters. Raise BadInput for an unknown name or a wrong kind of value."""
        for name in given:
            if name not in cls._fields:
                hint = did_you_mean(name, cls._fields) or f" They are {', '.join(cls._fields)}."
                raise BadInput(f'"{name}" is not a filter.{hint}')
        filters = cls(**given)
        if isinstance(filters.project, os.PathLike):
            filters = filters._replace(project=os.fspath(filters.project))
        for name, choices in (("role", ROLES), ("type", TYPES)):
            if getattr(filters, name) is not None:
                require_choice(name, getattr(filters, name), choices)
        for name in ("actor", "session", "project", "source"):
            if not isinstance(getattr(filters, name), str | None):
                raise BadInput(f"{name} must be text, not {getattr(filters, name)!r:.80}.")
        return filters

    @property
    def are_set(self) -> bool:
        return any(value is not None for value in self)


FILTERS = Filters._fields


class Resolved(NamedTuple):
    """What one filter's value stands for. If it is nothing, the note says so."""

    values: list[str]
    note: Note | None = None


def compile_filters(
    db: Connection, filters: Filters, now: datetime, config: Config, within: Scope
) -> tuple[Scope, list[Note]]:
    """Return the scope, and a note for each value that matches nothing.

    `type` is left to the caller.
    """
    start = FIRST_TS if filters.since is None else start_of(filters.since, now, config)
    end = LAST_TS if filters.until is None else end_of(filters.until, now, config)
    scope, known = within._replace(role=filters.role).between(start, end), KnownNames(db, within)
    notes: list[Note | None] = []
    if start > end:
        notes.append(
            Note("filters", "`since` is later than `until`, so no line lies between them.")
        )
    if filters.actor is not None:
        actors, note = _actors(known, well_formed(filters.actor))
        scope = scope._replace(actors=tuple(actors))
        notes.append(note)
    for value, resolve in (
        (filters.session, _session),
        (filters.project, sessions_of_project),
        (filters.source, _sessions_of_source),
    ):
        if value is not None:
            sessions, note = resolve(known, well_formed(value))
            scope = scope.among(sessions)
            notes.append(note)
    return scope, [note for note in notes if note]


class KnownNames:
    """The names in the sessions that an asker may see. A note must suggest no others."""

    def __init__(self, db: Connection, within: Scope) -> None:
        self._db = db
        self._is_all = within.sessions is None
        self._condition = Scope(sessions=within.sessions).on_shared_columns()

    def select(self, columns: str, table: str, clauses: str = "", *values: Any) -> list[Any]:
        """Return the rows, or the values if there is one column. `clauses` go on from a `where`."""
        condition, sessions = self._condition
        query = f"select {columns} from {table} where {condition} {clauses}"
        rows = self._db.execute(query, (*sessions, *values)).fetchall()
        return rows if "," in columns else [value for (value,) in rows]

    def speakers(self) -> dict[str, str]:
        """Return the role of each actor that has spoken."""
        if self._is_all:
            return dict(self.select("actor, role", "speakers"))
        return dict(self.select("distinct actor, role", "activity", "and type = 'text'"))

    def folders(self) -> list[tuple[str, str]]:
        """Return each folder with its project."""
        table = "projects" if self._is_all else "sessions"
        return self.select("distinct folder, project", table, "and folder is not null order by 2")


def sessions_of_project(known: KnownNames, wanted: str) -> Resolved:
    rows = known.folders()
    folders = project_table.folders_called(rows, wanted)
    if not folders:
        return _unknown("project", wanted, (project for _, project in rows))
    return Resolved(
        known.select("session", "sessions", f"and folder {IN_LIST}", name_list(folders))
    )


def _actors(known: KnownNames, wanted: str) -> Resolved:
    speakers = known.speakers()
    if wanted in speakers:
        return Resolved([wanted])
    actors = known.select("distinct actor", "activity")
    for matching in (
        [actor for actor in actors if actor == wanted],
        [actor for actor in actors if fold(actor) == fold(wanted)],
        [actor for actor in actors if fold(actor).split()[:1] == [fold(wanted)]],
    ):
        if len(matching) > 1:
            return Resolved(
                matching, Note("filters", f'"{wanted}" fits {_quoted(matching)}; all were used.')
            )
        if matching:
            return Resolved(matching)
    return _unknown("speaker", wanted, [*speakers, *actors])


def _session(known: KnownNames, wanted: str) -> Resolved:
    from_here = "and session >= ? order by session limit 6"
    following = known.select("session", "sessions", from_here, wanted)
    matching = [session for session in following if wanted and session.startswith(wanted)]
    if wanted in following:
        return Resolved([wanted])
    if len(matching) == 1:
        return Resolved(matching)
    if matching:
        return Resolved(
            [], Note("filters", f'Several sessions start with "{wanted}": {_quoted(matching)}.')
        )
    sessions = known.select("session", "sessions", "order by last_ts desc limit 5000")
    by_start = {session[: len(wanted) + 1]: session for session in reversed(sessions)}
    close = [by_start[start] for start in nearest(wanted, by_start)]
    return _unknown("session", wanted, close or sessions)


def _sessions_of_source(known: KnownNames, wanted: str) -> Resolved:
    sources = known.select("distinct source", "sessions", "and source is not null")
    matching = [wanted] if wanted in sources else [s for s in sources if _same_name(s, wanted)]
    if not matching:
        return _unknown("source", wanted, sources)
    return Resolved(
        known.select("session", "sessions", f"and source {IN_LIST}", name_list(matching))
    )


def _same_name(one: str, other: str) -> bool:
    """Return whether two names are alike, as "Claude Code" and "claude-code" are."""
    return list(filter(str.isalnum, fold(one))) == list(filter(str.isalnum, fold(other)))


def _unknown(what: str, wanted: str, known: Iterable[str]) -> Resolved:
    known = list(dict.fromkeys(known))
    note = f'No {what} matches "{wanted}".'
    if close := nearest(wanted, known):
        note += f" The nearest: {_quoted(close)}."
    elif known:
        note += f" The memory has {_quoted(known)}."
    return Resolved([], Note("filters", note))


def _quoted(names: list[str]) -> str:
    return some_of([f'"{name}"' for name in names], most=5, separator=", ")
