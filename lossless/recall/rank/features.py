"""What speaks for each candidate, by the names in `weights`.

A line earns each clue once: in full if it holds the clue, and otherwise from the nearest
neighbour that does. Its session adds a little for each clue that it holds anywhere.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from math import log1p
from typing import NamedTuple

from lossless.index.rollups import name_key
from lossless.recall.plan import Plan
from lossless.recall.retrieve.candidates import Candidates
from lossless.recall.retrieve.turns import Turn

_LONG_BYTES = 1000
# Where a line may get a clue from, the best source first.
_SOURCES = (
    "own_words",
    "words_of_the_question_before",
    "words_of_a_neighbour",
    "words_two_lines_away",
)


class Features(NamedTuple):
    evidence: dict[str, float]
    traits: dict[str, float]  # 1 for a trait that the line has; a degree where there is one


def describe(plan: Plan, candidates: Candidates) -> dict[int, Features]:
    """For each line that has something in its favour, among those that are ranked in context."""
    turns = candidates.turns
    evidence = _from_words(candidates)
    _add_meaning(evidence, candidates)
    named = set(map(name_key, plan.speakers))
    features = {}
    for record_id, kinds in evidence.items():
        traits = {}
        if turns[record_id].actor in named:
            traits["by_a_named_speaker"] = 1.0
        if record_id in candidates.dated:
            traits["names_a_time"] = 1.0
        features[record_id] = Features(kinds, traits)
    _add_sessions(evidence, candidates)
    return features


def _from_words(candidates: Candidates) -> dict[int, dict[str, float]]:
    matches, turns = candidates.matches, candidates.turns
    reach = {i: list(_reach(turns, i)) for i in turns if i in matches.ids}
    evidence: dict[int, dict[str, float]] = {i: {} for i in reach}
    for weight, holders in matches.holders:
        best: dict[int, tuple[int, float]] = {}
        for holder in holders.intersection(reach):
            for record_id, source, share in reach[holder]:
                if record_id not in best or (source, -share) < best[record_id]:
                    best[record_id] = source, -share
        for record_id, (source, minus_share) in best.items():
            kinds, name = evidence.setdefault(record_id, {}), _SOURCES[source]
            kinds[name] = kinds.get(name, 0) - weight * minus_share
    for record_id in reach:
        if not evidence[record_id]:  # a quotation of punctuation alone has no weight
            evidence[record_id]["own_words"] = 1.0
    return evidence


def _reach(turns: Mapping[int, Turn], record_id: int) -> Iterator[tuple[int, int, float]]:
    """The lines that share in what this line holds: their ids, places in _SOURCES, and shares."""
    turn = turns[record_id]
    # A long line holds many words by chance.
    share = 1 / (1 + log1p(turn.length / _LONG_BYTES) / 4)
    yield record_id, 0, share
    if turn.before in turns:
        yield turn.before, 2, share
        if turns[turn.before].before in turns:
            yield turns[turn.before].before, 3, share
    if turn.after in turns:
        yield turn.after, 1 if turn.asks else 2, share
        if turns[turn.after].after in turns:
            yield turns[turn.after].after, 3, share


def _add_sessions(evidence: dict[int, dict[str, float]], candidates: Candidates) -> None:
    turns, matches = candidates.turns, candidates.matches
    by_session: dict[int, float] = defaultdict(float)
    matching = matches.ids.intersection(turns)
    for weight, holders in matches.holders:
        for session in {turns[holder].session for holder in holders & matching}:
            by_session[session] += weight
    for record_id, kinds in evidence.items():
        kinds["words_of_the_session"] = by_session[turns[record_id].session]


def _add_meaning(evidence: dict[int, dict[str, float]], candidates: Candidates) -> None:
    """On the scale of the best line's words, from the least similar line to the most."""
    similar = candidates.similar
    if not similar:
        return
    top = max((kinds.get("own_words", 0) for kinds in evidence.values()), default=0) or 1.0
    least = similar[-1].strength
    spread = max(similar[0].strength - least, 1e-6)
    for line in similar:
        if line.id in candidates.turns and (line.id in evidence or line.is_relevant):
            evidence.setdefault(line.id, {})["meaning"] = top * (line.strength - least) / spread
