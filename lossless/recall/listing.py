"""A scope's lines in order of time. The cost follows the page, not the length of the range."""

from collections.abc import Iterator
from typing import Any

from lossless.recall.scope import Scope
from lossless.record import id_bounds, split_id
from lossless.sqlite import Connection


def _on_day(scope: Scope, kind: str | None, day: str) -> tuple[str, list[Any]]:
    condition, values = scope.on_records()
    where = f"from records where id between ? and ? and type = coalesce(?, type) and {condition}"
    return where, [*id_bounds(day), kind, *values]


def counts_by_day(db: Connection, scope: Scope, kind: str | None) -> Iterator[tuple[str, int]]:
    filters, values = scope.filters()
    if values or kind != "text":
        query = (
            "select day, sum(records) from activity where day between ? and ?"
            f" and type = coalesce(?, type) and {filters} group by day order by day"
        )
        counts = db.execute(query, (*scope.days, kind, *values))
    else:
        counts = db.execute(
            "select day, speech from days where day between ? and ? order by day", scope.days
        )
    # The rollups count whole days, so those that the scope cuts are counted here.
    cut = {scope.end[:10], *(split_id(hidden)[0] for hidden in scope.hidden)}
    if not scope.start.endswith("T00:00:00.000000Z"):
        cut.add(scope.start[:10])
    for day, count in counts.fetchall():
        if day in cut:
            where, day_values = _on_day(scope, kind, day)
            last_is_empty = scope.end == f"{day}T00:00:00.000000Z"
            count = (
                0
                if last_is_empty
                else db.execute(f"select count(*) {where}", day_values).fetchone()[0]
            )
        yield day, count


def page(
    db: Connection, scope: Scope, kind: str | None, offset: int, limit: int | None
) -> tuple[list[int], int]:
    """The ids of one page, and the number of lines in all."""
    ids: list[int] = []
    total = 0
    for day, count in counts_by_day(db, scope, kind):
        if total + count > offset and count and (limit is None or len(ids) < limit):
            where, values = _on_day(scope, kind, day)
            window = (-1 if limit is None else limit - len(ids), max(offset - total, 0))
            query = f"select id {where} order by ts, id limit ? offset ?"
            ids += (record_id for (record_id,) in db.execute(query, (*values, *window)))
        total += count
    return ids, total


def last(db: Connection, scope: Scope, kind: str | None) -> list[int]:
    """The id of the scope's last line, if it has any."""
    _, total = page(db, scope, kind, 0, 0)
    return page(db, scope, kind, max(total - 1, 0), 1)[0]
