"""English."""

import re

from lossless.when.en_numbers import NUMBERS
from lossless.when.moment import (
    LATELY,
    SEASONS,
    Clock,
    Language,
    Moment,
    Rule,
    Trust,
    any_of,
    between,
    day,
    each,
    nth,
    outer,
    plus,
    portion,
    sessions,
)
from lossless.when.numeric import MEASURE

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {name[:3]: number for number, name in enumerate(_MONTH_NAMES.split(), 1)}
_WEEKDAYS = {name: n for n, name in enumerate(["mon", "tue", "wed", "thu", "fri", "sat", "sun"])}
# These are also verbs and people.
_DOUBTFUL_MONTHS = ("march", "april", "may", "june", "august")
_UNITS = each(
    {
        "m|min|minute": Moment(unit="minute", offset=1),
        "h|hr|hour": Moment(unit="hour", offset=1),
        "d|day|night": Moment(unit="day", offset=1),
        "w|wk|week": Moment(unit="week", offset=1),
        "fortnight": Moment(unit="week", offset=2),
        "weekend": Moment(unit="weekend", offset=1),
        "mo|month": Moment(unit="month", offset=1),
        "quarter": Moment(unit="quarter", offset=1),
        "y|yr|year": Moment(unit="year", offset=1),
    }
)
_JUST_NOW = Moment(unit="minute", offset=-30, rolling=True)
_HOLIDAYS = each(
    {
        "christmas|christmas day": Moment(month=12, day=25),
        "christmas eve": Moment(month=12, day=24),
        "new year's eve": Moment(month=12, day=31),
        "new year's day": Moment(month=1, day=1),
        "valentine's day": Moment(month=2, day=14),
        "halloween": Moment(month=10, day=31),
    }
)
_PICKS = dict.fromkeys(("last", "past", "previous", "prior"), "last")
_PICKS |= dict.fromkeys(("this past", "this last", "this previous"), "last")
_PICKS |= dict.fromkeys(("this", "current"), "this")
_PICKS |= dict.fromkeys(("next", "coming", "this coming"), "next")
_OFFSETS = {"last": -1, "this": 0, "next": 1}
# A count, and how far off it may be.
_VAGUE = {"a": (1, 0), "an": (1, 0), "couple": (2, 1), "few": (3, 2), "several": (5, 3)}

# A rule matches whole words, and not inside a path or a dotted name.
_START = r"(?<![a-z\d_/\\])(?<![a-z\d]\.)"
_END = r"(?![a-z\d_/\\(]|\.[a-z])"
_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = (
    r"(mon(?:day)?|tue(?:s|sday)?|wed(?:s|nesday)?|thu(?:rs?|rsday)?|fri(?:day)?"
    r"|sat(?:urday)?|sun(?:day)?)"
)
_PICK = (
    r"(this (?:past|last|previous)|this coming|last|past|previous|prior|this|current|next|coming)"
)
_UNIT = (
    r"(min(?:ute)?|hour|hr|day|night|weekend|week|wk|fortnight|month|mo|quarter|year|yr"
    r"|(?<=\d)[mhdwy])s?"
)
_DAY_NAME = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_SEASON = "spring|summer|autumn|fall|winter"
_OF_A_PERIOD = (
    rf" (?:of(?= (?:the|this|last) (?:week|month|quarter|year)\b)|(?:of|in)"
    rf"(?= (?:the |this |last )?(?:(?:{_MONTH[1:]}|{_SEASON}|q\d|(?:19|20)\d\d)\b))"
)
_COUNT = r"(\d{1,4}(?:\.\d)?|half an?|(?:a )?(?:couple|few)(?: of)?|several|an?)"
_TALK = r"(?:session|conversation|chat|discussion|talk)"
_NUMBERED = r"(?:session|conversation|discussion|(?<!we )chat)"
_WE_TALKED = r"(?: (?:that )?we(?:'ve)? (?:talked|spoke|chatted|met)(?! about| of))"
_VERB_FOLLOWS = r" (?:be|not|have|also|need|or may|says?|said|tell|told|think|asks?|mention)\b"
_CLAUSE_GOES_ON = r"$|[^ ]| (?:\W|(?:about|at|in|on|and|to|when|what|we|i|you|did|was|regarding)\b)"
_ENDS_CLAUSE = r"(?= ?(?:$|[?.,!;]))"


def _count(text: str) -> tuple[float, int]:
    if text[0].isdigit():
        return float(text), 0
    return (0.5, 0) if "half" in text else _VAGUE[text.removesuffix(" of").split()[-1]]


