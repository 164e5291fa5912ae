"""What the pages look up in the index for their links and menus."""

from contextlib import closing

from datasette.utils.sqlite import sqlite3

from lossless import Memory

_BESIDE = (
    "(select session from sessions where speech"
    " and (first_ts, session) {side} (s.first_ts, s.session)"
    " order by first_ts {order}, session {order})"
)


def neighbours(memory: Memory, session: str) -> dict[str, str | None]:
    """Return the ids of the "previous" and the "next" conversation."""
    previous, following = (
        _BESIDE.format(side="<", order="desc"),
        _BESIDE.format(side=">", order="asc"),
    )
    query = f"select {previous}, {following} from sessions s where session = ?"
    with closing(sqlite3.connect(memory.database())) as db:
        before, after = db.execute(query, (session,)).fetchone() or (None, None)
    return {"previous": before, "next": after}


def choices(memory: Memory) -> dict[str, list[str]]:
    """Return the values that the filters can take in this memory."""
    tables = {"project": "sessions", "source": "sessions", "actor": "speakers"}
    query = "select distinct {0} from {1} where {0} is not null order by 1 limit 500"
    with closing(sqlite3.connect(memory.database())) as db:
        return {
            column: [value for (value,) in db.execute(query.format(column, table))]
            for column, table in tables.items()
        }
