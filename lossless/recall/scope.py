"""Which lines a search may return, as SQL."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from lossless.record import Line, Record, id_bounds, well_formed
from lossless.sqlite import Connection

FIRST_TS = "1970-01-01T00:00:00.000000Z"
LAST_TS = "3000-01-01T00:00:00.000000Z"
IN_LIST = "in (select value from json_each(?))"


class Scope(NamedTuple):
    start: str = FIRST_TS
    end: str = LAST_TS
    sessions: tuple[str, ...] | None = None
    actors: tuple[str, ...] | None = None
    role: str | None = None
    hidden: tuple[int, ...] = ()

    @property
    def days(self) -> tuple[str, str]:
        return self.start[:10], self.end[:10]

    def filters(self) -> tuple[str, list[Any]]:
        """A condition on the columns that `records` and `activity` share."""
        clauses, values = ["1"], []
        roles = None if self.role is None else (self.role,)
        for column, allowed in (
            ("session", self.sessions),
            ("actor", self.actors),
            ("role", roles),
        ):
            if allowed is not None:
                clauses.append(f"{column} {IN_LIST}")
                values.append(json.dumps(list(map(well_formed, allowed)), ensure_ascii=False))
        return " and ".join(clauses), values

    def on_records(self) -> tuple[str, list[Any]]:
        filters, values = self.filters()
        hidden = f" and id not in ({', '.join(map(str, self.hidden))})" * bool(self.hidden)
        return f"ts >= ? and ts < ? and {filters}{hidden}", [self.start, self.end, *values]

    def on_ids(self, column: str) -> tuple[str, list[Any]]:
        """A key range. Only lines on its first and last day need their time looked up."""
        first, last = id_bounds(self.start), id_bounds(self.end)
        where = f"{column} between {first[0]} and {last[1]}"
        condition, values = self.on_records()
        check = f"exists (select 1 from records where id = {column} and {condition})"
        if self.hidden or len(values) > 2:
            return f"{where} and {check}", values
        if (self.start, self.end) == (FIRST_TS, LAST_TS):
            return where, []
        inner_from = first[0] if self.start[11:] == FIRST_TS[11:] else first[1] + 1
        if self.end[11:] == FIRST_TS[11:]:
            where = f"{column} between {first[0]} and {last[0] - 1}"
        return f"{where} and ({column} between {inner_from} and {last[0] - 1} or {check})", values


def id_list(ids: Iterable[int]) -> str:
    return str(sorted(ids))


def fetch(db: Connection, ids: Iterable[int]) -> dict[int, Line]:
    """Each line exactly as the log has it."""
    rows = db.execute(
        "select id, ts, actor, role, type, text, model, session, line"
        f" from records left join exact_lines using (id) where id {IN_LIST}",
        (id_list(ids),),
    )
    return {
        row[0]: Line(row[0], *(Record.from_line(row[8]) if row[8] else row[1:8])) for row in rows
    }
