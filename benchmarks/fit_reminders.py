"""Fit when a coding assistant is reminded, and score each history with weights that never saw it.

    python benchmarks/fit_reminders.py DATA WORK [--write] [--without SIGNAL]

Silence is one more candidate, which should win where no line helps. The bar is then set so that a
fixed share of real prompts get over it. Run it after fit_weights.py, on which it
builds. The invented lives stand for young memories. The histories' own prompts, most of which need
nothing, count against speaking.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import score_questions
from cases import INVENTED, Workshop, contains
from fit_weights import Table, write
from measuring import row
from scipy import optimize

from lossless import Memory
from lossless.live.reminders import Reminders
from lossless.meaning import vectors
from lossless.recall import colleague, weights
from lossless.recall.scope.sql import fetch

_YOUNG = "young"
_SPEAKS_ON = 0.11
_SHRINK = 2e-3
# What each kind of message counts for, however many there are.
SHARES = {"remark": 1.0, "none": 1.0, "question": 0.5, "real": 1.0}


class Message(NamedTuple):
    history: str
    kind: str
    memory: Memory
    now: datetime
    text: str
    wanted: list[str] | None
    session: str | None = None

    def goes_right(self, with_meaning: bool) -> bool:
        asked = {"kind": self.kind, "prompt": self.text, "any_of": self.wanted}
        with ExitStack() as stack:
            stack.enter_context(patch.object(Reminders, "_are_mostly_chats", lambda _: False))
            stack.enter_context(patch.object(vectors, "exist", lambda *_: with_meaning))
            return score_questions.of_a_message(self.memory, asked, self.now, self.session).is_right


class Example(NamedTuple):
    message: Message
    rows: list[dict[str, float]]
    helps: np.ndarray


def messages(workshop: Workshop) -> Iterator[Message]:
    files = {workshop.data / f"questions/{name}.json": name for name in ("chkit", "team")}
    for file, history in (files | dict.fromkeys(INVENTED.glob("*-life*.json"), _YOUNG)).items():
        memory, spec = workshop.opened(file)
        for each in spec["questions"]:
            yield Message(history, "question", memory, spec["now"], each["query"], each["any_of"])
        for each in (each for each in spec["prompts"] if "before" not in each):
            kind = "remark" if each["any_of"] else "none"
            yield Message(history, kind, memory, spec["now"], each["prompt"], each["any_of"])
        for line in memory.lines(role="user", type="text") if history != _YOUNG else ():
            said = datetime.fromisoformat(line.ts)
            yield Message(history, "real", memory, said, line.text, None, line.session)


def example(message: Message, with_meaning: bool) -> Example:
    """Send a message, and note what was scored."""
    scored = {}
    with patch.object(colleague, "score", lambda _, line, x: scored.update({line: x}) or -1):
        message.goes_right(with_meaning)
    lines = message.memory._index.read(lambda db: fetch(db, scored))
    helps = [contains(lines[line], message.wanted or ()) for line in scored]
    return Example(message, list(scored.values()), np.array(helps, bool))


def fit(examples: list[Example], without: list[str]) -> dict[str, float]:
    names = sorted({name for x in examples for each in x.rows for name in each} - set(without))
    sizes = Counter((x.message.history, x.message.kind) for x in examples)
    contests = [
        (np.array([[each[name] for name in names] for each in x.rows]), x)
        for x in examples
        if x.rows and (x.helps.any() or not x.message.wanted)
    ]

    def loss(w):
        total, slope = _SHRINK * w @ w, 2 * _SHRINK * w
        for matrix, (message, _, helps) in contests:
            worth = SHARES[message.kind] / sizes[message.history, message.kind]
            odds = np.exp(matrix @ w)
            won, whole = odds[helps].sum() or 1, odds.sum() + 1
            total += worth * np.log(whole / won)
            slope += worth * (odds / whole - odds * helps / won) @ matrix
        return total, slope

    w = optimize.minimize(loss, np.zeros(len(names)), jac=True).x
    needless = [x for x in examples if x.message.kind == "real"]
    best = [max((sum(w * [y[n] for n in names]) for y in x.rows), default=-99) for x in needless]
    w[names.index("speaks at all")] -= np.quantile(best, 1 - _SPEAKS_ON)
    return dict(zip(names, (w.round(2) + 0.0).tolist(), strict=True))


def main(options: argparse.Namespace) -> None:
    sent = list(messages(Workshop(options.data, options.work)))
    columns = [[example(each, with_meaning) for each in sent] for with_meaning in (False, True)]

    def table(left_out: str = "") -> Table:
        kept = ([x for x in each if x.message.history != left_out] for each in columns)
        by_words, with_meaning = (fit(each, options.without) for each in kept)
        return {name: (by_words[name], with_meaning[name]) for name in by_words}

    if options.write:
        write("SPEAKS_UP", table())
    scores = defaultdict(list)
    for history in ("chkit", "team"):
        with patch.dict(weights.SPEAKS_UP, table(history), clear=True):
            for each in (each for each in sent if each.history == history):
                scores[history, each.kind].append((each.goes_right(False), each.goes_right(True)))
    row("History", "Kind", "Messages", "By words", "With meaning")
    for (history, kind), right in scores.items():
        row(history, kind, len(right), *np.sum(right, axis=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the table in weights.py")
    parser.add_argument("--without", action="append", default=[], help="leave a signal out")
    main(parser.parse_args())
