"""English number words become digits, so that the rules need one form."""

import re
from collections.abc import Callable

_SMALL = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_SMALL_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"""
_TENS_WORDS = "twenty thirty forty fifty sixty seventy eighty ninety"
_TENS = {word: 10 * n for n, word in enumerate(_TENS_WORDS.split(), 2)}
_CARDINALS = {word: n for n, word in enumerate(_SMALL.split(), 1)} | _TENS
_ORDINALS = {word: n for n, word in enumerate(_SMALL_ORDINALS.split(), 1)}
_ORDINALS |= {word[:-1] + "ieth": n for word, n in _TENS.items()}


def _digits(match: re.Match[str]) -> str:
    tens, word = _TENS.get(match[1], 0), match[2]
    value = _CARDINALS.get(word) or _ORDINALS.get(word)
    if not value:
        return f"{tens}{match[0][len(match[1]) :]}" if tens else match[0]
    ending = "th" if word in _ORDINALS else ""
    if tens and value > 9:
        return f"{tens}{value}" if tens == 20 and not ending else f"{tens} {value}{ending}"
    return f"{tens + value}{ending}"


NUMBERS: list[tuple[str, Callable[[re.Match[str]], str]]] = [
    (
        r"\btwenty[ -]twenty[ -](one|two|three|four|five|six|seven|eight|nine)\b",
        lambda m: str(2020 + _CARDINALS[m[1]]),
    ),
    (
        rf"\b({'|'.join(_SMALL.split()[:12])}) (?=(?:fifteen|twenty|thirty|forty|fifty)\b)",
        lambda m: f"{_CARDINALS[m[1]]}:",
    ),
    (rf"\b(?:({'|'.join(_TENS)})[ -])?([efnost][a-z]{{2,10}})\b", _digits),
    (r"\b2 thousand (?:and )?(\d\d?)\b", lambda m: str(2000 + int(m[1]))),
    (
        r"\b([a1-9]) hundred(?: (?:and )?(\d\d?))?\b",
        lambda m: str(100 * int(m[1].replace("a", "1")) + int(m[2] or 0)),
    ),
    (r"\b(?:an?|1) ([a-z]+) or 2(?= ago| back)", lambda m: f"1 or 2 {m[1]}s"),
    (r" or so(?= ago| back)", lambda m: ""),
    # Every ordinal is spelt with "th", as in "1th".
    (r"(?<=\d)(?:st|nd|rd)\b", lambda m: "th"),
]
