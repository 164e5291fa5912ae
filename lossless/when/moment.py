"""What a language can say about time, before a calendar is consulted."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple


class Trust(IntEnum):
    """How sure it is that the words, on their own, speak of time."""

    PART = 0  # only when joined to another moment: "evening", "at 3"
    CUED = 1  # or after a cue such as "in" or "since": "may", "sat"
    ALONE = 2  # or when the question asks nothing else: "2024", "recently"
    SURE = 3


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


class Clock(NamedTuple):
    hour: int
    minute: int = 0
    half: str | None = None  # "am", "pm", or "24" where the hour is certain as it stands
    rough: bool = False
    minutes_east: int | None = None  # of UTC, where the phrase states its own zone


class Nth(NamedTuple):
    """Some units of a longer period: 1 is its first, and -1 its last."""

    unit: str  # day, week, weekend, month or quarter
    first: int
    last: int


class Moment(NamedTuple):
    year: int | None = None
    month: int | None = None
    months: int = 1  # 3 for a quarter or a season, 6 for half a year
    day: int | None = None
    either_order: tuple[int, int] | None = None  # 3/4
    unit: str | None = None  # minute, hour, day, week, weekend, month, quarter or year
    offset: float = 0  # in units from now
    slack: float = 0  # units on either side, for "a few days ago"
    ago: bool = False
    or_earlier: bool = False  # "more than a week ago"
    rolling: bool = False  # from the offset until now
    weekday: int | None = None  # Monday is 0
    pick: str | None = None  # last, this or next
    passed_over: int = 0  # 1 for the Monday before last
    # Early, mid, late, first half or second half; or today's place in it: same day, same time.
    portion: str | None = None
    nth: Nth | None = None
    daypart: str | None = None
    clock: Clock | None = None
    number: int | None = None  # takes its meaning from a span's other end
    sessions: tuple[int, int] | None = None  # 1 is the first, -1 the latest
    quote: str | None = None
    topic: str | None = None
    trust: Trust = Trust.SURE

    def levels(self) -> set[str]:
        """Which parts of a date it fixes. Two moments can join if they fix different ones."""
        if self.rolling or self.sessions or self.quote or self.topic or self.number is not None:
            return set("YMWDT")
        by_unit = {None: "", "year": "Y", "quarter": "YMW", "month": "YM", "day": "YMWD"}
        by_unit |= {"week": "YMW", "weekend": "YMW"}
        fixed = by_unit.get(self.unit, "YMWDT")
        fixed += "Y" * (self.year is not None) + "M" * (self.month is not None)
        fixed += "WD" * (self.day is not None) + "MWD" * bool(self.either_order)
        fixed += "W" * (self.months > 1)
        return set(fixed + "T" * bool(self.clock))

    def overlaid(self, other: "Moment") -> "Moment":
        pairs = zip(self, other, _BLANK, strict=True)
        both = Moment(*(mine if mine != blank else theirs for mine, theirs, blank in pairs))  # type: ignore[arg-type]
        return both._replace(trust=max(self.trust, other.trust))

    def joined(self, other: "Moment") -> "Moment | None":
        """The two as one, as in "Tuesday" and "last week"; None if they clash."""
        if self.levels() & other.levels():
            return None
        for field in ("weekday", "daypart", "portion", "pick", "nth"):
            if getattr(self, field) is not None and getattr(other, field) is not None:
                return None
        both = self.overlaid(other)
        levels = both.levels()
        if levels == set("YMWDT") and not both.clock:
            return None
        if "Y" in levels and "M" not in levels and levels & set("WD"):
            return None
        if both.nth and ("D" in levels or not levels & set("YM")):
            return None
        in_a_week = "D" in levels or both.unit in ("week", "weekend") or both.nth
        if both.weekday is not None and levels & set("YM") and not in_a_week:
            return None
        has_day = "D" in levels or both.weekday is not None or both.portion == "same day"
        has_day |= bool(both.nth and both.nth.unit == "day")
        if (both.clock or both.daypart) and levels & set("YMW") and not has_day:
            return None
        if both.portion and has_day and not both.daypart and both.portion != "same day":
            return None
        # Two doubtful words that fit together leave no doubt.
        if (
            (both.portion and (both.month or both.year))
            or (both.month and (both.year or both.day))
            or (both.daypart and (both.clock or both.day))
            or both.nth
        ):
            return both._replace(trust=Trust.SURE)
        return both


_BLANK = Moment()
LATELY = Moment(unit="day", offset=-7, rolling=True, trust=Trust.ALONE)
Rule = tuple[str, Callable[[re.Match[str]], Moment | None]]
NEVER = "(?!)"
_HOLDS = {("year", "month"): 12, ("month", "week"): 4, ("month", "day"): 30}
_HOLDS |= {("week", "day"): 7, ("day", "hour"): 24, ("hour", "minute"): 60}


class Language(NamedTuple):
    """Patterns match lower-case text with single spaces, after `numbers` has made digits."""

    script: str  # the language is skipped unless the question matches this
    # Under clues divided by bars: a group is compiled and tried only if the text holds one.
    rules: Mapping[str, Sequence[Rule]]
    words: Mapping[str, Moment] = {}  # rules that are plain words
    numbers: Sequence[tuple[str, Callable[[re.Match[str]], str]]] = ()
    idioms: str = NEVER  # looks like time, and is not
    glue: str = NEVER  # may stand between the parts of one moment
    cue: str = NEVER  # stands before a moment
    span_opening: str = NEVER
    span_joint: str = NEVER
    between_joint: str = NEVER  # joins only after a span_opening, or before a span_closing
    span_closing: str = NEVER
    edges_before: Mapping[str, str] = {}  # since, after, before and until, ahead of the moment
    edges_after: Mapping[str, str] = {}
    # Ahead of a moment: "two days before". Gives a Moment with a unit and offset, or a weekday.
    shifts_before: Mapping[str, Sequence[Rule]] = {}
    shifts_after: Mapping[str, Sequence[Rule]] = {}


def worth_trying(groups: Mapping[str, Sequence[Rule]], text: str) -> Iterator[Rule]:
    for clues, rules in groups.items():
        if any(map(text.__contains__, clues.split("|"))):
            yield from rules


def day(offset: int, daypart: str | None = None) -> Moment:
    return Moment(unit="day", offset=offset, daypart=daypart)


def portion(name: str) -> Moment:
    return Moment(portion=name, trust=Trust.PART)


def sessions(first: int, last: int | None = None) -> Moment:
    return Moment(sessions=(first, first if last is None else last))


def nth(unit: str, first: int, last: int | None = None, weekday: int | None = None) -> Moment:
    return Moment(nth=Nth(unit, first, last or first), weekday=weekday, trust=Trust.PART)


def outer(unit: str, count: int, *, at_end: bool) -> Moment:
    """The first or the last `count` units of a period."""
    return nth(unit, -count, -1) if at_end else nth(unit, 1, count)


def between(one: float, other: Moment) -> Moment:
    """ "Two or three days ago", from the two and "three days ago"."""
    return other._replace(offset=(other.offset - one) / 2, slack=abs(other.offset + one) / 2)


def plus(count: float, unit: str, rest: Moment) -> Moment | None:
    """ "Two years and three months ago", from the two years and "three months ago"."""
    holds = _HOLDS.get((unit, rest.unit or ""))
    return rest._replace(offset=rest.offset - count * holds) if holds else None


def any_of(words: Mapping[str, object] | Sequence[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


def each(table: Mapping[str, Moment]) -> dict[str, Moment]:
    """Spread keys that list several spellings, divided by bars."""
    return {word: moment for words, moment in table.items() for word in words.split("|")}
