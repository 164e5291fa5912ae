"""The invented question sets score no less than they did when the weights were fitted."""

import runpy
from collections import Counter

import pytest
from helpers import ROOT

SCORER = runpy.run_path(str(ROOT / "benchmarks/score_questions.py"))


def right_answers(folder, semantic):
    right = Counter()
    for file in sorted(SCORER["FOLDER"].glob("*.json")):
        memory, spec = SCORER["remembered"](file, folder / file.stem, embed=semantic != "off")
        for outcome in SCORER["outcomes"](memory, spec, semantic):
            right[outcome.kind] += outcome.is_right
    return right


@pytest.mark.slow
@pytest.mark.parametrize(
    ("semantic", "least"),
    [
        ("off", {"answered": 228, "remark": 87, "follow-up": 30, "as a message": 145}),
        # A little under the score, since int8 kernels differ a little between processors.
        ("auto", {"answered": 257, "remark": 86, "follow-up": 30, "as a message": 173}),
    ],
)
def test_no_score_falls(tmp_path, request, semantic, least):
    if semantic == "auto":
        request.getfixturevalue("real_model")
    right = right_answers(tmp_path, semantic)
    assert {group: right[group] for group in least if right[group] < least[group]} == {}
