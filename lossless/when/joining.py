"""Whether two moments that stand side by side make one, as "Tuesday" and "last week" do."""

from typing import Any, TypeVar

from lossless.when.moment import Choice, Date, Distance, Level, Moment, Part, TimeOfDay, Trust
from lossless.when.periods import SATURDAY

Group = TypeVar("Group", Date, Distance, Choice, Part, TimeOfDay)


def joined(one: Moment, other: Moment) -> Moment | None:
    """None if they clash, or leave a gap between them."""
    if one.levels() & other.levels() or _say_the_same_kind_of_thing(one, other):
        return None
    both = Moment(
        date=_overlaid(one.date, other.date),
        distance=_overlaid(one.distance, other.distance),
        choice=_overlaid(one.choice, other.choice),
        part=_overlaid(one.part, other.part),
        time=_overlaid(one.time, other.time),
        trust=max(one.trust, other.trust),
    )
    if Level.ALL in (one.levels(), other.levels()) and not both.time.clock:
        return None
    if not _is_coherent(both):
        return None
    return both.with_trust(Trust.SURE) if _leaves_no_doubt(both) else both


def _overlaid(mine: Group, theirs: Group) -> Group:
    """Each field from whichever of the two sets it."""
    blank = type(mine)()
    pairs = zip(mine._fields, mine, blank, strict=True)
    set_here: dict[str, Any] = {name: value for name, value, unset in pairs if value != unset}
    return theirs._replace(**set_here)


def _say_the_same_kind_of_thing(one: Moment, other: Moment) -> bool:
    pairs = (
        (one.choice.weekday, other.choice.weekday),
        (one.choice.pick, other.choice.pick),
        (one.time.daypart, other.time.daypart),
        (one.part.portion, other.part.portion),
        (one.part.nth, other.part.nth),
    )
    return any(None not in pair for pair in pairs)


def _is_coherent(moment: Moment) -> bool:
    levels, part = moment.levels(), moment.part
    has_weekday = moment.choice.weekday is not None
    in_a_longer_period = levels & (Level.YEAR | Level.MONTH)
    if levels == Level.ALL and not moment.time.clock:
        return False
    if Level.YEAR in levels and Level.MONTH not in levels and levels & (Level.WEEK | Level.DAY):
        return False  # "2025" and "the 3rd"
    if part.nth and (Level.DAY in levels or not in_a_longer_period):
        return False
    in_a_week = Level.DAY in levels or moment.distance.unit in ("week", "weekend") or part.nth
    if has_weekday and in_a_longer_period and not in_a_week:
        return False  # "Monday" and "June"
    is_nth_day = part.nth is not None and part.nth.unit == "day"
    has_day = Level.DAY in levels or has_weekday or is_nth_day or part.portion == "same day"
    if moment.has_time_of_day and (in_a_longer_period or Level.WEEK in levels) and not has_day:
        return False  # "June" and "evening"
    # "Late" needs more than a day to be a part of, unless it is a part of the day.
    return not has_day or bool(moment.time.daypart) or part.portion in (None, "same day")


def _leaves_no_doubt(moment: Moment) -> bool:
    """Two doubtful words that fit together are sure."""
    date, time = moment.date, moment.time
    # "Tue at 3", but "sat" and "sun" are words that a time may well follow.
    is_a_working_day = moment.choice.weekday in range(SATURDAY)
    return bool(
        (moment.part.portion and (date.month or date.year))
        or (date.month and (date.year or date.day))
        or (time.daypart and (time.clock or date.day))
        or (is_a_working_day and moment.has_time_of_day)
        or moment.part.nth
    )
