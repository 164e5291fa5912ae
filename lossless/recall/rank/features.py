"""What speaks for each candidate, by the names in `weights`.

A line earns each clue once: in full if it holds the clue, and otherwise from the nearest line
that does. Its session adds a little for each clue that it holds anywhere.
"""

from collections import defaultdict

from lossless.recall.plan import Plan
from lossless.recall.rank import of_actions, of_speech
from lossless.recall.rank.weights import Features
from lossless.recall.retrieve.candidates import Candidates


def describe(plan: Plan, candidates: Candidates) -> dict[int, Features]:
    """For each line that has something in its favour, among those that are ranked in context."""
    matches = candidates.matches
    features = of_speech.describe(plan, candidates) | of_actions.describe(plan, candidates)
    session_of = {
        record_id: (candidates.turns.get(record_id) or candidates.actions[record_id]).session
        for record_id in features
    }
    matching = matches.speech.intersection(features)
    by_session: dict[int, float] = defaultdict(float)
    for weight, holders, _ in matches.holders:
        for session in {session_of[holder] for holder in holders & matching}:
            by_session[session] += weight
    for record_id, (evidence, traits) in features.items():
        if record_id in matches.ids and not evidence:
            evidence["own_words"] = 1.0  # a quotation of punctuation alone has no weight
        if record_id in candidates.turns:
            evidence["words_of_the_session"] = by_session[session_of[record_id]]
        if record_id in matches.literal:
            traits["holds_it_as_typed"] = 1.0
    return features
