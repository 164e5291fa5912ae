"""What was said, at other times, about a stretch of time."""

from lossless.recall.result import Hit
from lossless.scope import mentioned
from lossless.scope.sql import Scope, fetch
from lossless.sqlite import Connection

# A weekend is about each of its days. A week is not.
_CLOSE_FIT = 0.3


def hits(db: Connection, start: str, end: str, limit: int) -> list[Hit]:
    """The soonest first. A line such as "it rains today" is left out: it lies in its own time."""
    ids = mentioned.speaking_of(db, Scope(), None, start, end, _CLOSE_FIT)
    found = mentioned.best_fitting(db, ids, start, end)
    close = sorted(found, key=lambda i: (found[i].about.start, i))
    chosen: list[Hit] = []
    for at in range(0, len(close), 200):
        lines = fetch(db, close[at : at + 200])
        for line in map(lines.__getitem__, close[at : at + 200]):
            about = found[line.id].about
            if not (line.withdrawn or about.start <= line.ts < about.end):
                chosen.append(Hit(*line[:8], "range", start <= line.ts < end, None, about=about))
        if len(chosen) >= limit:
            break
    return chosen[:limit]
