"""Which lines a step may return, as SQL."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from lossless.store.record import FIRST_TS, LAST_TS, Line, Record, id_bounds, well_formed
from lossless.store.sqlite import Connection

IN_LIST = "in (select value from json_each(?))"
_MIDNIGHT = "T00:00:00.000000Z"


class Range(NamedTuple):
    """A stretch of time, and the words that named it. UTC timestamps; `end` is exclusive."""

    phrase: str
    start: str
    end: str


class Condition(NamedTuple):
    sql: str
    values: list[Any]


class Scope(NamedTuple):
    """For each of the sets, None allows all."""

    start: str = FIRST_TS
    end: str = LAST_TS
    sessions: tuple[str, ...] | None = None
    actors: tuple[str, ...] | None = None
    role: str | None = None
    hidden: tuple[int, ...] = ()  # ids
    gaps: tuple[tuple[str, str], ...] = ()  # times between `start` and `end` that are left out
    only: tuple[int, ...] | None = None  # ids, in order. For `on_ids`, they stand for all the rest.
    but_session: str | None = None
    closed: tuple[tuple[str, str, str], ...] = ()  # sessions, each with a time that is left out

    @property
    def days(self) -> tuple[str, str]:
        return self.start[:10], self.end[:10]

    @property
    def is_bounded(self) -> bool:
        return (self.start, self.end) != (FIRST_TS, LAST_TS)

    @property
    def picks_lines(self) -> bool:
        """Whether it asks more of a line than its time."""
        return (self.sessions, self.actors, self.role, self.but_session) != (None,) * 4

    @property
    def has_holes(self) -> bool:
        """Whether it leaves out lines that the rollups cannot tell from the others."""
        return bool(self.hidden or self.gaps or self.closed)

    def between(self, start: str, end: str) -> "Scope":
        """Return the part of this scope that lies between two times."""
        start = max(self.start, start)
        return self._replace(start=start, end=max(start, min(self.end, end)))

    def among(self, sessions: Iterable[str]) -> "Scope":
        """Return the part of this scope that lies in these sessions."""
        kept = set(sessions)
        if self.sessions is not None:
            kept.intersection_update(self.sessions)
        return self._replace(sessions=tuple(sorted(kept)))

    def on_shared_columns(self) -> Condition:
        """Return all filters but time, on the columns that `records` and `activity` share."""
        clauses, values = ["1"], []
        roles = None if self.role is None else (self.role,)
        for column, allowed in {
            "session": self.sessions,
            "actor": self.actors,
            "role": roles,
        }.items():
            if allowed is not None:
                clauses.append(f"{column} {IN_LIST}")
                values.append(name_list(allowed))
        if self.but_session is not None:
            clauses.append("session != ?")
            values.append(self.but_session)
        return Condition(" and ".join(clauses), values)

    def on_records(self) -> Condition:
        shared, values = self.on_shared_columns()
        sql = f"ts >= ? and ts < ? and {shared}"
        if self.hidden:
            sql += f" and id not in ({', '.join(map(str, self.hidden))})"
        if self.gaps:
            sql += (
                " and not exists (select 1 from json_each(?)"
                " where ts >= json_extract(value, '$[0]') and ts < json_extract(value, '$[1]'))"
            )
            values.append(json.dumps(self.gaps))
        if self.closed:
            sql += (
                f" and not (session {IN_LIST} and exists (select 1 from json_each(?)"
                " where session = json_extract(value, '$[0]')"
                " and ts >= json_extract(value, '$[1]') and ts < json_extract(value, '$[2]')))"
            )
            values += [name_list({each[0] for each in self.closed}), json.dumps(self.closed)]
        return Condition(sql, [self.start, self.end, *values])

    def on_activity(self) -> Condition:
        """Return the rollups that may hold lines of this scope."""
        shared, values = self.on_shared_columns()
        sql = f"day between ? and ? and last_ts >= ? and first_ts < ? and {shared}"
        return Condition(sql, [*self.days, self.start, self.end, *values])

    def on_ids(self, column: str) -> Condition:
        """Return a key range. Only lines on its first and last day need their time looked up."""
        if self.only is not None:
            # The plus sign keeps FTS5 from running its query once for each id.
            first, last = (self.only[0], self.only[-1]) if self.only else (1, 0)
            sql = f"{column} between {first} and {last} and +{column} {IN_LIST}"
            return Condition(sql, [id_list(self.only)])
        first_day, first_day_end = id_bounds(self.start)
        last_day, last_day_end = id_bounds(self.end)
        highest = last_day - 1 if self.end.endswith(_MIDNIGHT) else last_day_end
        in_days = f"{column} between {first_day} and {highest}"
        condition, values = self.on_records()
        looked_up = f"exists (select 1 from records where id = {column} and {condition})"
        if self.has_holes or self.picks_lines:
            return Condition(f"{in_days} and {looked_up}", values)
        if not self.is_bounded:
            return Condition(in_days, [])
        whole_from = first_day if self.start.endswith(_MIDNIGHT) else first_day_end + 1
        in_whole_days = f"{column} between {whole_from} and {last_day - 1}"
        return Condition(f"{in_days} and ({in_whole_days} or {looked_up})", values)


def id_list(ids: Iterable[int]) -> str:
    """Return the value for an IN_LIST of ids."""
    return str(sorted(ids))


def name_list(names: Iterable[str]) -> str:
    """Return the value for an IN_LIST of texts."""
    return json.dumps(list(map(well_formed, names)), ensure_ascii=False)


def fetch(db: Connection, ids: Iterable[int]) -> dict[int, Line]:
    """Return these lines by id, exactly as the log has them."""
    rows = db.execute(
        "select id, line, withdrawn, ts, actor, role, type, text, model, session"
        f" from records left join exact_lines using (id) where id {IN_LIST}",
        (id_list(ids),),
    )
    return {
        record_id: Line._make(
            (record_id, *(Record.from_line(exact) if exact else fields), bool(withdrawn))
        )
        for record_id, exact, withdrawn, *fields in rows
    }
