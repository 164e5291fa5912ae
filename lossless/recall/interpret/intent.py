"""What a question asks for, and in which order. The words that say so are not its subject."""

import re
from typing import NamedTuple

from lossless.recall.plan import Order, Wanted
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
    Order.NEWEST: (
        rf"最後に|直近で|最[新後]の(?=変更|編集|修正|更新)|前回(?=.*いつ)|最[后後近]一次(?!的?{_A_TALK})"
        rf"|(?<!上)上一?[次回](?!的?{_A_TALK})"
    ),
    Order.OLDEST: (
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
# That pattern is slow to compile, and in English needs one of these.
_CLUES_TO_LEAVING_OFF = ("leav", "left", "where", "how ", "what were", "what was", "end")
_COMMAND = r"(?:commands?|cmd|one-liner|invocation|incantation|(?:shell|bash) (?:line|call))"
_ASKS_FOR_A_COMMAND = (
    rf"\b(?:what|which|the|that|our|exact|same)(?: \w+)? {_COMMAND}\b(?![- ](?:line|palette))"
    rf"|\b{_COMMAND} (?:to|for|that|{_WE}|used)\b"
    rf"|\b(?:did|do|have) {_WE} (?:run|type|execute)\b|\b{_WE} (?:ran|executed)\b"
    rf"|^(?:\S+ ){{3,}}{_COMMAND}\W*$|コマンド|命令|指令"
)
_ASKS_FOR_A_METHOD = (
    rf"\bhow (?:did|do|can|should|would|was it(?: that)?) {_WE}\b"
    rf"|\b(?:snippet|script|steps|way|procedure|trick)(?: (?:that )?{_WE} \w+)? to\b"
    rf"|\b(?:need|want|have|trying) to \w.* what did {_WE} do\b|どうやって|怎么|怎麼|如何"
)
_WAYS_OF_ASKING_FOR_A_COMMAND = (
    rf"\b(?:(?:exact|same|shell|terminal|bash|cli) )*{_COMMAND}\b"
    r"(?: (?:that |which )?(?:was |were )?(?:used|run)\b)?"
    rf"|(?<=\bwhat did )(?:{_WE}) (?:run|type|execute)\b"
    rf"|\b{_WE} (?:use|used|run|ran|type|typed|execute|executed)\b"
    r"(?= (?:to|for|in order|when|again)\b|\W*$)"
    r"|^\W*(?:show|give|find|remind)(?: me\b|(?= the ))"
    r"|(?:使った|打った|実行した)?コマンド|(?:用的|用了|执行的|執行的)?(?:什么|什麼|哪个|哪個|哪条|哪條)?(?:命令|指令)"
)
_NEED_TO = rf"^\W*{_WE} (?:need|want|have) to\b"
# Here "last time" is the last time that it was done, and not the last conversation.
_AS_IT_WAS_LAST_DONE = (
    rf"(?:\bhow did {_WE} (?!do\b|end|leave|get on)\w+ \w|{_NEED_TO}.* (?:what|how) did {_WE} )"
    r".* last time\W*$"
)
_ASKS_FOR_TALK = (
    r"\b(?:why|reasons?|decided?|decisions?|agreed?|choose|chose|think|thought|say|said|tell|told"
    r"|talk(?:ed)?|discuss(?:ed)?|mention(?:ed)?|suggest(?:ed)?|recommend(?:ed)?|ask(?:ed)?)\b"
    r"|なぜ|なんで|どうして|理由|決め|話し|言っ|为什么|為什麼|决定|決定|说过|說過|聊|讨论|討論"
)
_ASKS_FOR_A_CHANGE = (
    r"\b(?:edit(?:s|ed)?|chang(?:e|es|ed)|modif(?:y|ied|ications?)|touch(?:ed)?|updat(?:e|es|ed)"
    r"|(?:re)?(?:write|wrote|written)|creat(?:e|ed)|patch(?:ed)?|add(?:ed)?"
    r"|fix(?:ed)?|work(?:ed)? on)\b"
    r"|編集|変更|修正|更新|書き換え|いじっ|直[しす]|作成|修改|编辑|編輯|改[动動过過了]?"
)


class Intent(NamedTuple):
    rest: str  # the question without the words that ask
    wanted: Wanted
    order: Order
    asks_for_the_end: bool  # "where did we leave off?"


def read(question: str) -> Intent:
    question = question.replace("’", "'")
    asks_for_the_end = False
    if not question.isascii() or any(clue in question.lower() for clue in _CLUES_TO_LEAVING_OFF):
        question, asks_for_the_end = _without(_LEAVING_OFF, question, " what ")
    question, order = _take_order(question)
    unquoted = _unquoted(question)
    if re.match(r"(?i)\W*(?:why\b|なぜ|なんで|どうして|为什么|為什麼)", unquoted):
        return Intent(question, Wanted.TALK, order, asks_for_the_end)
    # What follows "to" or "about" is the subject, whatever verbs it has.
    asking = re.split(r"(?i)\b(?:about|regarding)\b", unquoted)[0]
    if "last time" in asking and _has(_AS_IT_WAS_LAST_DONE, asking):
        question, _ = _without(rf"{_NEED_TO}|\blast time\b", question, " ")
    if _has(_ASKS_FOR_A_COMMAND, asking):
        rest, _ = _without(_WAYS_OF_ASKING_FOR_A_COMMAND, question, " ")
        return Intent(rest, Wanted.COMMAND, order, asks_for_the_end)
    wanted = Wanted.ANYTHING
    if _has(_ASKS_FOR_TALK, re.sub(r"(?i)^\W*tell me\b", "", asking)):
        wanted = Wanted.TALK
    elif _has(_ASKS_FOR_A_METHOD, asking):
        wanted = Wanted.METHOD
    elif _has(_ASKS_FOR_A_CHANGE, asking):
        wanted = Wanted.CHANGE
    return Intent(question, wanted, order, asks_for_the_end)


def only_says_what_was_done(word: str, wanted: Wanted) -> bool:
    """A call is the deed itself, and need not hold "edit" or "use" as well."""
    if wanted is Wanted.CHANGE and re.fullmatch(_ASKS_FOR_A_CHANGE, word):
        return True
    return wanted is Wanted.COMMAND and word in ("run", "ran", "execute", "executed", "実行")


def _take_order(question: str) -> tuple[str, Order]:
    unquoted = _unquoted(question)
    if "when did we " in unquoted.lower():
        rest, is_found = _without(_ASKS_FOR_A_START, question, " ")
        if is_found:
            return rest, Order.OLDEST
    if re.search(r"(?i)last|first|recent|latest|newest|final|earliest", unquoted):
        for pattern in _ORDER_IN_ENGLISH:
            found = re.search(pattern, unquoted, re.IGNORECASE)
            if found:
                start, end = found.span("cut" if "cut" in found.groupdict() else 0)
                is_first = found["end"].lower() in ("first", "earliest")
                rest = f"{question[:start].rstrip()} {question[end:].lstrip()}"
                return rest, Order.OLDEST if is_first else Order.NEWEST
    for order, pattern in () if question.isascii() else _ORDER_IN_CJK.items():
        rest, is_found = _without(pattern, question, " ")
        if is_found:
            return rest, order
    return question, Order.BEST


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE))


def _without(pattern: str, question: str, replacement: str) -> tuple[str, bool]:
    """The question with the pattern replaced outside its quotations, and whether it was there."""
    found = list(re.finditer(pattern, _unquoted(question), re.IGNORECASE))
    for match in reversed(found):
        question = question[: match.start()] + replacement + question[match.end() :]
    return question, bool(found)


def _unquoted(question: str) -> str:
    """Of the same length, so that places in it are places in the question."""
    return QUOTED.sub(lambda quote: "·" * len(quote[0]), question)
