"""What stands around a phrase and changes it, or casts doubt on it."""

import re
from collections.abc import Sequence

from lossless.when.builders import day, sessions
from lossless.when.language import NEVER, Language
from lossless.when.moment import Level, Phrase

_REACH = 50
_DAYS_IN = {"day": 1, "night": 1, "week": 7}


def applied(phrases: list[Phrase], text: str, languages: Sequence[Language]) -> list[Phrase]:
    """Apply corrections: "not Monday but Tuesday", and "not last week but the one before"."""
    corrected = list(phrases)
    for language in (each for each in languages if each.ruled_out[0] != NEVER):
        opening, joint = language.ruled_out
        for phrase, following in zip(phrases, [*phrases[1:], None], strict=False):
            denial = _ending_at(phrase.start, opening, text)
            if not denial or phrase not in corrected:
                continue
            before = re.compile(language.the_one_before).match(text, phrase.end)
            earlier = _one_earlier(phrase, before["unit"]) if before else None
            if following and re.fullmatch(joint, text[phrase.end : following.start]):
                corrected.remove(phrase)
                corrected[corrected.index(following)] = following._replace(start=denial.start())
            elif before and earlier:
                whole = earlier._replace(start=denial.start(), end=before.end())
                corrected[corrected.index(phrase)] = whole
    return corrected


def left_over(phrase: Phrase, text: str, languages: Sequence[Language]) -> tuple[int, int] | None:
    """Return the place of date-like words beside the phrase, which cast doubt on it."""
    for language in (each for each in languages if each.date_like != NEVER):
        words = f"(?P<words>{language.date_like})"
        found = _ending_at(phrase.start, f"{words}(?:{language.beside})", text)
        found = found or re.compile(f"(?:{language.beside}){words}").match(text, phrase.end)
        if found:
            return found.span("words")
    return None


def _ending_at(end: int, pattern: str, text: str) -> re.Match[str] | None:
    return re.compile(f"(?:{pattern})$").search(text, max(end - _REACH, 0), end)


def _one_earlier(phrase: Phrase, unit: str) -> Phrase | None:
    moment = phrase.moment
    if phrase.until or phrase.edge or phrase.shift or moment.distance.rolling:
        return None
    if moment.anchor.sessions:
        return phrase._replace(moment=sessions(moment.anchor.sessions[0] - 1))
    if moment.choice.weekday is not None:
        return phrase._replace(shift=day(-_DAYS_IN.get(unit, 7)))
    if moment.distance.unit:
        return phrase._replace(moment=moment.with_distance(offset=moment.distance.offset - 1))
    return (
        phrase._replace(shift=day(-_DAYS_IN.get(unit, 1))) if Level.DAY in moment.levels() else None
    )
