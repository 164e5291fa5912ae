"""Choosing the question's time phrase, and resolving it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib import import_module
from typing import NamedTuple

from lossless.notes import Note
from lossless.when import cjk, corrections, grammar, spans, tense
from lossless.when.builders import day, sessions
from lossless.when.calendar import Calendar
from lossless.when.language import Language
from lossless.when.moment import Moment, Phrase, Trust
from lossless.when.occurrences import is_open, occurrence
from lossless.when.spans import BEGINNING, period_of
from lossless.when.tense import Tense
from lossless.when.text import Text

# Each is a module here. Its script is known beforehand, so that it loads only when needed.
VOCABULARIES = {"en": "[a-z]", "ja": cjk.SCRIPT, "zh": cjk.SCRIPT}
# What ties the phrase to the next word goes with it.
_PARTICLE = "^(?:['’]s\\b|[にで]?[はも]|[のにで的])"
_END_OF_TIME = datetime(3000, 1, 1, tzinfo=UTC)
# Elsewhere, "in two weeks" may as well say how long something takes.
_PLANS_AFTER_A_WHILE = (
    r"(?i)\b((?:what['’]s|what is|have|anything) on|happening|coming up|planned|scheduled|due"
    r"|(?:am i|are we) (?:doing|going)|any plans)"
    r" in ((?:\w+|a few|a couple of) (?:day|week|fortnight|month)s?)\b(?! from )"
)


class Reading(NamedTuple):
    """`start` and `end` are None for an impossible date, and where only the memory can tell."""

    phrase: str
    rest: str  # the question without the phrase
    parsed: Phrase
    start: datetime | None = None
    end: datetime | None = None
    notes: tuple[Note, ...] = ()
    instant: datetime | None = None  # for a clock time, around which the range leaves some room
    whole: tuple[datetime, datetime] | None = None  # with what lies after now
    next_time: tuple[datetime, datetime] | None = None  # if the phrase may as well mean that
    is_ahead: bool = False

    @property
    def is_all_of_the_text(self) -> bool:
        return not re.sub(r"(?i)\b(?:in|on|at|the)\b|\W", "", self.rest)

    @property
    def is_today(self) -> bool:
        parsed = self.parsed
        return parsed.moment == day(0) and not (parsed.until or parsed.edge or parsed.shift)

    @property
    def sessions(self) -> tuple[int, int] | None:
        """The first and the last that it names. 1 is the first ever, and -1 the latest."""
        named = [moment.anchor.sessions for moment in self._ends if moment.anchor.sessions]
        return (named[0][0], named[-1][1]) if named else None

    @property
    def quotes(self) -> list[str]:
        return [moment.anchor.quote for moment in self._ends if moment.anchor.quote]

    @property
    def topics(self) -> list[str]:
        return [moment.anchor.topic for moment in self._ends if moment.anchor.topic is not None]

    @property
    def _ends(self) -> list[Moment]:
        return [moment for moment in (self.parsed.moment, self.parsed.until) if moment]

    @property
    def is_tentative(self) -> bool:
        """Whether it counts only if the question asks nothing else."""
        return self.parsed.moment.trust < Trust.SURE

    @property
    def has_soft_edges(self) -> bool:
        """Whether its ends are our convention, as for a morning or "around three"."""
        moment = self.parsed.moment
        return bool(moment.time.daypart or moment.time.clock) and not (
            self.parsed.until or self.parsed.edge
        )

    @property
    def needs_memory(self) -> bool:
        moment = self.parsed.moment
        return bool(
            moment.anchor.sessions or moment.anchor.quote or moment.anchor.topic is not None
        )

    @property
    def is_relative(self) -> bool:
        last = self.parsed.until or self.parsed.moment
        return not (
            last.date.year or (self.parsed.moment.date.year and not last.distance.unit)
        ) or self.parsed.edge in ("since", "after")


def read_time(
    question: str,
    now: datetime,
    languages: Sequence[str],
    *,
    week_start: int = 0,
    day_first: bool = False,
) -> Reading | None:
    """Return the time that a text speaks of, or None. `now` is in the person's zone."""
    if " in " in question:
        question = re.sub(_PLANS_AFTER_A_WHILE, r"\1 \2 from now", question)
    text = Text(question)
    calendar = Calendar(now, week_start, day_first)
    known = vocabularies(languages, text.value)
    phrases = grammar.find_phrases(text, known)
    phrases = spans.merge_alternatives(phrases, text.value, known, calendar)
    located = [(*text.origin(phrase.start, phrase.end), phrase) for phrase in phrases]
    others = [code for code in languages if code not in VOCABULARIES]
    if others:
        from lossless.when import other_languages

        plain = Text(question)
        foreign = other_languages.find_phrases(plain.value, others, calendar)
        located += [(*plain.origin(phrase.start, phrase.end), phrase) for phrase in foreign]
    if not located:
        return None
    start, end, chosen = max(located, key=lambda item: (_explicitness(item[2]), item[1] - item[0]))
    phrase = question[start:end]
    reading = Reading(phrase, f"{question[:start]} {re.sub(_PARTICLE, '', question[end:])}", chosen)
    rivals = [
        question[left:right]
        for left, right, rival in located
        if (right <= start or left >= end) and rival.moment.trust == Trust.SURE
    ]
    notes = [Note("time", f'"{phrase}" was read as the time, not "{rivals[0]}".')] if rivals else []
    if chosen in phrases and not rivals:
        left_over = corrections.left_over(chosen, text.value, known)
        if left_over:
            unread = text.as_written(*left_over)
            notes.append(
                Note("time", f'Only "{phrase}" was read as the time, and not "{unread}" beside it.')
            )
    if reading.needs_memory:
        return reading._replace(notes=tuple(notes))
    try:
        has_a_deadline = chosen.edge in ("until", "before") or question[:start].endswith(" by ")
        if has_a_deadline and tense.asks_what_is_to_come(question):
            ahead = _until_a_deadline(reading, calendar)
            if ahead:
                return ahead._replace(notes=tuple(notes))
        period = period_of(chosen, calendar)
        first, last = (min(max(t.astimezone(UTC), BEGINNING), _END_OF_TIME) for t in period[:2])
    except (ValueError, OverflowError):
        notes.append(
            Note("time", f'"{phrase}" is not a possible date or time, so it was left out.')
        )
        return reading._replace(notes=tuple(notes))
    if reading.is_tentative and first > now and not chosen.moment.distance.unit:
        return None  # "2048" is a number
    notes += (Note("time", doubt) for doubt in calendar.doubts)
    is_ahead = first > now or (first == now and chosen.moment.distance.offset > 0)
    reading = reading._replace(
        notes=tuple(notes),
        instant=period.instant,
        whole=(first, max(first, last)),
        next_time=_next_time(chosen, calendar, last),
        is_ahead=is_ahead,
    )
    if reading.is_relative and not is_ahead:
        last = min(last, now.astimezone(UTC))
    return reading._replace(start=first, end=max(first, last))


