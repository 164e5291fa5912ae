"""What Japanese and Chinese share: numerals, and dates written with 年, 月 and 日."""

import re
from collections.abc import Mapping
from functools import lru_cache

from lossless.when.builders import at_clock, between, dated, during, holiday, nth, plus, relative
from lossless.when.holiday_dates import Holiday
from lossless.when.language import Rule, any_of
from lossless.when.moment import SEASONS, Clock, Moment, Trust

SCRIPT = "[\u3040-\u30ff\u4e00-\u9fff]"
_DIGITS = {char: n for n, char in enumerate("〇一二三四五六七八九")} | {"零": 0, "两": 2, "兩": 2}
_TENS = {"十": 10, "百": 100, "千": 1000}
_NUMERAL = "[〇零一二三四五六七八九十百千两兩廿卅]"
# A count, and how far off it may be.
_VAGUE: dict[str, tuple[float, int]] = dict.fromkeys("数數几幾", (3, 2))
_VAGUE |= {"半": (0.5, 0), "十": (15, 4)}
_COUNTER = "[年月日号號天周週時时点點分个個ヶヵケかカ回次営小星礼禮季晚晩]"


def digits(match: re.Match[str]) -> str:
    text = match[0].replace("廿", "二十").replace("卅", "三十")
    if not set(text) & _TENS.keys():
        values = [_DIGITS[char] for char in text]
        # 两三天 is "two or three days", but 二〇二六 is a year.
        is_rough = len(values) == 2 and values[0] and values[1] == values[0] + 1
        is_year = re.match("年.{1,2}月", match.string[match.end() : match.end() + 4])
        return ("~" if is_rough and not is_year else "").join(map(str, values))
    total = digit = 0
    for char in text:
        if char in _TENS:
            total, digit = total + (digit or 1) * _TENS[char], 0
        else:
            digit = _DIGITS[char]
    return str(total + digit)


# The numeral after 周 or 星期 names a weekday. 一点 and 一時 mostly mean "a little" and "a while".
NUMBERS = [
    (
        rf"(?<![周週期拜])(?!(?<![午晨上の後前夜])一[点點時时](?![半钟鐘整頃ご左\d]))"
        rf"{_NUMERAL}{{1,7}}(?={_COUNTER}|[到至、~〜]{_NUMERAL}{{1,3}}{_COUNTER})",
        digits,
    )
]


@lru_cache(maxsize=1)  # asked at every match, and the time must stay linear
def is_japanese(text: str) -> bool:
    return bool(re.search("[ぁ-ヺ]", text))


def part_of_day(name: str) -> Moment:
    return during(name, trust=Trust.ALONE)


def seasons(*endings: str) -> dict[str, Moment]:
    """Return the names of the four seasons, with each of these endings."""
    return {
        word + ending: dated(month=first, months=3, trust=Trust.PART)
        for word, first in zip("春夏秋冬", SEASONS.values(), strict=True)
        for ending in endings
    }


def relative_rules(
    units: Mapping[str, str], *, ago: str, past: str, coming: str, within: str
) -> list[Rule]:
    """Return rules for "3 days ago", "the past 3 days" and the like, in a language's words."""
    unit = any_of(units)
    amount = (
        rf"(?:(?P<least>\d\d?)[、~〜到至-])?(?P<count>\d{{1,3}}|半|十?[数數几幾])"
        rf"(?:[个個](?P<half>[半多])?)? ?(?P<unit>{unit})(?P<more>半)?"
    )
    # 六个月之前 is six months ago; without the counter, 六月之前 is before June.
    unnamed = r"(?<![\d月])(?!(?:\d\d?[、~〜到至-])?\d\d? ?月)"

    def counted(match: re.Match[str]) -> Moment:
        count, slack = _VAGUE.get(match["count"][:1]) or (int(match["count"]), 0)
        if match["half"] or match["more"]:
            count += 0.5
        is_over = match["half"] == "多"  # 两个多月 lies between two and three
        return relative(units[match["unit"]], -count, slack=0.5 if is_over else slack)

    def rolling(match: re.Match[str]) -> Moment:
        distance = counted(match).distance
        offset = distance.offset - 1 if distance.slack else distance.offset
        return counted(match).with_distance(rolling=True, offset=offset, slack=0)

    def rolling_ahead(match: re.Match[str]) -> Moment:
        moment = rolling(match)
        return moment.with_distance(offset=-moment.distance.offset)

    def past_point(match: re.Match[str]) -> Moment:
        moment = counted(match).with_distance(ago=True, or_earlier="以上" in match[0])
        return between(int(match["least"]), moment) if match["least"] else moment

    def point_ahead(match: re.Match[str]) -> Moment:
        moment = counted(match)
        return moment.with_distance(offset=-moment.distance.offset, ago=True)

    larger = rf"(\d\d?)[个個]?({unit})[と又零]?"

    def with_larger_units(match: re.Match[str]) -> Moment | None:
        moment: Moment | None = past_point(match)
        before = match.string[match.start() : match.start("count")]
        for count, name in reversed(re.findall(larger, before)):
            moment = plus(int(count), units[name], moment)
        return moment

    return [
        (rf"{unnamed}{amount}{ago}", past_point),
        (rf"{unnamed}(?:{larger}(?!\d\d?月)){{1,3}}{amount}{ago}", with_larger_units),
        (rf"{unnamed}{amount}[以之]?[後后](?![半悔来來])", point_ahead),
        (rf"{past} ?{amount}", rolling),
        (rf"{coming} ?{amount}", rolling_ahead),
        (rf"{unnamed}{amount}{within}", lambda m: rolling(m).with_trust(Trust.ALONE)),
    ]


