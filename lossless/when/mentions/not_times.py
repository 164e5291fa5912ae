"""Time words that name no particular time: in code, names, habits and figures of speech."""

import re

from lossless.when import tense
from lossless.when.builders import dated
from lossless.when.moment import Phrase, Trust
from lossless.when.occurrences import is_open

_REACH = 60
_CLAUSE_ENDS = r"[.!?,;]\s|[。！？，、\n]|\b(?:but|so)\b"
_ON_A_DAY = (
    r"(?:\b(?:on|by|until|till|due|from)"
    r"|(?:scheduled|postponed|booked|planned|moved|pushed)(?: it| back)? (?:for|to)) the \d\w*$"
)
_OPENING_HOURS = r"\b(?:works?|open|closed|hours|only)\b"
_A_CLAUSE_FOLLOWS = "[要去有我就再是回来來到坐飞飛见見放出带帶陪跟在请請にはど]"
_HABIT_BEFORE = (
    r"\b(?:usually|always|often|normally|typically|generally|sometimes|weekly|monthly"
    r"|(?:every|each)(?: other)?(?: \w+)?(?: and| or)?(?: on)? $)"
    r"|[毎每][週周月]|いつも|たいてい|通常|[经經]常|[总總]是|一般"
)
_HABIT_AFTER = (
    r" (?:of )?(?:every|each) (?:week|month)|[はも]?、?(?:いつも|たいてい|よく)|都|[经經]常"
)
_HOW_LONG_IT_TAKES = (
    r"\b(?:can|could|would|how to|learn|times|once|twice)\b[^.!?,]*"
    r" in (?:\w+ ){1,3}(?:day|week|month|year)s?$"
)
# Written with a capital inside a sentence, these belong to a title.
_CAPITALISED = r"\b(?:Today|Tomorrow|Yesterday|Tonight|Night)\b"
_AFTER_A_WEEKDAY = r" (?:school|roast|league|best|driver)s?\b"
_AFTER_TODAY = (
    r"['’]s (?:world|society|age|economy|youth|kids|standards|date)\b|この頃|的(?:年轻人|社会)"
)
_BEFORE_TODAY = r"\b(?:kids|children|people|youth|society|world) $"
_BEFORE_YESTERDAY = r"\b(?:like|as if)(?: it (?:was|were))?(?: just| only)? $"


def is_one(prose: str, start: int, end: int, phrase: Phrase) -> bool:
    """Return whether the phrase at this place only looks like a time."""
    before, after = prose[max(start - _REACH, 0) : start], prose[end : end + _REACH]
    words = prose[start:end]
    if _is_technical(before, words, after) or _is_in_a_title(before, words):
        return True
    before, words, after = before.lower(), words.lower(), after.lower()
    if _is_figurative(before, words, after) or _is_a_number_or_a_thing(
        before, words, after, phrase
    ):
        return True
    if re.search(_HOW_LONG_IT_TAKES, before + words):
        return True
    # In a story, "the next year" follows what was being told, and not the telling.
    is_the_next = re.match(
        r"the (?:next|following) ", before[-4:] * before.endswith("the ") + words
    )
    if is_the_next and tense.around(prose, start, end) is tense.Tense.PAST:
        return True
    moment = phrase.moment
    says_which = moment.date.month or moment.choice.pick or words.startswith("this ")
    comes_round = moment.trust < Trust.SURE or (is_open(phrase) and not says_which)
    is_a_span_of_weekdays = phrase.until and moment.choice.weekday is not None
    if comes_round and is_a_span_of_weekdays and re.search(_OPENING_HOURS, before[-20:]):
        return True  # "I work Monday to Friday"
    return comes_round and _is_a_habit(before, words, after)


def _is_a_number_or_a_thing(before: str, words: str, after: str, phrase: Phrase) -> bool:
    """Return whether it is like "she came 3rd", 3日休んだ, 5号球员 or 中秋月饼."""
    moment, date = phrase.moment, phrase.moment.date
    if words.isascii():
        is_a_bare_day = moment.with_trust(Trust.SURE) == dated(day=date.day)
        return bool(date.day) and is_a_bare_day and not re.search(_ON_A_DAY, before + words)
    if moment.trust == Trust.SURE or not (date.day or date.holiday):
        return False
    is_a_length = bool(date.day) and words.endswith("日")
    return is_a_length or not re.match(_A_CLAUSE_FOLLOWS, after)


def _is_technical(before: str, words: str, after: str) -> bool:
    """Return whether it is quoted, or like "today()" or "from 2000 to 2048 bytes"."""
    if after.startswith("()") or (before.endswith(('"', "“")) and after.startswith(('"', "”"))):
        return True
    if not words[-1].isdigit():
        return False
    is_a_version = before.lower().endswith(("version ", "revision ", "rev "))
    return is_a_version or bool(re.match(r" to \d", after))


def _is_in_a_title(before: str, words: str) -> bool:
    if words.islower():
        return False
    follows_a_word = before.endswith(" ") and before[-2:-1].isalpha()
    return follows_a_word and bool(re.search(_CAPITALISED, words))


def _is_figurative(before: str, words: str, after: str) -> bool:
    if words == "yesterday":
        return bool(re.search(_BEFORE_YESTERDAY, before))
    if words == "the last quarter":
        return True  # as often of a game
    if words not in ("today", "今日", "今天"):
        return False
    # "Kids today are spoilt", but not "I took the kids today".
    is_about_an_age = re.search(_BEFORE_TODAY, before) and re.match(r" (?:are|is|do|have)", after)
    return bool(is_about_an_age or re.match(_AFTER_TODAY, after))


def _is_a_habit(before: str, words: str, after: str) -> bool:
    """Return whether it is like "I usually swim on Monday" or "a Sunday roast"."""
    if re.search(r"\b(?:an?|taco) $", before) or re.match(_AFTER_A_WEEKDAY, after):
        return words.endswith("day")
    clause = re.split(_CLAUSE_ENDS, before)[-1]
    return bool(re.search(_HABIT_BEFORE, clause) or re.match(_HABIT_AFTER, after))
