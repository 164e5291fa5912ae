"""Searching a text for many strings at once, in a time that does not grow with their number."""

from collections.abc import Iterable, Iterator
from functools import cached_property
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
        """Return needles for `find_in_bytes`."""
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

    def find_in_bytes(self, content: bytes) -> Iterator[int]:
        """Yield the start of each occurrence, in no order."""
        return (start for start, _ in self.find(content.decode("latin-1")))

    def found_in(self, text: str) -> list[str]:
        """Return the needles that a text contains, the longest first."""
        found = {needle for _, needle in self.find(text)}
        return sorted(found, key=lambda needle: (-len(needle), needle))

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
