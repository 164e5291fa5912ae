"""Showing remembered text without letting it act."""

import re
from collections.abc import Sequence

from lossless.record import OWN_TAG, well_formed

# Control codes but tab and line feed, and the overrides that reorder text.
_ACTIVE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"


def visible(text: str) -> str:
    """Spell out what a terminal would obey."""
    if text.isprintable():
        return text
    text = well_formed(text).replace("\r\n", "\n")
    return re.sub(_ACTIVE, lambda match: ascii(match[0])[1:-1], text)


def inert(text: str) -> str:
    """For a model: the text can neither close our wrapper nor open one of its own."""
    text = visible(text)
    return re.sub(rf"(?i)<(?=\s*/?\s*{OWN_TAG})", "‹", text) if "<" in text else text


def one_line(text: str, width: int) -> str:
    line = " ".join(text[: width * 20].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def counted(number: int, noun: str) -> str:
    """Such as "1 line" or "2,000 lines"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def some_of(items: Sequence[object], most: int = 20, separator: str = " ") -> str:
    """The first items, and an ellipsis if there are more."""
    shown = [str(item) for item in items[:most]]
    if len(items) > most:
        shown.append("…")
    return separator.join(shown)


def byte_size(size: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if size < 1000:
            return f"{size:.0f} {unit}" if unit == "bytes" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"
