"""The lines that belong to a topic: its project's, while its marker was the current one."""

from typing import NamedTuple

from lossless.errors import BadInput, did_you_mean
from lossless.index.tokens import fold
from lossless.lll.markers import Marker, for_audience
from lossless.lll.prompts import HOOK_DELAY, marker_in
from lossless.notes import Note
from lossless.privacy.audience import Audience
from lossless.privacy.projects import Location, Project
from lossless.store.record import format_ts, id_bounds, parse_ts
from lossless.store.sqlite import Connection


class NoSuchTopic(BadInput):
    pass


class Topic(NamedTuple):
    stretches: list[tuple[str, str]]  # in order, and at least one
    sessions: tuple[str, ...] | None  # None if the marker is for all
    closed: tuple[tuple[str, str, str], ...]  # when sessions had a topic of their own project's
    notes: tuple[Note, ...]


def find(db: Connection, name: str, now: str, audience: Audience | None) -> Topic:
    """Find a topic by a marker's text, a part of it, or "#" and its id."""
    rows = db.execute("select * from markers where ts <= ? order by ts, id", (now,))
    markers = {row[0]: Marker(*row) for row in rows}
    known = for_audience([*markers.values()], audience) if audience else markers.values()
    texts = {marker.id: marker.text for marker in known}
    wanted = " ".join(fold(name).split())
    fitting = [i for i in texts if " ".join(fold(texts[i]).split()) == wanted]
    is_exact = bool(fitting)
    fitting = fitting or [i for i in texts if f"#{i}" == wanted]
    fitting = fitting or [i for i in texts if wanted in fold(texts[i])]
    if not fitting:
        raise NoSuchTopic(f'No marker says "{name}".{did_you_mean(name, texts.values())}')
    marker, text = markers[fitting[-1]], texts[fitting[-1]]
    stretches = _stretches(db, marker, now)
    if not stretches:
        raise NoSuchTopic(f'"{text}" has never been the current topic, so no line belongs to it.')
    notes = [] if is_exact else [Note("time", f'The topic is "{text}".')]
    if len(fitting) > 1:
        notes = [Note("time", f'{len(fitting)} markers fit; the latest, "{text}", was used.')]
    if len(stretches) > 1:
        notes.append(
            Note("time", f"It was the topic {len(stretches)} times; what lies between is left out.")
        )
    if marker.project is not None:
        sessions = _sessions(db, marker, stretches[0][0], stretches[-1][1])
        return Topic(stretches, tuple(sessions), (), tuple(notes))
    closed = tuple(
        (session, start, end)
        for other in markers.values()
        if other.project is not None
        for start, end in _stretches(db, other, stretches[-1][1])
        if end > stretches[0][0]
        for session in _sessions(db, other, start, end)
    )
    return Topic(stretches, None, closed, tuple(notes))


def _sessions(db: Connection, marker: Marker, start: str, end: str) -> list[str]:
    """Return the sessions of a marker's project that were under way between two times."""
    project = Project(marker.project) if marker.project else None
    rows = db.execute(
        "select session, folder, repository, remote from sessions"
        " where first_ts < ? and last_ts >= ?",
        (end, start),
    )
    return [
        session
        for session, *place in rows
        if session == marker.session
        or (project.contains(Location(*place)) if project else not place[0])
    ]


def _stretches(db: Connection, marker: Marker, now: str) -> list[tuple[str, str]]:
    rows = db.execute(
        "select own.start, own.set_as, next.start, next.set_as from stretches own"
        " left join stretches next on next.id = own.id + 1 and next.project is own.project"
        " where own.marker = ? and own.project is ? order by own.id",
        (marker.id, marker.project),
    )
    found = (
        (_with_its_prompt(db, start, set_as), min(_with_its_prompt(db, end or now, ended_by), now))
        for start, set_as, end, ended_by in rows.fetchall()
    )
    return [(start, end) for start, end in found if start < end]


def _with_its_prompt(db: Connection, ts: str, text: str | None) -> str:
    """Return the time of the `lll:` prompt that set this marker, a moment before it."""
    if text is None:
        return ts
    earliest = format_ts(parse_ts(ts) - HOOK_DELAY)
    prompts = db.execute(
        "select ts, text from records where id between ? and ? and ts between ? and ?"
        " and role = 'user' and type = 'text' and instr(lower(text), 'lll') order by ts desc",
        (id_bounds(earliest)[0], id_bounds(ts)[1], earliest, ts),
    )
    for said, prompt in prompts:
        marker = marker_in(prompt)
        if marker and marker[0] == text:
            return str(said)
    return ts
