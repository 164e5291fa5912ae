"""Chinese, simplified and traditional."""

import re

from lossless.when import cjk
from lossless.when.builders import (
    LATELY,
    SOON,
    dated,
    day,
    nth,
    outer,
    portion,
    relative,
    sessions,
    stretch,
    weekend_of_week,
    working_days_ago,
)
from lossless.when.cjk import part_of_day
from lossless.when.holiday_dates import EASTER, MID_AUTUMN, SPRING_FESTIVAL, Fixed, Holiday, Listed
from lossless.when.language import Language, Rule, each
from lossless.when.moment import Moment, Trust

_WEEKDAYS = {char: n for n, char in enumerate("一二三四五六日")} | {"天": 6}
_WEEKDAYS |= {str(n + 1): n for n in range(7)}
_UNITS = {"分钟": "minute", "分鐘": "minute", "小时": "hour", "小時": "hour", "钟头": "hour"}
_UNITS |= {"天": "day", "日": "day", "月": "month", "季度": "quarter", "年": "year"}
_UNITS |= dict.fromkeys(("周", "週", "星期", "礼拜", "禮拜"), "week")
_WEEK = "(?:周|週|星期|礼拜|禮拜)"
_WHICH = "(上{1,3}|下{1,2}|这|這|本)1?[个個]?"
_TALK = "(?:对话|對話|会话|會話|聊天|谈话|談話|讨论|討論)"
# 一 begins many words, and 天 and 日 a few.
_WEEKDAY = (
    "([二三四五六]|[1-7](?![\\d点點])|一(?![共起直下些般定样樣切])"
    "|天(?![气氣天])|日(?![本记記志誌程]))"
)
_HOLIDAYS: dict[str, Holiday] = {
    "春节|春節|过年|過年|旧正月": SPRING_FESTIVAL,
    "除夕|大年三十": Listed("CN", "Chinese New Year's Eve"),
    "清明节|清明節": Listed("CN", "Tomb-Sweeping Day"),
    "端午节|端午節|端午": Listed("CN", "Dragon Boat Festival"),
    "中秋节|中秋節|中秋": MID_AUTUMN,
    "国庆节|國慶節|国庆": Fixed(10, 1, 7),
    "劳动节|勞動節|五一": Fixed(5, 1, 5),
    "平安夜": Fixed(12, 24, 1),
    "圣诞节|聖誕節": Fixed(12, 25, 1),
    "跨年夜": Fixed(12, 31, 1),
    "元旦": Fixed(1, 1, 1),
    "复活节|復活節": EASTER,
    "感恩节|感恩節": Listed("US", "Thanksgiving"),
}


def _offset(which: str) -> int:
    return which.count("下") - which.count("上")


def _weekday(match: re.Match[str]) -> Moment:
    week = relative("week", _offset(match[1])) if match[1] else Moment()
    return week.with_choice(weekday=_WEEKDAYS[match[2]])


def _picked_unit(match: re.Match[str]) -> Moment:
    offset, is_weekend = _offset(match[1]), bool(match[2])
    if is_weekend and offset > 0:
        return weekend_of_week(offset)  # the one to come is 这周末
    return relative("weekend" if is_weekend else _UNITS[match[3]], offset)


_WORDS = each(
    {
        "今天|今日|今儿": day(0),
        "昨天|昨日|昨儿": day(-1),
        "前天": day(-2),
        "大前天": day(-3),
        "明天": day(1),
        "后天|後天": day(2),
        "大后天|大後天": day(3),
        "明早|明晨": day(1, "morning"),
        "明晚": day(1, "night"),
        "今早|今晨": day(0, "morning"),
        "今晚|今夜": day(0, "night"),
        "昨晚|昨夜": day(-1, "night"),
        "前晚": day(-2, "night"),
        "刚才|剛才|刚刚|剛剛": relative("hour", -3, rolling=True, trust=Trust.ALONE),
        "最近|近来|近來": LATELY,
        "周末|週末": relative("weekend", trust=Trust.ALONE),
        "今年|本年": relative("year"),
        "去年": relative("year", -1),
        "前年": relative("year", -2),
        "大前年": relative("year", -3),
        "明年": relative("year", 1),
        "后年": relative("year", 2, trust=Trust.ALONE),
        "上半年": dated(month=1, months=6),
        "下半年": dated(month=7, months=6),
        "年底|年末": dated(month=12, trust=Trust.ALONE),
        "年初": dated(month=1, trust=Trust.ALONE),
        "上旬|初|月初": portion("early"),
        "中旬|月中|年中": portion("mid"),
        "下旬|底|末|月底|月末": portion("late"),
        "上半月": portion("first half"),
        "下半月": portion("second half"),
        "这个时候|這個時候|这时候|這時候|同期": portion("same time"),
        "同1天": portion("same day"),
        "凌晨|清晨": part_of_day("dawn"),
        "早上|上午|早晨": part_of_day("morning"),
        "中午": part_of_day("midday"),
        "白天": part_of_day("daytime"),
        "下午|午后": part_of_day("afternoon"),
        "傍晚|黄昏|黃昏": part_of_day("dusk"),
        "晚上|夜里|夜裡|夜晚|晚间|晚間|晚": part_of_day("night"),
        "深夜|半夜|午夜": part_of_day("late night"),
    }
) | cjk.seasons("天", "季")

