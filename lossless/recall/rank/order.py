"""Scoring the candidates, and putting them in order."""

from heapq import nlargest
from typing import NamedTuple

from lossless.recall.plan import Plan
from lossless.recall.rank import weights
from lossless.recall.rank.features import Features, describe
from lossless.recall.retrieve.candidates import Candidates


class Ranked(NamedTuple):
    id: int
    match: str  # exact, semantic, context or range
    score: float = 0
    similarity: float | None = None
    in_range: bool = True


class Ranking(NamedTuple):
    best: list[Ranked]  # as many as were needed
    matching: set[int]  # all that hold a term or are close in meaning
    context: set[int]  # all that only stand beside such a line


def score(features: Features) -> float:
    total = sum(weights.EVIDENCE[name] * amount for name, amount in features.evidence.items())
    for name, degree in features.traits.items():
        total *= weights.FACTORS[name] ** degree
    return total


def rank(plan: Plan, candidates: Candidates, needed: int | None) -> Ranking:
    """Literal matches first, then lines ranked in context, then the rest. Ties go to the newer."""
    matches, nearness = candidates.matches, candidates.nearness
    in_context = {i: score(features) for i, features in describe(plan, candidates).items()}
    rest = matches.ids - in_context.keys()
    by_words = matches.scores(rest if nearness else matches.contenders(rest, needed))
    for record_id in by_words.keys() - matches.speech:
        by_words[record_id] *= weights.FACTORS["action"]
    scores = in_context | by_words
    if nearness:
        scores = {record_id: each * nearness(record_id) for record_id, each in scores.items()}

    def place(record_id: int) -> tuple[bool, bool, float, int]:
        return record_id in matches.literal, record_id in in_context, scores[record_id], record_id

    close = {line.id: line.similarity for line in candidates.similar if line.is_relevant}
    best = []
    for record_id in nlargest(len(scores) if needed is None else needed, scores, key=place):
        if record_id in matches.ids:
            best.append(Ranked(record_id, "exact", scores[record_id]))
        elif record_id in close:
            best.append(Ranked(record_id, "semantic", scores[record_id], close[record_id]))
        else:
            best.append(Ranked(record_id, "context", scores[record_id]))
    matching = matches.ids | (close.keys() & in_context.keys())
    return Ranking(best, matching, context=in_context.keys() - matching)
