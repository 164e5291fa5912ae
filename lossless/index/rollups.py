"""The tables that derive from `records`: turns, exchanges, activity, days, speakers and sessions.

New rows are added to what is there, so the cost follows them and not the size of their day.

An exchange is a prompt, and all that its session says and does until the next. It ends with its
day. Only a session that used tools on a day has exchanges; elsewhere a line's neighbours will do.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

from lossless.index import project_table
from lossless.index.actions import Kind
from lossless.index.loading import COLUMNS, Row, insert_rows, name_key
from lossless.store.record import facts_in, id_bounds, merged_facts, well_formed
from lossless.store.sqlite import Connection

_QUESTION_CHARS = 200
_STEPS = f"""
    select id, session, iif(is_prompt, {Kind.PROMPT}, {Kind.REPLY}) from turns
    where id between ?1 and ?2
    union all select id, session, kind from actions where id between ?1 and ?2 order by id
"""
_WHERE_IT_LIES = "select folder, branch is null, repository, remote from sessions where session = ?"


class _Speech(NamedTuple):
    """In the order in which a session's lines are linked."""

    session: str
    ts: str
    id: int
    length: int
    asks: int
    is_prompt: int
    actor: str


class _Tally:
    """Of the records that share a day, session, actor, role and type."""

    __slots__ = ("bytes", "first_id", "first_ts", "last_id", "last_ts", "records")

    def __init__(self, ts: str, record_id: int) -> None:
        self.first_ts = self.last_ts = ts
        self.first_id = self.last_id = record_id
        self.records = self.bytes = 0

    def columns(self) -> tuple[str | int, ...]:
        return self.first_ts, self.last_ts, self.first_id, self.last_id, self.records, self.bytes


def remove_day(db: Connection, day: str) -> set[str]:
    """Delete a day's rows, and return the sessions that it had."""
    sessions = {
        name for (name,) in db.execute("select session from activity where day = ?", (day,))
    }
    db.execute("delete from activity where day = ?", (day,))
    db.execute("delete from days where day = ?", (day,))
    db.execute("delete from turns where id between ? and ?", id_bounds(day))
    return sessions


def add_rows(db: Connection, day: str, rows: list[Row]) -> set[str]:
    """Count in the next rows of a day, which `records` holds. Returns their sessions."""
    if not rows:
        return set()
    tallies, speech = _tally(rows)
    is_new_day = not db.execute("select 1 from days where day = ?", (day,)).fetchone()
    turns: list[list[Any]] = []
    for _, group in groupby(sorted(speech), key=lambda line: line.session):
        lines = list(group)
        turns += _linked(lines) if is_new_day else _linked_to_earlier(db, day, lines)
    insert_rows(db, "turns", sorted(turns))
    db.executemany(
        "insert into activity values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) on conflict do update set"
        " first_ts = min(first_ts, excluded.first_ts), last_ts = max(last_ts, excluded.last_ts),"
        " first_id = iif(excluded.first_ts < first_ts, excluded.first_id, first_id),"
        " last_id = iif(excluded.last_ts >= last_ts, excluded.last_id, last_id),"
        " records = records + excluded.records, bytes = bytes + excluded.bytes",
        [(day, *group, *tally.columns()) for group, tally in tallies.items()],
    )
    db.execute(
        "insert into days values (?, ?, ?, ?) on conflict do update set"
        " records = records + excluded.records, speech = speech + excluded.speech,"
        " bytes = bytes + excluded.bytes",
        (day, len(rows), len(speech), sum(tally.bytes for tally in tallies.values())),
    )
    speakers = {(actor, role) for _, actor, role, kind in tallies if kind == "text"}
    db.executemany("insert or ignore into speakers values (?, ?)", speakers)
    return {session for session, *_ in tallies}


def _tally(rows: list[Row]) -> tuple[dict[tuple[str, str, str, str], _Tally], list[_Speech]]:
    tallies: dict[tuple[str, str, str, str], _Tally] = {}
    speech = []
    for record_id, ts, actor, role, kind, text, _, session in rows:
        content = text.encode()
        tally = tallies.get((session, actor, role, kind))
        if tally is None:
            tally = tallies[session, actor, role, kind] = _Tally(ts, record_id)
        if ts >= tally.last_ts:
            tally.last_ts, tally.last_id = ts, record_id
        elif ts < tally.first_ts:
            tally.first_ts, tally.first_id = ts, record_id
        tally.records += 1
        tally.bytes += len(content)
        if kind == "text":
            ending = text[-_QUESTION_CHARS:]
            asks = 1 if "?" in ending or "？" in ending else 0
            is_prompt = 1 if role == "user" else 0
            speech.append(_Speech(session, ts, record_id, len(content), asks, is_prompt, actor))
    return tallies, speech


def _linked(lines: list[_Speech], previous: int | None = None) -> list[list[Any]]:
    """Return rows of `turns` for consecutive lines of one session.

    Small numbers take little room.
    """
    session = name_key(lines[0].session)
    ids = [previous, *(line.id for line in lines), None]
    return [
        [
            line.id,
            before and before - line.id,
            after and after - line.id,
            line.length,
            line.asks,
            line.is_prompt,
            session,
            name_key(line.actor),
        ]
        for line, before, after in zip(lines, ids, ids[2:], strict=False)
    ]


