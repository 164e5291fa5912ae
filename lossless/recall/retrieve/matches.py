"""What a question's words have found."""

from collections.abc import Iterable
from typing import NamedTuple

from lossless.recall import effort
from lossless.recall.plan import Term
from lossless.recall.retrieve.postings import Postings
from lossless.recall.retrieve.shortlist import Shortlist


class Holders(NamedTuple):
    """The lines that hold one clue, and what that is worth."""

    weight: float
    ids: set[int]
    query: str | None = None


class Unlisted(NamedTuple):
    """What it takes to find out about the lines that a shortlist leaves out."""

    postings: Postings
    shortlist: Shortlist
    with_a_common_clue: int


class Matches(NamedTuple):
    ids: set[int]
    speech: set[int]  # those of them that are speech
    holders: list[Holders]
    several: set[int]  # hold more than one clue
    literal: set[int]  # hold a piece of code, or a wording, as typed
    complete: set[int]  # hold every term
    most_terms: set[int]  # hold more than half of them
    coverage: float  # the largest share of the terms that one line holds
    passages: dict[int, float]  # how much of a pasted text each line holds
    unheld: list[Term]
    notes: tuple[str, ...] = ()
    unlisted: Unlisted | None = None

    def count_unlisted(self) -> int:
        """How many more lines match than `ids` holds. None of them can be among the best."""
        if not self.unlisted:
            return 0
        listed = self.unlisted.shortlist.listed_with_a_common_clue()
        return self.unlisted.with_a_common_clue - len(listed)

    def knowing(self, ids: Iterable[int]) -> "Matches":
        """With the clues of these lines too, if they were left off the shortlist."""
        if not self.unlisted:
            return self
        postings, shortlist, _ = self.unlisted
        shortlist.add(set(ids))
        all_ids = self.ids | shortlist.listed_with_a_common_clue()
        holders = [
            each._replace(ids=shortlist.holding(each.query)) if each.query else each
            for each in self.holders
        ]
        return self._replace(ids=all_ids, speech=postings.speech_among(all_ids), holders=holders)

    def scores(self, ids: Iterable[int]) -> dict[int, float]:
        """By their own words alone."""
        scores = dict.fromkeys(ids, 0.0)
        wanted = set(scores)
        for weight, holders, _ in self.holders:
            with effort.counted():
                for record_id in holders & wanted:
                    scores[record_id] += weight
        return scores

    def contenders(self, among: set[int], count: int | None) -> set[int]:
        """A subset of `among` that is sure to hold its best `count` by words."""
        if count is None or count >= len(among) or not self.holders:
            return among
        contenders = self.several.union(self.literal, self.passages) & among
        singles = among - contenders
        # Lines that hold one and the same clue tie, so only the newest can be among the best.
        for holders in self.holders:
            contenders.update(sorted(holders.ids & singles, reverse=True)[:count])
        return contenders
