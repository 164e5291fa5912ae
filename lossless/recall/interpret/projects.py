"""A known project that a question names as a place, as in "what did I do in billing?"."""

import re
from collections.abc import Set

from lossless.index.tokens import fold
from lossless.when.text import QUOTED

# The name must end here, and not go on as in billing.py or billing-api.
_ENDS = r"(?![A-Za-z0-9_/-]|\.\w)"
_STARTS = r"(?<![A-Za-z0-9_./-])"
_PROJECT = r"(?:project|repo|repository|codebase|app)"
_WAYS_OF_NAMING = (
    rf"\b(?:in|on|for|from|with|within) (?:the |my |our )?NAME {_PROJECT}\b",
    rf"\b(?:in|on|for|from|within) (?:the )?{_PROJECT} NAME{_ENDS}",
    rf"\b(?:in|within) NAME{_ENDS}",
    rf"(?:(?<=\bdo )|(?<=\bdone ))on NAME{_ENDS}|^NAME: (?=wh|how)",
    rf"{_STARTS}NAME ?(?:の?(?:プロジェクト|リポジトリ)(?:での?|の)?|で(?![すし])の?)",
    rf"在 ?NAME{_ENDS} ?(?:项目|項目|專案|仓库)?[里裡中上]?",
    rf"{_STARTS}NAME ?(?:项目|項目|專案)[里裡中上的]?",
)


def take_project(text: str, names: Set[str]) -> tuple[str | None, str]:
    """The project's name, and the text without the words that name it."""
    folded = fold(text) if names else ""
    for name in sorted(filter(folded.__contains__, names), key=len, reverse=True):
        unquoted = QUOTED.sub(lambda quote: " " * len(quote[0]), text)
        for way in _WAYS_OF_NAMING:
            found = re.search(way.replace("NAME", re.escape(name)), unquoted, re.IGNORECASE)
            if found:
                return name, f"{text[: found.start()]} {text[found.end() :]}"
    return None, text
