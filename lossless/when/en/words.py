"""Words and fixed phrases that need no pattern."""

from lossless.when.builders import LATELY, at_clock, day, during, portion, relative
from lossless.when.en.distances import JUST_NOW
from lossless.when.language import each
from lossless.when.moment import Clock, Moment, Trust

_THE_WEEKEND = relative("weekend", trust=Trust.ALONE)


def _on_a_named_day(daypart: str) -> Moment:
    return during(daypart, trust=Trust.PART)


WORDS = each(
    {
        "today|earlier today|so far today": day(0),
        "yesterday|yday|earlier yesterday|the previous day": day(-1),
        "the day before yesterday|day before yesterday": day(-2),
        "yesterday or the day before": relative("day", -1.5, slack=0.5),
        "tomorrow|tmrw": day(1),
        "the day after tomorrow|day after tomorrow": day(2),
        "last night|last nite|overnight last night": day(-1, "night"),
        "last evening": day(-1, "evening"),
        "the night before last": day(-2, "night"),
        "1th thing this morning": day(0, "morning"),
        "tonight|earlier tonight": day(0, "night"),
        "just now|a moment ago|moments ago|a 2th ago": JUST_NOW,
        "recently|lately|the other day|the other night": LATELY,
        "year to date|ytd|earlier in the year": relative("year"),
        "month to date|earlier in the month": relative("month"),
        "earlier in the week": relative("week"),
        "on the weekend|over the weekend|at the weekend|for the weekend": _THE_WEEKEND,
        "noon|midday|about noon": at_clock(Clock(12, 0, "24", rough=True), trust=Trust.CUED),
        "midnight|about midnight": at_clock(Clock(24, 0, "24", rough=True), trust=Trust.CUED),
        "lunchtime|at lunch": _on_a_named_day("midday"),
        "before lunch": _on_a_named_day("morning"),
        "after lunch": _on_a_named_day("afternoon"),
        "end of day|the end of the day": _on_a_named_day("evening"),
        "after dinner": _on_a_named_day("night"),
        "dawn|the small hours": _on_a_named_day("dawn"),
        "late at night": _on_a_named_day("late night"),
        "during the day": _on_a_named_day("daytime"),
        "early|beginning|start|the beginning|the start": portion("early"),
        "mid|middle|the middle": portion("mid"),
        "late|end|the end": portion("late"),
        "1th half|the 1th half": portion("first half"),
        "2th half|the 2th half|latter half|the latter half": portion("second half"),
        "this day|same day|the same day": portion("same day"),
        "this time|same time|the same time": portion("same time"),
    }
)
