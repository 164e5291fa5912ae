"""Conversations as time, such as "last time" or "our first session"."""

from lossless.when.builders import sessions
from lossless.when.en.patterns import COUNT, ENDS_CLAUSE, count_in
from lossless.when.language import Rule
from lossless.when.numeric import MEASURE

_TALK = r"(?:session|conversation|chat|discussion|talk)"
_NUMBERED = r"(?:session|conversation|discussion|(?<!we )chat)"
_WE_TALKED = r"(?: (?:that )?we(?:'ve)? (?:talked|spoke|chatted|met)(?! about| of))"


RULES: dict[str, list[Rule]] = {
    "session|conversation|chat|discussion|talk|time|before": [
        (
            rf"(?:(?:our|the|my) )?(?:very )?(\d{{1,4}})th {_TALK}s?",
            lambda m: sessions(int(m[1])),
        ),
        (rf"(?:the )?1th time{_WE_TALKED}", lambda m: sessions(1)),
        (
            rf"{_NUMBERED} (?:number |#)?(\d{{1,4}})(?!{MEASURE}| {_TALK})",
            lambda m: sessions(int(m[1])),
        ),
        (
            rf"{_NUMBERED}s? (\d{{1,4}}) ?(?:through|thru|to|and|[-–]) ?"
            rf"(?:{_TALK} )?(\d{{1,4}})",
            lambda m: sessions(int(m[1]), int(m[2])),
        ),
        (
            rf"(?:our |the )?(\d{{1,4}})th (?:through|thru|to|and) "
            rf"(?:our |the )?(\d{{1,4}})th {_TALK}s?",
            lambda m: sessions(int(m[1]), int(m[2])),
        ),
        (rf"{COUNT} {_TALK}s? (?:ago|back)", lambda m: sessions(-int(count_in(m[1])[0]))),
        (
            rf"(?:our |the )?(?:(1th)|last|past|previous) {COUNT} {_TALK}s",
            lambda m: (
                sessions(1, int(count_in(m[2])[0]))
                if m[1]
                else sessions(-int(count_in(m[2])[0]), -1)
            ),
        ),
        (
            rf"(?:our |the |my )?(?:last|previous|latest|most recent) {_TALK}"
            rf"|(?<!the )last time(?! (?:i|we|you|he|she|they|it)\b)"
            rf"|(?:the )?last time(?:{_WE_TALKED}|{ENDS_CLAUSE})",
            lambda m: sessions(-1),
        ),
        (
            rf"(?:the )?(?:{_TALK}|time|1) before (?:the )?last(?: 1)?"
            rf"|(?:our |the )?(?:2th[ -](?:to[ -])?last|penultimate) {_TALK}",
            lambda m: sessions(-2),
        ),
    ],
}
