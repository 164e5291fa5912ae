"""Questions about a first or last time, and about where a conversation ended."""

import re

from lossless.recall.query import SortOrder
from lossless.when.text import QUOTED

_WE = r"(?:we|i|you|they|he|she)"
# After "last" or "first", these make a time phrase.
_TIME_NOUN = (
    r"(?:\d|(?:a|few|couple|several|one|two|three|four|five|six|seven|eight|nine|ten|half|times?"
    r"|nights?|evening|(?:week|weekend|day|month|quarter|year|hour|minute|fortnight)s?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|wed|thu|thurs|fri|sat|sun"
    r"|spring|summer|autumn|fall|winter|christmas|easter|thanksgiving|halloween"
    r"|january|february|march|april|may|june|july|august|september|october|november|december"
    r"|sessions?|conversations?|discussions?|name|(?:business|working|work|week) ?days?)\b)"
)
_ENDS = r"(?P<end>last|first|most recently)"
_LATEST = r"last|latest|newest|most recent"
_NOT_A_TALK = r"(?!(?:chat|talk)s?\b)"
_JUST_TALKED = rf"{_WE}(?:'ve)? (?:talked|spoke|chatted|met)\b(?! about| of)"
_ORDER_IN_ENGLISH = (
    # "the last time we used it", but not "last time" or "the last time we talked"
    rf"\b(?:the )?(?:very )?{_ENDS} time (?:that )?(?!{_JUST_TALKED})(?={_WE}\b)",
    rf"(?<=\bwhen was )the (?:very )?{_ENDS} time (?:that )?(?!{_JUST_TALKED})(?=\w)",
    rf"\b(?:the )?(?:very )?{_ENDS} thing (?:that )?(?={_WE}\b)",
    # "when did we last edit", "when was it first mentioned", "when did we deploy last?"
    rf"(?:(?<=\bwe )|(?<=\bi )){_ENDS} (?!{_TIME_NOUN})(?=[a-z])",
    rf"^\W*(?:when|who)\b.*?(?<!\bthe)(?<!\bour)(?<!\bmy)(?<!\bhis)(?<!\bher)(?<!\btheir)(?<!'s)"
    rf" (?P<cut>{_ENDS}\b)(?! {_TIME_NOUN})",
    # "what was the last error", "the most recent change to"
    rf"^\W*(?:when|what|which|show|find)\b.{{0,20}}?(?P<cut>\b(?:the|our|my) "
    rf"(?P<end>{_LATEST}|earliest)) (?!{_TIME_NOUN}){_NOT_A_TALK}(?=[a-z])",
    # "latest edit to a.py", "a.py last modified"
    rf"\b(?P<end>{_LATEST}|final) (?=(?:edit|change|modification)s? (?:to|of|in|on) )",
    rf"\b(?P<end>{_LATEST}|first|earliest) (?:mention|occurrence) of (?=\w)",
    r"(?<=\w )(?P<end>last) (?=(?:edited|modified|changed|touched)\W*$)",
    r"^\W*(?:when|what|which)\b.*(?P<cut>\b(?P<end>most recently))",
)
# The first line that speaks of a thing is the nearest that a memory has to its start.
_ASKS_FOR_A_START = (
    r"(?<=\bwhen did we )(?:first )?(?:start|begin) "
    r"(?:using|to use|working on|talking about|discussing)\b"
)
_A_TALK = "(?:对话|對話|会话|會話|聊天|谈话|談話|讨论|討論)"
_ORDER_IN_CJK = {
    SortOrder.NEWEST: (
        rf"最後に|直近で|最[新後]の(?=変更|編集|修正|更新)|前回(?=.*いつ)|最[后後近]一次(?!的?{_A_TALK})"
        rf"|(?<!上)上一?[次回](?!的?{_A_TALK})"
    ),
    SortOrder.OLDEST: (
        r"(?:初めて|はじめて)(?=.*(?:いつ|のは[？?]))|最初に"
        rf"|(?:第一次|首次|最早)(?!的?{_A_TALK})"
    ),
}
_AFTER_A_PAST_TALK = "|".join(
    f"(?<={which} {talk} )" for which in ("last", "day's") for talk in ("session", "conversation")
)
_LEAVING_OFF = (
    rf"\b(?:(?:leave|leaving|left) (?:off|things|it)"
    rf"|where (?:were|was) {_WE}(?=\W*$| (?:at|last|yester|on))"
    rf"|where did {_WE} (?:stop|end|get to|get up to|finish)(?: up)?\b|pick(?:ing)? up where"
    rf"|(?:(?:continue|resume) (?:from )?)?where {_WE} stopped"
    rf"|how far did {_WE} get(?=\W*$| (?:last|yester))"
    rf"|what (?:were|was) {_WE} (?:in the middle of|(?:doing|working on) last(?=\W*$))"
    rf"|how did {_WE} end(?= last| yester|\W*$)"
    rf"|(?:{_AFTER_A_PAST_TALK})end(?=\?)"
    r"|at the end of(?= (?:the |our )?(?:last|previous|yesterday's) (?:session|chat|conversation)))"
    r"|どこまで(?:やっ|話し|進ん|進め|行っ|いっ|終わっ|でし|だっ)\w*|の?続きから|どこで終わっ\w*"
    r"|(?:聊|说|說|做|讲|講|进行|進行)到哪[儿兒里裡]?|最[后後](?=[说說聊做]了什)"
)
# "Can we just leave it?" has the words, and asks for nothing.
_ASKS_FOR_A_PLACE = r"\b(?:where|how|what)\b|\b(?:left|leave|leaving) off\b|\bat the end of\b"
# That pattern is slow to compile, and in English needs one of these.
_LEAVING_OFF_KEYWORDS = ("leav", "left", "where", "how ", "what were", "what was", "end")
# Here "last time" is the last time that it was done, and not the last conversation.
_AS_IT_WAS_LAST_DONE = (
    rf"(?:\bhow(?: did|'d) {_WE} (?!do\b|end|leave|get on)\w+ \w|\w, (?:what|how) did {_WE} )"
    r".*(?P<cut> last time)\W*$"
)