def _linked_to_earlier(db: Connection, day: str, lines: list[_Speech]) -> list[list[Any]]:
    """Do as `_linked` does, where the session may have spoken earlier on this day."""
    session = lines[0].session
    last = db.execute(
        "select last_ts, last_id from activity where day = ? and session = ? and type = 'text'"
        " order by last_ts desc, last_id desc",
        (day, session),
    ).fetchone()
    if last is None:
        return _linked(lines)
    last_ts, last_id = last
    if lines[0].ts >= last_ts:
        db.execute("update turns set after = ? - id where id = ?", (lines[0].id, last_id))
        return _linked(lines, previous=last_id)
    # They fall between earlier lines, so the session's day is linked anew.
    rows = db.execute(
        f"select {COLUMNS} from records where id between ? and ? and session = ? and type = 'text'",
        (id_bounds(day)[0], max(line.id for line in lines), session),
    ).fetchall()
    db.executemany("delete from turns where id = ?", [row[:1] for row in rows])
    return _linked(sorted(_tally(rows)[1]))


def link_days(db: Connection, session: str) -> None:
    """Join each day's last line of the session to its first of the next day on which it spoke."""
    rows = db.execute(
        "select day, first_ts, first_id, last_ts, last_id from activity"
        " where session = ? and type = 'text' order by day",
        (session,),
    )
    firsts, lasts = [], []
    for _, group in groupby(rows, key=lambda row: row[0]):
        of_day = list(group)
        firsts.append(min((ts, first) for _, ts, first, _, _ in of_day)[1])
        lasts.append(max((ts, last) for _, _, _, ts, last in of_day)[1])
    for side, ends, neighbours in (
        ("before", firsts, [None, *lasts]),
        ("after", lasts, [*firsts[1:], None]),
    ):
        db.executemany(
            f"update turns set {side} = ?2 - id where id = ?1 and {side} is not ?2 - id",
            zip(ends, neighbours, strict=False),
        )


def drop_silent_speakers(db: Connection) -> None:
    """Delete the speakers who have no records left."""
    db.execute(
        "delete from speakers where (actor, role) not in"
        " (select actor, role from activity where type = 'text')"
    )


def update_exchanges(db: Connection, day: str, first_new: int) -> None:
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


def update_sessions(db: Connection, sessions: Iterable[str]) -> None:
    has_moved = False
    for session in sorted(sessions):
        before = db.execute(_WHERE_IT_LIES, (session,)).fetchone()
        facts = _facts_of(db, session)
        db.execute("delete from sessions where session = ?", (session,))
        db.execute(
            "insert into sessions select session, :title, :source,"
            " (select project from projects where folder = :project), min(first_ts), max(last_ts),"
            " sum(records), sum(iif(type = 'text', records, 0)),"
            " min(first_ts) filter (where type = 'text'),"
            " max(last_ts) filter (where type = 'text'), :branch, :project, :repository, :remote"
            " from activity where session = :session group by session",
            dict.fromkeys(("title", "source", "project", "branch", "repository", "remote"))
            | facts
            | {"session": session},
        )
        after = db.execute(_WHERE_IT_LIES, (session,)).fetchone()
        has_folder = any(row and row[0] for row in (before, after))
        has_moved = has_moved or (has_folder and before != after)
    if has_moved:
        project_table.assign(db)


def stated_facts(db: Connection, session: str) -> dict[str, str]:
    return merged_facts(statements(db, session))


def branch_outside(db: Connection, session: str, times: list[tuple[str, str]]) -> str | None:
    """Return the last branch that was stated of a session at other times than these."""
    stated_at = statements(db, session)
    outside = (x for x in stated_at if not any(start <= x[0] < end for start, end in times))
    return merged_facts(outside).get("branch")


def opening_plan(db: Connection, session: str) -> tuple[int, str | None] | None:
    """Return the id and the heading of the plan with which the session began, if it did."""
    row = db.execute(
        "select id, title from plans join records using (id, session, ts)"
        " where session = ?1 and not withdrawn and not exists (select 1 from activity"
        " where session = ?1 and role = 'user' and type = 'text' and first_ts < plans.ts)"
        " order by ts, id",
        (session,),
    ).fetchone()
    return (row[0], row[1]) if row else None


def statements(db: Connection, session: str) -> list[tuple[str, str]]:
    """Return the time and text of each record that states facts of a session."""
    query = "select ts, facts from session_facts where session = ? order by ts, id"
    return db.execute(query, (well_formed(session),)).fetchall()


def _facts_of(db: Connection, session: str) -> dict[str, str]:
    stated_at = statements(db, session)
    facts, stated = merged_facts(stated_at), [facts_in(text) for _, text in stated_at]
    of_others = {each.get("title_of_another") for each in stated} | {None}
    own_titles = (each["title"] for each in reversed(stated) if each.get("title") not in of_others)
    # The person's own name for a session outranks any that was made for it.
    plan = opening_plan(db, session)
    facts["title"] = facts.get("name") or (plan and plan[1]) or next(own_titles, "")
    return {key: well_formed(value) for key, value in facts.items() if value}
