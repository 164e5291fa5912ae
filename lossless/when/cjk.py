"""What Japanese and Chinese share: numerals, and dates written with 年, 月 and 日."""

import re
from collections.abc import Mapping

from lossless.when.moment import Clock, Moment, Rule, Trust, any_of

SCRIPT = "[\u3040-\u30ff\u4e00-\u9fff]"
_DIGITS = {char: n for n, char in enumerate("〇一二三四五六七八九")} | {"零": 0, "两": 2, "兩": 2}
_TENS = {"十": 10, "百": 100, "千": 1000}
_NUMERAL = "[〇零一二三四五六七八九十百千两兩]"
_COUNTER = "[年月日号號天周週時时点點分个個ヶヵケかカ回次小星礼禮季晚晩]"


def digits(match: re.Match[str]) -> str:
    text = match[0]
    if not set(text) & _TENS.keys():
        # 两三天 is "two or three days", but 二〇二六 is a year.
        return "".join(str(_DIGITS[char]) for char in (text[-1] if len(text) == 2 else text))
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
        rf"{_NUMERAL}{{1,7}}(?={_COUNTER}|[到至]{_NUMERAL}{{1,3}}{_COUNTER})",
        digits,
    )
]


def day(offset: int, daypart: str | None = None) -> Moment:
    return Moment(unit="day", offset=offset, daypart=daypart)


def part_of_day(name: str) -> Moment:
    return Moment(daypart=name, trust=Trust.ALONE)


def portion(name: str) -> Moment:
    return Moment(portion=name, trust=Trust.PART)


def sessions(first: int, last: int | None = None) -> Moment:
    return Moment(sessions=(first, first if last is None else last))


def relative_rules(units: Mapping[str, str], *, ago: str, past: str, within: str) -> list[Rule]:
    """Rules for "3 days ago", "the past 3 days" and "within 3 days", in a language's words."""
    amount = rf"(\d{{1,4}}|半|[数數几幾])(?:[个個](半)?)? ?({any_of(units)})(半)?"

    def counted(match: re.Match[str]) -> Moment:
        vague = match[1] in "数數几幾"
        count = 3 if vague else 0.5 if match[1] == "半" else int(match[1])
        count += 0.5 * bool(match[2] or match[4])
        return Moment(unit=units[match[3]], offset=-count, slack=2 * vague)

    def rolling(match: re.Match[str]) -> Moment:
        moment = counted(match)
        return moment._replace(rolling=True, offset=moment.offset - bool(moment.slack), slack=0)

    def past_point(match: re.Match[str]) -> Moment | None:
        # 六个月之前 is six months ago; without the counter, 六月之前 is before June.
        return None if re.match(r"\d+ ?月", match[0]) else counted(match)._replace(ago=True)

    return [
        (rf"(?<![\d月]){amount}{ago}", past_point),
        (rf"{past} ?{amount}", rolling),
        (rf"(?<![\d月]){amount}{within}", lambda m: rolling(m)._replace(trust=Trust.ALONE)),
    ]


def _day_of_month(match: re.Match[str]) -> Moment:
    marked = match.string[match.end() :][:1] in ("に", "の", "(") and match[1] != "1"
    return Moment(day=int(match[1]), trust=Trust.SURE if marked else Trust.ALONE)


def _clock(match: re.Match[str]) -> Moment | None:
    hour, mark, minute, fraction, rough = match.groups()
    minutes = int(minute or 0) + {"半": 30, "一刻": 15, "三刻": 45}.get(fraction, 0)
    clock = Clock(int(hour), minutes, "24" if not 0 < int(hour) <= 12 else None, bool(rough))
    # 点 also counts points and items.
    sure = mark not in "点點" or minute or fraction or rough
    return Moment(clock=clock, trust=Trust.SURE if sure else Trust.PART) if int(hour) < 30 else None


RULES: list[Rule] = [
    (r"(?<![\d.])((?:19|20)\d\d) ?年(?![前間间代])", lambda m: Moment(year=int(m[1]))),
    (r"(?<![\d.])(\d\d)年(?=\d\d?月)", lambda m: Moment(year=2000 + int(m[1]))),
    (r"(?<![\d.])(\d\d?) ?月份?(?!曜)", lambda m: Moment(month=int(m[1]))),
    (
        r"(?<![\d.])(\d\d?) ?月 ?(\d\d?)(?: ?[日号號]|(?![\d時时点點:个個]))",
        lambda m: Moment(month=int(m[1]), day=int(m[2])),
    ),
    (r"(?<![\d.第])(\d\d?)[日号號](?![間间目分中後后线線楼樓室])", _day_of_month),
    (
        r"(?<![\d.第])(\d\d?)(時|时|[点點][钟鐘整]|[点點])(?![間间代期的点])"
        r"(?:(\d\d?)分?(?:\d\d?秒)?|(半|[一三]刻))?(ごろ|頃|くらい|ぐらい|過ぎ|すぎ|台|左右|前後|前后|多)?",
        _clock,
    ),
    (
        r"第?([1-4])(?:四半期|[个個]?季度)",
        lambda m: Moment(month=int(m[1]) * 3 - 2, months=3),
    ),
    (r"第([1-5])[周週]", lambda m: Moment(nth_week=int(m[1]), trust=Trust.PART)),
]
