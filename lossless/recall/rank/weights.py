"""The one table of weights, which benchmarks/fit_weights.py fits.

A line's score is the sum of its evidence, each kind times its weight, multiplied by the factor of
each trait that it has.
"""

from typing import NamedTuple

EVIDENCE = {
    "own_words": 1.0,
    "words_of_the_question_before": 0.8,
    "words_of_a_neighbour": 0.4,
    "words_two_lines_away": 0.3,
    "words_of_the_session": 0.42,
    "words_beside_an_action": 0.8,
    "words_of_the_exchange": 0.7,
    "meaning": 0.4,
    "meaning_of_the_line_before": 0.12,
    "meaning_of_the_line_after": 0.12,
    "meaning_of_the_session": 0.24,
}

FACTORS = {
    "holds_it_as_typed": 2.0,
    "its_exchange_holds_it_as_typed": 1.6,
    "by_a_named_speaker": 1.6,
    "names_a_time": 1.3,
    "asks": 0.9,
    "opens_a_session": 1.1,
    "is_brief": 0.8,
    "is_an_output": 0.8,
    "is_a_long_action": 0.7,
    "is_an_action_for_a_question_about_talk": 0.3,
    "is_a_command_that_was_asked_for": 4.0,
    "is_a_command_for_a_how": 1.6,
    "is_an_edit_for_a_question_about_change": 2.0,
    "touches_the_file": 2.0,
}


class Features(NamedTuple):
    evidence: dict[str, float]
    traits: dict[str, float]  # 1 for a trait that the line has; a degree where there is one


def score(features: Features) -> float:
    total = 0.0
    for name, amount in features.evidence.items():
        total += EVIDENCE[name] * amount
    for name, degree in features.traits.items():
        if degree:
            total *= FACTORS[name] ** degree
    return total
