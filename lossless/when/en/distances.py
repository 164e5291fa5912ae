"""Time as a distance from now: "three days ago", "last week", "the past hour"."""

import re

from lossless.when.builders import SOON, between, plus, relative, stretch, working_days_ago
from lossless.when.en.patterns import COUNT, DAY_NAME, PICK, PICKS, UNIT, count_in
from lossless.when.language import Rule, each
from lossless.when.moment import Moment, Trust

UNITS = each(
    {
        "m|min|minute": relative("minute", 1),
        "h|hr|hour": relative("hour", 1),
        "d|day|night": relative("day", 1),
        "w|wk|week": relative("week", 1),
        "fortnight": relative("week", 2),
        "weekend": relative("weekend", 1),
        "mo|month": relative("month", 1),
        "quarter": relative("quarter", 1),
        "y|yr|year": relative("year", 1),
    }
)
JUST_NOW = relative("minute", -30, rolling=True)
_OFFSETS = {"last": -1, "this": 0, "next": 1}
_WORKING_DAY = "(?:business |working |work ?|week ?)day"


def in_units(count: float, unit: str, slack: int = 0) -> Moment:
    return UNITS[unit].with_distance(offset=count * UNITS[unit].distance.offset, slack=slack)


def _ago(match: re.Match[str]) -> Moment:
    bound, least, amount, half, unit, other_half, way, since = match.groups()
    count, slack = count_in(amount)
    if half or other_half:
        count += 0.5
    moment = in_units(count if "from" in way else -count, unit, slack)
    if least:
        moment = between(int(least), moment)
    if bound in ("less than", "under"):
        return moment.with_distance(rolling=True, slack=0)
    if since in ("yesterday", "tomorrow") and moment.distance.unit in ("day", "week"):
        days = moment.distance.offset * (7 if moment.distance.unit == "week" else 1)
        return relative("day", days + (1 if since == "tomorrow" else -1))
    return (
        moment.with_distance(ago=True, or_earlier=bool(bound))
        .with_time(daypart="night" if unit == "night" else None)
        .with_part(
            portion="same day" if since == "today" and moment.distance.unit != "day" else None
        )
    )


def _several_units_ago(match: re.Match[str]) -> Moment | None:
    *larger, (count, unit) = re.findall(rf"(?<![a-z]){COUNT} ?{UNIT}\b", match[0])
    moment: Moment | None = in_units(-count_in(count)[0], unit).with_distance(ago=True)
    for count, unit in reversed(larger):
        size = in_units(count_in(count)[0], unit).distance
        moment = plus(size.offset, size.unit or "", moment)
    return moment


def stretch_from_a_day(match: re.Match[str]) -> Moment:
    size = in_units(count_in(match[1] or "a")[0], match[2]).distance
    unit, count = ("day", 2.0) if size.unit == "weekend" else (size.unit or "day", size.offset)
    return stretch(unit, count, starts=not match[3].startswith("end"))


def _rolling(match: re.Match[str]) -> Moment | None:
    if re.search(r" (?:[1-4]d|\d+[mwy])$", match[0]):  # "my last 3D print", "the last 100m"
        return None
    count, slack = count_in(match[2] or "a")
    sign = 1 if match[1] in ("next", "coming") else -1
    if slack > 1:
        count += 1
    return in_units(sign * count, match[3]).with_distance(rolling=True)


def _picked_unit(match: re.Match[str]) -> Moment:
    article, word, unit = match.groups()
    moment = in_units(_OFFSETS[PICKS[word]], unit)
    rolling = (
        "past" in word
        or word.startswith("this ")
        or (word == "last" and article)
        or unit in ("hour", "fortnight")
    )
    return moment.with_distance(
        rolling=bool(rolling and moment.distance.offset and unit != "weekend")
    )


def shift(match: re.Match[str]) -> Moment:
    count, slack = count_in(match[1] or "a")
    moment = in_units(count if match[3] == "after" else -count, match[2], slack)
    daypart = "night" if match[2] == "night" else None
    return moment.with_distance(rolling=not match[1] and moment.distance.unit != "day").with_time(
        daypart=daypart
    )


RULES: dict[str, list[Rule]] = {
    "ago|back|from now|from to": [
        (
            r"(?:(more than|at least|less than|under) )?"
            r"(?:(?:between |(?!\d+ and))(\d\d?)(?: or | to | and |[-–]))?"
            rf"{COUNT}( and a half)? ?{UNIT}( and a half)?"
            r" (ago|back|from now|from(?= today| tomorrow))"
            r"(?: (today|yesterday|(?<=from )tomorrow))?",
            _ago,
        ),
        (
            rf"(?:{COUNT} ?{UNIT},? (?:and )?){{1,3}}{COUNT} ?{UNIT} (?:ago|back)",
            _several_units_ago,
        ),
        (rf"{COUNT} ?sec(?:ond)?s? ago", lambda m: JUST_NOW),
    ],
    "business|work|weekday|week day": [
        (rf"(\d\d?) {_WORKING_DAY}s? (?:ago|back)", lambda m: working_days_ago(int(m[1]))),
        (
            rf"(?:the )?(?:last|past|previous) (\d\d?) {_WORKING_DAY}s(?! (?:of|in|before)\b)",
            lambda m: working_days_ago(int(m[1]), until_now=True),
        ),
        (
            # "Friday is my last working day" ends a job.
            rf"(?:the |^|(?<=on ))(?:last|previous) {_WORKING_DAY}(?! (?:of|in|at|before)\b)",
            lambda m: working_days_ago(1, trust=Trust.ALONE),
        ),
    ],
    "coming": [
        (
            r"(?:^|(?<=what's )|(?<=what is )|(?<=anything ))coming up(?: soon)?(?=$|[?.!])"
            r"|upcoming(?= (?:plans|events|appointments)\b)",
            lambda m: SOON,
        ),
    ],
    "last|past|previous|prior|this|current|next|coming": [
        (
            rf"(?:the |these |this )?(last|past|previous|next|coming) {COUNT} ?{UNIT}",
            _rolling,
        ),
        (
            rf"(the )?{PICK} (hour|weekend|week|wk|fortnight|month|quarter|year|yr)(?! of\b)",
            _picked_unit,
        ),
        (
            r"(?:the )?past day|(?<=in )the last day(?! of\b)",
            lambda m: relative("hour", -24, rolling=True),
        ),
        (r"(?:the )?(weekend|week|month|year) before last", lambda m: in_units(-2, m[1])),
        (
            rf"(?:the )?(weekend|week|month|year) after next(?! (?:{UNIT}|{DAY_NAME}))",
            lambda m: in_units(2, m[1]),
        ),
    ],
}
