"""The times that a line of speech speaks of, as seen from when it was said.

Precision comes first, then speed: `spotting` cuts out the few words that may be a time, so that
the grammar reads each such snippet once, however often it is said.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from typing import NamedTuple

from lossless.when import grammar, tense
from lossless.when.calendar import Calendar, is_small_hours
from lossless.when.mentions import not_times, spotting
from lossless.when.moment import Level, Moment, Phrase, Trust
from lossless.when.occurrences import is_open, occurrence
from lossless.when.reading import vocabularies
from lossless.when.tense import Tense
from lossless.when.text import Text

MAX_IN_A_LINE = 16


class Mention(NamedTuple):
    phrase: str
    start: str
    end: str


class Settings(NamedTuple):
    zone: tzinfo
    languages: tuple[str, ...]
    week_start: int
    day_first: bool


class _Found(NamedTuple):
    start: int  # in the snippet
    end: int
    phrase: Phrase
    is_open: bool


class Finder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._read = lru_cache(maxsize=50_000)(self._read_snippet)
        self._resolve = lru_cache(maxsize=4096)(self._range_of)

    def mentions_in(self, text: str, ts: str) -> list[Mention]:
        prose = spotting.prose_of(text)
        found = []
        for snippet in spotting.snippets(prose):
            for number, each in enumerate(self._read(snippet.text)):
                start, end = snippet.start + each.start, min(snippet.start + each.end, snippet.end)
                if start >= end:
                    continue  # it lies in the words that follow, which are there only as context
                is_doubtful = each.phrase.moment.trust < Trust.SURE
                if not_times.is_one(prose, start, end, each.phrase):
                    continue
                direction = Tense.UNKNOWN
                if each.is_open or is_doubtful or snippet.needs_the_future:
                    direction = tense.around(prose, start, end)
                is_a_holiday = each.phrase.moment.date.holiday and not prose[start:end].isascii()
                if is_doubtful and direction is Tense.UNKNOWN and not is_a_holiday:
                    continue  # "I hike on the weekend"
                if snippet.needs_the_future:
                    if direction is Tense.PAST:
                        continue
                    start = max(start - len("in "), snippet.start)
                span = self._resolve(snippet.text, number, direction, self._seen_from(each, ts))
                if span:
                    found.append(Mention(prose[start:end], *span))
        return list(dict.fromkeys(found))[:MAX_IN_A_LINE] if found else []

    def _seen_from(self, found: _Found, ts: str) -> datetime:
        # For most phrases only the day matters, which lets a day's lines share their results.
        now = datetime.fromisoformat(ts).astimezone(self._settings.zone)
        distance = found.phrase.moment.distance
        if distance.rolling or distance.unit in ("minute", "hour"):
            return now
        return datetime(
            now.year, now.month, now.day, 0 if is_small_hours(now) else 12, tzinfo=now.tzinfo
        )

    def _read_snippet(self, snippet: str) -> list[_Found]:
        return list(self._phrases(Text(snippet)))

    def _phrases(self, text: Text) -> Iterator[_Found]:
        languages = vocabularies(self._settings.languages, text.value)
        for phrase in grammar.find_phrases(text, languages):
            if _names_a_day(phrase):
                phrase = phrase._replace(edge=None)  # "until Friday" speaks of Friday
                clock = phrase.moment.time.clock
                if clock and not (clock.half or phrase.moment.time.daypart or phrase.until):
                    # "At seven" may be morning or evening, and the day is right either way.
                    phrase = phrase._replace(moment=phrase.moment.with_time(clock=None))
                yield _Found(*text.origin(phrase.start, phrase.end), phrase, is_open(phrase))

    def _range_of(
        self, snippet: str, number: int, direction: Tense, now: datetime
    ) -> tuple[str, str] | None:
        calendar = Calendar(now, self._settings.week_start, self._settings.day_first)
        phrase = self._read(snippet)[number].phrase
        try:
            period = occurrence(phrase, calendar, direction)
            start, end = (time.astimezone(UTC) for time in period[:2])
        except (ValueError, OverflowError):
            return None
        if not (start < end and 1900 <= start.year < 3000):
            return None
        date, weekday = phrase.moment.date, phrase.moment.choice.weekday
        if date.day and not date.month and weekday not in (None, period.opening.weekday()):
            return None  # "Friday the 13th", in a month that has none
        return f"{start:%Y-%m-%dT%H:%M:%S}.000000Z", f"{end:%Y-%m-%dT%H:%M:%S}.000000Z"


def _names_a_day(phrase: Phrase) -> bool:
    # Not "recently", "at five", "in summer" or "last time", which leave their day unsaid.
    moment = phrase.moment
    if any(moment.anchor) or moment.distance.or_earlier:
        return False
    if moment.trust < Trust.SURE:
        return _may_be_an_appointment(moment)
    is_any_season = moment.date.months == 3 and not (
        moment.choice.pick or Level.YEAR in moment.levels()
    )
    has_a_day = bool(moment.levels() & ~Level.TIME) or moment.choice.weekday is not None
    return has_a_day and not is_any_season


def _may_be_an_appointment(moment: Moment) -> bool:
    # Doubtful words that count if the sentence has a tense: 23号, 周末, "the end of the month".
    is_a_day_of_the_month = bool(moment.date.day) and not moment.date.month
    is_part_of_this = bool(moment.part.portion) and moment.distance.unit in ("week", "month")
    return (
        is_a_day_of_the_month
        or is_part_of_this
        or moment.distance.unit == "weekend"
        or bool(moment.date.holiday)
    )
