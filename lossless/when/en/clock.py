"""Times and parts of a day."""

import re

from lossless.when.builders import at_clock, day, during
from lossless.when.en.patterns import text_after
from lossless.when.language import Rule
from lossless.when.moment import Clock, Moment, Trust
from lossless.when.numeric import MEASURE


def _clock(match: re.Match[str]) -> Moment | None:
    lead, fraction, way, hour, minute, mark = match.groups()
    if not (lead or fraction or mark) or (not mark and re.match(MEASURE, text_after(match))):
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
    return at_clock(clock, trust=Trust.SURE if sure else Trust.PART) if int(hour) < 25 else None


def _daypart(match: re.Match[str]) -> Moment:
    lead, name = match.groups()
    moment = during(name, trust=Trust.ALONE if lead else Trust.PART)
    return day(0, name) if lead == "this" else moment


RULES: dict[str, list[Rule]] = {
    "morning|afternoon|evening|night": [
        (
            r"(?:earlier )?(?:(this|in the) |the )?(morning|afternoon|evening|night)",
            _daypart,
        ),
    ],
    "at |around |about |past |quarter to|minutes to|am|pm|a.m|p.m|clock|ish": [
        (
            r"(?:(?:at )?(at|around|about) )?"
            r"(?:(?:a )?(half|quarter|\d\d? minutes|\d\d?(?= past)|(?<=at )2[05]) (past|to) )?"
            r"(\d\d?)(?:[:.]([0-5]\d))?(?: ?([ap]\.?m\b\.?|o'?clock|ish))?",
            _clock,
        ),
    ],
}
