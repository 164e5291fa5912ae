"""Which lines hold enough of a prompt's words to be offered unasked.

A rare word says more than a common one. A word that no line holds counts as a rare one, since the
prompt may be about something that the memory lacks.
"""

import re
from collections.abc import Mapping, Set

from lossless.recall.plan import Term
from lossless.recall.retrieve.postings import Postings, union
from lossless.recall.retrieve.turns import Turn

_ENOUGH = 0.53  # so that one of two equally rare words is too little
_HELD_BY_A_NEIGHBOUR = 0.75
_WEIGHT_OF_A_FRAME = 0.4
# An answer rarely repeats "colour" of "what colour", or "add" of "add the flag as we agreed".
_FRAMES = (
    r"\b(?:what|which|how)(?: (?:kind|sort|type)s? of)? (\w+)",
    r"(?:^|[.!?,] )(?:(?:please|now|let's|i|can you) )?(\w+) (?:an?|the|my|our|this|that|it)\b",
)
# Nor do these say what it is about.
_VAGUE = """
    condition convention idea issue name plan planned problem rule scheme implement pick picked
    原因 理由 方式 方法 問題 実装 調べ 調べる おすすめ 问题 解决 解決 建议 建議 推荐 推薦 办法 辦法
"""


def among(
    ids: Set[int], prompt: str, terms: list[Term], turns: Mapping[int, Turn], postings: Postings
) -> set[int]:
    """Those of the lines that hold over half of the terms' weight, with their neighbours' help."""
    if not ids:
        return set()
    frames = {word for pattern in _FRAMES for word in re.findall(pattern, prompt.lower())}
    frames.update(_VAGUE.split())
    neighbours = {i: {turns[i].before, turns[i].after} - {0} for i in ids if i in turns}
    looked_at = set(ids).union(*neighbours.values())
    held, whole = dict.fromkeys(ids, 0.0), 0.0
    for term in terms:
        weight = postings.rarity(max(postings.count(term.query), 1))
        if term.text in frames:
            weight *= _WEIGHT_OF_A_FRAME
        whole += weight
        holders = union([postings.among(kind, term.query, looked_at) for kind in postings.kinds])
        for line in ids:
            if line in holders:
                held[line] += weight
            elif not holders.isdisjoint(neighbours.get(line, ())):
                held[line] += _HELD_BY_A_NEIGHBOUR * weight
    return {line for line in ids if held[line] > _ENOUGH * whole}
