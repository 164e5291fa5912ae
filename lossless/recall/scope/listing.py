"""A scope's lines in order of time, and their counts. The cost follows the page, not the range.

`kind` is a type of record, or None for all three. Counts over time go by the quarter of an hour,
which is fine enough to regroup by any zone's hours.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from typing import Any

from lossless.recall.scope.sql import IN_LIST, Condition, Scope, id_list
from lossless.store.record import FIRST_TS, LAST_TS, id_bounds, parse_ts, split_id
from lossless.store.sqlite import Connection


def counts_by_day(db: Connection, scope: Scope, kind: str | None) -> Iterator[tuple[str, int]]:
    if scope.picks_lines or kind != "text":
        shared, values = scope.on_shared_columns()
        counts = db.execute(
            "select day, sum(records) from activity where day between ? and ?"
            f" and type = coalesce(?, type) and {shared} group by day order by day",
            (*scope.days, kind, *values),
        )
    else:
        query = "select day, speech from days where day between ? and ? order by day"
        counts = db.execute(query, scope.days)
    # The rollups count whole days, so those that the scope cuts are counted here.
    cut_days = {scope.end[:10], *(split_id(hidden)[0] for hidden in scope.hidden)}
    if scope.start > _midnight(scope.start[:10]):
        cut_days.add(scope.start[:10])
    holes = [*scope.gaps, *(each[1:] for each in scope.closed)]
    for day, count in counts.fetchall():
        if scope.end == _midnight(day):
            continue
        if day in cut_days or any(start[:10] <= day <= end[:10] for start, end in holes):
            where, values = _on_day(scope, kind, day)
            (count,) = db.execute(f"select count(*) from records where {where}", values).fetchone()
        yield day, count


def count(db: Connection, scope: Scope, kind: str | None) -> int:
    return sum(lines for _, lines in counts_by_day(db, scope, kind))


def widened(db: Connection, scope: Scope, lines: int) -> tuple[str, str]:
    """Return the scope's start and end, moved out by whole days that hold so much speech."""
    ends = []
    for day, beyond, order, last in zip(
        scope.days, "<>", ("desc", "asc"), (FIRST_TS, LAST_TS), strict=True
    ):
        query = f"select day, speech from days where day {beyond} ? order by day {order}"
        passed, end = 0, last
        for other, speech in db.execute(query, (day,)):
            if passed >= lines:
                end = _midnight(other)
                break
            passed += speech
        ends.append(end)
    return ends[0], ends[1]


def page(
    db: Connection, scope: Scope, kind: str | None, offset: int, limit: int | None
) -> tuple[list[int], int]:
    """Return the ids of one page, and the number of lines in all."""
    ids: list[int] = []
    total = 0
    for day, lines in counts_by_day(db, scope, kind):
        has_room = limit is None or len(ids) < limit
        if has_room and lines and total + lines > offset:
            room = None if limit is None else limit - len(ids)
            ids += ids_on_day(db, scope, kind, day, max(offset - total, 0), room)
        total += lines
    return ids, total


def last_page(
    db: Connection, scope: Scope, kind: str | None, offset: int, limit: int | None
) -> tuple[list[int], int]:
    """Do as `page` does, with `offset` counted back from the end."""
    end = max(count(db, scope, kind) - offset, 0)
    start = 0 if limit is None else max(end - limit, 0)
    return page(db, scope, kind, start, end - start)


def ids_on_day(
    db: Connection,
    scope: Scope,
    kind: str | None,
    day: str,
    offset: int = 0,
    limit: int | None = None,
) -> list[int]:
    where, values = _on_day(scope, kind, day)
    query = f"select id from records where {where} order by ts, id limit ? offset ?"
    rows = db.execute(query, (*values, -1 if limit is None else limit, offset))
    return [record_id for (record_id,) in rows]


def _on_day(scope: Scope, kind: str | None, day: str) -> Condition:
    condition, values = scope.on_records()
    sql = f"id between ? and ? and type = coalesce(?, type) and {condition}"
    return Condition(sql, [*id_bounds(day), kind, *values])


def _midnight(day: str) -> str:
    return f"{day}T00:00:00.000000Z"


def scope_over_time(
    db: Connection, scope: Scope, kind: str | None, zone: tzinfo
) -> dict[datetime, int]:
    condition, values = scope.on_records()
    bounds = id_bounds(scope.start)[0], id_bounds(scope.end)[1]
    where = f"id between ? and ? and type = coalesce(?, type) and {condition}"
    return _counts(db, where, (*bounds, kind, *values), zone)


def lines_over_time(db: Connection, ids: Iterable[int], zone: tzinfo) -> dict[datetime, int]:
    return _counts(db, f"id {IN_LIST}", (id_list(ids),), zone)


def _counts(
    db: Connection, where: str, values: tuple[Any, ...], zone: tzinfo
) -> dict[datetime, int]:
    # Keys keep their UTC offset rather than their zone, or a repeated hour's would be equal.
    query = (
        "select substr(ts, 1, 14), substr(ts, 15, 2) / 15 * 15, count(*)"
        f" from records where {where} group by 1, 2"
    )
    counts = {}
    for hour, minute, count in db.execute(query, values):
        local = parse_ts(f"{hour}{minute:02}Z").astimezone(zone)
        counts[parse_ts(local.isoformat())] = count
    return counts
