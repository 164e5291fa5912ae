"""A stretch of local time, and its parts: early, late, the last week, the first Monday."""

from datetime import date, datetime, timedelta
from math import ceil
from typing import NamedTuple

from lossless.when.moment import Moment, Nth

DAY = timedelta(days=1)
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
SATURDAY = 5
_SIXTHS = {"early": (0, 2), "mid": (2, 4), "late": (4, 6)}
_SIXTHS |= {"first half": (0, 3), "second half": (3, 6)}


class Period(NamedTuple):
    start: datetime
    end: datetime
    # A clock time is searched with some room around it, but bounds a span exactly.
    instant: datetime | None = None

    @property
    def opening(self) -> datetime:
        return self.instant or self.start

    @property
    def closing(self) -> datetime:
        return self.instant or self.end


def add_months(moment: datetime, months: int) -> datetime:
    from dateutil.relativedelta import relativedelta

    later: datetime = moment + relativedelta(months=months)
    return later


def weekdays_before(day: datetime, count: int) -> datetime:
    """Count back so many days, Monday to Friday only."""
    while count > 0:
        day -= DAY
        if day.weekday() < SATURDAY:
            count -= 1
    return day


def midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)


def nth_of(period: Period, nth: Nth, weekday: int | None) -> Period:
    """Return the nth part of a period. Raise ValueError if it has none."""
    start, end, _ = period
    if nth.unit == "weekend":
        first, last = (nth_of(period, Nth("week", n, n), SATURDAY) for n in nth[1:])
        return Period(first.start, last.end + DAY)
    origin = start if nth.first > 0 else end
    is_iso_week = nth.unit == "week" and weekday is None and nth.first > 0 and _is_year(period)
    if is_iso_week:
        date.fromisocalendar(start.year, nth.last, 1)
        origin += date.fromisocalendar(start.year, 1, 1) - start.date()

    def after(count: int) -> datetime:
        if nth.unit in MONTHS_IN:
            return add_months(origin, count * MONTHS_IN[nth.unit])
        return origin + count * (7 if nth.unit == "week" else 1) * DAY

    if nth.first > 0:
        opens, closes = after(nth.first - 1), after(nth.last)
    else:
        opens, closes = after(nth.first), after(nth.last + 1)
    if weekday is not None:
        opens, closes, _ = weekday_in(opens, weekday)
    if is_iso_week:
        return Period(opens, closes)
    if opens >= min(end, closes) or closes <= start:
        raise ValueError("no such part")
    return Period(max(start, opens), min(end, closes))


def weekday_in(start: datetime, weekday: int) -> Period:
    day = start + DAY * ((weekday - start.weekday()) % 7)
    return Period(day, day + DAY)


def today_in(period: Period, today: datetime, *, roughly: bool) -> Period:
    """Return the day that has today's place in another week, month or year."""
    start, end, _ = period
    days = (end - start).days
    if days < 28:
        return weekday_in(start, today.weekday())
    months = (start.year - today.year) * 12 + start.month - today.month
    day = add_months(today, months + (today.month - start.month) % round(days / 30.4))
    room = max(days // 24, 3) * DAY if roughly else timedelta()
    return Period(day - room, day + DAY + room)


def rest_of(period: Period, today: datetime) -> Period:
    """Return what is left of a period that is going on, or else all of it."""
    return Period(today, period.end) if period.start < today < period.end else period


def portion_of(period: Period, moment: Moment) -> Period:
    start, end, _ = period
    first, last = _SIXTHS[moment.part.portion or ""]
    days = (end - start).days
    if moment.time.daypart:
        # The hours before five are part of a morning, but not what "early" and "mid" measure.
        origin = max(start, midnight(start) + timedelta(hours=5))
        sixth = (end - origin) / 6
        return Period(
            origin + sixth * (first - 1) if first else start, min(end, origin + sixth * (last + 1))
        )
    if days > 31:
        months = round(days / 30.4)
        return Period(
            add_months(start, months * first // 6), add_months(start, ceil(months * last / 6))
        )
    if days >= 28:
        return Period(start + 5 * first * DAY, end if last == 6 else start + 5 * last * DAY)
    return Period(start + days * first // 6 * DAY, start + ceil(days * last / 6) * DAY)


def _is_year(period: Period) -> bool:
    return (period.end - period.start).days >= 365 and period.start.month == 1