def _relative(count: float, unit: str, slack: int = 0) -> Moment:
    return _UNITS[unit]._replace(offset=count * _UNITS[unit].offset, slack=slack)


def _ago(match: re.Match[str]) -> Moment:
    bound, least, amount, half, unit, other_half, way, since = match.groups()
    count, slack = _count(amount)
    count += 0.5 * bool(half or other_half)
    moment = _relative(count if "from" in way else -count, unit, slack)
    if least:
        moment = between(int(least), moment)
    if bound in ("less than", "under"):
        return moment._replace(rolling=True, slack=0)
    if since == "yesterday" and moment.unit == "week":
        return Moment(unit="day", offset=7 * moment.offset - 1)
    return moment._replace(
        ago=True,
        or_earlier=bool(bound),
        daypart="night" if unit == "night" else None,
        portion="same day" if since == "today" and moment.unit != "day" else None,
    )


def _two_units_ago(match: re.Match[str]) -> Moment | None:
    rest = _relative(-_count(match[3])[0], match[4])._replace(ago=True)
    return plus(_count(match[1])[0], _UNITS[match[2]].unit or "", rest)


def _ordinal_part(match: re.Match[str]) -> Moment:
    from_end, place, count, unit = match.groups()
    if count:
        return outer(unit, int(_count(count)[0]), at_end=place != "1th")
    number = int(place[:-2]) if place.endswith("th") else -int(from_end or 1)
    if unit in _UNITS:
        return nth(unit, number)
    return nth("week", number, weekday=_WEEKDAYS[unit[:3]])


def _counted_back(name: str, count: int) -> Moment:
    """ "Two Fridays ago", "the summer before last"."""
    moment = Moment(pick="last", passed_over=max(count - 1, 0))
    if name[:3] in _WEEKDAYS:
        return moment._replace(weekday=_WEEKDAYS[name[:3]])
    return moment._replace(month=SEASONS.get(name, SEASONS["autumn"]), months=3)


def _holiday(match: re.Match[str]) -> Moment | None:
    # Neither "thoughts on Christmas presents" nor "customs during Halloween" names a day.
    if match.string.endswith(("during ", "around ", "throughout "), 0, match.start(2)):
        return None
    follows = rf"{_CLAUSE_GOES_ON}| (?:\d{{4}}|last|morning|evening|night)\b"
    trust = Trust.SURE if match[1] else Trust.CUED
    moment = _HOLIDAYS[match[2]]._replace(pick=_PICKS.get(match[1]), trust=trust)
    return moment if re.match(follows, _after(match)) else None


def _rolling(match: re.Match[str]) -> Moment | None:
    if re.search(r" (?:[1-4]d|\d+[mwy])$", match[0]):  # "my last 3D print", "the last 100m"
        return None
    count, slack = _count(match[2] or "a")
    sign = 1 if match[1] in ("next", "coming") else -1
    return _relative(sign * (count + (slack > 1)), match[3])._replace(rolling=True)


def _picked_unit(match: re.Match[str]) -> Moment:
    article, word, unit = match.groups()
    moment = _relative(_OFFSETS[_PICKS[word]], unit)
    rolling = (
        "past" in word
        or word.startswith("this ")
        or (word == "last" and article)
        or unit in ("hour", "fortnight")
    )
    return moment._replace(rolling=bool(rolling and moment.offset and unit != "weekend"))


def _month(match: re.Match[str]) -> Moment:
    name = match[2]
    sure = match[1] or (name in _MONTH_NAMES.split() and name not in _DOUBTFUL_MONTHS)
    trust = (
        Trust.SURE if sure else Trust.ALONE if name in ("april", "june", "august") else Trust.CUED
    )
    if not sure and name in _DOUBTFUL_MONTHS and re.match(_VERB_FOLLOWS, _after(match)):
        trust = Trust.PART
    return Moment(month=_MONTHS[name[:3]], pick=_PICKS.get(match[1]), trust=trust)


def _after(match: re.Match[str]) -> str:
    return match.string[match.end() : match.end() + 20]


def _date(month: str, number: str, match: re.Match[str]) -> Moment | None:
    is_verb = month == "may" and re.match(_VERB_FOLLOWS, _after(match))
    if is_verb or (match[0][-1].isdigit() and re.match(MEASURE, _after(match))):
        return None
    return Moment(month=_MONTHS[month[:3]], day=int(number))


