"""A conversation as the pages' JSON gives it: its row in `sessions`, and the public fields."""

from contextlib import closing
from typing import Any

from datasette.utils.sqlite import sqlite3

from lossless import Memory, Session

_BESIDE = (
    "(select session from sessions where speech"
    " and (first_ts, session) {side} (s.first_ts, s.session)"
    " order by first_ts {order}, session {order})"
)


def session_row(memory: Memory, session: Session) -> dict[str, Any]:
    """With the ids of the conversations before and after it."""
    previous, following = (
        _BESIDE.format(side="<", order="desc"),
        _BESIDE.format(side=">", order="asc"),
    )
    query = (
        f"select *, {previous} as previous, {following} as next from sessions s where session = ?"
    )
    with closing(sqlite3.connect(memory.database())) as db:
        db.row_factory = sqlite3.Row
        row = db.execute(query, (session.session,)).fetchone()
    return dict(row or {}) | session.to_dict()


def choices(memory: Memory) -> dict[str, list[str]]:
    """The values that the filters can take in this memory."""
    tables = {"project": "sessions", "source": "sessions", "actor": "speakers"}
    query = "select distinct {0} from {1} where {0} is not null order by 1 limit 500"
    with closing(sqlite3.connect(memory.database())) as db:
        return {
            column: [value for (value,) in db.execute(query.format(column, table))]
            for column, table in tables.items()
        }
