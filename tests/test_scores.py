"""The invented question sets score no less than they did when the weights were fitted."""

import runpy
from collections import Counter

import pytest
from helpers import ROOT

SCORER = runpy.run_path(str(ROOT / "benchmarks/score_questions.py"))
GROUPS = {
    "remark": "helped",
    "reference": "helped",
    "none": "silent",
    "as a message": "as a message",
}


def right_answers(folder, semantic):
    right = Counter()
    for file in sorted(SCORER["FOLDER"].glob("*.json")):
        memory, spec = SCORER["remembered"](file, folder / file.stem, embed=semantic != "off")
        for kind, _, is_right in SCORER["outcomes"](memory, spec, semantic):
            right[GROUPS.get(kind, "answered")] += is_right
    return right


@pytest.mark.slow
@pytest.mark.parametrize(
    ("semantic", "least"),
    [
        ("off", {"answered": 106, "helped": 51, "silent": 95, "as a message": 77}),
        # Two under the score, since int8 kernels differ a little between processors.
        ("auto", {"answered": 119, "helped": 61, "silent": 93, "as a message": 71}),
    ],
)
def test_no_score_falls(tmp_path, request, semantic, least):
    if semantic == "auto":
        request.getfixturevalue("real_model")
    right = right_answers(tmp_path, semantic)
    assert {group: right[group] for group in least if right[group] < least[group]} == {}
