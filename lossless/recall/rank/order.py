"""Scoring the candidates, and putting them in order."""

from heapq import nlargest
from typing import NamedTuple

from lossless.recall.plan import Plan
from lossless.recall.rank import weights
from lossless.recall.rank.features import describe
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


def rank(plan: Plan, candidates: Candidates, needed: int | None) -> Ranking:
    matches, nearness = candidates.matches, candidates.nearness
    in_context = {i: weights.score(each) for i, each in describe(plan, candidates).items()}
    # The other matches come after these, so they need a score only if the page reaches them.
    is_full = (
        needed is not None
        and len(in_context.keys() - candidates.withdrawn) >= needed
        and not matches.passages
    )
    rest = set() if is_full else matches.ids - in_context.keys()
    scores = in_context | matches.scores(rest if nearness else matches.contenders(rest, needed))
    if nearness:
        scores = {record_id: each * nearness(record_id) for record_id, each in scores.items()}
    close = {line.id: line.similarity for line in candidates.similar if line.is_relevant}
    matching = matches.ids | (close.keys() & in_context.keys())
    context = in_context.keys() - matching
    _keep_below_answers(scores, context.intersection(candidates.turns), plan, candidates)
    in_order = {i: number for number, i in enumerate(reversed(candidates.in_order), 1)}
    scores = dict.fromkeys(in_order, 0.0) | scores

    def place(line: int) -> tuple[float, ...]:
        """Compared item by item. The greatest comes first, and of equals the newer."""
        place_in_time, pasted = in_order.get(line, 0), matches.passages.get(line, 0)
        is_first_rank = line not in candidates.withdrawn, place_in_time, pasted, line in in_context
        return *is_first_rank, scores[line], line in matching, line

    best = []
    for record_id in nlargest(len(scores) if needed is None else needed, scores, key=place):
        if record_id in matches.ids:
            best.append(Ranked(record_id, "exact", scores[record_id]))
        elif record_id in close:
            best.append(Ranked(record_id, "semantic", scores[record_id], close[record_id]))
        else:
            best.append(Ranked(record_id, "context", scores[record_id]))
    return Ranking(best, matching, context)


def _keep_below_answers(
    scores: dict[int, float], neighbours: set[int], plan: Plan, candidates: Candidates
) -> None:
    """A neighbour may answer a question better than a line with a stray word of it does.

    It never takes the place of speech that holds every term, or of any match for bare words.
    """
    matches = candidates.matches
    if plan.is_question:
        answers = matches.complete.intersection(candidates.turns)
    else:
        answers = matches.ids.intersection([*candidates.turns, *candidates.actions])
    if answers:
        lowest = min(scores[record_id] for record_id in answers)
        highest = max((scores[record_id] for record_id in neighbours), default=0)
        for record_id in neighbours:
            if scores[record_id] > lowest:
                # They keep their order among themselves.
                scores[record_id] = lowest * (1 - (highest - scores[record_id]) / highest / 1000)
