"""What a vocabulary consists of."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from lossless.when.moment import Moment

# A pattern, and what makes a moment of its match.
Rule = tuple[str, Callable[[re.Match[str]], Moment | None]]
NEVER = "(?!)"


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
    list_joint: str = NEVER  # the "or" of "Monday or Tuesday"
    edges_before: Mapping[str, str] = {}  # since, after, before and until, ahead of the moment
    edges_after: Mapping[str, str] = {}
    # Ahead of a moment: "two days before". Gives a Moment with a unit and offset, or a weekday.
    shifts_before: Mapping[str, Sequence[Rule]] = {}
    shifts_after: Mapping[str, Sequence[Rule]] = {}
    # In "not Monday but Tuesday": what stands ahead of the first, and between the two.
    ruled_out: tuple[str, str] = (NEVER, NEVER)
    the_one_before: str = NEVER  # follows what was ruled out, and names a `unit`
    # Words that are named in a note if they stand `beside` a phrase without being part of it.
    date_like: str = NEVER
    beside: str = NEVER


def worth_trying(groups: Mapping[str, Sequence[Rule]], text: str) -> Iterator[Rule]:
    for keywords, rules in groups.items():
        if any(map(text.__contains__, keywords.split("|"))):
            yield from rules


def any_of(words: Iterable[str]) -> str:
    """Return a pattern for any of these words, the longest first."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


def each(table: Mapping[str, Moment]) -> dict[str, Moment]:
    """Spread keys that list several spellings, divided by bars."""
    return {word: moment for words, moment in table.items() for word in words.split("|")}
