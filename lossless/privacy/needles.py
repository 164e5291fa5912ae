"""Searching a text for many strings at once, in a time that does not grow with their number."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any

# Up to this many, a search for each is quicker than the automaton.
_FEW = 12
# The automaton holds only the start of each, since a needle can be a whole record.
_HEAD_CHARS = 32


class Needles:
    def __init__(self, needles: Iterable[str]) -> None:
        self._needles = sorted(filter(None, set(needles)))

    @classmethod
    def of_bytes(cls, needles: Iterable[bytes]) -> "Needles":
        """Return needles for `lines_in`."""
        return cls(needle.decode("latin-1") for needle in needles)

    def __bool__(self) -> bool:
        return bool(self._needles)

    def find(self, text: str) -> Iterator[tuple[int, str]]:
        """Yield the start and the needle of each occurrence, in no order. They may overlap."""
        if len(self._needles) <= _FEW:
            for needle in self._needles:
                at = -1
                while (at := text.find(needle, at + 1)) >= 0:
                    yield at, needle
            return
        for last, (length, needles) in self._automaton.iter(text):
            start = last + 1 - length
            for needle in needles:
                if len(needle) == length or text.startswith(needle, start):
                    yield start, needle

    def lines_in(self, content: bytes) -> list[tuple[int, int]]:
        """Return the start and end of each line that holds a needle, in order."""
        if len(self._needles) > _FEW:
            starts = sorted(start for start, _ in self.find(content.decode("latin-1")))
            return list(_lines(content, partial(_first_from, starts)))
        searches = (partial(content.find, each.encode("latin-1")) for each in self._needles)
        return sorted({line for search in searches for line in _lines(content, search)})

    def is_in(self, text: str) -> bool:
        return any(self.find(text))

    @cached_property
    def _automaton(self) -> Any:
        import ahocorasick

        by_head: dict[str, list[str]] = {}
        for needle in self._needles:
            by_head.setdefault(needle[:_HEAD_CHARS], []).append(needle)
        automaton = ahocorasick.Automaton()
        for head, needles in by_head.items():
            automaton.add_word(head, (len(head), needles))
        automaton.make_automaton()
        return automaton


def _lines(content: bytes, search: Callable[[int], int]) -> Iterator[tuple[int, int]]:
    """Yield the lines with a match. `search` gives the next from an offset on, or -1."""
    end = 0
    while end < len(content) and (at := search(end)) >= 0:
        end = content.find(b"\n", at) + 1 or len(content)
        yield content.rfind(b"\n", 0, at) + 1, end


def _first_from(starts: list[int], offset: int) -> int:
    at = bisect_left(starts, offset)
    return starts[at] if at < len(starts) else -1


def merged_spans(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return the starts and ends in order, with those that overlap joined."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def replaced(text: str, spans: list[tuple[int, int]], mask_for: Callable[[str], str]) -> str:
    """Return the text with a mask in the place of each span. They are in order."""
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done:start], mask_for(text[start:end])]
        done = end
    return "".join([*pieces, text[done:]])
