"""Japanese."""

import re

from lossless.when import cjk
from lossless.when.builders import (
    LATELY,
    SOON,
    at_clock,
    dated,
    day,
    nth,
    on_weekday,
    outer,
    portion,
    relative,
    sessions,
    stretch,
    weekend_of_week,
    working_days_ago,
)
from lossless.when.cjk import part_of_day
from lossless.when.holiday_dates import EASTER, GOLDEN_WEEK, Fixed, Holiday, Listed
from lossless.when.language import Language, Rule, each
from lossless.when.moment import Clock, Moment, Trust

# The year before each era's first.
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925}
_WEEKDAYS = "月火水木金土日"
_PICKS = {"この前の": "last", "前の": "last", "この間の": "last", "この": "this"}
_PICKS |= {"次の": "next", "今度の": "next"}
_UNITS = {"分": "minute", "分間": "minute", "時間": "hour", "日": "day", "日間": "day"}
_UNITS |= {"週": "week", "週間": "week", "年": "year", "年間": "year"}
_UNITS |= {f"{ka}月{kan}": "month" for ka in "ヶヵケかカ箇" for kan in ("", "間")}
_FISCAL_YEAR = dated(month=4, months=12)
_WORD_ENDS = "(?![\u4e00-\u9fff])"
_TALK = "(?:セッション|会話|チャット)"
_HOLIDAYS: dict[str, Holiday] = {
    "ゴールデンウィーク|ゴールデンウイーク|大型連休": GOLDEN_WEEK,
    "お盆休み|お盆": Fixed(8, 13, 4),
    "お正月|正月|三が日": Fixed(1, 1, 3),
    "年末年始": Fixed(12, 29, 6),
    "大晦日|大みそか": Fixed(12, 31, 1),
    "元旦|元日": Fixed(1, 1, 1),
    "クリスマス": Fixed(12, 24, 2),
    "クリスマスイブ|クリスマス・イブ|クリスマスイヴ": Fixed(12, 24, 1),
    "イースター": EASTER,
    "成人の日": Listed("JP", "Coming of Age Day"),
    "春分の日": Listed("JP", "Vernal Equinox Day"),
    "建国記念の日": Fixed(2, 11, 1),
    "昭和の日": Fixed(4, 29, 1),
    "みどりの日": Fixed(5, 4, 1),
    "こどもの日": Fixed(5, 5, 1),
    "山の日": Fixed(8, 11, 1),
    "文化の日": Fixed(11, 3, 1),
    "勤労感謝の日": Fixed(11, 23, 1),
    "海の日": Listed("JP", "Marine Day"),
    "敬老の日": Listed("JP", "Respect for the Aged Day"),
    "秋分の日": Listed("JP", "Autumnal Equinox Day"),
    "スポーツの日": Listed("JP", "Sports Day"),
    "母の日": Listed("US", "Mother's Day"),
    "父の日": Listed("US", "Father's Day"),
}

