"""From phrases to their two instants: spans, open ends, shifts, and "Monday or Tuesday" as one."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from lossless.when.calendar import Calendar
from lossless.when.language import Language
from lossless.when.moment import Level, Moment, Phrase
from lossless.when.periods import Period, midnight

BEGINNING = datetime(1970, 1, 1, tzinfo=UTC)
RAN_BACKWARDS = "The span ran backwards, so its ends were swapped."
# "Before the end of May" takes in May's last days.
_EDGE_AT_AN_END: dict[tuple[str | None, str | None], str] = {
    ("before", "late"): "until",
    ("after", "early"): "since",
}
_MAX_BETWEEN = timedelta(days=3)


def period_of(phrase: Phrase, calendar: Calendar) -> Period:
    moment = calendar.in_order(phrase.moment)
    if phrase.until:
        return _span(moment, calendar.in_order(phrase.until), calendar)
    period = calendar.resolve(moment)
    if moment.date.day and moment.choice.weekday not in (None, period.opening.weekday()):
        calendar.doubts.append("The weekday does not fit the date; the date was used.")
    if phrase.shift:
        return calendar.shifted(period, phrase.shift)
    if phrase.edge in ("before", "after") and moment.time.clock:
        # "Yesterday after 3pm" ends with yesterday.
        day = midnight(period.opening - timedelta.resolution)
        if phrase.edge == "before":
            return Period(day, period.opening)
        return Period(period.opening, midnight(period.opening) + timedelta(days=1))
    edge = _EDGE_AT_AN_END.get((phrase.edge, moment.part.portion), phrase.edge)
    return with_edge(period, "until" if moment.distance.or_earlier else edge, calendar.now)


def with_edge(period: Period, edge: str | None, now: datetime) -> Period:
    match edge:
        case "since":
            return Period(period.opening, max(now, period.opening))
        case "after":
            return Period(period.closing, max(now, period.closing))
        case "before":
            return Period(BEGINNING, period.opening)
        case "until":
            return Period(BEGINNING, period.closing)
    return period


def _is_dated(moment: Moment) -> bool:
    """Return whether it says where it lies, and needs no help from the span's other end."""
    return bool(moment.date.year or moment.distance.unit or moment.choice.pick)


def _names_day(moment: Moment) -> bool:
    return bool(moment.levels() & ~Level.TIME) or moment.choice.weekday is not None


def _span(first: Moment, last: Moment, calendar: Calendar) -> Period:
    first, last = _share_half_of_day(first, last)
    if first.part.portion and not first.levels():
        first = last.with_part(portion=first.part.portion)
    elif last.part.portion and not last.levels():
        last = first.with_part(portion=last.part.portion)
    if not _names_day(first) and _names_day(last):
        first = last.with_time(
            clock=first.time.clock, daypart=first.time.daypart or last.time.daypart
        )
    elif (
        first.date.day
        and not first.date.month
        and not first.distance.unit
        and last.date.month
        and first.date.day <= (last.date.day or 0)
    ):
        first = first.with_date(month=last.date.month)
    leans_back = first.date.day and not first.date.month and last.date.month
    if (_is_dated(last) or leans_back) and not _is_dated(first) and last.distance.unit != "day":
        end = calendar.resolve(last)
        start = calendar.seen_from(end.opening).resolve(first)
    else:
        start = calendar.resolve(first)
        if _is_dated(last):
            end = calendar.resolve(last)
        else:
            seen = calendar.seen_from(start.opening)
            ends = (seen.resolve(each, forwards=True) for each in _either_half_of_day(last))
            end = min(ends, key=lambda period: period.closing)
    if end.closing <= start.opening:
        calendar.doubts.append(RAN_BACKWARDS)
        start, end = end, start
    return Period(start.opening, end.closing)


def _either_half_of_day(moment: Moment) -> list[Moment]:
    clock = moment.time.clock
    if not clock or clock.half or moment.time.daypart or _names_day(moment):
        return [moment]
    return [moment.with_time(clock=clock._replace(half=half)) for half in ("am", "pm")]


def _share_half_of_day(first: Moment, last: Moment) -> tuple[Moment, Moment]:
    # In "9 to 11am" the 9 is in the morning, and in "11 to 1pm" so is the 11.
    one, other = first.time.clock, last.time.clock
    if not (one and other):
        return first, last
    flip = {"am": "pm", "pm": "am"}
    same_half = one.hour % 12 <= other.hour % 12
    if not one.half and other.half in flip:
        one = one._replace(half=other.half if same_half else flip[other.half])
    elif not other.half and one.half in flip:
        other = other._replace(half=one.half if same_half else flip[one.half])
    return first.with_time(clock=one), last.with_time(clock=other)


def merge_alternatives(
    phrases: list[Phrase], text: str, languages: Sequence[Language], calendar: Calendar
) -> list[Phrase]:
    kept: list[Phrase] = []
    for phrase in phrases:
        both = None
        if kept and _are_plain(kept[-1], phrase):
            between = text[kept[-1].end : phrase.start]
            if any(re.fullmatch(language.list_joint, between) for language in languages):
                with suppress(ValueError, OverflowError):
                    both = _as_a_span(kept[-1], phrase, calendar)
        if both:
            kept[-1] = both
        else:
            kept.append(phrase)
    return kept


def _are_plain(left: Phrase, right: Phrase) -> bool:
    is_open_ended = any(each.edge or each.shift for each in (left, right))
    needs_memory = any(left.moment.anchor) or any(right.moment.anchor)
    has_a_clock = left.moment.time.clock or right.moment.time.clock
    return not (is_open_ended or needs_memory or has_a_clock or right.until)


def _as_a_span(left: Phrase, right: Phrase, calendar: Calendar) -> Phrase | None:
    """Return the shorter span between the two, or None if much lies between them."""
    lengths = _length(left, calendar), _length(right, calendar)
    shortest, longest = max(lengths), sum(lengths, _MAX_BETWEEN)
    trust = max(left.moment.trust, right.moment.trust)
    for first, last in ((left.moment, right.moment), (right.moment, left.until or left.moment)):
        span = Phrase(left.start, right.end, first.with_trust(trust), until=last)
        trial = _for_a_trial(calendar)
        period = period_of(span, trial)
        if shortest <= period.end - period.start <= longest and RAN_BACKWARDS not in trial.doubts:
            return span
    return None


def _length(phrase: Phrase, calendar: Calendar) -> timedelta:
    period = period_of(phrase, _for_a_trial(calendar))
    return period.end - period.start


def _for_a_trial(calendar: Calendar) -> Calendar:
    """Return a calendar with doubts of its own, which reach no note."""
    return Calendar(calendar.now, calendar.week_start, calendar.day_first)
