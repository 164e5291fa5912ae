"""Scoring a search's candidates, and putting them in order."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from lossless.index.actions import Kind
from lossless.recall import features, following
from lossless.recall.features import Features
from lossless.recall.query import SortOrder
from lossless.recall.scope.sql import IN_LIST, id_list
from lossless.recall.search import Search
from lossless.recall.weights import FOLLOWS_UP, WEIGHTS

# For a first or last time, the lines count that hold this share of what the best one holds.
_NEARLY_AS_GOOD = 0.7
# A longer call, such as a whole file that was written, holds words by chance.
_SHORT_CALL = 2000
_LEADING = 5


class Ranked(NamedTuple):
    """Compared field by field, and the greatest comes first."""

    stands: bool = True
    in_order: int = 0  # for a first or last time
    pasted: float = 0  # how much of a pasted text it holds
    score: float = 0
    id: int = 0
    match: str = "range"  # or exact, semantic or context
    in_range: bool = True
    similarity: float | None = None


def rank(search: Search, more: Mapping[int, Features] | None = None) -> list[Ranked]:
    """Return the pool, the best first. With `more`, only those lines, with those features too."""
    described = features.describe(search)
    if following.is_asked(search.query) and more is None and described:
        following.add(
            search, sorted(described, key=lambda i: (-score(search, i, described[i]), -i))
        )
        described = features.describe(search)
    if more is not None:
        described = {i: each | more[i] for i, each in described.items() if i in more}
    query = f"select id from records where withdrawn and id {IN_LIST}"
    withdrawn = {i for (i,) in search.db.execute(query, (id_list(described),))}
    in_order = {line: place for place, line in enumerate(_in_order(search, described), 1)}
    ranked = []
    for line, each in described.items():
        match = (
            "exact" if search.is_match(line) else "semantic" if line in search.close else "context"
        )
        first = line not in withdrawn, in_order.get(line, 0), search.passages.get(line, 0)
        similarity = search.close[line] if match == "semantic" else None
        ranked.append(Ranked(*first, score(search, line, each), line, match, True, similarity))
    return _current_first(search, sorted(ranked, reverse=True))


def _current_first(search: Search, ranked: list[Ranked]) -> list[Ranked]:
    # A good line that follows up the best one may have outdated it, and so goes ahead of it.
    later = [
        line
        for line in ranked[1:_LEADING]
        if line.stands
        and line.id > ranked[0].id
        and score(search, line.id, search.follows.get(line.id, {})) >= FOLLOWS_UP
    ]
    lifted = {
        x.id: x._replace(score=ranked[0].score + 1e-3 * (len(later) - at))
        for at, x in enumerate(later)
    }
    return sorted((lifted.get(line.id, line) for line in ranked), reverse=True)


def score(search: Search, line: int, described: Features) -> float:
    column, total = bool(search.meaning), 0.0
    for name, amount in described.items():
        if amount and name in WEIGHTS:
            total += WEIGHTS[name][column] * amount
    return round(total, 6)


def _in_order(search: Search, ids: Iterable[int]) -> list[int]:
    """Return the lines that count for "when did we last …" or "the first time …", the best last."""
    query, rows = search.query, search.rows
    if query.order is SortOrder.BEST:
        return []
    worth = {i: search.passages.get(i) or search.coverage[search.term_bits[i]] for i in ids}
    enough = _NEARLY_AS_GOOD * max(worth.values(), default=0)
    good = {i for i in worth if worth[i] >= enough and search.is_match(i)}
    on_the_file = search.touching & worth.keys()
    preferred = [
        {i for i in on_the_file if rows[i].kind == Kind.EDIT and "change" in query.cues},
        {i for i in good if rows[i].kind == Kind.COMMAND and "command" in query.cues},
        {i for i in good if rows[i].kind >= Kind.PROMPT and "why" in query.cues},
        on_the_file,
        {
            i
            for i in good
            if rows[i].kind >= Kind.PROMPT or (rows[i].kind and rows[i].length < _SHORT_CALL)
        },
    ]
    chosen = id_list(next(filter(None, preferred), good))
    lines = search.db.execute(
        f"select ts, id, actor from records where id {IN_LIST}", (chosen,)
    ).fetchall()
    lines = [line for line in lines if line[2] in query.speakers] or lines
    return [line for _, line, _ in sorted(lines, reverse=query.order is SortOrder.OLDEST)]
