"""Fit the weights and the threshold by which the memory speaks unasked, and cross-validate them.

    python benchmarks/fit_reminders.py TEAM.json WORK [--write]

Silence is one more candidate, which should win where a message needs nothing. The threshold is then
the lowest that keeps to a share of false alarms in each set. Run it
after fit_weights.py, on which it builds. Each set is also asked of a young memory, and one of a
long one, so that the fit can tell a memory's size from its kind.
"""

import argparse
import random
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import score_questions
from cases import FOLDS
from fit_weights import Table, softmax_fit, write
from measuring import row

from lossless import Memory
from lossless.recall import auto, semantic, weights
from lossless.recall.scope import visible
from lossless.recall.scope.sql import Scope, fetch

_FALSE_ALARMS = 0.09
_OF_A_VARIANT = 0.5
SHARES = {"should help": 1.0, "should be silent": 1.0, "question": 1.0}


class Message(NamedTuple):
    set: str
    kind: str
    fold: int
    memory: Memory
    now: datetime
    text: str
    wanted: list[str] | None
    with_meaning: bool
    sessions: tuple[str, ...] | None = None  # all that the memory is to have

    def hits(self):
        with (
            patch.object(semantic, "has_vectors", lambda *_: self.with_meaning),
            patch.object(visible, "scope_for", lambda *_: Scope(sessions=self.sessions)),
        ):
            return self.memory.context(self.text, now=self.now).hits

    def goes_right(self) -> bool:
        return score_questions.is_helped({"any_of": self.wanted}, self.hits())


class Example(NamedTuple):
    message: Message
    features: list[dict[str, float]]
    is_right: list[bool]


def messages(file: Path, work: Path, fold: int | None = None) -> Iterator[Message]:
    """A life is one fold, so that it is judged by weights from other lives and languages."""
    memory, spec = score_questions.remembered(file, work / file.stem, embed=True)
    name = "Team" if fold is None else "Lives"
    for number, each in enumerate([*spec["prompts"], *spec["questions"]]):
        kind = "should help" if each["any_of"] else "should be silent"
        kind, text = ("question", each["query"]) if "query" in each else (kind, each["prompt"])
        its_fold = number % FOLDS if fold is None else fold
        for with_meaning in (False, True):
            yield Message(
                name, kind, its_fold, memory, spec["now"], text, each["any_of"], with_meaning
            )


def in_a_young_memory(asked: list[Message]) -> Iterator[Message]:
    """Each against a single conversation: one that holds its answer, or else any."""
    lines = {memory: list(memory.lines(type="text")) for memory in {x.memory for x in asked}}
    for each in asked:
        right = [
            x
            for x in lines[each.memory]
            if not each.wanted or score_questions.contains(x, each.wanted)
        ]
        if right:
            session = random.Random(each.text).choice(right).session
            yield each._replace(set=f"{each.set}, young", sessions=(session,))


def in_a_long_life(asked: list[Message], work: Path) -> Iterator[Message]:
    """The English ones, with LoCoMo's conversations beside that life's own."""
    life = work / "en-life"
    if not (work / "long-life").exists():
        shutil.copytree(life, work / "long-life")
    own = [each for each in asked if each.memory.home == life.absolute()]
    memory = Memory(work / "long-life", timezone=str(own[0].memory.zone))
    memory.import_paths(sorted(work.glob("l[0-9]")))
    memory.embed()
    return (each._replace(set="Lives, long", memory=memory) for each in own)


def example(message: Message) -> Example:
    described, describe = {}, auto.describe

    def noting(*arguments, **options):
        described.update(describe(*arguments, **options))
        return described

    with patch.object(auto, "describe", noting):
        message.hits()
    lines = message.memory._index.read(lambda db: fetch(db, described))
    is_right = [score_questions.contains(lines[i], message.wanted or ()) for i in described]
    return Example(message, list(described.values()), is_right)


def fit(examples: list[Example]) -> tuple[Table, tuple[float, ...]]:
    rows, contests = [], []
    counts = Counter((x.message.set, x.message.kind) for x in examples)
    for message, features, is_right in examples:
        own = np.arange(len(rows), len(rows) + len(features) + 1)
        rows += ((each, int(message.with_meaning)) for each in [*features, {}])
        winners = own[np.array([*is_right, not message.wanted])]
        if len(winners):
            worth = SHARES[message.kind] / counts[message.set, message.kind]
            worth *= _OF_A_VARIANT if ", " in message.set else 1
            contests.append((winners, own, worth))
    table = softmax_fit(rows, contests)
    thresholds = []
    for column in (0, 1):
        odds = defaultdict(list)
        for message, features, _ in examples:
            if not message.wanted and message.with_meaning == column and ", " not in message.set:
                odds[message.set].append(log_odds(features, table, column))
        strictest = max(np.quantile(each, 1 - _FALSE_ALARMS) for each in odds.values())
        thresholds.append(round(float(strictest), 2))
    return table, tuple(thresholds)


def log_odds(lines: list[dict[str, float]], table: Table, column: int) -> float:
    scores = [sum(table[name][column] * x for name, x in line.items()) for line in lines]
    return np.logaddexp.reduce([-99, *scores])


def outcomes(asked: list[Message], table: Table, thresholds: tuple[float, ...]) -> list[bool]:
    with patch.dict(weights.WEIGHTS, table), patch.object(auto, "SPEAKS_UP", thresholds):
        return [message.goes_right() for message in asked]


def main(options: argparse.Namespace) -> None:
    options.work.mkdir(exist_ok=True)
    lives = enumerate(sorted(score_questions.FOLDER.glob("*-life.json")))
    asked = [x for fold, file in lives for x in messages(file, options.work, fold)]
    asked += messages(options.team, options.work)
    asked += [*in_a_young_memory(asked), *in_a_long_life(asked, options.work)]
    examples = list(map(example, asked))
    table, thresholds = fit(examples)
    results = defaultdict(lambda: ([], []))
    runs = [(0, asked, (table, thresholds))]
    for fold in range(FOLDS):
        others = fit([each for each in examples if each.message.fold != fold])
        runs.append((1, [each for each in asked if each.fold == fold], others))
    for side, some, fitted in runs:
        for each, went_right in zip(some, outcomes(some, *fitted), strict=True):
            results[each.set, each.kind, each.with_meaning][side].append(went_right)
    row("Set", "Messages", "Meaning", "How many", "Fitted", "Cross-validated")
    for key, (fitted, unfitted) in sorted(results.items()):
        row(*key, len(fitted), f"{mean(fitted):.2f}", f"{mean(unfitted):.2f}")
    if options.write:
        write(table, auto=True)
        path = Path(weights.__file__)
        path.write_text(re.sub("SPEAKS_UP = .*", f"SPEAKS_UP = {thresholds}", path.read_text()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("team", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--write", action="store_true", help="replace them in weights.py")
    main(parser.parse_args())