def take_the_end(question: str) -> tuple[str, bool]:
    """Return the question without words such as "leave off", and whether it had any."""
    if question.isascii() and not any(
        keyword in question.lower() for keyword in _LEAVING_OFF_KEYWORDS
    ):
        return question, False
    if question.isascii() and not re.search(_ASKS_FOR_A_PLACE, question, re.IGNORECASE):
        return question, False
    return _without(_LEAVING_OFF, question, " what ")


def take_order(question: str) -> tuple[str, SortOrder]:
    """Return the question without the words that ask for a first or last time, and that order."""
    unquoted = _unquoted(question)
    done = (
        re.search(_AS_IT_WAS_LAST_DONE, unquoted, re.IGNORECASE)
        if "last time" in unquoted
        else None
    )
    if done:
        return question[: done.start("cut")] + question[done.end("cut") :], SortOrder.BEST
    if "when did we " in unquoted.lower():
        rest, is_found = _without(_ASKS_FOR_A_START, question, " ")
        if is_found:
            return rest, SortOrder.OLDEST
    if re.search(r"(?i)last|first|recent|latest|newest|final|earliest", unquoted):
        for pattern in _ORDER_IN_ENGLISH:
            found = re.search(pattern, unquoted, re.IGNORECASE)
            if found:
                start, end = found.span("cut" if "cut" in found.groupdict() else 0)
                is_first = found["end"].lower() in ("first", "earliest")
                rest = f"{question[:start].rstrip()} {question[end:].lstrip()}"
                return rest, SortOrder.OLDEST if is_first else SortOrder.NEWEST
    for order, pattern in () if question.isascii() else _ORDER_IN_CJK.items():
        rest, is_found = _without(pattern, question, " ")
        if is_found:
            return rest, order
    return question, SortOrder.BEST


def _without(pattern: str, question: str, replacement: str) -> tuple[str, bool]:
    """Replace the pattern outside quotations. Return the result, and whether it matched."""
    found = list(re.finditer(pattern, _unquoted(question), re.IGNORECASE))
    for match in reversed(found):
        question = question[: match.start()] + replacement + question[match.end() :]
    return question, bool(found)


def _unquoted(question: str) -> str:
    # Of the same length, so that places in it are places in the question.
    return QUOTED.sub(lambda quote: "·" * len(quote[0]), question)
