"""Short ways for a vocabulary to make its moments."""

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

# How many of the second unit the first holds.
_HOLDS = {("year", "month"): 12, ("month", "week"): 4, ("month", "day"): 30}
_HOLDS |= {("week", "day"): 7, ("day", "hour"): 24, ("hour", "minute"): 60}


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


def on_weekday(weekday: int, *, pick: str | None = None, trust: Trust = Trust.SURE) -> Moment:
    return Moment(choice=Choice(weekday, pick), trust=trust)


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
    """The first or the last `count` units of a period."""
    return nth(unit, -count, -1) if at_end else nth(unit, 1, count)


def between(fewest: float, most: Moment) -> Moment:
    """Makes "two or three days ago" from the two and "three days ago"."""
    offset = most.distance.offset
    return most.with_distance(offset=(offset - fewest) / 2, slack=abs(offset + fewest) / 2)


def plus(count: float, unit: str, rest: Moment) -> Moment | None:
    """Makes "two years and three months ago" from the two years and "three months ago"."""
    holds = _HOLDS.get((unit, rest.distance.unit or ""))
    return rest.with_distance(offset=rest.distance.offset - count * holds) if holds else None


LATELY = relative("day", -7, rolling=True, trust=Trust.ALONE)