def _day_of_month(match: re.Match[str]) -> Moment:
    # "On the 3rd" is a date; "on the 3rd floor" is not.
    trust = Trust.ALONE if re.match(_CLAUSE_GOES_ON, _after(match)) else Trust.PART
    return Moment(day=int(match[1]), trust=trust)


def _weekday(match: re.Match[str]) -> Moment:
    name, pick = match[2], _PICKS.get(match[1] or match[3])
    trust = Trust.SURE if pick or name.endswith("day") else Trust.CUED
    if name in ("sun", "sat", "wed") and not re.match(
        r"$|[?.,!]| (?:at|about|we|i)\b", _after(match)
    ):
        trust = Trust.PART
    return Moment(weekday=_WEEKDAYS[name[:3]], pick=pick, trust=trust)


def _clock(match: re.Match[str]) -> Moment | None:
    lead, fraction, way, hour, minute, mark = match.groups()
    if not (lead or fraction or mark) or (not mark and re.match(MEASURE, _after(match))):
        return None
    half = f"{mark[0]}m" if mark and mark[0] in "ap" else None
    if not half and (int(hour) > 12 or hour[0] == "0" or (minute and len(hour) == 2)):
        half = "24"
    minutes = int(minute or 0)
    if fraction:
        past = {"half": 30, "quarter": 15}.get(fraction) or int(fraction.split()[0])
        minutes += past if way == "past" else -past
    clock = Clock(int(hour), minutes, half, rough=lead not in (None, "at") or mark == "ish")
    sure = (mark and mark != "ish") or (minute and lead and ":" in match[0])
    return Moment(clock=clock, trust=Trust.SURE if sure else Trust.PART) if int(hour) < 25 else None


def _season(match: re.Match[str]) -> Moment:
    month = SEASONS.get(match[2], SEASONS["autumn"])
    before = match.string[max(match.start() - 7, 0) : match.start()]
    cued = before.endswith((" in ", "during ", "since ")) or before == "in "
    if before.endswith("over ") and match[0].startswith("the "):
        return Moment(month=month, months=3, trust=Trust.ALONE)
    trust = Trust.SURE if match[1] else Trust.CUED if cued else Trust.PART
    return Moment(month=month, months=3, pick=_PICKS.get(match[1]), trust=trust)


def _shift(match: re.Match[str]) -> Moment:
    count, slack = _count(match[1] or "a")
    moment = _relative(count if match[3] == "after" else -count, match[2], slack)
    daypart = "night" if match[2] == "night" else None
    return moment._replace(rolling=not match[1] and moment.unit != "day", daypart=daypart)


def _daypart(match: re.Match[str]) -> Moment:
    lead, name = match.groups()
    moment = Moment(daypart=name, trust=Trust.ALONE if lead else Trust.PART)
    return day(0, name) if lead == "this" else moment


def _on_a_named_day(daypart: str) -> Moment:
    return Moment(daypart=daypart, trust=Trust.PART)


_WORDS = each(
    {
        "today|earlier today|so far today": day(0),
        "yesterday|yday|earlier yesterday|the previous day": day(-1),
        "the day before yesterday|day before yesterday": day(-2),
        "tomorrow": day(1),
        "the day after tomorrow|day after tomorrow": day(2),
        "last night|last nite|overnight last night": day(-1, "night"),
        "last evening": day(-1, "evening"),
        "the night before last": day(-2, "night"),
        "tonight|earlier tonight": day(0, "night"),
        "just now|a moment ago|moments ago|a 2th ago": _JUST_NOW,
        "recently|lately|the other day": LATELY,
        "year to date|ytd|earlier in the year": Moment(unit="year"),
        "month to date|earlier in the month": Moment(unit="month"),
        "earlier in the week": Moment(unit="week"),
        "on the weekend|over the weekend|at the weekend": Moment(unit="weekend", trust=Trust.ALONE),
        "noon|midday|about noon": Moment(clock=Clock(12, 0, "24", rough=True), trust=Trust.CUED),
        "midnight|about midnight": Moment(clock=Clock(24, 0, "24", rough=True), trust=Trust.CUED),
        "lunchtime|at lunch": _on_a_named_day("midday"),
        "before lunch": _on_a_named_day("morning"),
        "after lunch": _on_a_named_day("afternoon"),
        "end of day|the end of the day": _on_a_named_day("evening"),
        "after dinner": _on_a_named_day("night"),
        "dawn|the small hours": _on_a_named_day("dawn"),
        "late at night": _on_a_named_day("late night"),
        "during the day": _on_a_named_day("daytime"),
        "early|beginning|start|the beginning|the start": portion("early"),
        "mid|middle|the middle": portion("mid"),
        "late|end|the end": portion("late"),
        "1th half|the 1th half": portion("first half"),
        "2th half|the 2th half|latter half|the latter half": portion("second half"),
        "this day|same day|the same day": portion("same day"),
        "this time|same time|the same time": portion("same time"),
    }
)


