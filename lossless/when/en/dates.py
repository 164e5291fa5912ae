"""Named days, months and seasons, and their parts."""

import re

from lossless.when.builders import dated, nth, on_weekday, outer, portion, weeks_beyond
from lossless.when.en.distances import UNITS, in_units
from lossless.when.en.patterns import (
    CLAUSE_GOES_ON,
    DAY_NAME,
    ENDS_CLAUSE,
    MONTH,
    MONTH_NAMES,
    MONTHS,
    PICK,
    PICKS,
    SEASON,
    UNIT,
    WEEKDAY,
    WEEKDAYS,
    count_in,
    text_after,
)
from lossless.when.language import Rule
from lossless.when.moment import SEASONS, Choice, Moment, Trust
from lossless.when.numeric import MEASURE

# These are also verbs and people.
_DOUBTFUL_MONTHS = ("march", "april", "may", "june", "august")
_OF_A_PERIOD = (
    rf" (?:of|in)(?= (?:the|(?:the )?(?:this|last|previous|current)) (?:week|month|quarter|year)\b"
    rf"| (?:the |this |last )?(?:{MONTH}|{SEASON}|q\d|(?:19|20)\d\d)\b)"
)
_A_MONTH = "|".join(MONTHS)
# "Twice a week on Friday" and "for a week from Friday" count no weeks to a day.
_NO_LENGTH = "(?<!for )(?<!once )(?<!twice )(?<!times )(?<!days )(?<!hours )"
_VERB_FOLLOWS = r" (?:be|not|have|also|need|or may|says?|said|tell|told|think|asks?|mention)\b"


def _ordinal_part(match: re.Match[str]) -> Moment:
    from_end, place, count, unit = match.groups()[:4]
    if count:
        return outer(unit, int(count_in(count)[0]), at_end=place != "1th")
    number = int(place[:-2]) if place.endswith("th") else -int(from_end or 1)
    if unit in UNITS:
        return nth(unit, number)
    return nth("week", number, weekday=WEEKDAYS[unit[:3]])


def _counted_back(name: str, count: int) -> Moment:
    """Read "two Fridays ago" or "the summer before last"."""
    moment = Moment(choice=Choice(pick="last", passed_over=max(count - 1, 0)))
    if name[:3] in WEEKDAYS:
        return moment.with_choice(weekday=WEEKDAYS[name[:3]])
    return moment.with_date(month=SEASONS.get(name, SEASONS["autumn"]), months=3)


def _weeks_from_a_weekday(match: re.Match[str]) -> Moment:
    """Read "a week from Friday", "a week on Friday" or "two weeks last Friday"."""
    count, unit, link, name = match.groups()
    weeks = int(count_in(count)[0]) * (2 if unit == "fortnight" else 1)
    return weeks_beyond(WEEKDAYS[name[:3]], weeks, pick="last" if link == "last" else "next")


def _month(match: re.Match[str]) -> Moment:
    name = match[2]
    sure = match[1] or (name in MONTH_NAMES.split() and name not in _DOUBTFUL_MONTHS)
    trust = (
        Trust.SURE if sure else Trust.ALONE if name in ("april", "june", "august") else Trust.CUED
    )
    if not sure and name in _DOUBTFUL_MONTHS and re.match(_VERB_FOLLOWS, text_after(match)):
        trust = Trust.PART
    return dated(month=MONTHS[name[:3]], trust=trust).with_choice(pick=PICKS.get(match[1]))


def _date(month: str, number: str, match: re.Match[str]) -> Moment | None:
    is_verb = month == "may" and re.match(_VERB_FOLLOWS, text_after(match))
    if is_verb or (match[0][-1].isdigit() and re.match(MEASURE, text_after(match))):
        return None
    return dated(month=MONTHS[month[:3]], day=int(number))


def _day_of_month(match: re.Match[str]) -> Moment:
    # "On the 3rd" is a date; "on the 3rd floor" is not.
    after = text_after(match)
    another = re.match(r" (?:and|or) (?:the )?\d\d?th", after)
    if another:
        is_a_day = re.match(f"{CLAUSE_GOES_ON}| of ", after[another.end() :])
    else:
        is_a_day = re.match(CLAUSE_GOES_ON, after)
    trust = Trust.ALONE if is_a_day else Trust.PART
    if match[0] in ("1th", "2th"):  # "what came first?"
        trust = min(trust, Trust.CUED)
    return dated(day=int(match[1]), trust=trust)


def _weekday(match: re.Match[str]) -> Moment:
    name, pick = match[2], PICKS.get(match[1] or match[3])
    trust = Trust.SURE if pick or name.endswith(("day", "tues", "thurs")) else Trust.CUED
    if name in ("sun", "sat", "wed") and not re.match(
        r"$|[?.,!]| (?:at|about|we|i)\b", text_after(match)
    ):
        trust = Trust.PART
    return on_weekday(WEEKDAYS[name[:3]], pick=pick, trust=trust)


