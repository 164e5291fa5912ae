"""Fit lossless/recall/weights.py, and score each history with weights that never saw it.

    python benchmarks/fit_weights.py DATA WORK [--write] [--without SIGNAL]

A line's score is the sum of its signals times their weights. The fit makes the right lines likely
under a softmax over each question's candidates. docs/benchmarks.md says what DATA holds. WORK is a
folder that keeps the memories and their vectors between runs.
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from cases import Case, Workshop
from measuring import row
from scipy import optimize, sparse

from lossless.config import DEFAULT_MODEL
from lossless.recall import rank, weights
from lossless.recall.scope.sql import fetch

# What each set counts for, however many questions it has.
SHARES = {
    "chkit": 1.5,
    "team": 1.5,
    "First lives": 1.5,
    "Second lives": 1.5,
    "LongMemEval": 2,
    "LoCoMo": 2,
    "PrefEval": 0.3,
    "Temporal": 0.4,
    "Everyday Japanese and Chinese": 0.3,
    "Written Japanese and Chinese": 0.5,
    "Made from calls": 1.2,
    "Wordings": 0.8,
    "Files": 0.4,
}
MODES = ("off", "auto")
_SHRINK = 2e-5
_SHRINK_DIFFERENCE = 4e-5  # between a signal's columns
_CURRENT_FIRST = 1.0
# More of the question is never held against a line.
_NEVER_NEGATIVE = r"(?:an action's )?words|meaning|follows|holds"

Table = dict[str, tuple[float, ...]]


class Example(NamedTuple):
    """A question's candidates, and the contests that its right lines should win."""

    case: Case
    semantic: str
    rows: list[tuple[int, dict[str, float]]]  # each one's column and signals
    contests: list[tuple[np.ndarray, np.ndarray, float]]  # winners, entrants and worth


def example(case: Case, semantic: str) -> Example:
    """Ask a question, and note what was scored."""
    scored, score = {}, rank.score

    def noting(column, line, features):
        scored[line] = column, features
        return score(column, line, features)

    with patch.object(rank, "score", noting):
        case.memory.recall(case.query, case.limit, case.now, semantic)
    lines = case.memory._index.read(lambda db: fetch(db, scored))
    passing = np.array([[test(lines[i]) for i in scored] for test in case.wanted], bool)
    stale = np.array([case.stale(lines[i]) for i in scored], bool) & ~passing[0]
    wrong = ~passing.any(axis=0)
    contests = [(right, right | wrong, 1 / len(passing)) for right in passing if right.any()]
    if stale.any() and passing[0].any():
        contests.append((passing[0], passing[0] | stale, _CURRENT_FIRST))
    return Example(case, semantic, list(scored.values()), contests)


