"""Putting one day's lines into the index, and taking them out."""

import json
import zlib
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from typing import Any

from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import indexable, words
from lossless.record import (
    LAST_LINE,
    OWN_ACTOR,
    SESSION_FACTS_PREFIX,
    Record,
    id_bounds,
    well_formed,
)
from lossless.sqlite import Connection

_FACTS = ("title", "source", "project")


def name_key(name: str) -> int:
    """Stands for a session or an actor in `turns`."""
    return zlib.crc32(name.encode()) >> 1


def text_digest(text: str) -> int:
    """Names a text's vectors, whichever records hold it."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def storable(record: Record) -> Record:
    return Record._make(field and well_formed(field) for field in record)


def insert(db: Connection, lines: list[tuple[int, Record, bytes]]) -> None:
    rows = []
    for record_id, record, line in lines:
        if b"\\ud" in line or b"\\uD" in line:
            exact, record = record, storable(record)
            if exact != record:
                db.execute("insert into exact_lines values (?, ?)", (record_id, line))
        if record.actor == OWN_ACTOR and record.text.startswith(SESSION_FACTS_PREFIX):
            facts = (record_id, record.session, record.ts, record.text)
            db.execute("insert into session_facts values (?, ?, ?, ?)", facts)
        rows.append((record_id, *record))
    db.executemany(
        "insert into records (id, ts, actor, role, type, text, model, session)"
        " values (?, ?, ?, ?, ?, ?, ?, ?)",
        rows,
    )
    for kind, table in FTS_TABLES.items():
        texts = [(row[0], indexable(row[5])) for row in rows if row[4] == kind]
        db.executemany(f"insert into {table} (rowid, text) values (?, ?)", texts)


def remove_day(db: Connection, day: str) -> int:
    bounds = id_bounds(day)
    for kind, table in FTS_TABLES.items():
        # A contentless table must be told the very words that it was given.
        rows = db.execute(
            "select id, text from records where id between ? and ? and type = ?", (*bounds, kind)
        )
        texts = ((record_id, indexable(text)) for record_id, text in rows)
        db.executemany(f"insert into {table} ({table}, rowid, text) values ('delete', ?, ?)", texts)
    for table in ("exact_lines", "session_facts"):
        db.execute(f"delete from {table} where id between ? and ?", bounds)
    return db.execute("delete from records where id between ? and ?", bounds).rowcount


def summarise_day(db: Connection, day: str) -> set[str]:
    """Derive a day's rollups from its records. Returns the sessions that may have changed."""
    bounds = id_bounds(day)
    touched = "select session from activity where day = ?"
    sessions = {session for (session,) in db.execute(touched, (day,))}
    db.execute("delete from activity where day = ?", (day,))
    db.execute(
        "insert into activity select ?, session, actor, role, type, min(ts), max(ts), count(*),"
        " sum(length(cast(text as blob))) from records where id between ? and ?"
        " group by session, actor, role, type",
        (day, *bounds),
    )
    db.execute("delete from days where day = ?", (day,))
    db.execute(
        "insert into days select day, sum(records), sum(records * (type = 'text')), sum(bytes)"
        " from activity where day = ? group by day",
        (day,),
    )
    _link_turns(db, bounds)
    return sessions | {session for (session,) in db.execute(touched, (day,))}


def is_searchable(db: Connection, day: str) -> bool:
    """Whether the day's counts fit its records, and its last line with words can be found."""
    bounds = id_bounds(day)
    in_day = "where id between ? and ?"
    counted = db.execute(
        f"select count(*), total(type = 'text') from records {in_day}", bounds
    ).fetchone()
    stated = db.execute("select records, speech from days where day = ?", (day,)).fetchone()
    (turns,) = db.execute(f"select count(*) from turns {in_day}", bounds).fetchone()
    if counted != (stated or (0, 0)) or turns != counted[1]:
        return False
    for record_id, kind, text in db.execute(
        f"select id, type, text from records {in_day} order by id desc", bounds
    ):
        if found := words(text[:200])[:-1]:
            query = f"select 1 from {FTS_TABLES[kind]}(?) where rowid = ?"
            return bool(db.execute(query, (f'"{found[0]}"', record_id)).fetchone())
    return True


def _link_turns(db: Connection, bounds: tuple[int, int]) -> None:
    speech = db.execute(
        "select session, ts, id, actor, text from records"
        " where id between ? and ? and type = 'text'",
        bounds,
    ).fetchall()
    speech.sort()
    keys = {
        name: name_key(name) for name in {row[0] for row in speech} | {row[3] for row in speech}
    }
    turns: list[list[Any]] = []
    previous_session = None
    for session, _, record_id, actor, text in speech:
        asks = "?" in text[-200:] or "？" in text[-200:]
        turn = [
            record_id,
            None,
            None,
            len(text.encode()),
            asks,
            keys[session],
            keys[actor],
            text_digest(text),
        ]
        if session == previous_session:
            turn[1], turns[-1][2] = turns[-1][0] & LAST_LINE, record_id & LAST_LINE
        turns.append(turn)
        previous_session = session
    turns.sort()
    db.execute("delete from turns where id between ? and ?", bounds)
    db.executemany("insert into turns values (?, ?, ?, ?, ?, ?, ?, ?)", turns)


def summarise_sessions(db: Connection, sessions: Iterable[str]) -> None:
    for session in sorted(sessions):
        facts = _facts_of(db, session)
        db.execute("delete from sessions where session = ?", (session,))
        db.execute(
            "insert into sessions select session, ?, ?, ?, min(first_ts), max(last_ts),"
            " sum(records), sum(records * (type = 'text')),"
            " min(first_ts) filter (where type = 'text'), max(last_ts) filter (where type = 'text')"
            " from activity where session = ? group by session",
            (*map(facts.get, _FACTS), session),
        )
    db.execute("delete from speakers")
    db.execute("insert into speakers select distinct actor, role from activity where type = 'text'")


def _facts_of(db: Connection, session: str) -> dict[str, str]:
    """The latest title, source and project that the session's records state."""
    facts: dict[str, str] = {}
    query = "select facts from session_facts where session = ? order by ts, id"
    for (text,) in db.execute(query, (session,)):
        with suppress(ValueError, AttributeError, RecursionError):
            stated = json.loads(text)["about_session"].items()
            facts |= {key: well_formed(value) for key, value in stated if isinstance(value, str)}
    return facts
