"""Which time is meant by a phrase that comes round again, such as "Friday" or "3 October"."""

from datetime import timedelta

from lossless.when.calendar import Calendar
from lossless.when.moment import Level, Phrase
from lossless.when.periods import SATURDAY, Period
from lossless.when.spans import period_of
from lossless.when.tense import Tense


def is_open(phrase: Phrase) -> bool:
    """Return whether it may lie behind or ahead."""
    moment, last = phrase.moment, phrase.until or phrase.moment
    if moment.distance.unit == "weekend":
        return not moment.distance.offset
    is_dated = any(Level.YEAR in end.levels() or end.distance.unit for end in (moment, last))
    has_a_day = bool(moment.levels() & ~Level.TIME) or moment.choice.weekday is not None
    return has_a_day and not is_dated and moment.choice.pick in (None, "this")


def occurrence(phrase: Phrase, calendar: Calendar, tense: Tense) -> Period:
    """Return the time meant. With no tense, a weekday is the next, and a date the nearest."""
    if not is_open(phrase):
        return period_of(phrase, calendar)
    moment, now = phrase.moment, calendar.now
    if moment.distance.unit == "weekend":
        is_ahead = tense is not Tense.PAST and now.weekday() < SATURDAY
        return period_of(
            phrase._replace(moment=moment.with_distance(offset=int(is_ahead))), calendar
        )
    if not moment.levels() & ~Level.TIME:  # a weekday alone
        pick = "last" if tense is Tense.PAST else "next"
        may_be_today = moment.choice.pick == "this" or tense is Tense.UNKNOWN
        is_today = may_be_today and moment.choice.weekday == now.weekday()
        picked = phrase if is_today else phrase._replace(moment=moment.with_choice(pick=pick))
        return period_of(picked, calendar)
    unpicked = phrase._replace(moment=moment.with_choice(pick=None))
    behind = period_of(unpicked, calendar)
    if behind.end > now or tense is Tense.PAST:
        return behind
    # Seen from a little over a full turn later, the latest that has begun is the next one.
    date = moment.date
    is_yearly = date.month or date.either_order or date.holiday or moment.part.nth
    later = behind.start + timedelta(days=366 + 25 if is_yearly else 31 + 1)
    ahead = period_of(unpicked, calendar.seen_from(later))
    if ahead.start == behind.start and not is_yearly:  # the month between has no 31st
        ahead = period_of(unpicked, calendar.seen_from(later + timedelta(days=31)))
    is_nearer = ahead.start - now <= 2 * (now - behind.end)
    return ahead if tense is Tense.FUTURE or is_nearer else behind
