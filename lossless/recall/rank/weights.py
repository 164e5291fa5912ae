"""The one table of weights.

A line's score is the sum of its evidence, each kind times its weight, multiplied by the factor of
each trait that it has.
"""

EVIDENCE = {
    "own_words": 1.0,
    "words_of_the_question_before": 0.8,
    "words_of_a_neighbour": 0.4,
    "words_two_lines_away": 0.3,
    "words_of_the_session": 0.6,
    "meaning": 0.4,
}

FACTORS = {
    "by_a_named_speaker": 1.6,
    "names_a_time": 1.3,
    "action": 0.001,
}
