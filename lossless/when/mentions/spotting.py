"""Cutting out of a line the words that may be a time."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lossless.when.language import any_of

_MAX_CHARS = 6000
_WEEKDAYS = """monday tuesday wednesday thursday friday saturday sunday
    mon tue tues wed thu thur thurs fri sat"""
_MONTHS = """january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec"""
# Every English phrase that counts holds one of these, or a number.
_KEY_WORDS = f"""{_WEEKDAYS} {_MONTHS} today tonight tomorrow yesterday ago week weeks weekend month
    months year years days night morning afternoon evening spring summer autumn fall winter
    weekends christmas easter thanksgiving halloween valentine tmrw fortnight quarter""".split()
_DAYS_OF_A_MONTH = [
    f"{day}{ending}"
    for days, ending in (([1, 21, 31], "st"), ([2, 22], "nd"), ([3, 23], "rd"))
    for day in days
] + [f"{day}th" for day in (*range(4, 21), *range(24, 31))]
_KEY_WORDS += _DAYS_OF_A_MONTH
# Alone, these name no time.
_NOUNS = frozenset(
    """week weeks weekend month months year years days night morning afternoon evening spring summer
    autumn fall winter may march mar christmas easter thanksgiving halloween weekends
    quarter sat wed mon""".split()  # noqa: SIM905
)
_OTHER_WORDS = """the a an of on in at by to and or from now last next this past coming every each
    black good early late mid end before after half few couple several back day nights hour hours
    minutes noon midnight am pm around between first second third fourth fifth one two three four
    five six seven eight nine ten eleven twelve fifteen twenty thirty eve until due till over
    through thru for later rest upcoming new q1 q2 q3 q4 commencing beginning starting ending w/c"""
_IN_A_PHRASE = frozenset([*_KEY_WORDS, *_OTHER_WORDS.split()])
_KEYS = frozenset(_KEY_WORDS)
_NUMBER = (
    r"\d{1,4}(?:st|nd|rd|th|[ap]m)?|\d\d?:\d\d(?:[ap]m)?|\d{1,4}[-/]\d\d?(?:[-/]\d{1,4})?"
    r"|\d\d?\.\d\d?\.\d{4}"
)
_WEEKDAY_NAMES = frozenset(_WEEKDAYS.split())
_MONTH_NAMES = frozenset(_MONTHS.split())
_AROUND_A_WORD = ".,!?;:()\"'“”*…"
_AS_SPACES = bytes(code if chr(code).isalnum() and code < 128 else 32 for code in range(256))
_KEYS_AS_BYTES = frozenset(word.encode() for word in _KEY_WORDS)

_CJK_KEYS = "日 月 年 天 曜 週 周 晚 晩 朝 夜 早 期 拜 号 號 节 節 盆"
_CJK_WORDS = "きのう あした しあさって あさって おととい ゆうべ けさ ゴールデンウィーク クリスマス"
_CJK_WORDS += " お盆 お正月"
# Holidays whose names hold none of the keys, or characters that no other phrase has.
_CJK_WORDS += """ 大晦日 大みそか 元旦 元日 平安夜 跨年夜 除夕 クリスマスイブ クリスマス・イブ
    クリスマスイヴ 成人の日 建国記念の日 昭和の日 みどりの日 こどもの日 海の日 山の日 敬老の日
    スポーツの日 文化の日 勤労感謝の日 母の日 父の日"""
_CJK_PHRASE = (
    rf"(?:{any_of(_CJK_WORDS.split())}|[0-9０-９〇零一二三四五六七八九十两兩数數几幾半/]"
    rf"|[{''.join(_CJK_KEYS.split())}星礼禮今昨明去来來先再々前後后上下这這本个個大午間時时点點分末旬初底中"
    r"ヶかカの第次毎每春夏秋冬火水木金土度未国國庆慶端圣聖诞誕]|この|これから|接下|明け)+"
)
_A_DATE_WITH_A_SLASH = (
    r"(?:\b(?:on|by|until|due|from)|(?:scheduled|postponed|booked|planned) (?:for|to)) \d\d?/"
    r"|\d/\d+/\d"
)
_LOGGED = (
    r"(?m)^(?:[ \t]{4}|\s*(?:\$ |[\[{|+]|\d{4}[-/]\d\d[-/]\d\d[T ]\d)|.*(?:\d:\d\d:\d\d"
    r"|\b(?:DEBUG|INFO|WARN|ERROR)\b)).*"
)


class Snippet(NamedTuple):
    start: int
    end: int
    text: str  # starts as the line does there. It may go on with what the grammar needs to see.
    needs_the_future: bool = False


def words_to_look_for() -> list[str]:
    """Return words of which every snippet has one, so that the word index can skip other lines."""
    numbers = [*range(1, 32), *(f"0{n}" for n in range(1, 10)), *range(1900, 2100)]
    return [*_KEY_WORDS, *map(str, numbers), *_CJK_KEYS.split(), *_CJK_WORDS.split()]


def prose_of(text: str) -> str:
    """Return the text without code and pasted logs."""
    text = text[:_MAX_CHARS]
    if "`" in text:
        text = re.sub(r"(?s)```.*?(?:```|\Z)|`[^`\n]*`", "·", text)
    if "\n" in text or (":" in text and re.search(r"\d:\d\d:\d\d|[A-Z]{4}", text)):
        text = re.sub(_LOGGED, "·", text)
    return text


def snippets(prose: str) -> Iterator[Snippet]:
    lowered = prose.lower()
    if len(lowered) == len(prose):
        yield from _in_english(lowered)
    if not prose.isascii() and re.search("[ぁ-鿿]", prose):
        yield from _in_japanese_or_chinese(prose)


def _in_english(lowered: str) -> Iterator[Snippet]:
    # In bytes and sets, which takes a fifth of the time of a pattern for the same words.
    tokens = lowered.encode("ascii", "replace").translate(_AS_SPACES)
    keys = _KEYS_AS_BYTES.intersection(tokens.split())
    has_digits = len(tokens.translate(None, b"0123456789")) < len(tokens)
    if not (keys or has_digits):
        return
    padded = b" " + tokens + b" "
    places = [at for key in keys for at in _places_of(b" " + key + b" ", padded)]
    if has_digits:
        places += (found.start() for found in re.finditer(r"\b(?:(?:19|20)\d\d|\d\d?/\d)", lowered))
    done = 0
    for at in sorted(places):
        if at >= done:
            start, done = _start_of(lowered, at, done), _end_of(lowered, at)
            snippet = _snippet(lowered, start, done) if start <= at < done else None
            if snippet:
                yield snippet


def _places_of(word: bytes, text: bytes) -> Iterator[int]:
    at = text.find(word)
    while at >= 0:
        yield at
        at = text.find(word, at + 1)


def _belongs(word: str) -> bool:
    if word in _IN_A_PHRASE:
        return True
    if word[:1].isdigit():
        return bool(re.fullmatch(_NUMBER, word))
    return word.startswith("mid-") or (word.endswith(("'s", "’s")) and word[:-2] in _KEYS)


def _start_of(text: str, at: int, earliest: int) -> int:
    """Go back over the words that may belong to a phrase. Punctuation ends one."""
    start = max(text.rfind(" ", 0, at), text.rfind("\n", 0, at)) + 1
    while start - 1 > earliest and text[start - 1] == " ":
        before = text.rfind(" ", earliest, start - 1) + 1 or earliest
        word = text[before : start - 1]
        bare = word.rpartition("\n")[2].lstrip(_AROUND_A_WORD)
        if not _belongs(bare):
            break
        start -= len(bare) + 1
        if bare != word:
            break
    while start < at and text[start] in _AROUND_A_WORD:
        start += 1
    return start


def _end_of(text: str, at: int) -> int:
    """Return `at` itself if its word is part of something else, such as a path or a version."""
    end, start = at, max(text.rfind(" ", 0, at), text.rfind("\n", 0, at)) + 1
    while True:
        after = text.find(" ", start)
        chunk = text[start : after if after >= 0 else None]
        word = chunk.partition("\n")[0].partition("—")[0].rstrip(_AROUND_A_WORD)
        if not _belongs(word if end > at else word.lstrip(_AROUND_A_WORD)):
            return end
        end = start + len(word)
        if after < 0 or not _goes_on(word, chunk[len(word) :], text[after + 1 : after + 12]):
            return end
        start = after + 1


def _goes_on(word: str, punctuation: str, following: str) -> bool:
    # Punctuation ends a phrase, but not in "July 4, 2026", "Monday, July 6" or "Sept. 12".
    is_a_number = following[:1].isdigit()
    if punctuation == ",":
        is_a_month = following.partition(" ")[0].rstrip(".") in _MONTH_NAMES
        is_a_day = bool(re.match(r"the \d", following))
        return is_a_number or (word in _WEEKDAY_NAMES and (is_a_month or is_a_day))
    if punctuation == ".":
        return is_a_number and word in _MONTH_NAMES and len(word) <= len("sept")
    return not punctuation


def _snippet(lowered: str, start: int, end: int) -> Snippet | None:
    text = lowered[start:end]
    if (
        text.rpartition(" ")[2] in _NOUNS
        and text.partition(" ")[0] in ("a", "the", *_NOUNS)
        and text.count(" ") < 2
        and not text.startswith(("mon ", "wed "))
    ):
        return None
    if "/" in text.replace("w/c", "") and not re.search(
        _A_DATE_WITH_A_SLASH, lowered[max(start - 16, 0) : end]
    ):
        return None  # a fraction, or a score
    length = "in " in text and re.search(
        r"\bin ((?:\w+ ){1,3}(?:day|week|fortnight|month|year)s?)$", text
    )
    if length and not re.search(r"\b(?:the|last|next|this|ago)\b", length[1]):
        # "In two weeks" is a time to come, unless it says how long something took.
        return Snippet(start, end, f"{text} from now", needs_the_future=True)
    # The next word tells "may 5" from "may 5 people".
    is_doubtful = re.search(
        r"(?:\d(?:st|nd|rd|th)?|first|second|third|may|march|christmas|easter)$", text
    )
    following = lowered[end : end + 20].split(" ")[:2] if is_doubtful else ()
    return Snippet(start, end, text + " ".join(following))


def _in_japanese_or_chinese(prose: str) -> Iterator[Snippet]:
    keys = (*_CJK_KEYS.split(), *_CJK_WORDS.split())
    for found in re.finditer(_CJK_PHRASE, prose):
        is_a_date = "/" in found[0] and prose[found.end() : found.end() + 1] in ("に", "(", "（")
        if is_a_date or (len(found[0]) > 1 and any(key in found[0] for key in keys)):
            # With a character on each side, by which the grammar knows 明日香 and 说明天.
            start, end = max(found.start() - 1, 0), found.end() + 1
            yield Snippet(start, min(end, len(prose)), prose[start:end])
