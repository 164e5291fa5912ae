"""Dates written in a way that no vocabulary knows, such as 19/Jul/2026 or 19 juillet 2026.

dateparser reads them. It is slow to load, so the patterns leave it only what is plainly a date.
"""

import re
from functools import lru_cache

from lossless.when.builders import dated
from lossless.when.en.patterns import MONTH
from lossless.when.language import Language
from lossless.when.moment import Moment

_START, _END = r"(?<![a-z\d_./-])", r"(?![a-z\d_]|[./-][a-z\d])"
_YEAR = r"(?:19|20)\d\d"
# The openings of the months' names in the languages below.
_FOREIGN_MONTH = (
    r"(?:jan|ene|gen|f[eé][bv]|m[aä][ragy]|maa|mai|mei|a[bpv]r|ju[nli]|giu|lug|a[uog][gûo]|se[pt]"
    r"|o[ckut]t|nov|d[eéi][cz])[a-zéûç]{0,7}"
)
_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl"]


@lru_cache(maxsize=32)
def _parsed(text: str, order: str) -> Moment | None:
    from dateparser.date import DateDataParser

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "DATE_ORDER": order}
    try:
        found = DateDataParser(_LANGUAGES, settings=settings).get_date_data(text).date_obj
    except (ValueError, OverflowError):
        return None
    return dated(year=found.year, month=found.month, day=found.day) if found else None


def _read(match: re.Match[str]) -> Moment | None:
    parts = re.findall(r"\d+|[^\W\d]+", match[0])
    order = "YMD" if len(parts[0]) == 4 and parts[0].isdigit() else "DMY"
    return _parsed(" ".join(parts), "MDY" if parts[0].isalpha() else order)


LANGUAGE = Language(
    script="[a-z]",
    rules={
        "": [
            (rf"{_START}\d\d?([-/.]?){MONTH}\1(?:{_YEAR}|\d\d){_END}", _read),
            (rf"{_START}{MONTH}([-/.])\d\d?\2(?:{_YEAR}|\d\d){_END}", _read),
            (rf"{_START}{_YEAR}([-/.]){MONTH}\1\d\d?{_END}", _read),
            (
                rf"{_START}\d\d?(?:\.|er|º)? (?:de )?(?!{MONTH}\b){_FOREIGN_MONTH}\.?"
                rf" (?:de )?{_YEAR}{_END}",
                _read,
            ),
        ]
    },
)