_WORDS = each(
    {
        "今日|本日|きょう": day(0),
        "昨日|きのう": day(-1),
        "一昨日|おととい|おとつい": day(-2),
        "一昨々日|さきおととい": day(-3),
        "明日|あした": day(1),
        "明後日|あさって": day(2),
        "明々後日|明明後日|しあさって": day(3),
        "明晩": day(1, "night"),
        "今朝|けさ": day(0, "morning"),
        "今夜|今晩": day(0, "night"),
        "昨夜|昨晩|ゆうべ|夕べ": day(-1, "night"),
        "一昨夜|一昨晩": day(-2, "night"),
        "さっき|先ほど|先程": relative("hour", -3, rolling=True, trust=Trust.ALONE),
        "最近|この前|この間|こないだ|先日": LATELY,
        "前営業日|前の営業日": working_days_ago(1, trust=Trust.ALONE),
        "今週": relative("week"),
        "先週": relative("week", -1),
        "先々週|先先週": relative("week", -2),
        "来週": relative("week", 1),
        "再来週": relative("week", 2),
        "今週末|この週末|今週の週末": relative("weekend"),
        "週末": relative("weekend", trust=Trust.ALONE),
        "今度の週末|次の週末": relative("weekend", 1),
        "来週末|来週の週末": weekend_of_week(1),
        "再来週末|再来週の週末": weekend_of_week(2),
        "週明け": on_weekday(0, trust=Trust.ALONE),
        "先週末|先週の週末|この前の週末": relative("weekend", -1),
        "先々週末|先々週の週末": relative("weekend", -2),
        "今月": relative("month"),
        "先月": relative("month", -1),
        "先々月|先先月": relative("month", -2),
        "来月": relative("month", 1),
        "再来月": relative("month", 2),
        "今四半期": relative("quarter"),
        "前四半期|前の四半期": relative("quarter", -1),
        "今年|ことし|本年": relative("year"),
        "去年|昨年": relative("year", -1),
        "一昨年|おととし": relative("year", -2),
        "来年": relative("year", 1),
        "再来年": relative("year", 2),
        "上半期": dated(month=1, months=6, trust=Trust.ALONE),
        "下半期": dated(month=7, months=6, trust=Trust.ALONE),
        "年末": dated(month=12, trust=Trust.ALONE),
        "年始|年初|年明け": dated(month=1, trust=Trust.ALONE),
        "上旬|初旬|初め|始め|はじめ|初頭|頭": portion("early"),
        "中旬|半ば|中頃": portion("mid"),
        "下旬|末|終わり|月末": portion("late"),
        "前半": portion("first half"),
        "後半": portion("second half"),
        "今頃|今ごろ|同じ頃|同じ時期": portion("same time"),
        "同じ日": portion("same day"),
        "最終週|最後の週": nth("week", -1),
        "最初の週": nth("week", 1),
        "最終日|最後の日|末日": nth("day", -1),
        "初日|最初の日": nth("day", 1),
        "最後の週末": nth("weekend", -1),
        "最初の週末": nth("weekend", 1),
        "早朝|明け方|未明": part_of_day("dawn"),
        "朝|午前|午前中": part_of_day("morning"),
        "昼|お昼|昼頃|昼ごろ|昼休み|お昼休み": part_of_day("midday"),
        "昼間|日中": part_of_day("daytime"),
        "午後|昼過ぎ|お昼過ぎ|昼下がり": part_of_day("afternoon"),
        "夕方": part_of_day("dusk"),
        "夜|晩": part_of_day("night"),
        "深夜|夜中|真夜中|夜遅く": part_of_day("late night"),
        "正午": at_clock(Clock(12, 0, "24", rough=True), trust=Trust.ALONE),
        "前回|前回の会話|前回のセッション|前の会話|前のセッション|最後の会話": sessions(-1),
        "前々回|前前回|前々回の会話|前々回のセッション": sessions(-2),
        "最初の会話|最初のセッション|最初のチャット|初回の会話|初回のセッション": sessions(1),
    }
) | cjk.seasons("")


def _era_year(match: re.Match[str]) -> Moment:
    year = _ERAS[match[1]] + (1 if match[2] == "元" else int(match[2]))
    return (_FISCAL_YEAR if match[3] else Moment()).with_date(year=year)


def _fiscal_year(match: re.Match[str]) -> Moment:
    is_past = match[0][0] in "昨前"
    # In Chinese, which has no kana, 年度 is the calendar year.
    if not (is_past or cjk.is_japanese(match.string)):
        return dated(year=int(match[1])) if match[1] else relative("year")
    year = int(match[1]) if match[1] else None
    return _FISCAL_YEAR.with_date(year=year).with_choice(pick="last" if is_past else None)


