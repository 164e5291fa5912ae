"""The few lines that can rank first, where a word is held by too many to list them all.

Lines that hold the same clues tie, and the newer wins. So it is enough to list every holder of a
rare clue, and the newest holders of each combination of the common ones. The rest are counted.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from lossless.recall.plan import Clue
from lossless.recall.retrieve.postings import Postings, union
from lossless.scope.sql import Scope

# More actions are listed, since the few calls that matter lie among many outputs.
LISTED_SPEECH = 250
_LISTED_ACTIONS = 3000
_RARE = 2  # times the number that would be listed
# The rarest so many are tried in every combination. The others are tried alone, and together.
_MOST_COMBINED = 4


class End(NamedTuple):
    """A part of the scope, and the end of it whose lines win a tie."""

    part: Scope
    is_newest: bool = True


class Shortlist:
    """Stands in for the postings: of a common query, it gives only the holders that are listed."""

    def __init__(self, postings: Postings) -> None:
        self._postings = postings
        self._listed: dict[str, set[int]] = {kind: set() for kind in postings.kinds}
        # For each type and common query: the lines for which it is known, and those that hold it.
        self._settled: dict[tuple[str, str], set[int]] = {}
        self._holders: dict[tuple[str, str], set[int]] = {}
        self._finders: dict[str, list[str]] = {}

    def is_common(self, kind: str, query: str) -> bool:
        if (kind, query) in self._holders:
            return True
        if self._postings.if_at_most(kind, query, _RARE * _how_many(kind)) is not None:
            return False
        self._settled[kind, query], self._holders[kind, query] = set(), set()
        return True

    def add(self, ids: set[int]) -> None:
        for listed in self._listed.values():
            listed |= ids

    def add_the_best(self, clues: Sequence[Clue], ends: Sequence[End]) -> None:
        for kind, listed in self._listed.items():
            common = [clue for clue in clues if self.is_common(kind, clue.query)]
            for clue in clues:
                if clue.finds and clue not in common:
                    listed |= self._postings.holding_in(kind, clue.query)
            self._finders[kind] = [clue.query for clue in common if clue.finds]
            common.sort(key=lambda clue: self._postings.count_in(kind, clue.query) / clue.weight)
            for end in ends:
                self._add_combinations(kind, common, end)

    def _add_combinations(self, kind: str, common: list[Clue], end: End) -> None:
        combined, others = common[:_MOST_COMBINED], common[_MOST_COMBINED:]
        sizes = range(1, len(combined) + 1)
        groups = [group for size in sizes for group in combinations(combined, size)]
        seen = self._add_groups(kind, groups, end)
        # A line among the newest for some clues is so too for those and any other that it holds.
        for clue in combined:
            self._settled[kind, clue.query] |= seen
        if others:
            self._add_groups(kind, [tuple(common), *((clue,) for clue in others)], end)

    def _add_groups(self, kind: str, groups: list[tuple[Clue, ...]], end: End) -> set[int]:
        seen: set[int] = set()
        unheld: list[set[Clue]] = []
        for group in groups:
            if not any(clue.finds for clue in group) or any(x <= set(group) for x in unheld):
                continue
            query = " AND ".join(f"({clue.query})" for clue in group)
            found = self._postings.first(
                kind, query, _how_many(kind), end.part, newest=end.is_newest
            )
            if not found:
                unheld.append(set(group))
            for clue in group:
                self._holders[kind, clue.query] |= found
            seen |= found
        self._listed[kind] |= seen
        return seen

    def holding(self, query: str) -> set[int]:
        return union([self._holding_in(kind, query) for kind in self._listed])

    def _holding_in(self, kind: str, query: str) -> set[int]:
        if not self.is_common(kind, query):
            return self._postings.holding_in(kind, query)
        holders, settled = self._holders[kind, query], self._settled[kind, query]
        unknown = self._listed[kind] - settled - holders
        if unknown:
            holders |= self._postings.among(kind, query, unknown)
            settled |= unknown
        return holders

    def count_with_a_common_clue(self) -> int:
        """How many lines one of those finds, listed or not."""
        return sum(
            self._postings.count_in(kind, " OR ".join(queries))
            for kind, queries in self._finders.items()
            if queries
        )

    def listed_with_a_common_clue(self) -> set[int]:
        finders = self._finders.items()
        return union([self._holding_in(kind, q) for kind, queries in finders for q in queries])


def _how_many(kind: str) -> int:
    return LISTED_SPEECH if kind == "text" else _LISTED_ACTIONS