def _day_of_month(match: re.Match[str]) -> Moment:
    marked = match.string[match.end() :][:1] in ("に", "の", "(") and match[1] != "1"
    return dated(day=int(match[1]), trust=Trust.SURE if marked else Trust.ALONE)


def _clock(match: re.Match[str]) -> Moment | None:
    hour, mark, minute, fraction, rough = match.groups()
    minutes = int(minute or 0) + {"半": 30, "一刻": 15, "三刻": 45}.get(fraction, 0)
    clock = Clock(int(hour), minutes, "24" if not 0 < int(hour) <= 12 else None, bool(rough))
    # 点 also counts points and items, and in Japanese does nothing else.
    if mark == "点" and is_japanese(match.string):
        return None
    sure = mark not in "点點" or minute or fraction or rough
    return at_clock(clock, trust=Trust.SURE if sure else Trust.PART) if int(hour) < 30 else None


def _nth_week(match: re.Match[str]) -> Moment:
    moment = nth("weekend" if match[2] else "week", int(match[1]))
    is_a_years = int(match[1]) > 5 and not match[2]  # no month has so many
    return moment.with_trust(Trust.ALONE) if is_a_years else moment


def holiday_rule(names: Mapping[str, Holiday], *, as_a_time: str, as_a_subject: str) -> Rule:
    """Return the rule for these holidays. The two patterns say what may follow a name."""
    holidays = {name: which for spellings, which in names.items() for name in spellings.split("|")}
    pattern = rf"(?<![关關][于於])({any_of(holidays)})(?:({as_a_time})|(?!{as_a_subject}))"
    return pattern, lambda m: holiday(holidays[m[1]], Trust.ALONE if m[2] is None else Trust.SURE)


RULES: list[Rule] = [
    (r"(?<![\d.])((?:19|20)\d\d) ?年(?!代)", lambda m: dated(year=int(m[1]))),
    (r"(?<![\d.])(\d\d)年(?=\d\d?月)", lambda m: dated(year=2000 + int(m[1]))),
    (r"(?<![\d.])(\d\d?) ?月份?(?!曜)", lambda m: dated(month=int(m[1]))),
    (
        r"(?<![\d.])(\d\d?) ?月 ?(\d\d?)(?: ?[日号號]|(?![\d時时点點:个個]))",
        lambda m: dated(month=int(m[1]), day=int(m[2])),
    ),
    (r"(?<![\d.第])(\d\d?)[日号號](?![間间目分中後后线線楼樓室])", _day_of_month),
    (
        r"(?<![\d.第])(\d\d?)(時|时|[点點][钟鐘整]|[点點])(?![間间代期的点])"
        r"(?:(\d\d?)分?(?:\d\d?秒)?|(半|[一三]刻))?(ごろ|頃|くらい|ぐらい|過ぎ|すぎ|台|左右|前後|前后|多)?",
        _clock,
    ),
    (
        r"第?([1-4])(?:四半期|[个個]?季度)",
        lambda m: dated(month=int(m[1]) * 3 - 2, months=3),
    ),
    (
        r"(?<![\d月])(?<!月[の的])月[末底]",
        lambda m: relative("month", trust=Trust.ALONE).with_part(portion="late"),
    ),
    (r"第(\d\d?)[个個]?[周週](末)?", _nth_week),
]
