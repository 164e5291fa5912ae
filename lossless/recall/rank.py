"""Scoring a search's candidates."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from lossless.index.actions import Kind
from lossless.recall import evidence, features
from lossless.recall.evidence import Evidence
from lossless.recall.features import Features
from lossless.recall.query import SortOrder
from lossless.recall.scope.sql import IN_LIST, id_list
from lossless.recall.search import Row, Search
from lossless.recall.weights import WEIGHTS

# For a first or last time, the lines count that hold this share of what the best one holds.
_NEARLY_AS_GOOD = 0.7
# A longer call, such as a whole file that was written, holds words by chance.
_SHORT_CALL = 2000


class Ranked(NamedTuple):
    """Compared field by field, and the greatest comes first."""

    stands: bool = True
    in_order: int = 0  # for a first or last time
    pasted: float = 0  # how much of a pasted text it holds
    score: float = 0
    id: int = 0
    match: str = "range"  # or exact, semantic or context
    in_range: bool = True
    evidence: Evidence = Evidence(Row(Kind.OUTPUT, 0, 0))  # none, for a line that was not scored
    follows: float = 0  # how surely it follows up one of the best lines


def rank(
    search: Search, more: Mapping[int, Features] | None = None, known: Iterable[Ranked] = ()
) -> list[Ranked]:
    """Return the pool, the best first. With `more`, only those lines, with those signals too.

    `known` is an earlier ranking of the same search, whose evidence need not be gathered again.
    """
    found = {each.id: each.evidence for each in known}
    found |= evidence.gather(search, search.pool - found.keys())
    described = features.describe(search, found)
    if more is not None:
        described = {i: each | more[i] for i, each in described.items() if i in more}
    in_order = {line: place for place, line in enumerate(_in_order(search, described), 1)}
    column = column_for(search)
    ranked = (
        Ranked(
            stands=not found[line].is_withdrawn,
            in_order=in_order.get(line, 0),
            pasted=search.words.pasted.get(line, 0),
            score=score(column, line, each),
            id=line,
            match=_match(search, line),
            evidence=found[line],
            follows=search.follows.get(line, 0),
        )
        for line, each in described.items()
    )
    return sorted(ranked, reverse=True)


def column_for(search: Search) -> int:
    """Return which of `weights.COLUMNS` suits the search."""
    return 2 * search.is_of_work + bool(search.meaning)


def score(column: int, line: int, described: Features) -> float:
    """Return the sum of a line's signals times their weights. The fit listens in on this."""
    total = sum(WEIGHTS[name][column] * x for name, x in described.items() if x and name in WEIGHTS)
    return round(total, 6)


def _match(search: Search, line: int) -> str:
    if search.words.is_match(line):
        return "exact"
    return "semantic" if line in search.close else "context"


def _in_order(search: Search, ids: Iterable[int]) -> list[int]:
    """Return the lines that count for "when did we last …" or "the first time …", the best last."""
    query, rows = search.query, search.rows
    if query.order is SortOrder.BEST:
        return []
    worth = {
        i: search.words.pasted.get(i) or search.words.coverage[search.words.bits[i]] for i in ids
    }
    enough = _NEARLY_AS_GOOD * max(worth.values(), default=0)
    good = {i for i in worth if worth[i] >= enough and search.words.is_match(i)}
    on_the_file = search.words.touching & worth.keys()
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
