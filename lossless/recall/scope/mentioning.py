"""Finding lines by the times that they mention."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from lossless.index.schema import PLACE_BITS
from lossless.recall.scope.sql import Range, Scope, id_list
from lossless.store.record import format_ts, parse_ts
from lossless.store.sqlite import Connection

# A longer mention, such as "this year", is never about one range in particular.
_LONGEST = timedelta(days=367)
_FIT = "(julianday(min(end, ?2)) - julianday(max(start, ?1))) / (julianday(end) - julianday(start))"
_OF_THE_LINE = f"key >= value << {PLACE_BITS} and key < (value + 1) << {PLACE_BITS}"


class Mentioned(NamedTuple):
    about: Range
    fit: float  # the share of it that lies in the range


def speaking_of(
    db: Connection,
    scope: Scope,
    but_not: Scope | None,
    start: str,
    end: str,
    min_fit: float,
    most: int = -1,
) -> set[int]:
    """Return the scope's lines that speak of this range, without those that lie in `but_not`.

    With `most`, they are the latest to have been said.
    """
    length = min(parse_ts(end) - parse_ts(start), _LONGEST)
    reach = min(length / min_fit, _LONGEST) if min_fit else _LONGEST
    earliest = format_ts(max(parse_ts(start), parse_ts("1901-01-09T00:00Z")) - reach)
    line = f"(key >> {PLACE_BITS})"  # which the index holds, as it does not `id`
    where, values = scope.on_ids(line)
    left_out, more_values = but_not.on_ids(line) if but_not else ("0", [])
    rows = db.execute(
        f"select {line} from mentions where start >= ?3 and start < ?2 and end > ?1"
        f" and {_FIT} >= ?4 and {where} and not ({left_out}) order by key desc limit {most}",
        (start, end, earliest, min_fit, *values, *more_values),
    )
    return {record_id for (record_id,) in rows}


def best_fitting(db: Connection, ids: Iterable[int], start: str, end: str) -> dict[int, Mentioned]:
    """Return the best mention of this range in each of these lines that has one."""
    rows = db.execute(
        f"select id, phrase, start, end, {_FIT} as fit from (select value from json_each(?3))"
        f" cross join mentions on {_OF_THE_LINE} where +start < ?2 and end > ?1"
        " order by fit, start desc, key desc",
        (start, end, id_list(ids)),
    )
    return {row[0]: Mentioned(Range(*row[1:4]), round(row[4], 4)) for row in rows}


def of_lines(db: Connection, ids: Iterable[int]) -> dict[int, Range]:
    """Return the narrowest mention in each of these lines that has one."""
    rows = db.execute(
        "select id, phrase, start, end from (select value from json_each(?)) cross join mentions"
        f" on {_OF_THE_LINE} order by julianday(end) - julianday(start) desc, key desc",
        (id_list(ids),),
    )
    return {record_id: Range(*about) for record_id, *about in rows}
