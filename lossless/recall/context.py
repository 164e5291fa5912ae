"""A record among its neighbours."""

from lossless.recall.scope import fetch
from lossless.record import Line, id_bounds, split_id
from lossless.sqlite import Connection


def around(db: Connection, record_id: int, count: int) -> list[Line]:
    """The line, with up to `count` on each side from its session: speech, if it is speech."""
    day, _ = split_id(record_id)
    row = db.execute("select session, ts, type from records where id = ?", (record_id,)).fetchone()
    if not row:
        return []
    session, ts, kind = row
    ids = [record_id]
    for side, direction in (("<", "desc"), (">", "asc")):
        found: list[int] = []
        days = db.execute(
            f"select distinct day from activity where session = ? and day {side}= ?"
            f" order by day {direction}",
            (session, day),
        )
        for (other_day,) in days.fetchall():
            if len(found) >= count:
                break
            rows = db.execute(
                "select id from records where id between ? and ? and session = ?"
                f" and (type = 'text' or ? != 'text') and (ts, id) {side} (?, ?)"
                f" order by ts {direction}, id {direction} limit ?",
                (*id_bounds(other_day), session, kind, ts, record_id, count - len(found)),
            )
            found += (neighbour for (neighbour,) in rows)
        ids += found
    return sorted(fetch(db, ids).values(), key=lambda line: (line.ts, line.id))
