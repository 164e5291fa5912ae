"""The features of speech: its words and its neighbours', its meaning, and who said it where."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from math import log1p

from lossless.index.rollups import name_key
from lossless.recall.plan import Plan
from lossless.recall.rank.weights import Features
from lossless.recall.retrieve.candidates import Candidates
from lossless.recall.retrieve.turns import Turn

_LONG_BYTES = 1000
_FULL_SENTENCE_BYTES = 200
_LEAST_COVERAGE = 0.2
# Where a line may get a clue from, the best source first.
_SOURCES = (
    "own_words",
    "words_of_the_question_before",
    "words_of_a_neighbour",
    "words_two_lines_away",
)


def describe(plan: Plan, candidates: Candidates) -> dict[int, Features]:
    turns = candidates.turns
    evidence = _from_words(candidates)
    _add_meaning(evidence, candidates)
    named = set(map(name_key, plan.speakers))
    features = {}
    for record_id, kinds in evidence.items():
        turn = turns[record_id]
        traits = {
            "by_a_named_speaker": float(turn.actor in named),
            "names_a_time": float(record_id in candidates.dated),
        }
        # These tell an answer from chatter. For bare words, equal matches go by time instead.
        if plan.is_question:
            traits["asks"] = turn.asks
            traits["opens_a_session"] = float(not turn.before)
            traits["is_brief"] = max(1 - turn.length / _FULL_SENTENCE_BYTES, 0)
        features[record_id] = Features(kinds, traits)
    return features


def _from_words(candidates: Candidates) -> dict[int, dict[str, float]]:
    matches, turns = candidates.matches, candidates.turns
    reach = {i: list(_reach(turns, i)) for i in turns if i in matches.ids}
    evidence: dict[int, dict[str, float]] = {i: {} for i in reach}
    for weight, holders, _ in matches.holders:
        best: dict[int, tuple[int, float]] = {}
        for holder in holders.intersection(reach):
            for record_id, source, share in reach[holder]:
                if record_id not in best or (source, -share) < best[record_id]:
                    best[record_id] = source, -share
        for record_id, (source, minus_share) in best.items():
            kinds, name = evidence.setdefault(record_id, {}), _SOURCES[source]
            kinds[name] = kinds.get(name, 0) - weight * minus_share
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


def _add_meaning(evidence: dict[int, dict[str, float]], candidates: Candidates) -> None:
    """The closest line earns about what a line with every word of the question would."""
    turns, strengths = candidates.turns, candidates.strengths
    if not strengths or candidates.similar[0].strength <= 0:
        return
    best_words = max((kinds.get("own_words", 0) for kinds in evidence.values()), default=0)
    every_word = (best_words or 1.0) / max(candidates.matches.coverage, _LEAST_COVERAGE)
    unit = every_word / candidates.similar[0].strength
    of_session: dict[int, float] = defaultdict(float)
    for record_id, strength in strengths.items():
        session = turns[record_id].session
        of_session[session] = max(strength, of_session[session])
    relevant = {line.id for line in candidates.similar if line.is_relevant}
    for record_id, turn in turns.items():
        sources = {
            "meaning": record_id,
            "meaning_of_the_line_before": turn.before,
            "meaning_of_the_line_after": turn.after,
        }
        if record_id in evidence or not relevant.isdisjoint(sources.values()):
            kinds = evidence.setdefault(record_id, {})
            kinds["meaning_of_the_session"] = unit * of_session[turn.session]
            for name, source in sources.items():
                kinds[name] = unit * max(strengths.get(source, 0), 0)