_RULES: dict[str, list[Rule]] = {
    "ago|back|from now": [
        (
            r"(?:(more than|at least|less than|under) )?"
            r"(?:(?:between |(?!\d+ and))(\d\d?)(?: or | to | and |[-–]))?"
            rf"{_COUNT}( and a half)? ?{_UNIT}( and a half)? (ago|back|from now)"
            r"(?: (today|yesterday))?",
            _ago,
        ),
        (rf"{_COUNT} ?{_UNIT},? (?:and )?{_COUNT} ?{_UNIT} ago", _two_units_ago),
        (rf"{_COUNT} ?sec(?:ond)?s? ago", lambda m: _JUST_NOW),
    ],
    "days ago|days back|ngs ago|ers ago|mns ago|lls ago|before last": [
        (
            rf"(\d\d?) ({_DAY_NAME}|{_SEASON})s (?:ago|back)",
            lambda m: _counted_back(m[2], int(m[1])),
        ),
        (
            rf"(?:the )?({_DAY_NAME}|{_SEASON}) before last(?! (?:{_UNIT}|{_DAY_NAME}))",
            lambda m: _counted_back(m[1], 2),
        ),
    ],
    " of | in ": [
        (
            r"(?:the )?(?:([2-5])th[ -](?:to[ -])?(?=last))?(\d\d?th|last|final) "
            r"(?:(\d\d?|few|couple)(?: of)? )?"
            rf"(day|weekend|week|month|(?<!th )quarter|{_DAY_NAME})s?{_OF_A_PERIOD}",
            _ordinal_part,
        ),
    ],
    "christmas|new year|valentine|halloween": [
        (rf"(?:(last) )?({any_of(_HOLIDAYS)})", _holiday),
    ],
    "last|past|previous|prior|this|current|next|coming": [
        (
            rf"(?:the |these |this )?(last|past|previous|next|coming) {_COUNT} ?{_UNIT}",
            _rolling,
        ),
        (
            rf"(the )?{_PICK} (hour|weekend|week|wk|fortnight|month|quarter|year|yr)(?! of\b)",
            _picked_unit,
        ),
        (
            r"(?:the )?past day|(?<=in )the last day(?! of\b)",
            lambda m: Moment(unit="hour", offset=-24, rolling=True),
        ),
        (r"(?:the )?(weekend|week|month|year) before last", lambda m: _relative(-2, m[1])),
    ],
    "week|month|year|quarter": [
        (
            r"(?<=of )the (week|month|quarter|year)",
            lambda m: _relative(0, m[1])._replace(trust=Trust.ALONE),
        ),
        (r"(?:the )?year ((?:19|20)\d\d)", lambda m: Moment(year=int(m[1]))),
        (
            r"(?:the )?([1-4])th quarter",
            lambda m: Moment(month=int(m[1]) * 3 - 2, months=3, trust=Trust.ALONE),
        ),
        (r"week (\d\d?)(?=,? (?:of |in |this |last |\d{4}))", lambda m: nth("week", int(m[1]))),
    ],
    "'": [
        (r"'(\d\d)", lambda m: Moment(year=2000 + int(m[1]), trust=Trust.PART)),
    ],
    "|".join(_MONTHS): [
        (rf"(?:{_PICK} |the month of )?{_MONTH}", _month),
        (
            rf"{_MONTH}(?:\.? |-)?(?:the )?(\d\d?)(?:th)?(?![:.]\d| ?[ap]m\b)",
            lambda m: _date(m[1], m[2], m),
        ),
        (
            rf"(?:the )?(\d\d?)(?:th)?(?: day)?(?: of |[ -]?){_MONTH}",
            lambda m: _date(m[2], m[1], m),
        ),
        (r"(?<=[a-z]-)(?:19|20)\d\d", lambda m: Moment(year=int(m[0]), trust=Trust.PART)),
    ],
    "1th|2th|3th|4th|5th|6th|7th|8th|9th|0th": [
        (r"(?:the )?(\d\d?)th", _day_of_month),
    ],
    "|".join(_WEEKDAYS): [
        (rf"(?:{_PICK} )?{_WEEKDAY}(?: (last){_ENDS_CLAUSE})?", _weekday),
    ],
    _SEASON: [
        (rf"(?:{_PICK} |the )?({_SEASON})", _season),
    ],
    "morning|afternoon|evening|night": [
        (
            r"(?:earlier )?(?:(this|in the) |the )?(morning|afternoon|evening|night)",
            _daypart,
        ),
    ],
    "at |around |about |past |quarter to|minutes to|am|pm|a.m|p.m|clock|ish": [
        (
            r"(?:(?:at )?(at|around|about) )?"
            r"(?:(?:a )?(half|quarter|\d\d? minutes|\d\d?(?= past)) (past|to) )?"
            r"(\d\d?)(?:[:.]([0-5]\d))?(?: ?([ap]\.?m\b\.?|o'?clock|ish))?",
            _clock,
        ),
    ],
    "session|conversation|chat|discussion|talk|time|before": [
        (
            rf"(?:(?:our|the|my) )?(?:very )?(\d{{1,4}})th {_TALK}s?",
            lambda m: sessions(int(m[1])),
        ),
        (rf"(?:the )?1th time{_WE_TALKED}", lambda m: sessions(1)),
        (
            rf"{_NUMBERED} (?:number |#)?(\d{{1,4}})(?!{MEASURE}| {_TALK})",
            lambda m: sessions(int(m[1])),
        ),
        (
            rf"{_NUMBERED}s? (\d{{1,4}}) ?(?:through|thru|to|and|[-–]) ?"
            rf"(?:{_TALK} )?(\d{{1,4}})",
            lambda m: sessions(int(m[1]), int(m[2])),
        ),
        (
            rf"(?:our |the )?(\d{{1,4}})th (?:through|thru|to|and) "
            rf"(?:our |the )?(\d{{1,4}})th {_TALK}s?",
            lambda m: sessions(int(m[1]), int(m[2])),
        ),
        (rf"{_COUNT} {_TALK}s? (?:ago|back)", lambda m: sessions(-int(_count(m[1])[0]))),
        (
            rf"(?:our |the )?(?:(1th)|last|past|previous) {_COUNT} {_TALK}s",
            lambda m: (
                sessions(1, int(_count(m[2])[0])) if m[1] else sessions(-int(_count(m[2])[0]), -1)
            ),
        ),
        (
            rf"(?:our |the |my )?(?:last|previous|latest|most recent) {_TALK}"
            rf"|(?<!the )last time(?! (?:i|we|you|he|she|they|it)\b)"
            rf"|(?:the )?last time(?:{_WE_TALKED}|{_ENDS_CLAUSE})",
            lambda m: sessions(-1),
        ),
        (
            rf"(?:not (?:the |our )?last (?:{_TALK}|time|1),? but )"
            rf"(?:the )?(?:{_TALK}|time|1) before(?: that| it)?"
            rf"|(?:the )?(?:{_TALK}|time|1) before (?:the )?last(?: 1)?"
            rf"|(?:our |the )?(?:2th[ -](?:to[ -])?last|penultimate) {_TALK}",
            lambda m: sessions(-2),
        ),
    ],
}

