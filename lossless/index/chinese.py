"""Traditional characters as simplified ones, by OpenCC. It loads when Chinese is first met."""

import re
from functools import cache
from typing import Any

_HAN = "[\u3400-\u9fff\U00020000-\U0003134f]"


def simplified(text: str) -> str:
    """Convert to simplified characters one at a time, so that a part changes as the whole does."""
    if text.isascii() or max(text) < "\u3400":  # spares compiling the pattern for a curly quote
        return text
    return re.sub(_HAN, lambda match: _one(match[0]), text)


@cache
def _one(character: str) -> str:
    converted: str = _converter().convert(character)
    # These two are simplified already, though Taiwan uses them for other characters.
    return converted if len(converted) == 1 and character not in "么苧" else character


@cache
def _converter() -> Any:
    from opencc import OpenCC

    return OpenCC("tw2s")
