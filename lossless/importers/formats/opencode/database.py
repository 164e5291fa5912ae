"""opencode*.db, whose rows are rewritten while an answer arrives."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from lossless.importers.formats import databases
from lossless.importers.formats.databases import Database, Row
from lossless.importers.formats.opencode import second_version, session_parts
from lossless.importers.sink import Sink
from lossless.importers.source import Source, json_bytes

_SESSIONS = """
    select id, parent_id, directory, title, revert, time_created, count(n) as messages,
        max(time_updated, coalesce(max(changed), 0)) as updated
    from {0} left join (select session_id, id as n, time_updated as changed from {1})
        on session_id = id
    group by id order by time_created, id
"""
# The tables of sessions and of their messages. After an upgrade, a database has both sets.
_FIRST, _SECOND = ("session", "message"), ("session_v2", "session_message")


def recognises(source: Source) -> bool:
    is_first = databases.has_tables(source, *_FIRST, "part", "project")
    return is_first or databases.has_tables(source, *_SECOND)


def read(source: Source, sink: Sink) -> None:
    with databases.opened(source) as db:
        sessions: dict[str, Any] = {}
        for tables in filter(db.tables.issuperset, (_FIRST, _SECOND)):
            # A session that was migrated is in both, and goes on in the second.
            rows = db.query(_SESSIONS.format(*tables))
            sessions |= {
                x["id"]: (x, tables) for x in rows if x["messages"] or x["id"] not in sessions
            }
        databases.note_unknown_tables(db, sink, *_FIRST, *_SECOND, "part", "session_part")
        parents = {row["id"]: row["parent_id"] for row, _ in sessions.values()}
        for row, tables in sessions.values():
            version = sink.digest(repr(row)).hex()
            if sink.has_changed(row["id"], row["updated"] / 1000, version):
                messages = _messages if tables == _FIRST else _messages_of_the_second
                with sink.reading(None, partial(json_bytes, row)):
                    session_parts.read_session(
                        sink, _info(row, parents), messages(db, sink, row["id"])
                    )


def _info(row: Row, parents: dict[str, str | None]) -> dict[str, Any]:
    return row | {
        # A subagent's own subagent also works for the person's session.
        "parentID": parents.get(row["parent_id"]) or row["parent_id"],
        "time": {"created": row["time_created"], "updated": row["updated"]},
        "revert": json.loads(row["revert"] or "{}"),
    }


def _messages(db: Database, sink: Sink, session: str) -> Iterator[dict[str, Any]]:
    # Messages first: the parts of one that was complete by then are complete too.
    messages = db.rows("message", "where session_id = ? order by time_created, id", session)
    parts = defaultdict(list)
    for row in db.rows("part", "where session_id = ? order by id", session):
        with sink.reading(None, partial(json_bytes, row)):
            parts[row["message_id"]].append(json.loads(row["data"]))
    for row in messages:
        with sink.reading(None, partial(json_bytes, row)):
            yield {"info": json.loads(row["data"]) | {"id": row["id"]}, "parts": parts[row["id"]]}


def _messages_of_the_second(db: Database, sink: Sink, session: str) -> Iterator[dict[str, Any]]:
    for row in db.rows("session_message", "where session_id = ? order by seq", session):
        with sink.reading(None, partial(json_bytes, row)):
            if message := second_version.as_a_message(row, json.loads(row["data"])):
                yield message


FORMAT = session_parts.format_of(recognises, read)
