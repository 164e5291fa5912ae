"""Errors that several sessions met."""

from collections import defaultdict
from collections.abc import Iterator

from lossless.recall.complaints import rarity
from lossless.recall.fixes import Run

_MOSTLY = 0.6


def grouped(runs: list[Run]) -> Iterator[tuple[str, list[Run]]]:
    """Yield each error's key and the runs that printed it, those of the most sessions first."""
    by_key = defaultdict(list)
    for run in runs:
        for key in run.complaints:
            by_key[key].append(run)
    sessions = {key: len({run.session for run in its}) for key, its in by_key.items()}
    failures = {key: sum(run.failed for run in its) for key, its in by_key.items()}
    explained: set[int] = set()
    for key in sorted(by_key, key=lambda key: (-sessions[key], -failures[key], -rarity(key))):
        own = {run.id for run in by_key[key]}
        # A line that mostly comes with a commoner one is the same error.
        if sessions[key] > 1 and len(own & explained) < _MOSTLY * len(own):
            explained |= own
            yield key, by_key[key]
