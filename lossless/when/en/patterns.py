"""The pieces of pattern, and the tables, that the English rules share."""

import re

MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = {name[:3]: number for number, name in enumerate(MONTH_NAMES.split(), 1)}
WEEKDAYS = {name: n for n, name in enumerate(["mon", "tue", "wed", "thu", "fri", "sat", "sun"])}
PICKS = dict.fromkeys(("last", "past", "previous", "prior"), "last")
PICKS |= dict.fromkeys(("this past", "this last", "this previous"), "last")
PICKS |= dict.fromkeys(("this", "current"), "this")
PICKS |= dict.fromkeys(("next", "coming", "upcoming", "this coming", "this upcoming"), "next")
# A count, and how far off it may be.
VAGUE = {"a": (1, 0), "an": (1, 0), "couple": (2, 1), "few": (3, 2), "several": (5, 3)}
MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
WEEKDAY = (
    r"(mon(?:day)?|tue(?:s|sday)?|wed(?:s|nesday)?|thu(?:rs?|rsday)?|fri(?:day)?"
    r"|sat(?:urday)?|sun(?:day)?)"
)
PICK = (
    r"(this (?:past|last|previous|(?:up)?coming)|last|past|previous|prior|this|current|next"
    r"|(?:up)?coming)"
)
UNIT = (
    r"(min(?:ute)?|hour|hr|day|night|weekend|week|wk|fortnight|month|mo|quarter|year|yr"
    r"|(?<=\d)[mhdwy])s?"
)
DAY_NAME = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
SEASON = "spring|summer|autumn|fall|winter"
COUNT = r"(\d{1,4}(?:\.\d)?|half an?|(?:a )?(?:couple|few)(?: of)?|several|an?)"
CLAUSE_GOES_ON = r"$|[^ ]| (?:\W|(?:about|at|in|on|and|to|when|what|we|i|you|did|was|regarding)\b)"
ENDS_CLAUSE = r"(?= ?(?:$|[?.,!;]))"


def count_in(text: str) -> tuple[float, int]:
    """Return the number that a match of COUNT stands for, and how far off it may be."""
    if text[0].isdigit():
        return float(text), 0
    return (0.5, 0) if "half" in text else VAGUE[text.removesuffix(" of").split()[-1]]


def text_after(match: re.Match[str]) -> str:
    return match.string[match.end() : match.end() + 20]
