"""The order of an answer: by score, with what is current first and what repeats last."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from lossless.index.actions import Kind
from lossless.index.tokens import word_pattern
from lossless.recall import lexicon
from lossless.recall.evidence import Evidence
from lossless.recall.query import Query, SortOrder
from lossless.recall.rank import Ranked

# So many of the best lines are compared with each other. The rest follow by their scores.
_LEADING = 20
# A line repeats a better one that has this share of its pairs of words.
_SAME_WORDING = 0.8
_COST_OF_A_REPEAT = 3
_COST_OF_AN_ECHO = 1
# For a question about now, a later one of the first few leads if it follows up so surely.
_FIRST_FEW = 5
_SURELY_FOLLOWS = 0.4
_NEARLY_AS_WELL = 8


def order(query: Query, ranked: Iterable[Ranked]) -> list[Ranked]:
    """Return the lines in the order in which they are given."""
    lines = sorted(ranked, reverse=True)
    if query.order is not SortOrder.BEST or query.runs:
        return lines
    standing = {line.id: line for line in lines if line.stands}
    leading = _without_repeats(query, [line for line in lines[:_LEADING] if line.stands])
    leading = _current_first(leading) if "now" in query.cues else leading
    leading = _with_corrections(leading, standing)
    taken = {line.id for line in leading}
    return [*leading, *(line for line in lines if line.id not in taken)]


def _without_repeats(query: Query, lines: list[Ranked]) -> list[Ranked]:
    """Take the best line in turn, and mark down those that add little to it."""
    minds_echoes = "question" in query.cues and not query.names_speakers
    left, scores = {x.id: x for x in lines}, {x.id: x.score for x in lines}
    chosen = []
    while left:
        best = left.pop(max(left, key=scores.__getitem__))
        chosen.append(best)
        for line in left.values():
            if _repeats(line.evidence, best.evidence):
                scores[line.id] -= _COST_OF_A_REPEAT
            elif minds_echoes and _echoes(line.evidence, best):
                scores[line.id] -= _COST_OF_AN_ECHO
    return chosen


def _repeats(line: Evidence, better: Evidence) -> bool:
    if not (line.row.is_speech and better.span and line.text):
        return False
    own = _pairs_of_words(line.text)
    return len(own & _pairs_of_words(better.text)) >= _SAME_WORDING * len(own) > 0


@lru_cache(maxsize=256)
def _pairs_of_words(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(["", *word_pattern(text).findall(text)]))


def _echoes(line: Evidence, better: Ranked) -> bool:
    """Return whether it is the reply to a statement, with no word that the statement lacks."""
    is_its_reply = line.row.before == better.id and line.row.kind == Kind.REPLY
    return is_its_reply and not (better.evidence.row.asks or line.bits & ~better.evidence.bits)


def _current_first(lines: list[Ranked]) -> list[Ranked]:
    later = {
        line.id: line
        for line in lines[1:_FIRST_FEW]
        if line.id > lines[0].id
        and line.follows >= _SURELY_FOLLOWS
        and line.score > lines[0].score - _NEARLY_AS_WELL
    }
    return [*later.values(), *(line for line in lines if line.id not in later)]


def _with_corrections(lines: list[Ranked], standing: dict[int, Ranked]) -> list[Ranked]:
    """Put after each line the person's next turn, if that corrects it."""
    together: dict[int, Ranked] = {}
    for line in lines:
        together.setdefault(line.id, line)
        following = standing.get(line.evidence.row.after)
        if following and following.evidence.row.kind == Kind.REPLY:
            following = standing.get(following.evidence.row.after)
        if following and _corrects(following.evidence):
            together.setdefault(following.id, following)
    return list(together.values())


def _corrects(line: Evidence) -> bool:
    return line.row.kind == Kind.PROMPT and bool(re.match(lexicon.CORRECTING, line.text))
