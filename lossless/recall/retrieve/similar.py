"""What a search by meaning has found."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

_RELEVANT = 0.3
_STRONG = 0.45


class Similar(NamedTuple):
    id: int
    similarity: float  # the cosine
    strength: float  # on a scale from unrelated sentences (0) to the same sentence (1)

    @property
    def is_relevant(self) -> bool:
        return self.strength >= _RELEVANT

    @property
    def is_strong(self) -> bool:
        return self.strength >= _STRONG


class Meaning(NamedTuple):
    similar: tuple[Similar, ...] = ()  # closest first
    # The strength of any other lines. Those without a vector are left out.
    strengths: Callable[[Iterable[int]], dict[int, float]] = lambda ids: {}
    was_searched: bool = False
    notes: tuple[str, ...] = ()
