"""Fit lossless/recall/weights.py on all the sets together, and cross-validate it.

    python benchmarks/fit_weights.py LOCOMO TEMPORAL TEAM.json WORK [--write]

A line's score is the sum of its features times their weights. The fit makes the right lines likely
under a softmax over each question's candidates. WORK is a folder that keeps the memories and their
vectors between runs. Candidates depend a little on the weights, so run it twice after a change.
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
from cases import FOLDS, Case, every_case
from measuring import row
from scipy import optimize, sparse

from lossless.recall import rank, weights
from lossless.recall.scope.sql import fetch

# What each set counts for, however many questions it has.
SHARES = {
    "LoCoMo": 3,
    "Time and content": 0.5,
    "Lives": 2,
    "Older": 0.5,
    "Team": 2,
    "Made from calls": 1,
    "Wordings": 0.7,
    "Files": 0.4,
}
_SHRINK = 1e-4
_SHRINK_DIFFERENCE = 2e-4  # between a weight with meaning and without
_CURRENT_FIRST = 1.0
# More of the question is never held against a line.
_NEVER_NEGATIVE = r"(?:own |an action's |a command's )?words(?!, i)|meaning|follows by|holds|share"


Table = dict[str, tuple[float, float]]


class Example(NamedTuple):
    case: Case
    semantic: str
    column: int  # 1 if meaning took part
    features: list[dict[str, float]]
    lines: list


def example(case: Case, semantic: str) -> Example:
    """Ask a question, and note what was scored."""
    scored, columns, score = {}, set(), rank.score

    def noting(search, line, features):
        if "share of the question" in features:
            scored[line] = features
        columns.add(bool(search.meaning))
        return score(search, line, features)

    with patch.object(rank, "score", noting):
        case.memory.recall(case.query, case.limit, case.now, semantic)
    lines = case.memory._index.read(lambda db: fetch(db, scored))
    return Example(case, semantic, any(columns), list(scored.values()), [lines[i] for i in scored])


def fit(examples: list[Example]) -> Table:
    rows, contests = [], []
    asked = Counter((each.case.set, each.semantic) for each in examples)
    for each in examples:
        case, own = each.case, np.arange(len(rows), len(rows) + len(each.lines))
        rows += ((features, each.column) for features in each.features)
        worth = SHARES[case.set] / asked[case.set, each.semantic] / sum(SHARES.values())
        passing = [np.array([test(line) for line in each.lines], bool) for test in case.wanted]
        for right in filter(np.any, passing):
            others = ~np.any(passing, axis=0)
            contests.append((own[right], own[right | others], worth / len(passing)))
            stale = np.array([case.stale(line) for line in each.lines]) & ~right
            if stale.any():
                contests.append((own[right], own[right | stale], worth * _CURRENT_FIRST))
    return softmax_fit(rows, contests)


def softmax_fit(rows: list[tuple[dict[str, float], int]], contests: list[tuple]) -> Table:
    """Return the weights under which the winners win.

    A row is a line's features and its column. A contest is the numbers of the rows that should win,
    those of all that take part, and what it counts for.
    """
    names = sorted({name for features, _ in rows for name in features})
    place, size = {name: at for at, name in enumerate(names)}, len(names)
    entries = [
        (amount, number, place[name] + size * column)
        for number, (features, column) in enumerate(rows)
        for name, amount in features.items()
        if amount
    ]
    amounts, *at = zip(*entries, strict=True)
    matrix = sparse.csr_array((amounts, at), shape=(len(rows), 2 * size))
    winners, entrants = (_membership([x[side] for x in contests], len(rows)) for side in (0, 1))
    worths = np.array([x[2] for x in contests])

    def loss(w):
        odds = np.exp(np.minimum(matrix @ w, 300))
        won, whole = winners @ odds, entrants @ odds
        slope = matrix.T @ (odds * (entrants.T @ (worths / whole) - winners.T @ (worths / won)))
        gap = w[size:] - w[:size]
        penalty = _SHRINK * w @ w + _SHRINK_DIFFERENCE * (gap * is_shared) @ gap
        slope += 2 * _SHRINK * w + 2 * _SHRINK_DIFFERENCE * np.r_[-gap * is_shared, gap * is_shared]
        return worths @ np.log(whole / won) + penalty, slope

    is_shared = np.array(["meaning" not in name for name in names])
    bounds = [(0 if re.match(_NEVER_NEGATIVE, name) else None, None) for name in names] * 2
    w = optimize.minimize(loss, np.zeros(2 * size), jac=True, bounds=bounds, method="L-BFGS-B").x
    return {
        name: (round(float(w[at]), 2) + 0.0, round(float(w[at + size]), 2) + 0.0)
        for name, at in place.items()
    }


def _membership(groups: list, size: int) -> sparse.csr_array:
    columns = np.concatenate(groups)
    rows = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(groups), size))


def scores(examples: Iterable[Example], table: dict) -> Iterable[tuple[Example, float]]:
    """Ask each question again, with these weights."""
    with patch.dict(weights.WEIGHTS, table):
        return [(each, each.case.ask(each.semantic)) for each in examples]


def write(table: Table, *, auto: bool = False) -> None:
    """Replace the weights of recall, or those of reminders."""
    path = Path(weights.__file__)
    kept = {k: v for k, v in weights.WEIGHTS.items() if k.startswith("auto") != auto}
    table = dict(sorted((kept | table).items()))
    rows = "".join(f'    "{name}": {pair},\n' for name, pair in table.items())
    path.write_text(re.sub(r"(?s)\nWEIGHTS = .*", f"\nWEIGHTS = {{\n{rows}}}\n", path.read_text()))


def main(options: argparse.Namespace) -> None:
    options.work.mkdir(exist_ok=True)
    cases = every_case(options.work, options.locomo, options.temporal, options.team)
    examples = [example(case, "off") for case in cases]
    examples += (example(case, "auto") for case in cases if case.has_vectors)
    table = fit(examples)
    results = defaultdict(lambda: ([], []))
    for each, score in scores(examples, table):
        results[each.case.set, each.semantic][0].append(score)
    for fold in range(FOLDS):
        others = fit([each for each in examples if each.case.fold != fold])
        for each, score in scores((x for x in examples if x.case.fold == fold), others):
            results[each.case.set, each.semantic][1].append(score)
    row("Set", "Meaning", "Questions", "Fitted", "Cross-validated")
    for key, (fitted, unfitted) in sorted(results.items()):
        row(*key, len(fitted), f"{mean(fitted):.3f}", f"{mean(unfitted):.3f}")
    if options.write:
        write(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("locomo", "temporal", "team", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--write", action="store_true", help="replace the table in weights.py")
    main(parser.parse_args())
