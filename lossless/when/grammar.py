"""Joining a language's words into phrases: a moment, a span, or a moment with an open end."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from lossless.when import corrections, numeric
from lossless.when.builders import at_clock, dated
from lossless.when.language import NEVER, Language, worth_trying
from lossless.when.moment import (
    Anchor,
    Choice,
    Clock,
    Date,
    Distance,
    Level,
    Moment,
    Part,
    Phrase,
    TimeOfDay,
    Trust,
)
from lossless.when.periods import SATURDAY
from lossless.when.text import MASK, Text

# How far grammar words are sought around a moment. It keeps the time linear in the question.
_REACH = 40
_WORD_CHARS = frozenset("abcdefghijklmnopqrstuvwxyz0123456789_/\\")
_CODE = r"`[^`]{1,200}`|(?<![a-z\d])['‘][^'‘]{1,200}'(?![a-z\d])"
_QUOTE = rf"(?:\btopic: ?)?{MASK}+|\btopic:[^ {MASK}]+"
Group = TypeVar("Group", Date, Distance, Choice, Part, TimeOfDay)


def _join_moments(one: Moment, other: Moment) -> Moment | None:
    """Join two adjacent moments. Return None if they clash, or leave a gap between them."""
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
    """Return each field from whichever of the two sets it."""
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
    # Two doubtful words that fit together are sure.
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


def find_phrases(text: Text, languages: Sequence[Language]) -> list[Phrase]:
    """Return every phrase that may speak of time. Positions are in `text`, which this rewrites."""
    languages = [language for language in languages if re.search(language.script, text.value)]
    for pattern in (_CODE, *(language.idioms for language in languages)):
        text.rewrite(pattern, lambda match: "·")
    for language in languages:
        for pattern, replacement in language.numbers:
            text.rewrite(pattern, replacement)
    if re.search(numeric.LANGUAGE.script, text.value):
        languages.append(numeric.LANGUAGE)
        if re.search(r"\d[-/. ]{0,2}[a-z]{2}|[a-z]{3}[-/.]\d", text.value):
            from lossless.when import written

            languages.append(written.LANGUAGE)
    parser = _Parser(text.value, languages)
    phrases = parser.phrases([*_quotes(text), *parser.words()])
    return corrections.applied(phrases, text.value, languages)


def _quotes(text: Text) -> Iterator[Phrase]:
    for match in re.finditer(_QUOTE, text.value):
        written = text.as_written(*match.span())
        if match[0].startswith("topic:"):
            name = written[len("topic:") :].strip()
            yield Phrase(
                *match.span(), Moment(anchor=Anchor(topic=name[1:-1] if MASK in match[0] else name))
            )
        else:
            yield Phrase(
                *match.span(), Moment(anchor=Anchor(quote=written[1:-1]), trust=Trust.PART)
            )


class _Parser:
    def __init__(self, text: str, languages: Sequence[Language]) -> None:
        self._text = text
        self._languages = languages

    def words(self) -> Iterator[Phrase]:
        text = self._text
        for language in self._languages:
            for word, moment in language.words.items():
                at = text.find(word)
                while at >= 0:
                    end = at + len(word)
                    if not (word.isascii() and _is_inside_word(text, at, end)):
                        yield Phrase(at, end, moment)
                    at = text.find(word, end)
            for pattern, build in worth_trying(language.rules, text):
                for match in re.finditer(pattern, text):
                    built = build(match)
                    if built:
                        yield Phrase(*match.span(), built)

    def phrases(self, words: list[Phrase]) -> list[Phrase]:
        moments = self._joined(_without_overlaps(words))
        phrases: list[Phrase] = []
        at = 0
        while at < len(moments):
            span = self._span(*moments[at : at + 3]) if at + 1 < len(moments) else None
            phrase = span or self._with_grammar_words(moments[at])
            at += 1
            while at < len(moments) and moments[at].end <= phrase.end:
                at += 1
            if phrases and phrase.start < phrases[-1].end:
                phrases.pop()  # "Friday" was the first word of "the Friday before …"
            on_that_day = self._on_day(phrases[-1], phrase) if phrases else None
            if on_that_day:
                phrases[-1] = on_that_day
            else:
                phrases.append(phrase)
        return [phrase for phrase in phrases if phrase.moment.trust >= Trust.ALONE]

    def _patterns(self, role: str) -> Iterator[str]:
        patterns = (getattr(language, role) for language in self._languages)
        return (pattern for pattern in patterns if pattern != NEVER)

    def _fills(self, role: str, left: Phrase, right: Phrase) -> bool:
        gap = self._text[left.end : right.start]
        return len(gap) < _REACH and any(re.fullmatch(p, gap) for p in self._patterns(role))

    def _before(self, patterns: Iterable[str], at: int) -> re.Match[str] | None:
        start = max(at - _REACH, 0)
        found = (re.compile(f"(?:{p})$").search(self._text, start, at) for p in patterns)
        return min(filter(None, found), key=lambda match: match.start(), default=None)

    def _after(self, patterns: Iterable[str], at: int) -> re.Match[str] | None:
        found = (re.compile(pattern).match(self._text, at) for pattern in patterns)
        return next(filter(None, found), None)

    def _joined(self, words: list[Phrase]) -> list[Phrase]:
        moments: list[Phrase] = []
        for word in words:
            while moments and self._fills("glue", moments[-1], word):
                both = _join_moments(moments[-1].moment, word.moment)
                if not both:
                    break
                word = Phrase(moments.pop().start, word.end, both)
            moments.append(word)
        return moments

    def _span(self, left: Phrase, right: Phrase, beyond: Phrase | None = None) -> Phrase | None:
        if right.start - left.end > _REACH:
            return None
        # In "July 4-6, 2025" the 6 is a day, and only as one can it take the year.
        is_day = left.moment.date.day and right.moment.number
        if is_day and beyond and beyond.moment.date.year and self._fills("glue", right, beyond):
            day = dated(day=right.moment.number, month=left.moment.date.month)
            with_year = _join_moments(day, beyond.moment)
            if with_year:
                right = Phrase(right.start, beyond.end, with_year)
        joint = self._fills("span_joint", left, right)
        if not (joint or self._fills("between_joint", left, right)):
            return None
        opening = self._before(self._patterns("span_opening"), left.start)
        closing = self._after(self._patterns("span_closing"), right.end)
        if not (joint or opening or closing):
            return None
        first, last = _like(left.moment, right.moment), _like(right.moment, left.moment)
        if not (first and last) or _kind(first) != _kind(last):
            return None
        trust = max(left.moment.trust, right.moment.trust)
        if min(left.moment.trust, right.moment.trust) >= Trust.CUED:
            trust = max(trust, Trust.ALONE)
        if (opening or closing) and (trust > Trust.PART or first.anchor.quote):
            trust = Trust.SURE
        start, end = (
            opening.start() if opening else left.start,
            closing.end() if closing else right.end,
        )
        return Phrase(start, end, first.with_trust(trust), last)

    def _with_grammar_words(self, phrase: Phrase) -> Phrase:
        moment = phrase.moment
        if moment.trust == Trust.PART and not moment.anchor.quote:
            return phrase
        sure = phrase._replace(moment=moment.with_trust(Trust.SURE))
        for language in self._languages:
            shifted = self._with_shift(sure, language) if _kind(moment) == "time" else None
            extended = shifted or self._with_edge(sure, language)
            if extended:
                return extended
        cue = self._before(self._patterns("cue"), phrase.start)
        if not cue or moment.trust == Trust.PART:
            return phrase
        # "In" is what makes "may" a month, but it is no part of "in July" worth naming.
        return sure if moment.trust == Trust.SURE else sure._replace(start=cue.start())

    def _with_shift(self, phrase: Phrase, language: Language) -> Phrase | None:
        before = self._text[max(phrase.start - _REACH, 0) : phrase.start]
        for pattern, build in worth_trying(language.shifts_before, before):
            match = self._before([pattern], phrase.start)
            if match:
                return phrase._replace(start=match.start(), shift=build(match))
        if Level.DAY not in phrase.moment.levels():
            return None  # only a day has a day after it, or a week of its own
        after = self._text[phrase.end : phrase.end + _REACH]
        for pattern, build in worth_trying(language.shifts_after, after):
            match = self._after([pattern], phrase.end)
            if match:
                return phrase._replace(end=match.end(), shift=build(match))
        return None

    def _with_edge(self, phrase: Phrase, language: Language) -> Phrase | None:
        options = []
        for edge, pattern in language.edges_before.items():
            match = self._before([pattern], phrase.start)
            if match:
                options.append(phrase._replace(start=match.start(), edge=edge))
        for edge, pattern in language.edges_after.items():
            match = self._after([pattern], phrase.end)
            if match:
                # The "from" of "from June until now"
                opening = self._before([language.span_opening], phrase.start)
                start = opening.start() if opening else phrase.start
                options.append(phrase._replace(start=start, end=match.end(), edge=edge))
        return max(options, key=lambda option: option.end - option.start, default=None)

    def _on_day(self, day: Phrase, hours: Phrase) -> Phrase | None:
        """Make one phrase of "yesterday" and "after 3pm", or "between 9 and 11"."""
        if day.until or day.edge or day.shift or not (hours.until or hours.edge):
            return None
        if not self._fills("glue", day, hours):
            return None
        first, last = hours.moment, hours.until
        if first.number is not None and last and last.number is not None:
            first, last = _as_clock(first.number), _as_clock(last.number)
        both = _join_moments(day.moment, first) if first.has_time_of_day else None
        if not both:
            return None
        return hours._replace(start=day.start, moment=both, until=last)


def _is_inside_word(text: str, start: int, end: int) -> bool:
    before, after = text[max(start - 2, 0) : start], text[end : end + 2]
    if before[-1:] in _WORD_CHARS or after[:1] in _WORD_CHARS or after[:1] == "(":
        return True
    # As in date.today and yesterday.txt.
    return (before[1:] == "." and before[0] in _WORD_CHARS) or (
        after[:1] == "." and after[1:].isalpha()
    )


def _without_overlaps(words: list[Phrase]) -> list[Phrase]:
    """Keep one reading of each stretch: a sure one, then the earliest, then the longest."""
    kept: list[Phrase] = []
    for word in sorted(words, key=lambda word: (word.start, -word.end, -word.moment.trust)):
        if not kept or word.start >= kept[-1].end:
            kept.append(word)
        elif word.end > kept[-1].end and word.moment.trust > kept[-1].moment.trust:
            kept[-1] = word
    return kept


def _kind(moment: Moment) -> str:
    named = (name for name, value in moment.anchor._asdict().items() if value is not None)
    return next(named, "time")


def _as_clock(hour: int) -> Moment:
    return at_clock(Clock(hour, 0, "24" if hour > 12 else None), trust=Trust.PART)


def _like(moment: Moment, other: Moment) -> Moment | None:
    """Return a bare number as the same kind of thing as a span's other end."""
    if moment.part.portion and not moment.levels():
        return moment if other.date.month or other.distance.unit else None
    if moment.number is None or other.number is not None:
        return moment
    if other.time.clock:
        return _as_clock(moment.number) if moment.number <= 24 else None
    if other.date.day or other.date.either_order:
        return dated(day=moment.number)
    return dated(month=moment.number) if other.date.month and 0 < moment.number <= 12 else None
