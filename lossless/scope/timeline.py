"""How many lines fall into each quarter of an hour: fine enough to regroup by any zone's hours."""

from collections.abc import Iterable
from datetime import datetime, tzinfo
from typing import Any

from lossless.record import id_bounds, parse_ts
from lossless.scope.sql import IN_LIST, Scope, id_list
from lossless.sqlite import Connection


def of_scope(db: Connection, scope: Scope, kind: str | None, zone: tzinfo) -> dict[datetime, int]:
    condition, values = scope.on_records()
    bounds = id_bounds(scope.start)[0], id_bounds(scope.end)[1]
    where = f"id between ? and ? and type = coalesce(?, type) and {condition}"
    return _counts(db, where, (*bounds, kind, *values), zone)


def of_lines(db: Connection, ids: Iterable[int], zone: tzinfo) -> dict[datetime, int]:
    return _counts(db, f"id {IN_LIST}", (id_list(ids),), zone)


def _counts(
    db: Connection, where: str, values: tuple[Any, ...], zone: tzinfo
) -> dict[datetime, int]:
    """Keys keep their UTC offset rather than their zone, or a repeated hour's would be equal."""
    query = (
        "select substr(ts, 1, 14), substr(ts, 15, 2) / 15 * 15, count(*)"
        f" from records where {where} group by 1, 2"
    )
    counts = {}
    for hour, minute, count in db.execute(query, values):
        local = parse_ts(f"{hour}{minute:02}Z").astimezone(zone)
        counts[parse_ts(local.isoformat())] = count
    return counts
