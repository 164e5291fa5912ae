"""What a language can say about time, before a calendar is consulted."""

from enum import Flag, IntEnum, auto
from typing import Any, NamedTuple

from lossless.when.holiday_dates import Holiday


class Trust(IntEnum):
    """How sure it is that the words, on their own, speak of time."""

    PART = 0  # only when joined to another moment: "evening", "at 3"
    CUED = 1  # or after a cue such as "in" or "since": "may", "sat"
    ALONE = 2  # or when the question asks nothing else: "2024", "recently"
    SURE = 3


class Level(Flag):
    """The parts of a date that a moment may fix."""

    NONE = 0
    YEAR = auto()
    MONTH = auto()
    WEEK = auto()
    DAY = auto()
    TIME = auto()
    ALL = YEAR | MONTH | WEEK | DAY | TIME


# Hours from midnight. A night belongs to the day on which it began.
DAYPARTS = {
    "dawn": (0, 7),
    "morning": (0, 12),
    "midday": (11, 14),
    "daytime": (6, 18),
    "afternoon": (12, 18),
    "dusk": (15, 20),
    "evening": (17, 24),
    "night": (18, 28),
    "late night": (22, 29),
}
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "winter": 12}
_TO_THE_WEEK = Level.YEAR | Level.MONTH | Level.WEEK
_FIXED_BY_UNIT = {
    None: Level.NONE,
    "year": Level.YEAR,
    "quarter": _TO_THE_WEEK,
    "month": Level.YEAR | Level.MONTH,
    "week": _TO_THE_WEEK,
    "weekend": _TO_THE_WEEK,
    "day": _TO_THE_WEEK | Level.DAY,
}


class Date(NamedTuple):
    """What is stated outright: "2025", "in June", "July 4"."""

    year: int | None = None
    month: int | None = None
    months: int = 1  # 3 for a quarter or a season, 6 for half a year
    day: int | None = None
    either_order: tuple[int, int] | None = None  # 3/4
    holiday: Holiday | None = None


class Distance(NamedTuple):
    """How far it lies from now: "last week", "three days ago"."""

    unit: str | None = None  # minute, hour, day, week, weekend, month, quarter or year
    offset: float = 0  # in units from now
    slack: float = 0  # units on either side, for "a few days ago"
    ago: bool = False
    or_earlier: bool = False  # "more than a week ago"
    rolling: bool = False  # from the offset until now
    months_before: int = 0  # the 14 of "a year, two months and ten days ago"
    inclusive: bool = False  # "the week starting Monday" holds that Monday
    skips_weekends: bool = False  # "three business days ago"


class Choice(NamedTuple):
    """Which of the days that fit is meant: "Monday", "last summer"."""

    weekday: int | None = None  # Monday is 0
    pick: str | None = None  # last, this or next
    passed_over: int = 0  # 1 for the Monday before last, or after next


class Nth(NamedTuple):
    """Some units of a longer period: 1 is its first, and -1 its last."""

    unit: str  # day, week, weekend, month or quarter
    first: int
    last: int


class Part(NamedTuple):
    """Less than the whole period: "early June", "the last week of May"."""

    # Early, mid, late, first half or second half; or by today's place in it: same day, same time,
    # rest.
    portion: str | None = None
    nth: Nth | None = None


class Clock(NamedTuple):
    hour: int
    minute: int = 0
    half: str | None = None  # "am", "pm", or "24" where the hour is certain as it stands
    rough: bool = False
    minutes_east: int | None = None  # of UTC, where the phrase states its own zone


class TimeOfDay(NamedTuple):
    daypart: str | None = None
    clock: Clock | None = None


class Anchor(NamedTuple):
    """A time that only the memory can tell."""

    sessions: tuple[int, int] | None = None  # 1 is the first, -1 the latest
    quote: str | None = None
    topic: str | None = None


class Moment(NamedTuple):
    date: Date = Date()
    distance: Distance = Distance()
    choice: Choice = Choice()
    part: Part = Part()
    time: TimeOfDay = TimeOfDay()
    anchor: Anchor = Anchor()
    number: int | None = None  # takes its meaning from a span's other end
    trust: Trust = Trust.SURE

    def with_date(self, **fields: Any) -> "Moment":
        return self._replace(date=self.date._replace(**fields))

    def with_distance(self, **fields: Any) -> "Moment":
        return self._replace(distance=self.distance._replace(**fields))

    def with_choice(self, **fields: Any) -> "Moment":
        return self._replace(choice=self.choice._replace(**fields))

    def with_part(self, **fields: Any) -> "Moment":
        return self._replace(part=self.part._replace(**fields))

    def with_time(self, **fields: Any) -> "Moment":
        return self._replace(time=self.time._replace(**fields))

    def with_trust(self, trust: Trust) -> "Moment":
        return self._replace(trust=trust)

    @property
    def has_time_of_day(self) -> bool:
        return self.time != TimeOfDay()

    def levels(self) -> Level:
        """Return which parts of a date it fixes.

        Two moments can join if they fix different ones.
        """
        if self.distance.rolling or any(self.anchor) or self.number is not None:
            return Level.ALL
        fixed = _FIXED_BY_UNIT.get(self.distance.unit, Level.ALL)
        if self.date.year is not None:
            fixed |= Level.YEAR
        if self.date.month is not None:
            fixed |= Level.MONTH
        if self.date.months > 1:
            fixed |= Level.WEEK
        if self.date.day is not None:
            fixed |= Level.WEEK | Level.DAY
        if self.date.either_order or self.date.holiday:
            fixed |= Level.MONTH | Level.WEEK | Level.DAY
        if self.time.clock:
            fixed |= Level.TIME
        return fixed


class Phrase(NamedTuple):
    """A moment, and the grammar words around it, at a place in the question."""

    start: int
    end: int
    moment: Moment
    until: Moment | None = None  # a span's other end
    edge: str | None = None  # since, after, before or until
    shift: Moment | None = None
