"""English."""

import re

from lossless.when.moment import SEASONS, Clock, Language, Moment, Rule, Trust, each
from lossless.when.numeric import MEASURE

_SMALL = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_SMALL_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"""
_TENS_WORDS = "twenty thirty forty fifty sixty seventy eighty ninety"
_TENS = {word: 10 * n for n, word in enumerate(_TENS_WORDS.split(), 2)}
_CARDINALS = {word: n for n, word in enumerate(_SMALL.split(), 1)} | _TENS
_ORDINALS = {word: n for n, word in enumerate(_SMALL_ORDINALS.split(), 1)}
_ORDINALS |= {word[:-1] + "ieth": n for word, n in _TENS.items()}

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {name[:3]: number for number, name in enumerate(_MONTH_NAMES.split(), 1)}
_WEEKDAYS = {name: n for n, name in enumerate(["mon", "tue", "wed", "thu", "fri", "sat", "sun"])}
# These are also verbs and people.
_DOUBTFUL_MONTHS = ("march", "april", "may", "june", "august")
_UNITS = {"min": "minute", "hou": "hour", "hr": "hour", "hrs": "hour", "day": "day", "wee": "week"}
_UNITS |= {"wk": "week", "wks": "week", "mon": "month", "qua": "quarter", "yea": "year"}
_UNITS |= {"yr": "year", "yrs": "year", "nig": "day"}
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
_UNIT = r"(min(?:ute)?|hour|hr|day|night|weekend|week|wk|fortnight|month|quarter|year|yr)s?"
_COUNT = r"(\d{1,4}(?:\.\d)?|half an?|(?:a )?(?:couple|few)(?: of)?|several|an?)"
_NTH = r"(?:st|nd|rd|th)"
_TALK = r"(?:session|conversation|chat|discussion|talk)"
_NUMBERED = r"(?:session|conversation|discussion|(?<!we )chat)"
_WE_TALKED = r"(?: (?:that )?we(?:'ve)? (?:talked|spoke|chatted|met)(?! about| of))"
_VERB_FOLLOWS = r" (?:be|not|have|also|need|or may|says?|said|tell|told|think|asks?|mention)\b"
_ENDS_CLAUSE = r"(?= ?(?:$|[?.,!;]))"


def _digits(match: re.Match[str]) -> str:
    tens, word = _TENS.get(match[1], 0), match[2]
    value = _CARDINALS.get(word) or _ORDINALS.get(word)
    if not value:
        return f"{tens}{match[0][len(match[1]) :]}" if tens else match[0]
    ending = "th" * (word in _ORDINALS)
    if tens and value > 9:
        return f"{tens}{value}" if tens == 20 and not ending else f"{tens} {value}{ending}"
    return f"{tens + value}{ending}"


def _count(text: str) -> tuple[float, int]:
    if text[0].isdigit():
        return float(text), 0
    return (0.5, 0) if "half" in text else _VAGUE[text.removesuffix(" of").split()[-1]]


def _relative(count: float, unit: str, slack: int = 0) -> Moment:
    if unit == "fortnight":
        count, unit = count * 2, "week"
    unit = unit if unit == "weekend" else _UNITS[unit[:3]]
    return Moment(unit=unit, offset=count, slack=slack)


def _ago(match: re.Match[str]) -> Moment:
    count, slack = _count(match[1])
    count += 0.5 * bool(match[2] or match[4])
    moment = _relative(count if "from" in match[5] else -count, match[3], slack)
    return moment._replace(ago=True, daypart="night" if match[3] == "night" else None)


def _rolling(match: re.Match[str]) -> Moment:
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


def _date(month: str, day: str, match: re.Match[str]) -> Moment | None:
    is_verb = month == "may" and re.match(_VERB_FOLLOWS, _after(match))
    if is_verb or (match[0][-1].isdigit() and re.match(MEASURE, _after(match))):
        return None
    return Moment(month=_MONTHS[month[:3]], day=int(day))


def _day_of_month(match: re.Match[str]) -> Moment:
    # "On the 3rd" is a date; "on the 3rd floor" is not.
    follows = r"$|[^ ]| (?:\W|(?:about|at|in|on|and|to|when|what|we|i|you|did|was|regarding)\b)"
    trust = Trust.ALONE if re.match(follows, _after(match)) else Trust.PART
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
    lead, fraction, hour, minute, mark = match.groups()
    if not (lead or fraction or mark) or (not mark and re.match(MEASURE, _after(match))):
        return None
    half = f"{mark[0]}m" if mark and mark[0] in "ap" else None
    if not half and (int(hour) > 12 or hour[0] == "0" or (minute and len(hour) == 2)):
        half = "24"
    minutes = int(minute or 0) + {"half past": 30, "quarter past": 15, "quarter to": -15}.get(
        fraction, 0
    )
    clock = Clock(int(hour), minutes, half, rough=lead not in (None, "at"))
    sure = mark or (minute and lead and ":" in match[0])
    return Moment(clock=clock, trust=Trust.SURE if sure else Trust.PART) if int(hour) < 25 else None


def _season(match: re.Match[str]) -> Moment:
    month = SEASONS.get(match[2], SEASONS["autumn"])
    before = match.string[max(match.start() - 7, 0) : match.start()]
    cued = before.endswith((" in ", "during ", "since ")) or before == "in "
    trust = Trust.SURE if match[1] else Trust.CUED if cued else Trust.PART
    return Moment(month=month, months=3, pick=_PICKS.get(match[1]), trust=trust)


def _sessions(first: int, last: int | None = None) -> Moment:
    return Moment(sessions=(first, first if last is None else last))


def _shift(match: re.Match[str]) -> Moment:
    count, slack = _count(match[1] or "a")
    moment = _relative(count if match[3] == "after" else -count, match[2], slack)
    daypart = "night" if match[2] == "night" else None
    return moment._replace(rolling=not match[1] and moment.unit != "day", daypart=daypart)


def _day(offset: int, daypart: str | None = None) -> Moment:
    return Moment(unit="day", offset=offset, daypart=daypart)


def _daypart(match: re.Match[str]) -> Moment:
    lead, name = match.groups()
    moment = Moment(daypart=name, trust=Trust.ALONE if lead else Trust.PART)
    return _day(0, name) if lead == "this" else moment


def _part(**fields: str) -> Moment:
    return Moment(trust=Trust.PART)._replace(**fields)  # type: ignore[arg-type]


_WORDS = each(
    {
        "today|earlier today|so far today": _day(0),
        "yesterday|earlier yesterday|the previous day": _day(-1),
        "the day before yesterday|day before yesterday": _day(-2),
        "tomorrow": _day(1),
        "the day after tomorrow|day after tomorrow": _day(2),
        "last night|overnight last night": _day(-1, "night"),
        "last evening": _day(-1, "evening"),
        "the night before last": _day(-2, "night"),
        "tonight|earlier tonight": _day(0, "night"),
        "just now|a moment ago|moments ago": Moment(unit="minute", offset=-30, rolling=True),
        "recently|lately|the other day": Moment(
            unit="day", offset=-7, rolling=True, trust=Trust.ALONE
        ),
        "year to date|ytd": Moment(unit="year"),
        "on the weekend|over the weekend|at the weekend": Moment(unit="weekend", trust=Trust.ALONE),
        "noon|midday": Moment(clock=Clock(12, 0, "24", rough=True), trust=Trust.CUED),
        "midnight": Moment(clock=Clock(24, 0, "24", rough=True), trust=Trust.CUED),
        "lunchtime|at lunch": _part(daypart="midday"),
        "dawn|the small hours": _part(daypart="dawn"),
        "late at night": _part(daypart="late night"),
        "during the day": _part(daypart="daytime"),
        "early|beginning|start": _part(portion="early"),
        "mid|middle": _part(portion="mid"),
        "late|end": _part(portion="late"),
        "1th half": _part(portion="first half"),
        "2th half": _part(portion="second half"),
    }
)


_RULES: dict[str, list[Rule]] = {
    "ago|back|from now": [
        (rf"{_COUNT}( and a half)? ?{_UNIT}( and a half)? (ago|back|from now)", _ago),
    ],
    "last|past|previous|prior|this|current|next|coming": [
        (
            rf"(?:the |these |this )?(last|past|previous|next|coming) {_COUNT} ?{_UNIT}",
            _rolling,
        ),
        (
            rf"(the )?{_PICK} (hour|weekend|week|fortnight|month|quarter|year)(?! of\b)",
            _picked_unit,
        ),
        (r"(?:the )?past day", lambda m: Moment(unit="hour", offset=-24, rolling=True)),
        (r"(?:the )?(weekend|week|month|year) before last", lambda m: _relative(-2, m[1])),
    ],
    "week|month|year|quarter": [
        (
            r"(?<=of )the (week|month|year)",
            lambda m: _relative(0, m[1])._replace(trust=Trust.ALONE),
        ),
        (r"(?:the )?year ((?:19|20)\d\d)", lambda m: Moment(year=int(m[1]))),
        (
            r"(?:the )?([1-4])th quarter",
            lambda m: Moment(month=int(m[1]) * 3 - 2, months=3, trust=Trust.ALONE),
        ),
        (
            r"(?:the )?(?:([1-5])th|last|final) week(?= of| in)",
            lambda m: Moment(nth_week=int(m[1] or -1), trust=Trust.PART),
        ),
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
        (
            r"(?<=[a-z]-)(?:19|20)\d\d|'(\d\d)",
            lambda m: Moment(year=int(m[0].replace("'", "20")), trust=Trust.PART),
        ),
    ],
    "1th|2th|3th|4th|5th|6th|7th|8th|9th|0th": [
        (r"(?:the )?(\d\d?)th", _day_of_month),
    ],
    "|".join(_WEEKDAYS): [
        (rf"(?:{_PICK} )?{_WEEKDAY}(?: (last){_ENDS_CLAUSE})?", _weekday),
    ],
    "spring|summer|autumn|fall|winter": [
        (rf"(?:{_PICK} |the )?(spring|summer|autumn|fall|winter)", _season),
    ],
    "morning|afternoon|evening|night": [
        (
            r"(?:earlier )?(?:(this|in the) )?(morning|afternoon|evening|night)",
            _daypart,
        ),
    ],
    "at |around |about |past |quarter to|am|pm|a.m|p.m|clock": [
        (
            r"(?:(?:at )?(at|around|about) )?(?:(?:a )?(half past|quarter past|quarter to) )?"
            r"(\d\d?)(?:[:.]([0-5]\d))?(?: ?([ap]\.?m\b\.?|o'?clock))?",
            _clock,
        ),
    ],
    "session|conversation|chat|discussion|talk|time|before": [
        (
            rf"(?:(?:our|the|my) )?(?:very )?(\d{{1,4}})th {_TALK}s?",
            lambda m: _sessions(int(m[1])),
        ),
        (rf"(?:the )?1th time{_WE_TALKED}", lambda m: _sessions(1)),
        (
            rf"{_NUMBERED} (?:number |#)?(\d{{1,4}})(?!{MEASURE}| {_TALK})",
            lambda m: _sessions(int(m[1])),
        ),
        (
            rf"{_NUMBERED}s? (\d{{1,4}}) ?(?:through|thru|to|and|[-–]) ?"
            rf"(?:{_TALK} )?(\d{{1,4}})",
            lambda m: _sessions(int(m[1]), int(m[2])),
        ),
        (
            rf"(?:our |the )?(\d{{1,4}})th (?:through|thru|to|and) "
            rf"(?:our |the )?(\d{{1,4}})th {_TALK}s?",
            lambda m: _sessions(int(m[1]), int(m[2])),
        ),
        (rf"{_COUNT} {_TALK}s? (?:ago|back)", lambda m: _sessions(-int(_count(m[1])[0]))),
        (
            rf"(?:our |the )?(?:(1th)|last|past|previous) {_COUNT} {_TALK}s",
            lambda m: (
                _sessions(1, int(_count(m[2])[0])) if m[1] else _sessions(-int(_count(m[2])[0]), -1)
            ),
        ),
        (
            rf"(?:our |the |my )?(?:last|previous|latest|most recent) {_TALK}"
            rf"|(?<!the )last time(?! (?:i|we|you|he|she|they|it)\b)"
            rf"|(?:the )?last time(?:{_WE_TALKED}|{_ENDS_CLAUSE})",
            lambda m: _sessions(-1),
        ),
        (
            rf"(?:not (?:the |our )?last (?:{_TALK}|time|1),? but )"
            rf"(?:the )?(?:{_TALK}|time|1) before(?: that| it)?"
            rf"|(?:the )?(?:{_TALK}|time|1) before (?:the )?last(?: 1)?"
            rf"|(?:our |the )?(?:2th[ -](?:to[ -])?last|penultimate) {_TALK}",
            lambda m: _sessions(-2),
        ),
    ],
}

LANGUAGE = Language(
    script="[a-z]",
    numbers=[
        (rf"\b(?:({'|'.join(_TENS)})[ -])?([efnost][a-z]{{2,10}})\b", _digits),
        (r"\b2 thousand (?:and )?(\d\d?)\b", lambda m: str(2000 + int(m[1]))),
        # Every ordinal is spelt with "th", as in "1th", so that rules need one form.
        (rf"(?<=\d){_NTH}\b", lambda m: "th"),
    ],
    idioms=(
        r"\b(?:(?:every|each|black|good|cyber|taco) [a-z]+day|may one|usa today|last.minute"
        r"|spring (?:boot|framework)|last (?:will|name)s?|friday the 13th(?= movie| film))\b"
    ),
    words=_WORDS,
    rules={
        clues: [(f"{_START}(?:{p}){_END}", build) for p, build in rules]
        for clues, rules in _RULES.items()
    },
    glue=r"(?:'s|\.)?,? (?:(?:on|at|in|of|around|about) )?(?:the )?|[,-]",
    cue=r"\b(?:(?:back )?in|on|during|throughout|around|from|as of|dated) ",
    span_opening=r"\b(?:between|from) ",
    span_joint=r",? (?:to|through|thru|until|till|til|up to) ",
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
    shifts={
        "before|after|prior to": [
            (rf"\b(?:the |{_COUNT} ){_UNIT} (before|after|prior to) ", _shift),
            (
                rf"\b(?:the )?{_WEEKDAY} (before|after) ",
                lambda m: Moment(
                    weekday=_WEEKDAYS[m[1][:3]], pick="next" if m[2] == "after" else "last"
                ),
            ),
        ]
    },
)
