"""The tables that derive from `records`: turns, activity, days, sessions and speakers."""

import json
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from xxhash import xxh3_64_intdigest

from lossless.index.loading import Row, insert_rows
from lossless.record import LAST_LINE, id_bounds, well_formed
from lossless.sqlite import Connection

_FACTS = ("title", "source", "project")
_QUESTION_CHARS = 200


@lru_cache(maxsize=1024)
def name_key(name: str) -> int:
    """Stands for a session or an actor in `turns`."""
    return zlib.crc32(name.encode()) >> 1


def summarise_day(db: Connection, day: str, rows: Iterable[Row] | None) -> set[str]:
    """Returns the sessions that may have changed. `rows`, if at hand, are all the day's."""
    bounds = id_bounds(day)
    if rows is None:
        columns = "id, ts, actor, role, type, text, model, session"
        rows = db.execute(f"select {columns} from records where id between ? and ?", bounds)
    activity, speech = _tally(day, rows)
    before = {s for (s,) in db.execute("select session from activity where day = ?", (day,))}
    db.execute("delete from activity where day = ?", (day,))
    insert_rows(db, "activity", activity)
    db.execute("delete from days where day = ?", (day,))
    db.execute(
        "insert into days select day, sum(records), sum(records * (type = 'text')), sum(bytes)"
        " from activity where day = ? group by day",
        (day,),
    )
    db.execute("delete from turns where id between ? and ?", bounds)
    insert_rows(db, "turns", _linked(speech))
    return before | {row[1] for row in activity}


def _tally(day: str, rows: Iterable[Row]) -> tuple[list[list[Any]], list[Row]]:
    activity: dict[Row, list[Any]] = {}
    speech = []
    for record_id, ts, actor, role, kind, text, _, session in rows:
        content = text.encode()
        if not (tally := activity.get((session, actor, role, kind))):
            tally = activity[session, actor, role, kind] = [
                day,
                session,
                actor,
                role,
                kind,
                ts,
                ts,
                0,
                0,
            ]
        if ts > tally[6]:
            tally[6] = ts
        elif ts < tally[5]:
            tally[5] = ts
        tally[7] += 1
        tally[8] += len(content)
        if kind == "text":
            ending = text[-_QUESTION_CHARS:]
            asks = 1 if "?" in ending or "？" in ending else 0
            # The digest names the text's vectors, whichever records hold it.
            digest = xxh3_64_intdigest(content) - (1 << 63)
            speech.append((session, ts, record_id, len(content), asks, actor, digest))
    return list(activity.values()), speech


def _linked(speech: list[Row]) -> list[list[Any]]:
    turns: list[list[Any]] = []
    previous_session = None
    for session, _, record_id, length, asks, actor, digest in sorted(speech):
        before = None
        if session == previous_session:
            before, turns[-1][2] = turns[-1][0] & LAST_LINE, record_id & LAST_LINE
        turns.append(
            [record_id, before, None, length, asks, name_key(session), name_key(actor), digest]
        )
        previous_session = session
    return sorted(turns)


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
