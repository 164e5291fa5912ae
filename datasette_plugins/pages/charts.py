"""The calendar heat map and the histogram, as data for their templates."""

from collections import Counter
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, timedelta, tzinfo
from math import ceil, sqrt
from typing import Any

from dateutil.relativedelta import relativedelta

WEEKS = 53
_MAX_BARS = 60


def heat_map(counts: Mapping[date, int], first: date, last: date) -> list[dict[str, Any]]:
    """Return columns of seven days from `first`, each day with a level from 0 to 4."""
    busiest = max(counts.values(), default=1)
    weeks = []
    for start in (first + timedelta(weeks=n) for n in range(WEEKS)):
        days = [day for day in (start + timedelta(days=n) for n in range(7)) if day <= last]
        cells = [
            {
                "day": day,
                "count": counts.get(day, 0),
                "level": ceil(4 * sqrt(counts.get(day, 0) / busiest)),
            }
            for day in days
        ]
        weeks.append(
            {"month": next((f"{day:%b}" for day in days if day.day == 1), ""), "days": cells}
        )
    return weeks


def midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, fold=0)


# For each width of bar: its rough length in hours, where it starts, the next, and its label.
_Step = Callable[[datetime], datetime]
_BARS: list[tuple[int, _Step, _Step, str]] = [
    (
        1,
        lambda t: t.replace(minute=0),
        lambda t: t.astimezone(UTC) + timedelta(hours=1),
        "%a %d %b %Y, %H:00",
    ),
    (24, midnight, lambda t: t + timedelta(days=1), "%a %d %b %Y"),
    (
        168,
        lambda t: midnight(t) - timedelta(days=t.weekday()),
        lambda t: t + timedelta(weeks=1),
        "week of %d %b %Y",
    ),
    (730, lambda t: midnight(t).replace(day=1), lambda t: t + relativedelta(months=1), "%b %Y"),
    (
        8766,
        lambda t: midnight(t).replace(month=1, day=1),
        lambda t: t + relativedelta(years=1),
        "%Y",
    ),
]


def histogram(counts: Mapping[datetime, int], zone: tzinfo) -> list[dict[str, Any]]:
    """Return bars by the zone's clock and calendar, or none if a single bar would hold it all."""
    if not counts:
        return []
    hours = (max(counts) - min(counts)) / timedelta(hours=1)
    _, start_of, after, label = next(
        (bar for bar in _BARS if hours / bar[0] <= _MAX_BARS), _BARS[-1]
    )
    # Keys are in UTC, because the two readings of a repeated hour compare equal in their zone.
    totals: Counter[datetime] = Counter()
    for moment, count in counts.items():
        totals[start_of(moment.astimezone(zone)).astimezone(UTC)] += count
    bars, start, tallest = [], min(totals), max(totals.values())
    while len(totals) > 1 and start <= max(totals):
        local = start.astimezone(zone)
        bar = {"start": start, "end": after(local).astimezone(UTC), "count": totals[start]}
        height = round(100 * totals[start] / tallest)
        bars.append(bar | {"label": local.strftime(label), "height": height})
        start = after(local).astimezone(UTC)
    return bars
