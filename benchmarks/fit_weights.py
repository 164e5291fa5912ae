"""Fit lossless/recall/rank/weights.py on conversations and coding questions together.

    python benchmarks/fit_weights.py LOCOMO TEMPORAL [FOLDER OF CLAUDE CODE TRANSCRIPTS]
    python benchmarks/fit_weights.py LOCOMO

It climbs from the present weights, one at a time, and prints those that it would change. A step
must gain a little, so that no weight moves for the sake of one question. With LoCoMo alone, it fits
the weights of meaning.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from statistics import mean
from unittest.mock import patch

import score_coding
import score_recall

from lossless.recall.rank import weights

_STEPS = (0.7, 0.85, 1.15, 1.4)
_LEAST_GAIN = 0.002
_ROUNDS = 3
_OF_MEANING = [name for name in weights.EVIDENCE if name.startswith("meaning")]
# The unit is left out.
_OF_WORDS = [n for n in weights.EVIDENCE | weights.FACTORS if n not in ("own_words", *_OF_MEANING)]
_BEFORE_SCORING = (
    "pipeline.interpret",
    "retrieve.matching.match",
    "retrieve.meaning.search",
    "retrieve.candidates.gather",
    "rank.order.describe",
    "unheld.notes",
)
Case = Callable[[], float]


class Replays:
    """Runs each case in full once. After that, its steps before scoring give what they gave."""

    def __init__(self) -> None:
        self._results: dict[Case, list] = {}
        self._recording: list | None = None
        self._replaying = iter(())

    def step(self, name: str):
        """A context in which the function of this dotted name is recorded and replayed."""
        original = resolve_name(name)

        def replayed(*arguments, **options):
            if self._recording is None:
                return next(self._replaying)
            self._recording.append(original(*arguments, **options))
            return self._recording[-1]

        return patch(name, replayed)

    def run(self, case: Case) -> float:
        if case in self._results:
            self._recording, self._replaying = None, iter(self._results[case])
        else:
            self._recording = self._results[case] = []
        return case()


def share_found(ask, question, evidence):
    return len(ask(question, 10) & evidence) / len(evidence)


def locomo_cases(stack: ExitStack, locomo: Path, semantic: str) -> dict[str, list[Case]]:
    cases = []
    for file in sorted(locomo.glob("*.json")):
        conversation = json.loads(file.read_text())
        turns = score_recall.locomo_turns(conversation)
        ask = stack.enter_context(score_recall.asker(turns, semantic))
        for question, evidence in score_recall.locomo_questions(conversation, turns):
            cases.append(partial(share_found, ask, question, evidence))
    return {"LoCoMo": cases}


def temporal_cases(stack: ExitStack, temporal: Path) -> dict[str, list[Case]]:
    cases = {"Time and content": []}
    tests = json.loads((temporal / "TestData/content_time_qs/content_time_qs.json").read_text())
    for file in sorted(temporal.glob("ConversationData/*.json")):
        turns = score_recall.temporal_turns(json.loads(file.read_text()))
        ask = stack.enter_context(score_recall.asker(turns, "off"))
        for item in tests.get(f"file_{file.stem}", []):
            if item["relevant_docs"]:
                case = partial(share_found, ask, item["questions"][0], set(item["relevant_docs"]))
                cases["Time and content"].append(case)
    return cases


def coding_cases(stack: ExitStack, transcripts: list[Path]) -> dict[str, list[Case]]:
    cases = []
    for folder in [None, *transcripts]:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        memory, questions = score_coding.remembered(home, folder)
        # A question about the last time is answered by order, which has no weights.
        ranked = [question for question in questions if question.limit > 1]
        cases += (partial(score_coding.is_answered, memory, each) for each in ranked[::3])
    return {"Coding": cases}


def fit(score: Callable[[], float], names: list[str]) -> None:
    best = score()
    for _ in range(_ROUNDS):
        before = best
        for table in (weights.EVIDENCE, weights.FACTORS):
            for name in [name for name in table if name in names]:
                start = kept = table[name]
                for step in _STEPS:
                    table[name] = round(start * step, 2)
                    tried = score()
                    if tried > best + _LEAST_GAIN:
                        best, kept = tried, table[name]
                table[name] = kept
                if kept != start:
                    print(f"{name}: {start} to {kept}", flush=True)
        if best == before:
            return


def main(locomo: Path, temporal: Path | None = None, *transcripts: Path) -> None:
    with ExitStack() as stack:
        cases = locomo_cases(stack, locomo, "off" if temporal else "always")
        if temporal:
            cases |= temporal_cases(stack, temporal) | coding_cases(stack, list(transcripts))
        replays = Replays()
        for name in _BEFORE_SCORING:
            stack.enter_context(replays.step(f"lossless.recall.{name}"))

        def scores() -> dict[str, float]:
            return {name: mean(map(replays.run, each)) for name, each in cases.items()}

        def together() -> float:
            found = scores()
            # The other two sets are small or easy, so a step in them says less.
            return found.pop("LoCoMo") + sum(found.values()) / 4

        print("Before:", scores(), flush=True)
        fit(together, _OF_WORDS if temporal else _OF_MEANING)
        print("After:", scores())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
