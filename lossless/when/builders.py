"""Short ways for a vocabulary to make its moments."""

from lossless.when.holiday_dates import Holiday
from lossless.when.moment import (
    Anchor,
    Choice,
    Clock,
    Date,
    Distance,
    Moment,
    Nth,
    Part,
    TimeOfDay,
    Trust,
)

# Each unit in the smallest one that measures it exactly.
_IN_MONTHS = {"year": 12, "month": 1}
_IN_MINUTES = {"week": 7 * 24 * 60, "day": 24 * 60, "hour": 60, "minute": 1}


def dated(
    *,
    year: int | None = None,
    month: int | None = None,
    months: int = 1,
    day: int | None = None,
    either_order: tuple[int, int] | None = None,
    trust: Trust = Trust.SURE,
) -> Moment:
    return Moment(date=Date(year, month, months, day, either_order), trust=trust)


def relative(
    unit: str,
    offset: float = 0,
    *,
    slack: float = 0,
    ago: bool = False,
    rolling: bool = False,
    trust: Trust = Trust.SURE,
) -> Moment:
    return Moment(distance=Distance(unit, offset, slack, ago, rolling=rolling), trust=trust)


def day(offset: int, daypart: str | None = None) -> Moment:
    return relative("day", offset).with_time(daypart=daypart)


def working_days_ago(count: int, *, until_now: bool = False, trust: Trust = Trust.SURE) -> Moment:
    moment = relative("day", -count, rolling=until_now, trust=trust)
    return moment.with_distance(skips_weekends=True)


def on_weekday(weekday: int, *, pick: str | None = None, trust: Trust = Trust.SURE) -> Moment:
    return Moment(choice=Choice(weekday, pick), trust=trust)


def weeks_beyond(weekday: int, weeks: int, *, pick: str) -> Moment:
    """Return the moment so many weeks after the next such weekday, or before the last."""
    return Moment(choice=Choice(weekday, pick, passed_over=weeks))


def weekend_of_week(offset: int) -> Moment:
    return relative("week", offset).with_part(nth=Nth("weekend", 1, 1))


def during(daypart: str, *, trust: Trust) -> Moment:
    return Moment(time=TimeOfDay(daypart=daypart), trust=trust)


def at_clock(clock: Clock, *, trust: Trust) -> Moment:
    return Moment(time=TimeOfDay(clock=clock), trust=trust)


def portion(name: str) -> Moment:
    return Moment(part=Part(portion=name), trust=Trust.PART)


def sessions(first: int, last: int | None = None) -> Moment:
    return Moment(anchor=Anchor(sessions=(first, first if last is None else last)))


def nth(unit: str, first: int, last: int | None = None, weekday: int | None = None) -> Moment:
    part = Part(nth=Nth(unit, first, last or first))
    return Moment(part=part, choice=Choice(weekday), trust=Trust.PART)


def outer(unit: str, count: int, *, at_end: bool) -> Moment:
    """Return the first or the last `count` units of a period."""
    return nth(unit, -count, -1) if at_end else nth(unit, 1, count)


def between(fewest: float, most: Moment) -> Moment:
    """Make "two or three days ago" from the two and "three days ago"."""
    offset = most.distance.offset
    return most.with_distance(offset=(offset - fewest) / 2, slack=abs(offset + fewest) / 2)


def plus(count: float, unit: str, rest: Moment | None) -> Moment | None:
    """Make "two years and three months ago" from the two years and "three months ago"."""
    if rest is None:
        return None
    distance = rest.distance
    for sizes in (_IN_MONTHS, _IN_MINUTES):
        if unit in sizes and distance.unit in sizes and sizes[unit] > sizes[distance.unit]:
            per_unit = sizes[unit] // sizes[distance.unit]
            return rest.with_distance(offset=distance.offset - count * per_unit)
    if unit in _IN_MONTHS and distance.unit in ("week", "day"):
        months = round(count * _IN_MONTHS[unit])
        return rest.with_distance(months_before=distance.months_before + months)
    return None


def stretch(unit: str, count: float, *, starts: bool) -> Moment:
    """Return a shift for so many units that start, or end, with a day."""
    moment = relative(unit, count if starts else -count, rolling=True)
    return moment.with_distance(inclusive=True)


def holiday(which: Holiday, trust: Trust) -> Moment:
    return Moment(date=Date(holiday=which), trust=trust)


LATELY = relative("day", -7, rolling=True, trust=Trust.ALONE)
SOON = relative("day", 14, rolling=True, trust=Trust.ALONE)