def _season(match: re.Match[str]) -> Moment:
    month = SEASONS.get(match[2], SEASONS["autumn"])
    before = match.string[max(match.start() - 7, 0) : match.start()]
    cued = before.endswith((" in ", "during ", "since ")) or before == "in "
    if before.endswith("over ") and match[0].startswith("the "):
        return dated(month=month, months=3, trust=Trust.ALONE)
    trust = Trust.SURE if match[1] else Trust.CUED if cued else Trust.PART
    return dated(month=month, months=3, trust=trust).with_choice(pick=PICKS.get(match[1]))


RULES: dict[str, list[Rule]] = {
    "days ago|days back|ngs ago|ers ago|mns ago|lls ago|before last": [
        (
            rf"(\d\d?) ({DAY_NAME}|{SEASON})s (?:ago|back)",
            lambda m: _counted_back(m[2], int(m[1])),
        ),
        (
            rf"(?:the )?({DAY_NAME}|{SEASON}) before last(?! (?:{UNIT}|{DAY_NAME}))",
            lambda m: _counted_back(m[1], 2),
        ),
    ],
    "after next|week|fortnight": [
        (
            rf"(?:the )?({DAY_NAME}) after next(?! (?:{UNIT}|{DAY_NAME}))",
            lambda m: weeks_beyond(WEEKDAYS[m[1][:3]], 1, pick="next"),
        ),
        (
            rf"{_NO_LENGTH}(\d\d?|a) (week|fortnight)s? (from(?: this| next)?|on|last)"
            rf" ({DAY_NAME})(?!,? (?:to|through|until|the \d|\d|{_A_MONTH}))",
            _weeks_from_a_weekday,
        ),
    ],
    "later |rest of|remainder of": [
        (r"later(?= this | in )|(?:the )?(?:rest|remainder)(?= of )", lambda m: portion("rest")),
    ],
    " of | in ": [
        (
            r"(?:the )?(?:([2-5])th[ -](?:to[ -])?(?=last))?(\d\d?th|last|final) "
            r"(?:(\d\d?|few|couple)(?: of)? )?"
            rf"(day|weekend|week|month|(?<!th )quarter|{DAY_NAME})s?{_OF_A_PERIOD}",
            _ordinal_part,
        ),
    ],
    "week|wk|month|year|quarter": [
        (
            r"(?:(?<=of )|(?<=day in )|(?<=week in )|(?<=weekend in ))"
            r"the (week|month|quarter|year)",
            lambda m: in_units(0, m[1]).with_trust(Trust.ALONE),
        ),
        (
            r"(?<=end of )(week|month|quarter|year)(?= ?$|[?.,!])",
            lambda m: in_units(0, m[1]).with_trust(Trust.ALONE),
        ),
        (r"(?:the )?year ((?:19|20)\d\d)", lambda m: dated(year=int(m[1]))),
        (
            r"(?:the )?([1-4])th quarter",
            lambda m: dated(month=int(m[1]) * 3 - 2, months=3, trust=Trust.ALONE),
        ),
        (r"week (\d\d?)(?=,? (?:of |in |this |last |\d{4}))", lambda m: nth("week", int(m[1]))),
        (
            rf"(?:calendar )?(?:week|wk) (?:number |no\.? |#)?(\d\d?)(?={CLAUSE_GOES_ON})"
            r"(?![-:/.]\d|,? (?:of |in |this |last |\d{4}))",
            lambda m: nth("week", int(m[1])).with_trust(Trust.ALONE),
        ),
    ],
    "'": [
        (r"'(\d\d)", lambda m: dated(year=2000 + int(m[1]), trust=Trust.PART)),
    ],
    "|".join(MONTHS): [
        (rf"(?:{PICK} |the month of )?{MONTH}", _month),
        (
            rf"{MONTH}(?:\.? |[-.])?(?:the )?(\d\d?)(?:th)?(?![:.]\d| ?[ap]m\b)",
            lambda m: _date(m[1], m[2], m),
        ),
        (
            rf"(?:the )?(\d\d?)(?:th)?(?: day)?(?: of |[ -]?){MONTH}",
            lambda m: _date(m[2], m[1], m),
        ),
        (r"(?<=[a-z]-)(?:19|20)\d\d", lambda m: dated(year=int(m[0]), trust=Trust.PART)),
    ],
    "1th|2th|3th|4th|5th|6th|7th|8th|9th|0th": [
        (r"(?:the )?(\d\d?)th", _day_of_month),
        # Alone, "the second Sunday" leaves its month unsaid.
        (
            rf"(?:the )?([1-5])th ({DAY_NAME})",
            lambda m: nth("week", int(m[1]), weekday=WEEKDAYS[m[2][:3]]),
        ),
    ],
    "|".join(WEEKDAYS): [
        (rf"(?:{PICK} )?{WEEKDAY}(?: (last){ENDS_CLAUSE})?", _weekday),
    ],
    SEASON: [
        (rf"(?:{PICK} |the )?({SEASON})", _season),
    ],
}
