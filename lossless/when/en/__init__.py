"""English: its rules, and the grammar words that join them."""

from lossless.when.builders import on_weekday, relative
from lossless.when.en import clock, conversations, dates, distances
from lossless.when.en.distances import shift
from lossless.when.en.numbers import NUMBERS
from lossless.when.en.patterns import COUNT, UNIT, WEEKDAY, WEEKDAYS
from lossless.when.en.words import WORDS
from lossless.when.language import Language

# A rule matches whole words, and not inside a path or a dotted name.
_START = r"(?<![a-z\d_/\\])(?<![a-z\d]\.)"
_END = r"(?![a-z\d_/\\(]|\.[a-z])"

LANGUAGE = Language(
    script="[a-z]",
    numbers=NUMBERS,
    idioms=(
        r"\b(?:(?:every|each|black|good|cyber|taco) [a-z]+day|may one|usa today|last.minute"
        r"|spring (?:boot|framework)|last (?:will|name)s?|friday the 13th(?= movie| film)"
        r"|(?:was|were|been|get|got|getting)(?: (?![a-z]+day)[a-z]+)? up to"
        r"|look(?:ed|ing)? after)\b"
    ),
    words=WORDS,
    rules={
        clues: [(f"{_START}(?:{p}){_END}", build) for p, build in rules]
        for module in (distances, dates, clock, conversations)
        for clues, rules in module.RULES.items()
    },
    glue=r"(?:'s|\.)?,? (?:(?:on|at|in|of|around) )?(?:the )?|[,-]",
    cue=r"\b(?:(?:back )?in|on|during|throughout|around|from|as of|dated) ",
    span_opening=r"\b(?:between|from) ",
    span_joint=r",? (?:to|through|thru|until|till|til|up to) |[-–]",
    between_joint=r" and ",
    edges_before={
        "since": r"\b(?:(?:ever )?since|starting(?: from| on| in)?|on or after) ",
        "after": r"\b(?:after|later than) ",
        "before": r"\b(?:before|prior to|earlier than) ",
        "until": r"\b(?:(?:up )?(?:until|till)|up to|on or before|no later than|as of) ",
    },
    edges_after={
        "since": r" (?:onwards?|(?:to|until|till) now|or later)\b",
        "until": r" or earlier\b",
    },
    shifts_after={" weekend": [(r" weekend\b", lambda m: relative("weekend"))]},
    shifts_before={
        "week of|weekend of": [(r"\b(?:the )?(week|weekend) of ", lambda m: relative(m[1]))],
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