def _until_a_deadline(reading: Reading, calendar: Calendar) -> Reading | None:
    """Read "what's due by Friday?" as from now until then. Return None if that has passed."""
    phrase = reading.parsed._replace(edge=None)
    deadline = occurrence(phrase, calendar, Tense.UNKNOWN)
    end = deadline.opening if reading.parsed.edge == "before" else deadline.closing
    start, end = calendar.now.astimezone(UTC), min(end.astimezone(UTC), _END_OF_TIME)
    if end <= start:
        return None
    return reading._replace(parsed=phrase, start=start, end=end, whole=(start, end), is_ahead=True)


def _next_time(
    phrase: Phrase, calendar: Calendar, end: datetime
) -> tuple[datetime, datetime] | None:
    with suppress(ValueError, OverflowError):
        ahead = occurrence(phrase, calendar, Tense.FUTURE) if is_open(phrase) else None
        if ahead and ahead.start >= end:
            return ahead.start, ahead.end
    return None


def of_a_session(question: str, number: int) -> Reading:
    """Return the reading for the first (1) or the latest (-1) conversation."""
    return Reading(question.strip(" ?？"), "", Phrase(0, 0, sessions(number)))


def vocabularies(codes: Sequence[str], text: str) -> list[Language]:
    known = [code for code in codes if code in VOCABULARIES]
    if text.isascii():  # the other scripts' patterns are slow to compile
        known = [code for code in known if VOCABULARIES[code].isascii()]
    wanted = [code for code in known if re.search(VOCABULARIES[code], text)]
    return [import_module(f"lossless.when.{code}").LANGUAGE for code in wanted]


def _explicitness(phrase: Phrase) -> tuple[bool, float]:
    ends = [_explicitness_of(moment) for moment in (phrase.moment, phrase.until) if moment]
    return phrase.moment.trust == Trust.SURE, max(ends) + 0.1 * len(ends)


def _explicitness_of(moment: Moment) -> float:
    if moment.anchor.topic is not None or moment.anchor.quote:
        return 10
    date, distance = moment.date, moment.distance
    points = [
        (1, date.year),
        (2, date.month),
        (2, date.day),
        (4, date.either_order),
        (3, date.holiday),
        (4, moment.anchor.sessions),
        (1, distance.unit),
        (1.5, distance.unit in ("minute", "hour", "day") or moment.choice.weekday is not None),
        (0.2, moment.has_time_of_day),
        # Nothing was said in the future, so such words are what the talk was about.
        (-20, distance.offset > 0 or moment.choice.pick == "next"),
    ]
    return sum(worth for worth, applies in points if applies)