_RULES: list[Rule] = [
    *cjk.RULES,
    *cjk.relative_rules(
        _UNITS,
        ago="(?:左右|多)?[以之]?前",
        past="(?:过去|過去|最近|近|这|這|前)的?",
        coming="(?:未[来來]|接下[来來]|今[后後])的?",
        within="(?:[以之]?[内內]|以?[来來])",
    ),
    (rf"(?:{_WHICH})?{_WEEK}{_WEEKDAY}", _weekday),
    (
        rf"{_WHICH}(?:({_WEEK}末|[周週]的?[周週]末)|({_WEEK}|月|季度))",
        _picked_unit,
    ),
    ("(?:接下[来來]|今[后後]|近期)(?=我?有?(?:什[么麼]|啥|的)?安排)", lambda m: SOON),
    (r"(?<=[年月周週前])的?今天", lambda m: portion("same day")),
    (
        rf"(?:第([1-5])|最[后後]1)[个個]{_WEEK}{_WEEKDAY}",
        lambda m: nth("week", int(m[1] or -1), weekday=_WEEKDAYS[m[2]]),
    ),
    (
        rf"(?:(最[后後])|(?<=[年月])的[前头頭]|第(?=1天))(\d\d?)[个個]?(天|月|{_WEEK})(末)?",
        lambda m: outer("weekend" if m[4] else _UNITS[m[3]], int(m[2]), at_end=bool(m[1])),
    ),
    cjk.holiday_rule(
        _HOLIDAYS,
        as_a_time="期[间間]|的?[时時]候|那[几幾]?天|假期",
        as_a_subject="的(?:事|话题|話題)|の話|について|[节節]",
    ),
    (r"上1?[个個]工作日", lambda m: working_days_ago(1)),
    (
        r"(?<!\d)(\d\d?)[个個]工作日[以之]?前",
        lambda m: working_days_ago(int(m[1]), trust=Trust.ALONE),
    ),
    (
        r"(?:过去|過去|最近)的?(\d\d?)[个個]工作日",
        lambda m: working_days_ago(int(m[1]), until_now=True),
    ),
    (r"民[国國](\d{2,3})年", lambda m: dated(year=1911 + int(m[1]))),
    (rf"(上{{1,3}})1?[次回](?:的?{_TALK})?", lambda m: sessions(-len(m[1]))),
    (rf"第(\d{{1,4}})[次个個]{_TALK}", lambda m: sessions(int(m[1]))),
    (
        rf"第(\d{{1,4}})[次个個]?[到至]第?(\d{{1,4}})[次个個]{_TALK}",
        lambda m: sessions(int(m[1]), int(m[2])),
    ),
    (rf"(\d{{1,4}})[次个個]{_TALK}[以之]?前", lambda m: sessions(-int(m[1]))),
    (
        rf"(?:最近|最[后後]|过去|過去)的?(\d{{1,4}})次{_TALK}",
        lambda m: sessions(-int(m[1]), -1),
    ),
]

LANGUAGE = Language(
    script=cjk.SCRIPT,
    numbers=cjk.NUMBERS,
    idioms=(
        f"每[个個]?{_WEEK}[一二三四五六日天]|[以之目当當提从從]前(?=[天年])|[以之然最今][后後](?=[天年])"
        "|[如至]今(?=[天年日])|[说說证證聪聰发發]明(?=[天年早晚])"
        "|[马馬晚早网網线線加]上(?=[周週月次])"
        "|[日成版基]本(?=[周週月年])|五月天|今日头条|底[层層下部]|初[步始级級中]|晚[饭飯餐会會点點]"
        "|[点點](?=建[议議]|意[见見]|要求|原因|想法)|下午茶|[周週](?=[期围圍边邊])"
    ),
    words=_WORDS,
    rules={"": _RULES},
    glue="的?",
    span_opening="[从從自]",
    span_joint=" ?(?:一?直?到|至) ?",
    between_joint="[和与與跟]",
    list_joint="[和与與跟、]|或者?|[还還]是",
    span_closing="之[间間]|期[间間]|[为為]止",
    edges_before={"since": "自[从從]", "until": "截[至止]到?|直到"},
    edges_after={
        "since": "以[来來]|起|开始|開始|至今|到[现現]在(?:[为為]止)?|[和与與][现現]在之[间間]",
        "after": "[以之][后後]",
        "before": r"[以之]前|(?<=\d[年号號])前(?![半后後])",
        "until": "[为為]止",
    },
    date_like=rf"第\d+[个個]?(?:天|{_WEEK}|月)|\d+[个個](?:月|{_WEEK})|[那当當次](?:年|月|{_WEEK})",
    beside="的?",
    shifts_after={
        "起|开始|開始|止|结束|結束": [
            (
                rf"(?:(起|[开開]始)|[为為]止|[结結]束)的[那这這]?(\d\d?)?[个個]?(天|月|{_WEEK})",
                lambda m: stretch(_UNITS[m[3]], int(m[2] or 1), starts=bool(m[1])),
            ),
        ],
        "前|后|後|那": [
            (r"的?([前后後])(\d\d?)天", lambda m: day(int(m[2]) * (-1 if m[1] == "前" else 1))),
            (
                rf"的?那1?[个個]?{_WEEK}(末)?(?![报報会會记記])",
                lambda m: relative("weekend" if m[1] else "week"),
            ),
        ],
    },
)
