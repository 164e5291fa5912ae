"""A record among its neighbours."""

from lossless.record import FIRST_TS, LAST_TS, Line, id_bounds, just_after, split_id
from lossless.scope import listing
from lossless.scope.sql import Scope, fetch
from lossless.sqlite import Connection


def around(db: Connection, record_id: int, count: int, *, actions: bool) -> list[Line]:
    """The line, with up to `count` on each side from its session: speech, if it is speech.

    With `actions`, also the tool calls and results among them. Nothing, if there is no such line.
    """
    split_id(record_id)  # refuses what cannot be an id
    line = fetch(db, [record_id]).get(record_id)
    if line is None:
        return []
    before, after = _beside(db, line, count, "<"), _beside(db, line, count, ">")
    lines = sorted(fetch(db, [*before, record_id, *after]).values(), key=_place)
    if not (actions and count and line.type == "text"):
        return lines
    # Where the session has no more speech, what it did first or last belongs here too.
    first = _place(lines[0]) if len(before) == count else (FIRST_TS, 0)
    last = _place(lines[-1]) if len(after) == count else (LAST_TS, 0)
    scope = Scope(first[0], min(just_after(last[0]), LAST_TS), sessions=(line.session,))
    ids, _ = listing.page(db, scope, "action", 0, None)
    between = [each for each in fetch(db, ids).values() if first < _place(each) < last]
    return sorted([*lines, *between], key=_place)


def _place(line: Line) -> tuple[str, int]:
    return line.ts, line.id


def _beside(db: Connection, line: Line, count: int, side: str) -> list[int]:
    """The ids of the nearest lines before ("<") or after (">") this one."""
    direction = "desc" if side == "<" else "asc"
    (session,) = db.execute("select session from records where id = ?", (line.id,)).fetchone()
    days = db.execute(
        f"select distinct day from activity where session = ? and day {side}= ?"
        f" order by day {direction}",
        (session, line.ts[:10]),
    )
    ids: list[int] = []
    for (day,) in days.fetchall():
        if len(ids) >= count:
            break
        rows = db.execute(
            "select id from records where id between ? and ? and session = ?"
            f" and (type = 'text' or ? != 'text') and (ts, id) {side} (?, ?)"
            f" order by ts {direction}, id {direction} limit ?",
            (*id_bounds(day), session, line.type, line.ts, line.id, count - len(ids)),
        )
        ids += (neighbour for (neighbour,) in rows)
    return ids
