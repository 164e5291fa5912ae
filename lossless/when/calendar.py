"""Calendar rules, shared by all languages. Arithmetic is on local wall-clock time."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from lossless.when.moment import DAYPARTS, Clock, Moment

_DAY = timedelta(days=1)
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_MINUTES_IN = {"minute": 1, "hour": 60}
_DAYS_IN = {"day": 1, "week": 7, "weekend": 7, "month": 30, "quarter": 91, "year": 365}
_PORTIONS = {"early": (0, 2), "mid": (2, 4), "late": (4, 6)}
_PORTIONS |= {"first half": (0, 3), "second half": (3, 6)}
_SATURDAY = 5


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
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    last_day = (date(year + (month == 11), (month + 1) % 12 + 1, 1) - _DAY).day
    return moment.replace(year=year, month=month + 1, day=min(moment.day, last_day))


def midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)


class Calendar:
    """Resolves moments as seen from `now`. Raises ValueError for a date that does not exist."""

    def __init__(self, now: datetime, week_start: int, day_first: bool) -> None:
        self.now = now
        self.week_start = week_start
        self.day_first = day_first
        self.doubts: list[str] = []

    def seen_from(self, now: datetime) -> "Calendar":
        other = Calendar(now, self.week_start, self.day_first)
        other.doubts = self.doubts
        return other

    def resolve(self, moment: Moment, *, forwards: bool = False) -> Period:
        """What is left unsaid is the latest that has begun; `forwards`, the first not ended."""
        moment = self.in_order(moment)
        if moment.unit in _MINUTES_IN:
            return self._by_the_clock(moment)
        if moment.rolling:
            edge = self._moved(midnight(self.now), moment)
            return Period(edge, self.now) if moment.offset < 0 else Period(self.now, edge + _DAY)
        periods = [self._narrowed(days, moment) for days in self._candidates(moment)]
        if not periods:
            raise ValueError("no such date")
        return self._choose(periods, moment, forwards)

    def in_order(self, moment: Moment) -> Moment:
        """Settle which number of 3/4 is the month."""
        if not moment.either_order:
            return moment
        month, day = moment.either_order[:: -1 if self.day_first else 1]
        if month > 12:
            month, day = day, month
        elif day <= 12 and day != month:
            self.doubts.append(
                "{}/{} was read as ".format(*moment.either_order)
                + ("day/month" if self.day_first else "month/day")
                + "; date_order in config.toml changes that."
            )
        return moment._replace(month=month, day=day, either_order=None)

    def _choose(self, periods: list[Period], moment: Moment, forwards: bool) -> Period:
        now, today = self.now, midnight(self.now)
        if forwards:
            return next((p for p in periods if p.closing > now), periods[-1])
        if moment.pick == "next":
            return next((p for p in periods if p.start >= today + _DAY), periods[-1])
        if moment.pick == "last":
            over = [
                p for p in periods if (p.start < today if moment.month is None else p.end <= now)
            ]
            return (over or periods)[-1]
        chosen = next((p for p in reversed(periods) if p.start <= now), periods[0])
        if moment.pick == "this" and chosen.end <= now:
            frame = today.replace(month=1, day=1) if moment.month else self._week_of(today)
            if chosen.end <= frame:
                return next((p for p in periods if p.start > now), chosen)
        return chosen

    def _candidates(self, moment: Moment) -> list[Period]:
        """The whole days that the moment could mean, earliest first."""
        today = midnight(self.now)
        if moment.unit and not moment.month:
            base = self._relative(moment)
            if moment.day:
                start = base.start.replace(day=moment.day)
                return [Period(start, start + _DAY)]
            return [base]
        if moment.month is not None:
            stated = self._relative(moment).start.year if moment.unit else moment.year
            # Eight years back is sure to hold a 29 February.
            years = [stated] if stated else range(today.year - 8, today.year + 2)
            return self._dates([(year, moment.month) for year in years], moment)
        if moment.year:
            start = today.replace(year=moment.year, month=1, day=1)
            return [Period(start, add_months(start, 12))]
        if moment.day is not None:
            months = (add_months(today, back) for back in range(-3, 3))
            return self._dates([(month.year, month.month) for month in months], moment)
        days = (today + _DAY * n for n in range(-14, 9))
        return [Period(d, d + _DAY) for d in days if moment.weekday in (None, d.weekday())]

    def _dates(self, months: list[tuple[int, int]], moment: Moment) -> list[Period]:
        periods = []
        for year, month in months:
            with suppress(ValueError):
                day = 1 if moment.day is None else moment.day
                start = datetime(year, month, day, tzinfo=self.now.tzinfo)
                end = add_months(start, moment.months) if moment.day is None else start + _DAY
                periods.append(Period(start, end))
        return periods

    def _week_of(self, day: datetime) -> datetime:
        return day - _DAY * ((day.weekday() - self.week_start) % 7)

    def _moved(self, day: datetime, moment: Moment) -> datetime:
        months = moment.offset * _MONTHS_IN.get(moment.unit or "", 0)
        if months and months == int(months):
            return add_months(day, int(months))
        return day + _DAY * round(moment.offset * _DAYS_IN[moment.unit or "day"])

    def _relative(self, moment: Moment) -> Period:
        today = midnight(self.now)
        if moment.slack:
            early, late = (
                self._relative(moment._replace(offset=moment.offset + by, slack=0))
                for by in (-moment.slack, moment.slack)
            )
            return Period(early.start, late.end)
        if moment.unit == "weekend":
            start = today - _DAY * ((today.weekday() - _SATURDAY) % 7)
            # On a weekday, "this" and "last" weekend are both the one just past.
            weeks = int(moment.offset) + (moment.offset < 0 and today.weekday() < _SATURDAY)
            return Period(start + 7 * weeks * _DAY, start + (7 * weeks + 2) * _DAY)
        day = self._moved(today, moment)
        if moment.unit == "day":
            small_hours = self.now.hour < DAYPARTS["night"][1] - 24
            if (
                small_hours
                and not moment.offset
                and moment.daypart in ("evening", "night", "late night")
            ):
                day -= _DAY
            return Period(day, day + _DAY)
        whole = moment.offset == int(moment.offset)
        if moment.unit == "week" or (moment.unit == "month" and not whole):
            centred = moment.ago and moment.weekday is None
            start = day - 3 * _DAY if centred else self._week_of(day)
            return Period(start, start + 7 * _DAY)
        months = _MONTHS_IN[moment.unit or ""] if whole else 1
        start = day.replace(month=(day.month - 1) // months * months + 1, day=1)
        return Period(start, add_months(start, months))

    def _by_the_clock(self, moment: Moment) -> Period:
        """Elapsed time, which a change of the clocks does not stretch."""
        unit = timedelta(minutes=_MINUTES_IN[moment.unit or ""])
        point = self.now.astimezone(UTC) + unit * moment.offset
        if moment.rolling:
            start, end = sorted((point, self.now.astimezone(UTC)))
            return Period(start, end)
        room = max(unit * moment.slack, min(abs(unit * moment.offset) / 2, timedelta(minutes=45)))
        room = max(room, timedelta(minutes=5))
        return Period(point - room, point + room, point)

    def _narrowed(self, period: Period, moment: Moment) -> Period:
        start, end, _ = period
        if moment.nth_week:
            start = (
                end - 7 * _DAY if moment.nth_week < 0 else start + 7 * (moment.nth_week - 1) * _DAY
            )
            end = min(end, start + 7 * _DAY)
        if moment.weekday is not None and end - start > _DAY:
            start += _DAY * ((moment.weekday - start.weekday()) % 7)
            end = start + _DAY
        if moment.clock:
            instant = start + self._time_of_day(moment.clock, moment.daypart)
            room = timedelta(minutes=60 if moment.clock.rough else 30)
            return Period(instant - room, instant + room, instant)
        if moment.daypart:
            start, end = (start + timedelta(hours=hour) for hour in DAYPARTS[moment.daypart])
        return _portion(start, end, moment) if moment.portion else Period(start, end)

    def _time_of_day(self, clock: Clock, daypart: str | None) -> timedelta:
        hour = clock.hour
        if clock.minute > 59 or (clock.half in ("am", "pm") and hour > 23):
            raise ValueError("no such time")
        if clock.half in ("am", "pm") and hour <= 12:
            hour = hour % 12 + 12 * (clock.half == "pm")
        readings = [hour, hour + 24] if clock.half else [hour % 12 + 12 * n for n in range(3)]
        if daypart:
            first, last = DAYPARTS[daypart]
            hour = min(readings, key=lambda h: max(first - h, h - last + 1, 0))
        elif not clock.half and hour < 12:
            hour += 12 * (hour < 7)
            doubt = f"{clock.hour} o'clock was read as {clock.hour} {'am' if hour < 12 else 'pm'}."
            self.doubts += [doubt] * (doubt not in self.doubts)
        return timedelta(hours=hour, minutes=clock.minute)

    def shifted(self, period: Period, shift: Moment) -> Period:
        """ "Two days before" a period, "the week after" it, or "the Friday before" it."""
        after = shift.offset > 0 or shift.pick == "next"
        seen = self.seen_from(period.end - _DAY / 2 if after else period.start + _DAY / 2)
        if shift.unit in _MINUTES_IN:
            seen = self.seen_from(period.closing if after else period.opening)
        elif shift.rolling and shift.unit != "weekend":
            edge = period.end if after else period.start
            start, end = sorted((edge, self._moved(edge, shift)))
            return Period(start, end)
        return seen.resolve(
            shift._replace(ago=True, rolling=shift.rolling and shift.unit != "weekend")
        )


def _portion(start: datetime, end: datetime, moment: Moment) -> Period:
    first, last = _PORTIONS[moment.portion or ""]
    days = (end - start).days
    if moment.daypart:
        # The hours before five are part of a morning, but not what "early" and "mid" measure.
        origin = max(start, midnight(start) + timedelta(hours=5))
        sixth = (end - origin) / 6
        return Period(
            origin + sixth * (first - 1) if first else start, min(end, origin + sixth * (last + 1))
        )
    if days > 31:
        months = round(days / 30.4)
        return Period(
            add_months(start, months * first // 6), add_months(start, -(-months * last // 6))
        )
    if days >= 28:
        return Period(start + 5 * first * _DAY, end if last == 6 else start + 5 * last * _DAY)
    return Period(start + days * first // 6 * _DAY, start - (-days * last // 6) * _DAY)
