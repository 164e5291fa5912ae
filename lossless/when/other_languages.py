"""Languages without a vocabulary here, read by dateparser on candidate spans.

dateparser's own search finds dates in ordinary words, so the spans are chosen first.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from lossless.when.builders import dated, on_weekday, relative
from lossless.when.calendar import Calendar
from lossless.when.moment import Clock, Moment, Phrase
from lossless.when.periods import add_months, midnight

_LONGEST_SPAN = 6
_MAX_WORDS = 60
# A Korean particle is written onto the word that it follows.
_TOKEN = re.compile(r"[^\s\0,;?!¿¡()]+?(?=[에의는은]?(?:[\s\0,;?!¿¡()]|$))")


@lru_cache(maxsize=16)
def _vocabulary(language: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return words that may stand in a date, and those of them that speak of time even alone."""
    from dateparser.languages.loader import default_loader

    info = default_loader.get_locale(language).info
    telling = {word for words in info.get("relative-type", {}).values() for word in words}
    known = set(telling)
    for key, words in info.items():
        if isinstance(words, list) and key != "simplifications":
            known.update(words)
            if key in _NAMES:
                telling.update(word for word in words if len(word) > 3 or not word.isascii())
    patterns = [p for group in info.get("relative-type-regex", {}).values() for p in group]
    patterns += [key for entry in info.get("simplifications", []) for key in entry]
    pieces = {w for text in (*known, *patterns) for w in re.findall(r"[^\W\d]+", text.lower())}
    return frozenset(pieces), frozenset(word.lower() for word in telling)


_NAMES = {
    *["january", "february", "march", "april", "may", "june", "july", "august", "september"],
    *["october", "november", "december", "monday", "tuesday", "wednesday", "thursday"],
    *["friday", "saturday", "sunday"],
}


def find_phrases(text: str, languages: list[str], calendar: Calendar) -> Iterator[Phrase]:
    tokens = list(_TOKEN.finditer(text))[:_MAX_WORDS]
    for language in languages:
        known, telling = _vocabulary(language)
        fits = [set(re.findall(r"[^\W\d]+", token[0])) <= known for token in tokens]
        for first in range(len(tokens)):
            for last in range(first, min(first + _LONGEST_SPAN, len(tokens))):
                if not fits[last]:
                    break
                start, end = tokens[first].start(), tokens[last].end()
                span = text[start:end].rstrip(".")
                counted = re.search(r"\d", span) and re.search(r"[^\W\d]{2}|[^\0-\u024f]", span)
                if counted or span in telling or " " in span:
                    moment = _parse(span, language, calendar, named=_names_time(span, telling))
                    if moment:
                        yield Phrase(start, end, moment)


def _names_time(span: str, telling: frozenset[str]) -> bool:
    words = span.replace(".", " ").split()
    runs = (" ".join(words[i:j]) for i in range(len(words)) for j in range(i + 1, len(words) + 1))
    return any(run in telling for run in runs)


def _date_data(span: str, language: str, now: datetime, parser: str) -> Any:
    from dateparser.date import DateDataParser

    settings = {"RELATIVE_BASE": now, "PREFER_DATES_FROM": "past", "PARSERS": [parser]}
    settings |= {"RETURN_TIME_AS_PERIOD": True, "PREFER_DAY_OF_MONTH": "first"}
    try:
        data = DateDataParser(languages=[language], settings=settings).get_date_data(span)
    except (ValueError, OverflowError):
        return None
    return data if data.date_obj else None


def _parse(span: str, language: str, calendar: Calendar, *, named: bool) -> Moment | None:
    now = calendar.now.replace(tzinfo=None, second=0, microsecond=0)
    data = _date_data(span, language, now, "relative-time")
    if data:
        found = data.date_obj.replace(tzinfo=None)
        return _relative(found, data.period, now) if named or _says_ago(span, language) else None
    has_day_and_month = re.search(r"\d", span) and re.search(r"[^\W\d]{3}|[^\0-\u024f]", span)
    if not (named or has_day_and_month):
        return None
    # Read from two days apart in every part: what comes out the same is what the span says.
    data, other = (
        _date_data(span, language, base, "absolute-time")
        for base in (now, add_months(now, -14) - timedelta(days=3))
    )
    if not (data and other):
        return None
    one, two = data.date_obj, other.date_obj
    clock = Clock(one.hour, one.minute, "24") if data.period == "time" else None
    if one.month != two.month or (one.day != two.day and data.period != "month"):
        is_weekday = named and one.weekday() == two.weekday()
        return on_weekday(one.weekday()).with_time(clock=clock) if is_weekday else None
    year = one.year if str(one.year) in span else None
    day = None if data.period in ("month", "year") else one.day
    return (
        dated(year=year, month=one.month, day=day).with_time(clock=clock) if day or named else None
    )


def _says_ago(span: str, language: str) -> bool:
    # dateparser takes a bare "3 days" for "3 days ago".
    from dateparser.conf import settings
    from dateparser.languages.loader import default_loader

    return "ago" in default_loader.get_locale(language).translate(span, settings=settings)


def _relative(found: datetime, period: str, now: datetime) -> Moment:
    days = (midnight(found) - midnight(now)).days
    if period in ("week", "month", "year"):
        months = (found.year - now.year) * 12 + found.month - now.month
        offset = {"week": round(days / 7), "month": months, "year": found.year - now.year}[period]
        return relative(period, offset)
    if found.time() == now.time():
        return relative("day", days)
    if period == "time":
        return relative("day", days).with_time(clock=Clock(found.hour, found.minute, "24"))
    return relative("minute", (found - now).total_seconds() / 60, ago=True)
