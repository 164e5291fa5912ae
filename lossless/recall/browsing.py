"""Reading the memory by place rather than by question: pages, sessions and counts over time."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from lossless.display import one_line, visible
from lossless.recall import listing
from lossless.recall.scope import IN_LIST, Scope, fetch, id_list
from lossless.record import Line, id_bounds, parse_ts, well_formed
from lossless.sqlite import Connection

_TITLE_CHARS = 60


def page(db: Connection, scope: Scope, offset: int, limit: int) -> tuple[list[Line], int]:
    """Records of every type in order of time, and how many the scope holds."""
    ids, total = listing.page(db, scope, None, offset, limit)
    lines = fetch(db, ids)
    return [lines[record_id] for record_id in ids], total


def position_in_session(db: Connection, line: Line) -> int:
    _, earlier = listing.page(db, Scope(end=line.ts, sessions=(line.session,)), None, 0, 0)
    (tied,) = db.execute(
        "select count(*) from records where id between ? and ? and ts = ? and session = ?",
        (id_bounds(line.ts)[0], line.id - 1, line.ts, well_formed(line.session)),
    ).fetchone()
    return int(earlier + tied)


def times_beside(db: Connection, start: str, end: str) -> list[str | None]:
    """The time of the last record before `start`, and of the first from `end` on."""
    sides = listing.last(db, Scope(end=start), None), listing.page(db, Scope(end), None, 0, 1)[0]
    query = "select ts from records where id = ?"
    return [db.execute(query, ids).fetchone()[0] if ids else None for ids in sides]


def _dictionaries(db: Connection, query: str, values: tuple[Any, ...]) -> list[dict[str, Any]]:
    cursor = db.execute(query, values)
    return [dict(zip((c[0] for c in cursor.description), row, strict=True)) for row in cursor]


def session(db: Connection, name: str) -> dict[str, Any] | None:
    """A session's row, with the names of the conversations before and after it."""
    beside = (
        "(select session from sessions where speech"
        " and (first_ts, session) {} (s.first_ts, s.session)"
        " order by first_ts {order}, session {order})"
    )
    previous, following = beside.format("<", order="desc"), beside.format(">", order="asc")
    query = (
        f"select *, {previous} as previous, {following} as next from sessions s where session = ?"
    )
    return next(iter(_dictionaries(db, query, (well_formed(name),))), None)


def latest_sessions(db: Connection, count: int) -> list[dict[str, Any]]:
    query = "select * from sessions where speech order by last_speech_ts desc limit ?"
    return _dictionaries(db, query, (count,))


def titles(db: Connection, sessions: Iterable[str]) -> dict[str, str]:
    """Each session's title or, failing that, the words with which it opens."""
    found = {}
    query = f"select session, title, first_speech_ts from sessions where session {IN_LIST}"
    for name, title, ts in db.execute(query, (json.dumps(list(map(well_formed, sessions))),)):
        if not title and ts:
            (title,) = db.execute(
                "select substr(text, 1, 1000) from records where id between ? and ?"
                " and ts = ? and session = ? and type = 'text'",
                (*id_bounds(ts), ts, name),
            ).fetchone()
        found[name] = visible(one_line(title or "", _TITLE_CHARS)) or name
    return found


def _by_ten_minutes(db: Connection, where: str, values: Iterable[Any]) -> dict[datetime, int]:
    """Fine enough to regroup by local hour or day."""
    query = f"select substr(ts, 1, 15), count(*) from records where {where} group by 1"
    return {parse_ts(f"{start}0Z"): count for start, count in db.execute(query, tuple(values))}


def speech_over_time(db: Connection, scope: Scope) -> dict[datetime, int]:
    condition, values = scope.on_records()
    bounds = id_bounds(scope.start)[0], id_bounds(scope.end)[1]
    return _by_ten_minutes(
        db, f"id between ? and ? and type = 'text' and {condition}", (*bounds, *values)
    )


def lines_over_time(db: Connection, ids: Iterable[int]) -> dict[datetime, int]:
    return _by_ten_minutes(db, f"id {IN_LIST}", (id_list(ids),))
