"""Cutting a text into passages: spans of a few hundred characters that end where the text does."""

import re
from collections.abc import Iterator

from xxhash import xxh3_64_intdigest

# In UTF-8, so that a passage says about as much in Japanese or Chinese as in English.
MAX_BYTES = 600
# A shorter paragraph, such as a heading, goes with what follows it.
MIN_BYTES = 200
_PARAGRAPH = re.compile(r"\n[ \t\r]*\n\s*")
# Where a long paragraph may be cut, the best first: a line, a sentence, a clause, a word.
_BREAKS = tuple(
    map(re.compile, (r"\n\s*", r"[.!?][\"')]*\s+|[。！？][」』）]*", r"[,;:]\s+|[、，；]", r"\s+"))
)
# A hash, an id, or a path that ends in one. It means nothing, and differs each time.
_MAY_BE_OPAQUE = re.compile("[0-9a-f][0-9a-f-]{23}")
_OPAQUE = re.compile(rf"(?<![!-~])(?=[!-~]*{_MAY_BE_OPAQUE.pattern})[!-~]+")


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each passage. Together they hold all but the space between."""
    start = 0
    while start < len(text):
        window = text[start : start + MAX_BYTES + 1]
        most = len(window.encode()[:MAX_BYTES].decode(errors="ignore"))
        end = start + _first_passage(window, most)
        yield start, start + len(text[start:end].rstrip())
        start = end


def _first_passage(window: str, most: int) -> int:
    """Return the length of the passage that the window begins with, which is `most` or less."""
    least = most * MIN_BYTES // len(window[:most].encode())
    paragraph = _PARAGRAPH.search(window, least)
    if paragraph and paragraph.start() <= most:
        return paragraph.end()
    if len(window) <= most:
        return most
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(window, least, most)]:
            return ends[-1]
    return most


def as_embedded(passage: str) -> str:
    """Return the text that stands for a passage. Those that share one share a vector."""
    if not _MAY_BE_OPAQUE.search(passage):
        return passage
    return _OPAQUE.sub("", passage).strip() or passage


def digest(embedded: str) -> int:
    """Return the number under which the vector of such a text is stored."""
    return xxh3_64_intdigest(embedded.encode()) - (1 << 63)
