"""The second clock: lines by the time that they speak of."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from lossless.index.mentions import PLACE_BITS
from lossless.record import format_ts, parse_ts
from lossless.scope.sql import Range, Scope, id_list
from lossless.sqlite import Connection

# A longer mention, such as "this year", is never about one range in particular.
_LONGEST = timedelta(days=367)


class Mentioned(NamedTuple):
    about: Range
    fit: float  # the share of it that lies in the range


def within(db: Connection, scope: Scope, start: str, end: str) -> dict[int, Mentioned]:
    """The scope's lines that speak of this range, each with its best mention."""
    where, values = scope.on_ids("mentions.id")
    earliest = format_ts(max(parse_ts(start), parse_ts("1901-01-09T00:00Z")) - _LONGEST)
    rows = db.execute(
        "select id, phrase, start, end, (julianday(min(end, ?2)) - julianday(max(start, ?1)))"
        " / (julianday(end) - julianday(start)) as fit"
        f" from mentions where start >= ?3 and start < ?2 and end > ?1 and {where}"
        " order by fit, start desc, key desc",
        (start, end, earliest, *values),
    )
    return {row[0]: Mentioned(Range(*row[1:4]), round(row[4], 4)) for row in rows}


def of_lines(db: Connection, ids: Iterable[int]) -> dict[int, Range]:
    """For each of these lines that has any, its narrowest mention."""
    rows = db.execute(
        "select id, phrase, start, end from (select value from json_each(?)) cross join mentions"
        f" on key >= value << {PLACE_BITS} and key < (value + 1) << {PLACE_BITS}"
        " order by julianday(end) - julianday(start) desc, key desc",
        (id_list(ids),),
    )
    return {record_id: Range(*about) for record_id, *about in rows}