LANGUAGE = Language(
    script="[a-z]",
    numbers=NUMBERS,
    idioms=(
        r"\b(?:(?:every|each|black|good|cyber|taco) [a-z]+day|may one|usa today|last.minute"
        r"|spring (?:boot|framework)|last (?:will|name)s?|friday the 13th(?= movie| film)"
        r"|(?:was|were|been|get|got|getting)(?: (?![a-z]+day)[a-z]+)? up to"
        r"|look(?:ed|ing)? after)\b"
    ),
    words=_WORDS,
    rules={
        clues: [(f"{_START}(?:{p}){_END}", build) for p, build in rules]
        for clues, rules in _RULES.items()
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
    shifts_after={" weekend": [(r" weekend\b", lambda m: Moment(unit="weekend"))]},
    shifts_before={
        "week of|weekend of": [(r"\b(?:the )?(week|weekend) of ", lambda m: Moment(unit=m[1]))],
        "before|after|prior to": [
            (rf"\b(?:the |{_COUNT} ){_UNIT} (before|after|prior to) ", _shift),
            (
                rf"\b(?:the )?{_WEEKDAY} (before|after) ",
                lambda m: Moment(
                    weekday=_WEEKDAYS[m[1][:3]], pick="next" if m[2] == "after" else "last"
                ),
            ),
        ],
    },
)
