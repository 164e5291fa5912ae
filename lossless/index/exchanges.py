"""The `exchanges` table: a prompt, and all that its session says and does until the next.

Only a session that used tools on a day has rows for it; elsewhere a line's neighbours tell as much.
An exchange ends with its day, so that each day follows from its own lines.
"""

from lossless.index.actions import Kind
from lossless.index.loading import insert_rows
from lossless.index.rollups import name_key
from lossless.record import id_bounds
from lossless.sqlite import Connection

_STEPS = f"""
    select id, session, iif(is_prompt, {Kind.PROMPT}, {Kind.REPLY}) from turns
    where id between ?1 and ?2
    union all select id, session, kind from actions where id between ?1 and ?2 order by id
"""


def update(db: Connection, day: str, first_new: int) -> None:
    """Follow a day whose lines are new from this id on."""
    lowest, highest = id_bounds(day)
    if first_new <= lowest + 1:
        db.execute("delete from exchanges where first between ? and ?", (lowest, highest))
    query = "select distinct session from activity where day = ? and type = 'action'"
    starts = {}
    for session in (name_key(name) for (name,) in db.execute(query, (day,)).fetchall()):
        query = "select max(first) from exchanges where session = ? and first between ? and ?"
        starts[session] = db.execute(query, (session, lowest, highest)).fetchone()[0] or lowest
        db.execute(
            "delete from exchanges where session = ? and first = ?", (session, starts[session])
        )
    rows: dict[int, list[list[int | None]]] = {session: [] for session in starts}
    for line, session, kind in db.execute(_STEPS, (min(starts.values(), default=highest), highest)):
        if line >= starts.get(session, highest + 1):
            if kind in (Kind.PROMPT, Kind.PLAN) or not rows[session]:
                rows[session].append([session, line, line, None])
            rows[session][-1][2] = line
            if kind == Kind.REPLY:
                rows[session][-1][3] = line
    insert_rows(db, "exchanges", [row for each in rows.values() for row in each])
