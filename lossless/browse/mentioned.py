"""What was said, at other times, about a stretch of time."""

from lossless.recall.result import Hit
from lossless.recall.scope import mentioning
from lossless.recall.scope.sql import Range, Scope, fetch
from lossless.store.record import parse_ts
from lossless.store.sqlite import Connection

# A weekend is about each of its days. A week is not.
_CLOSE_FIT = 0.3
_MAX_PLANS = 200


def hits(db: Connection, start: str, end: str, limit: int, scope: Scope | None = None) -> list[Hit]:
    """Return the lines from other times that mention this range, the soonest first."""
    ids = mentioning.speaking_of(db, scope or Scope(), None, start, end, _CLOSE_FIT)
    found = mentioning.best_fitting(db, ids, start, end)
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


def plans(db: Connection, scope: Scope, start: str, now: str, end: str) -> list[Hit]:
    """Return the lines that looked forward to a time in this range which is not over `now`.

    The person's own come first, then the most exact, then the latest.
    """
    found = [
        (hit.role != "user", _days(hit.about), hit.about.start, -hit.id, hit)
        for hit in hits(db, start, end, _MAX_PLANS, scope)
        if hit.about and hit.ts < hit.about.start and hit.about.end > now
    ]
    return [each[-1] for each in sorted(found)]


def _days(span: Range) -> int:
    return max((parse_ts(span.end) - parse_ts(span.start)).days, 1)