class Fitter:
    def __init__(self, examples: list[Example], without: Iterable[str] = ()) -> None:
        rows = [each for example in examples for each in example.rows]
        self._names = sorted({name for _, features in rows for name in features} - set(without))
        place, size = {name: at for at, name in enumerate(self._names)}, len(self._names)
        entries = [
            (amount, number, place[name] + size * column)
            for number, (column, features) in enumerate(rows)
            for name, amount in features.items()
            if amount and name in place
        ]
        amounts, *at = zip(*entries, strict=True)
        self._shape = len(weights.COLUMNS), size
        self._matrix = sparse.csr_array((amounts, at), (len(rows), np.prod(self._shape)), float)
        asked = Counter((each.case.set, each.semantic) for each in examples)
        winners, entrants, worths, histories, first = [], [], [], [], 0
        for each in examples:
            share = SHARES[each.case.set] / asked[each.case.set, each.semantic]
            for winning, entering, worth in each.contests:
                winners.append(first + np.flatnonzero(winning))
                entrants.append(first + np.flatnonzero(entering))
                worths.append(worth * share / sum(SHARES.values()))
                histories.append(each.case.history)
            first += len(each.rows)
        self._winners, self._entrants = (_membership(x, len(rows)) for x in (winners, entrants))
        self._worths, self._histories = np.array(worths), np.array(histories)

    def fit(self, left_out: str = "") -> Table:
        """Return the weights under which the winners win, in every history but one."""
        worths = self._worths * (self._histories != left_out)
        winners, entrants = self._winners, self._entrants

        def loss(w):
            odds = np.exp(np.clip(self._matrix @ w, -300, 300))
            won, whole = winners @ odds, entrants @ odds
            pull = entrants.T @ (worths / whole) - winners.T @ (worths / won)
            table = w.reshape(self._shape)
            gap = (table - table.mean(axis=0)).ravel() * is_shared
            penalty = _SHRINK * w @ w + _SHRINK_DIFFERENCE * gap @ gap
            slope = self._matrix.T @ (odds * pull) + 2 * (_SHRINK * w + _SHRINK_DIFFERENCE * gap)
            return worths @ np.log(whole / won) + penalty, slope

        names = self._names * self._shape[0]
        is_shared = np.array(["meaning" not in name for name in names])
        bounds = [(0 if re.match(_NEVER_NEGATIVE, name) else None, None) for name in names]
        found = optimize.minimize(
            loss, np.zeros(len(names)), jac=True, bounds=bounds, options={"ftol": 1e-7}
        )
        columns = found.x.reshape(self._shape).T.round(2) + 0.0
        return dict(zip(self._names, map(tuple, columns.tolist()), strict=True))


def _membership(groups: list, size: int) -> sparse.csr_array:
    columns = np.concatenate(groups)
    rows = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(groups), size))


def fitted(cases: list[Case], without: Iterable[str]) -> Fitter:
    """Fit twice, since the candidates depend a little on the weights."""
    fitter = Fitter([example(case, mode) for case in cases for mode in MODES], without)
    with patch.dict(weights.WEIGHTS, fitter.fit(), clear=True):
        return Fitter([example(case, mode) for case in cases for mode in MODES], without)


def left_out_scores(cases: list[Case], fitter: Fitter) -> dict[tuple[str, str], list[float]]:
    """Ask each question with weights that were fitted without its history."""
    scores = defaultdict(list)
    for history in dict.fromkeys(case.history for case in cases):
        with patch.dict(weights.WEIGHTS, fitter.fit(history), clear=True):
            for case, mode in ((x, m) for x in cases if x.history == history for m in MODES):
                scores[case.set, mode].append(case.ask(mode))
                if case.sessions:
                    scores[f"{case.set}: sessions", mode].append(case.ask_for_sessions(mode))
    return scores


def write(name: str, table: Table) -> None:
    """Replace one of the tables in weights.py."""
    path = Path(weights.__file__)
    rows = "".join(f'    "{signal}": {columns},\n' for signal, columns in table.items())
    path.write_text(
        re.sub(rf"(?s)\n{name} = .*?\n}}", f"\n{name} = {{\n{rows}}}", path.read_text())
    )


def main(options: argparse.Namespace) -> None:
    cases = list(Workshop(options.data, options.work, options.model).every_case())
    fitter = fitted(cases, options.without)
    if options.write:
        write("WEIGHTS", fitter.fit())
    scores = left_out_scores(cases, fitter)
    for case in cases:
        scores[case.set, "plain"].append(case.ask_plainly())
        if case.sessions:
            scores[f"{case.set}: sessions", "plain"].append(case.ask_plainly_for_sessions())
    row("Set", "Questions", "Plain FTS5", "By words", "With meaning")
    for name in sorted({name for name, _ in scores}):
        means = (f"{mean(scores[name, mode]):.3f}" for mode in ("plain", *MODES))
        row(name, len(scores[name, "off"]), *means)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the table in weights.py")
    parser.add_argument("--without", action="append", default=[], help="leave a signal out")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    main(parser.parse_args())
