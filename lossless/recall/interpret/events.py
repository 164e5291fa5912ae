"""Whether a question is about what was said at a time, or about what happens then."""

import re
from datetime import datetime

from lossless.recall.plan import Span
from lossless.record import format_ts
from lossless.when import tense
from lossless.when.reading import Reading
from lossless.when.tense import Tense

_ABOUT_TALK = (
    r"(?i)\b(?:talk|discuss|chat|convers|say\b|said|sp(?:eak|oke)|mention|told|ask(?:ed)?\b|decide"
    r"|agree|summar|recap|tell(?! me)|cover|topics?\b|sessions?\b|messages?\b|transcript|logs?\b)"
    r"|話|言っ|決め|要約|教えてくれ|聊|[说說讲講]|[谈談]|[讨討][论論]|[决決]定"
)
# "What did I say that I was doing on Friday?" asks about Friday.
_REPORTED = (
    r"(?i)\b(?:say|said|tell you) (?:that )?(?:i|we|was|would)\b|(?:って|と)言って|[说說]过?要"
)
_ABOUT_EVENTS = (
    r"(?i)\bwhat(?:'s| is| was) (?:on|up)\b|\b(?:happen|plan|schedul|agenda|calendar|appointment"
    r"|event|coming up|going on|anything|do\b|doing\b|go\b|going\b|have\b|where\b"
    r"|(?:am i|are we) (?:free|busy))"
    r"|予定|用事|[何なに]+[かをがの]?(?:あ|し|す|や|日)|どこ|安排|[计計][划劃]|打算|事|[做干幹去]"
)
# Beside a time, these only say that events are meant.
EVENT_WORDS = (
    r"(?i)\b(?:plan(?:s|ned)?|schedule[ds]?|agenda|calendar|appointments?|events?|happen(?:s|ing)"
    r"|coming up|due|(?<=am i )(?:free|busy)|(?<=are we )(?:free|busy)|need to do|look like)\b"
    r"|予定|用事|何の日|空いて(?:る|い?ます)|安排|[计計][划劃]|打算|(?<=[么麼啥])事[情儿兒]?"
    r"|有空|要做"
)
_UNLIKELY = 0.5


def spans_spoken_of(question: str, time: Reading, *, has_words: bool) -> tuple[Span, ...]:
    """The ranges to seek among mentions, the likelier first. None for a question about talk."""
    if not time.whole or time.parsed.edge:
        return ()
    if not time.is_ahead:
        if re.search(_ABOUT_TALK, question) and not re.search(_REPORTED, question):
            return ()
        if not (has_words or re.search(_ABOUT_EVENTS, question.replace("’", "'"))):
            return ()
    spans = [_span(time.whole)]
    if not time.next_time:
        return tuple(spans)
    at = question.find(time.phrase)
    looks_back = tense.around(question, at, at + len(time.phrase)) is Tense.PAST
    is_going_on = time.end != time.whole[1]
    # "Friday" is one day or the other. A date may be recalled from either side.
    if not (time.parsed.moment.date.month or time.parsed.moment.date.either_order):
        if looks_back and question.isascii():
            return tuple(spans)
        if tense.asks_what_is_to_come(question) and not is_going_on:
            return (_span(time.next_time),)
    spans.insert(looks_back or is_going_on, _span(time.next_time))
    return spans[0], spans[1]._replace(weight=_UNLIKELY)


def _span(ends: tuple[datetime, datetime]) -> Span:
    return Span(format_ts(ends[0]), format_ts(ends[1]))
