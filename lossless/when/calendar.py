"""Calendar rules, shared by all languages. Arithmetic is on local wall-clock time."""

from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone

from lossless.when.holiday_dates import days_in
from lossless.when.moment import DAYPARTS, Clock, Date, Moment
from lossless.when.periods import (
    DAY,
    MONTHS_IN,
    SATURDAY,
    Period,
    add_months,
    midnight,
    nth_of,
    portion_of,
    rest_of,
    today_in,
    weekday_in,
    weekdays_before,
)

_MINUTES_IN = {"minute": 1, "hour": 60}
_AFTER_DARK = ("evening", "night", "late night")
_DAYS_IN = {"day": 1, "week": 7, "weekend": 7, "month": 30, "quarter": 91, "year": 365}


def is_small_hours(now: datetime) -> bool:
    """Return whether the night that began yesterday is still going on."""
    return now.hour + 24 < DAYPARTS["night"][1]


def evening_in_progress(now: datetime) -> datetime | None:
    """Return when it began, if it is past midnight and the night is not over."""
    if not is_small_hours(now):
        return None
    return midnight(now) - DAY + timedelta(hours=DAYPARTS["evening"][0])


def _comes_once_a_year(moment: Moment) -> bool:
    return bool(moment.date.month or moment.date.holiday)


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
        """Return a moment's period: the latest begun, or `forwards` the first not ended."""
        moment = self.in_order(moment)
        if moment.distance.unit in _MINUTES_IN:
            return self._by_the_clock(moment)
        if moment.distance.rolling:
            edge = self._moved(midnight(self.now), moment)
            return (
                Period(edge, self.now)
                if moment.distance.offset < 0
                else Period(self.now, edge + DAY)
            )
        periods = []
        for days in self._candidates(moment):
            with suppress(ValueError):
                periods.append(self._narrowed(days, moment))
        if not periods:
            raise ValueError("no such date")
        return self._choose(periods, moment, forwards)

    def in_order(self, moment: Moment) -> Moment:
        """Settle which number of 3/4 is the month."""
        if not moment.date.either_order:
            return moment
        month, day = moment.date.either_order
        if self.day_first:
            month, day = day, month
        if month > 12:
            month, day = day, month
        elif day <= 12 and day != month:
            self.doubts.append(
                "{}/{} was read as ".format(*moment.date.either_order)
                + ("day/month" if self.day_first else "month/day")
                + "; date_order in config.toml changes that."
            )
        return moment.with_date(month=month, day=day, either_order=None)

    def _choose(self, periods: list[Period], moment: Moment, forwards: bool) -> Period:
        now, today = self.now, midnight(self.now)
        if forwards:
            return next((p for p in periods if p.closing > now), periods[-1])
        if moment.choice.pick == "next":
            ahead = [p for p in periods if p.start >= today + DAY] or periods[-1:]
            return ahead[min(moment.choice.passed_over, len(ahead) - 1)]
        if moment.choice.pick == "last":
            over = [
                p
                for p in periods
                if (p.end <= now if _comes_once_a_year(moment) else p.start < today)
            ]
            if moment.choice.passed_over >= len(over or periods):
                raise ValueError("too long ago")
            return (over or periods)[-1 - moment.choice.passed_over]
        chosen = next((p for p in reversed(periods) if p.start <= now), periods[0])
        if moment.choice.pick == "this" and chosen.end <= now:
            frame = (
                today.replace(month=1, day=1)
                if _comes_once_a_year(moment)
                else self._week_of(today)
            )
            if chosen.end <= frame:
                return next((p for p in periods if p.start > now), chosen)
        return chosen

    def _candidates(self, moment: Moment) -> list[Period]:
        """Return the whole days that the moment could mean, earliest first."""
        today = midnight(self.now)
        if moment.distance.unit and not _comes_once_a_year(moment):
            base = self._relative(moment)
            if moment.date.day:
                start = base.start.replace(day=moment.date.day)
                return [Period(start, start + DAY)]
            return [base]
        if _comes_once_a_year(moment) or moment.date.month is not None:
            stated = self._relative(moment).start.year if moment.distance.unit else moment.date.year
            # Eight years back is sure to hold a 29 February.
            earliest = today.year - 8 - moment.choice.passed_over
            years = [stated] if stated else range(earliest, today.year + 2)
            return self._dates([(year, moment.date.month or 0) for year in years], moment)
        if moment.date.year or moment.part.nth:  # "week 10" is a year's
            years = [moment.date.year] if moment.date.year else [today.year - 1, today.year]
            starts = (today.replace(year=year, month=1, day=1) for year in years)
            return [Period(start, add_months(start, 12)) for start in starts]
        if moment.date.day is not None:
            months = (add_months(today, back) for back in range(-3, 3))
            return self._dates([(month.year, month.month) for month in months], moment)
        further = 7 * moment.choice.passed_over
        days = (today + DAY * n for n in range(-14 - further, 9 + further))
        return [Period(d, d + DAY) for d in days if moment.choice.weekday in (None, d.weekday())]

    def _dates(self, months: list[tuple[int, int]], moment: Moment) -> list[Period]:
        periods = []
        for year, month in months:
            with suppress(ValueError):
                periods.append(self._date(year, month, moment.date))
        return periods

    def _date(self, year: int, month: int, date: Date) -> Period:
        if date.holiday:
            first, days = days_in(year, date.holiday)
            start = datetime.combine(first, time(), self.now.tzinfo)
            return Period(start, start + days * DAY)
        start = datetime(year, month, 1 if date.day is None else date.day, tzinfo=self.now.tzinfo)
        return Period(start, add_months(start, date.months) if date.day is None else start + DAY)

    def _week_of(self, day: datetime) -> datetime:
        return day - DAY * ((day.weekday() - self.week_start) % 7)

    def _moved(self, day: datetime, moment: Moment) -> datetime:
        if moment.distance.skips_weekends:
            return weekdays_before(day, -int(moment.distance.offset))
        day = add_months(day, -moment.distance.months_before)
        months = moment.distance.offset * MONTHS_IN.get(moment.distance.unit or "", 0)
        if months and months == int(months):
            return add_months(day, int(months))
        return day + DAY * round(moment.distance.offset * _DAYS_IN[moment.distance.unit or "day"])

    def _relative(self, moment: Moment) -> Period:
        today, distance = midnight(self.now), moment.distance
        if distance.slack:
            early, late = (
                self._relative(moment.with_distance(offset=distance.offset + by, slack=0))
                for by in (-distance.slack, distance.slack)
            )
            return Period(early.start, late.end)
        if distance.unit == "weekend":
            latest = today - DAY * ((today.weekday() - SATURDAY) % 7)
            weeks = int(distance.offset)
            if distance.offset < 0 and today.weekday() < SATURDAY:
                weeks += 1  # on a weekday, "this" and "last" weekend are both the one just past
            start = latest + 7 * weeks * DAY
            return Period(start, start + 2 * DAY)
        day = self._moved(today, moment)
        if distance.unit == "day":
            is_tonight = not distance.offset and moment.time.daypart in _AFTER_DARK
            if is_tonight and is_small_hours(self.now):
                day -= DAY
            return Period(day, day + DAY)
        is_whole = distance.offset == int(distance.offset)
        if distance.unit == "week" or (distance.unit == "month" and not is_whole):
            is_centred = distance.ago and moment.choice.weekday is None
            start = day - 3 * DAY if is_centred else self._week_of(day)
            return Period(start, start + 7 * DAY)
        months = MONTHS_IN[distance.unit or ""] if is_whole else 1
        start = day.replace(month=(day.month - 1) // months * months + 1, day=1)
        return Period(start, add_months(start, months))

    def _by_the_clock(self, moment: Moment) -> Period:
        # Elapsed time, which a change of the clocks does not stretch.
        unit = timedelta(minutes=_MINUTES_IN[moment.distance.unit or ""])
        point = self.now.astimezone(UTC) + unit * moment.distance.offset
        if moment.distance.rolling:
            start, end = sorted((point, self.now.astimezone(UTC)))
            return Period(start, end)
        room = max(
            unit * moment.distance.slack,
            min(abs(unit * moment.distance.offset) / 2, timedelta(minutes=45)),
        )
        room = max(room, timedelta(minutes=5))
        return Period(point - room, point + room, point)

    def _narrowed(self, period: Period, moment: Moment) -> Period:
        if moment.part.nth:
            period = nth_of(period, moment.part.nth, moment.choice.weekday)
        elif moment.choice.weekday is not None and period.end - period.start > DAY:
            period = weekday_in(period.start, moment.choice.weekday)
        is_same = moment.part.portion in ("same day", "same time")
        if is_same:
            period = today_in(
                period, midnight(self.now), roughly=moment.part.portion == "same time"
            )
        clock = moment.time.clock
        if clock:
            day = period.start
            if clock.minutes_east is not None:
                day = day.replace(tzinfo=timezone(timedelta(minutes=clock.minutes_east)))
            instant = day + self._time_of_day(clock, moment.time.daypart)
            room = timedelta(minutes=60 if clock.rough else 30)
            return Period(instant - room, instant + room, instant)
        if moment.time.daypart:
            first, last = (period.start + timedelta(hours=h) for h in DAYPARTS[moment.time.daypart])
            period = Period(first, last)
        if moment.part.portion == "rest":
            return rest_of(period, midnight(self.now)) if moment.distance.unit else period
        return portion_of(period, moment) if moment.part.portion and not is_same else period

    def _time_of_day(self, clock: Clock, daypart: str | None) -> timedelta:
        hour = clock.hour
        if clock.minute > 59 or (clock.half in ("am", "pm") and hour > 23):
            raise ValueError("no such time")
        if clock.half in ("am", "pm") and hour <= 12:
            hour = hour % 12 + 12 if clock.half == "pm" else hour % 12
        readings = [hour, hour + 24] if clock.half else [hour % 12 + 12 * n for n in range(3)]
        if daypart:
            first, last = DAYPARTS[daypart]
            hour = min(readings, key=lambda h: max(first - h, h - last + 1, 0))
        elif not clock.half and hour < 12:
            if hour < 7:
                hour += 12
            doubt = f"{clock.hour} o'clock was read as {clock.hour} {'am' if hour < 12 else 'pm'}."
            if doubt not in self.doubts:
                self.doubts.append(doubt)
        return timedelta(hours=hour, minutes=clock.minute)

    def shifted(self, period: Period, shift: Moment) -> Period:
        """Resolve "two days before" a period, "the Friday after" it, or "the week of" it."""
        if not shift.distance.offset and shift.choice.weekday is None:
            day = midnight(period.opening)
            # The weekend of a Thursday or a Friday is the one to come.
            if shift.distance.unit == "weekend" and day.weekday() < SATURDAY:
                day += 2 * DAY
            return self.seen_from(day).resolve(shift)
        after = shift.distance.offset > 0 or shift.choice.pick == "next"
        if shift.distance.inclusive:
            edge = midnight(period.opening) if after else period.end
            start, end = sorted((edge, self._moved(edge, shift)))
            return Period(start, end)
        seen = self.seen_from(period.end - DAY / 2 if after else period.start + DAY / 2)
        if shift.distance.unit in _MINUTES_IN:
            seen = self.seen_from(period.closing if after else period.opening)
        elif shift.distance.rolling and shift.distance.unit != "weekend":
            edge = period.end if after else period.start
            start, end = sorted((edge, self._moved(edge, shift)))
            return Period(start, end)
        return seen.resolve(
            shift.with_distance(
                ago=True, rolling=shift.distance.rolling and shift.distance.unit != "weekend"
            )
        )
