"""The features of a call or an output: its words and its exchange's, and its kind."""

from math import log1p

from lossless.index.actions import Kind
from lossless.recall.plan import Plan, Wanted
from lossless.recall.rank.weights import Features
from lossless.recall.retrieve.actions import Action
from lossless.recall.retrieve.candidates import Candidates

_LONG_CHARS = 1000


def describe(plan: Plan, candidates: Candidates) -> dict[int, Features]:
    matches, features = candidates.matches, {}
    for record_id, action in candidates.actions.items():
        traits = _traits(action, plan.wanted, touches_the_file=record_id in candidates.touching)
        speech = candidates.exchanges[record_id].speech
        if record_id not in matches.literal and not matches.literal.isdisjoint(speech):
            traits["its_exchange_holds_it_as_typed"] = 1.0
        features[record_id] = Features(_evidence(record_id, candidates), traits)
    return features


def _evidence(record_id: int, candidates: Candidates) -> dict[str, float]:
    exchange = candidates.exchanges[record_id]
    sources = {
        "own_words": [record_id],
        "words_beside_an_action": exchange.beside(record_id),
        "words_of_the_exchange": exchange.speech,
    }
    evidence: dict[str, float] = {}
    for weight, holders, _ in candidates.matches.holders:
        for name, lines in sources.items():
            if not holders.isdisjoint(lines):
                evidence[name] = evidence.get(name, 0) + weight
                break
    return evidence


def _traits(action: Action, wanted: Wanted, *, touches_the_file: bool) -> dict[str, float]:
    is_command, is_edit = action.kind is Kind.COMMAND, action.kind is Kind.EDIT
    has = {
        "is_an_output": action.kind is Kind.OUTPUT and wanted is not Wanted.OUTPUT,
        "is_an_action_for_a_question_about_talk": wanted is Wanted.TALK,
        "is_a_command_that_was_asked_for": is_command and wanted is Wanted.COMMAND,
        "is_a_command_for_a_how": is_command and wanted is Wanted.METHOD,
        "is_an_edit_for_a_question_about_change": is_edit and wanted is Wanted.CHANGE,
        "touches_the_file": touches_the_file,
    }
    traits = {name: 1.0 for name in has if has[name]}
    # A long listing holds many words by chance. A call's file is no chance, however long it is.
    if not (touches_the_file or action.kind is Kind.PLAN):
        traits["is_a_long_action"] = log1p(action.length // _LONG_CHARS)
    return traits