_RULES: list[Rule] = [
    *cjk.RULES,
    *cjk.relative_rules(
        _UNITS,
        ago="(?:ほど|くらい|ぐらい|ちょっと|以上)?前(?!半|後)",
        past="(?:過去|ここ|この|直近|最近)の?",
        coming="(?:今後|これから|向こう|この先)の?",
        within="以内",
    ),
    cjk.holiday_rule(
        _HOLIDAYS,
        as_a_time="中|の(?:間|時|とき|頃)|(?=に(?!ついて|関))",
        as_a_subject="の話|のこと|について|に関|[ァ-ヺ]",
    ),
    (r"(?<!\d)(\d\d?)営業日前(?!まで)", lambda m: working_days_ago(int(m[1]))),
    (r"(?:過去|直近|ここ)の?(\d\d?)営業日", lambda m: working_days_ago(int(m[1]), until_now=True)),
    (r"(令和|平成|昭和) ?(\d\d?|元)年(度)?", _era_year),
    (r"(?:((?:19|20)\d\d)|[今本昨前])年度", _fiscal_year),
    ("(?:今後|これから|この先)(?=の予定)", lambda m: SOON),
    (r"(?<=[年月週前])の今日", lambda m: portion("same day")),
    (
        rf"(?:第([1-5])|(最初の)|最終|最後の)([{_WEEKDAYS}])曜日?",
        lambda m: nth("week", int(m[1] or (1 if m[2] else -1)), weekday=_WEEKDAYS.index(m[3])),
    ),
    (
        r"最([初後])の(\d\d?)(日|週)間?",
        lambda m: outer(_UNITS[m[3]], int(m[2]), at_end=m[1] == "後"),
    ),
    (
        rf"(この前の|この間の|前の|この|次の|今度の)?([{_WEEKDAYS}])曜日?",
        lambda m: on_weekday(_WEEKDAYS.index(m[2]), pick=_PICKS.get(m[1])),
    ),
    (
        rf"\(([{_WEEKDAYS}])\)",
        lambda m: on_weekday(_WEEKDAYS.index(m[1]), trust=Trust.PART),
    ),
    (
        rf"(\d{{1,4}})(?:回前|つ前の{_TALK}|{_TALK}前)(?:の{_TALK})?",
        lambda m: sessions(-int(m[1])),
    ),
    (rf"第?(\d{{1,4}})(?:回目|番目|回)の{_TALK}", lambda m: sessions(int(m[1]))),
    (rf"{_TALK}(\d{{1,4}})", lambda m: sessions(int(m[1]))),
    (rf"(?:直近|過去|最近)の?(\d{{1,4}})回の{_TALK}", lambda m: sessions(-int(m[1]), -1)),
]

LANGUAGE = Language(
    script=cjk.SCRIPT,
    numbers=[("(?<=第)[一二三四五](?=四半期|.曜)", cjk.digits), *cjk.NUMBERS],
    idioms=(
        "(?<![月年])三日(?:月|坊主)|五月(?:雨|病|蝿)|[四八廿]日市|十日町|一日(?:中|一)|十分[なにだで]"
        "|明日香|今日的|今日は(?=[、。!]|$)|[毎隔]週の?[月火水木金土日]曜|毎(?:日|朝|晩)の?\\d\\d?時"
        "|毎月の?\\d\\d?日|毎年の?\\d\\d?月|[朝昼晩夜](?:ご飯|ごはん|御飯|食|飯|寝|景|勤|会|礼)|末尾"
        "|[春夏秋冬](?:休み|服|物|祭)"
    ),
    words=_WORDS,
    rules={"": _RULES},
    glue="[の、]?",
    span_joint="から、?|より",
    between_joint="と",
    list_joint="[とかや、]|または",
    span_closing="まで(?:の間)?|の間|にかけて",
    edges_after={
        "since": "から(?:(?:今|いま|現在)まで)?|以降|以来|以後|に入って(?:から)?",
        "after": "の[後あ]と?|より[後あ]と?",
        "before": "の前|より前|以前",
        "until": "まで",
    },
    date_like=r"第?\d+(?:[ヶヵケかカ]月|週間?|日間?|年)目?|[月火水木金土日]曜日?|[翌前](?:週|月|年)",
    beside="の|と|から|まで|",
    shifts_after={
        "から|まで|に終わる": [
            (
                r"(?:(から)(?:の|始まる)?|までの|に終わる)(?:(\d\d?)(日間|週間|[ヶヵケかカ]月間?)(?![前後間])"
                rf"|週{_WORD_ENDS})",
                lambda m: stretch(_UNITS[m[3] or "週"], int(m[2] or 1), starts=bool(m[1])),
            ),
        ],
        "の": [
            (rf"の(?:(前)の?日|翌日|次の日){_WORD_ENDS}", lambda m: day(-1 if m[1] else 1)),
            (
                r"の(\d\d?)(日|週間)([前後])",
                lambda m: relative(_UNITS[m[2]], int(m[1]) * (-1 if m[3] == "前" else 1)),
            ),
            (rf"の週(末)?{_WORD_ENDS}", lambda m: relative("weekend" if m[1] else "week")),
        ],
    },
)
