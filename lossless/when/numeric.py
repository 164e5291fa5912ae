"""Dates in digits, which every language shares."""

import re

from lossless.when.builders import at_clock, dated, nth
from lossless.when.language import Language, Rule
from lossless.when.moment import Clock, Moment, Trust

# Not inside a version, a path, an address or a longer number.
_START = r"(?<![a-z\d_/:#$=-])(?<![a-z\d]\.)"
_END = r"(?![a-z\d_%]|[./:-][a-z\d])"
_YEAR = r"(?:19|20)\d\d"
MEASURE = (
    r" ?(?:cups?|tsp|tbsp|teaspoons?|tablespoons?|inch(?:es)?|miles?|oz|lbs?|pounds?|[kmc]?[gml]|"
    r"[kmg]b|ms|px|bytes?|bits?|words?|lines?|rows?|steps?|people|times|tokens?|items?|dollars?|"
    r"yen|seconds?|minutes?|hours?|days?|weeks?|years?|stars?|chars?|characters?|percent)\b"
    r"|カップ|杯|個|个|円|元|人|件|回|倍"
)


def _stamp(match: re.Match[str]) -> Moment:
    clock = Clock(int(match[5]), int(match[6]), "24") if match[5] else None
    zone = match[7]
    if clock and zone:
        east = 0 if zone == "z" else int(zone[1:3]) * 60 + int(zone[-2:])
        clock = clock._replace(minutes_east=-east if zone[0] == "-" else east)
    return dated(year=int(match[1]), month=int(match[3]), day=int(match[4])).with_time(clock=clock)


def _day_and_month(match: re.Match[str]) -> Moment | None:
    first, second = int(match[1]), int(match[3])
    if len(match[4]) == 2 and (min(first, second) > 12 or max(first, second) > 31):
        return None
    year = int(match[4]) if len(match[4]) == 4 else 2000 + int(match[4])
    if match[2] == ".":
        return dated(year=year, month=second, day=first) if len(match[4]) == 4 else None
    return dated(year=year, either_order=(first, second))


def _without_year(match: re.Match[str]) -> Moment | None:
    first, second = int(match[1]), int(match[2])
    if not 0 < min(first, second) <= 12 or max(first, second) > 31:
        return None
    if re.match(f"{MEASURE}| of ", match.string[match.end() : match.end() + 20]):
        return None
    is_ratio = (first <= second and second in (2, 3, 4, 5, 8, 10, 16)) or match[0] in _SAYINGS
    marked = match.string[match.end() :][:1] in ("に", "(") or match[0].startswith("0")
    trust = Trust.ALONE if is_ratio and not marked else Trust.SURE
    return dated(either_order=(first, second), trust=trust)


_SAYINGS = ("24/7", "9/11", "16/9", "4/3")


def _year(match: re.Match[str]) -> Moment | None:
    measured = re.match(MEASURE, match.string[match.end() : match.end() + 20])
    return None if measured else dated(year=int(match[0]), trust=Trust.ALONE)


def _quarter(match: re.Match[str]) -> Moment:
    months = 3 if "q" in match["name"] else 6
    year = int(match["year"]) if match["year"] else None
    if match["short_year"]:
        year = 2000 + int(match["short_year"])
    trust = Trust.SURE if year else Trust.ALONE if months == 3 else Trust.PART
    first_month = (int(match["name"].strip("qh")) - 1) * months + 1
    return dated(year=year, month=first_month, months=months, trust=trust)


def _clock(match: re.Match[str]) -> Moment | None:
    hour = int(match[1])
    half = "24" if len(match[1]) == 2 else None
    return at_clock(Clock(hour, int(match[2]), half), trust=Trust.CUED) if hour < 30 else None


_RULES: dict[str, list[Rule]] = {
    "19|20": [
        (
            rf"(?:{_START}|(?<=\d-))({_YEAR})([-/.])(\d\d?)\2(\d\d?)"
            r"(?:t(\d\d):(\d\d)(?::\d\d(?:\.\d+)?)?(z|[+-](?:0\d|1[0-4]):?[0-5]\d)?)?"
            rf"(?:{_END}|(?=[-/]{_YEAR}))",
            _stamp,
        ),
        (
            rf"{_START}({_YEAR})[-/](0[1-9]|1[0-2]|(?<=/)[1-9]){_END}",
            lambda m: dated(year=int(m[1]), month=int(m[2])),
        ),
        (
            rf"{_START}(0?[1-9]|1[0-2])/({_YEAR}){_END}",
            lambda m: dated(year=int(m[2]), month=int(m[1])),
        ),
        (
            rf"{_START}({_YEAR})(0[1-9]|1[0-2])([0-3]\d){_END}",
            lambda m: dated(year=int(m[1]), month=int(m[2]), day=int(m[3]), trust=Trust.ALONE),
        ),
        (rf"(?:{_START}|(?<=\d{{4}}-)){_YEAR}(?:{_END}|(?=-{_YEAR}\b))", _year),
    ],
    "-w": [
        (
            rf"{_START}({_YEAR})-w(\d\d){_END}",
            lambda m: nth("week", int(m[2])).with_date(year=int(m[1])).with_trust(Trust.SURE),
        ),
    ],
    "/|.|-": [
        (rf"{_START}(\d\d?)([-/.])(\d\d?)\2({_YEAR}|(?<=/)\d\d){_END}", _day_and_month),
    ],
    "/": [
        (
            rf"(?:{_START}|(?<=/\d-)|(?<=/\d\d-))(\d\d?)/(\d\d?)(?:{_END}|(?=-\d\d?/))",
            _without_year,
        ),
    ],
    "q|h1|h2": [
        (
            rf"(?:{_START}|(?<=q\d-))(?:(?P<year>{_YEAR})[ -]?)?"
            rf"(?P<name>q[1-4]|[1-4]q|h[12])(?:'(?P<short_year>\d\d))?(?:{_END}|(?=-q\d))",
            _quarter,
        ),
    ],
    ":": [
        (r"(?<![a-z\d_:.])(\d\d?):([0-5]\d)(?::[0-5]\d)?(?![a-z\d:])", _clock),
    ],
    "": [
        (
            r"(?<![a-z\d_:./])\d\d?(?![a-z\d_%]|[.:/]\d)",
            lambda m: Moment(number=int(m[0]), trust=Trust.PART),
        ),
    ],
}

LANGUAGE = Language(
    script=r"\d",
    rules=_RULES,
    glue=r" ?",
    span_joint=r" ?(?:\.\.\.?|[-–—~〜]) ?|/",
)
