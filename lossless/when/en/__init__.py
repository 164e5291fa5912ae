"""English: its rules, and the grammar words that join them."""

import re

from lossless.when.builders import on_weekday, relative, stretch
from lossless.when.en import clock, conversation_phrases, dates, distances, holidays
from lossless.when.en.distances import shift, stretch_from_a_day
from lossless.when.en.numbers import NUMBERS
from lossless.when.en.patterns import COUNT, DAY_NAME, MONTH, UNIT, WEEKDAY, WEEKDAYS
from lossless.when.en.words import WORDS
from lossless.when.language import Language

# A rule matches whole words, and not inside a path or a dotted name.
_START = r"(?<![a-z\d_/\\])(?<![a-z\d]\.)"
_END = r"(?![a-z\d_/\\(]|\.[a-z])"


def _until_if_in_a_span(match: re.Match[str]) -> str:
    """Make "between June 3 and now" an open end."""
    before = match.string[max(match.start() - 60, 0) : match.start()]
    return "until" if re.search(r"\bbetween (?!.* and )", before) else match[0]


LANGUAGE = Language(
    script="[a-z]",
    numbers=[*NUMBERS, (r"\band(?= (?:right )?(?:now|the present)\b)", _until_if_in_a_span)],
    idioms=(
        r"\b(?:(?:every|each|black|good|cyber|taco) [a-z]+day|may one|usa today|last.minute"
        r"|spring (?:boot|framework)|last (?:will|name)s?|friday the 13th(?= movie| film)"
        r"|(?:was|were|been|get|got|getting)(?: (?![a-z]+day)[a-z]+)? up to"
        r"|look(?:ed|ing)? after)\b"
    ),
    words=WORDS,
    rules={
        keywords: [(f"{_START}(?:{p}){_END}", build) for p, build in rules]
        for module in (distances, dates, holidays, clock, conversation_phrases)
        for keywords, rules in module.RULES.items()
    },
    glue=r"(?:'s|\.)?,? (?:(?:on|at|in|of|around) )?(?:the )?|[,-]",
    cue=r"\b(?:(?:back )?in|on|during|throughout|around|from|as of|dated) ",
    span_opening=r"\b(?:between|from) ",
    span_joint=r",? (?:to|through|thru|until|till|til|up to) |[-–]",
    between_joint=r" and ",
    list_joint=r",? (?:and|or)(?: maybe)? (?:on |in )?|, ",
    edges_before={
        "since": r"\b(?:(?:ever )?since|starting(?: from| on| in)?|on or after) ",
        "after": r"\b(?:after|later than) ",
        "before": r"\b(?:before|prior to|earlier than) ",
        "until": r"\b(?:(?:up )?(?:until|till)|up to|on or before|no later than|as of) ",
    },
    edges_after={
        "since": r" (?:onwards?|(?:up )?(?:to|until|till|through) (?:right )?"
        r"(?:now|the present|date)|or later)\b",
        "until": r" or earlier\b",
    },
    ruled_out=(r"\bnot (?:on |in )?", r",? but (?:rather )?(?:on |in )?"),
    the_one_before=r",? but (?:the )?(?P<unit>[a-z]+|1) before(?: that| it| then)?\b",
    date_like=(
        r"\b(?:(?:the )?\d\d?th|(?:\d+ )?(?:weekend|week|fortnight|month|quarter|year)s?"
        rf"|\d+ (?:day|hour)s?|{DAY_NAME}s?|(?!may){MONTH}[-./]?\d+\w*"
        r"|(?<=or )(?:morning|afternoon|evening))\b"
    ),
    beside=(
        r"[-,. ]{1,3}(?:(?:of|in|on|the|at|to|and|or|before|after|from|since|until|plus|minus"
        r"|that|following|preceding|around) ){0,3}"
    ),
    shifts_after={" weekend": [(r" weekend\b", lambda m: relative("weekend"))]},
    shifts_before={
        "week of|weekend of": [(r"\b(?:the )?(week|weekend) of ", lambda m: relative(m[1]))],
        "w/c|w/b": [(r"\bw/[cb] ", lambda m: stretch("week", 1, starts=True))],
        "start|begin|began|commenc|end": [
            (
                rf"\b(?:the |an? )?(?:{COUNT} )?(day|weekend|week|fortnight|month|quarter|year)s?"
                r" (?:that |which )?(start(?:ing|ed|s)|beg[ia]n(?:ning|s)?|commenc(?:ing|ed)"
                r"|end(?:ing|ed|s))(?: on| with| from)? ",
                stretch_from_a_day,
            ),
        ],
        "before|after|prior to": [
            (rf"\b(?:the |{COUNT} ){UNIT} (before|after|prior to) ", shift),
            (
                rf"\b(?:the )?{WEEKDAY} (before|after) ",
                lambda m: on_weekday(
                    WEEKDAYS[m[1][:3]], pick="next" if m[2] == "after" else "last"
                ),
            ),
        ],
    },
)
