"""Makes one span of times that lie close and are named together: "Monday or Tuesday"."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from lossless.when.calendar import Calendar
from lossless.when.language import Language
from lossless.when.moment import Phrase
from lossless.when.spans import RAN_BACKWARDS, period_of

_MOST_BETWEEN = timedelta(days=3)


def merged(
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
    """In whichever order makes it short. None if much lies between the two."""
    lengths = _length(left, calendar), _length(right, calendar)
    shortest, longest = max(lengths), sum(lengths, _MOST_BETWEEN)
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
    """With doubts of its own, which reach no note."""
    return Calendar(calendar.now, calendar.week_start, calendar.day_first)
