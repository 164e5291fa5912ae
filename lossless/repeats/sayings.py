"""What the person says again and again: their clauses, grouped by words and by meaning."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from math import log
from typing import NamedTuple

import numpy as np

from lossless.meaning import model, nearest, yardsticks
from lossless.meaning.model import ModelSpec
from lossless.recall import lexicon, terms
from lossless.store.record import Line

MAX_CLAUSES = 3000  # the latest. Each is compared with every other.
_TYPED_CHARS = 800  # what goes on for longer was pasted
_CLAUSE_CHARS = 200
_BREAK = re.compile(
    r"(?<=[.!?])\s+|(?<=[。！？；])|\s*\n\s*|,? (?=(?:and )?(?:then|afterwards|also)\b)"
)
# Code, a block of several lines, and a line that starts as a program's output does.
_NOT_TYPED = re.compile(
    r"(?m)```(?s:.*?)(?:```|\Z)|(?:\n[^\n*\d-].*){4,}"
    r"|^(?:[^\w\s`\"'「(@*-]|[A-Z][\w -]{0,20}: ).*"
)
# Orders that end most pieces of work, and that nobody would write down.
_CHORES = lexicon.word_set("commit push change changes create pr implement implementation let lets")
_ENOUGH_TO_SAY = 0.7
_STEM_CHARS = 5
_ALIKE = 0.45
_SHARE_OF_MEANING = 0.5
_MOSTLY = 0.6

Matrix = np.typing.NDArray[np.float32]


class Clause(NamedTuple):
    line: Line
    text: str
    words: dict[str, float]  # each with its rarity

    @property
    def occasion(self) -> tuple[str, str]:
        # A companion's one chat may last for years.
        return self.line.session, self.line.ts[:10]


def grouped(latest_first: Iterable[Line], spec: ModelSpec | None) -> Iterator[list[Clause]]:
    """Yield the clauses that say one thing, the most typical first, from the commonest group on."""
    clauses = _clauses(latest_first)
    if len(clauses) < 2:
        return
    likeness = _by_words(clauses)
    if spec:
        likeness += _SHARE_OF_MEANING * (_by_meaning(clauses, spec) - likeness)
    numbers: dict[tuple[str, str], int] = {}
    occasions = np.array([numbers.setdefault(x.occasion, len(numbers)) for x in clauses])
    likeness[(likeness < _ALIKE) | (occasions[:, None] == occasions)] = 0
    told: list[set[int]] = []
    while (support := likeness.sum(axis=1)).any():
        centre = int(support.argmax())
        members = [centre, *map(int, np.flatnonzero(likeness[centre]))]
        likeness[members] = likeness[:, members] = 0
        lines = {clauses[each].line.id for each in members}
        # The sentences of one pasted template come together every time.
        if not any(len(lines & other) >= _MOSTLY * len(lines | other) for other in told):
            told.append(lines)
            yield [clauses[each] for each in members]


def _clauses(latest_first: Iterable[Line]) -> list[Clause]:
    found: list[Clause] = []
    for line in latest_first:
        prose = _NOT_TYPED.sub("\n", line.text[:_TYPED_CHARS])
        for text in filter(None, map(str.strip, _BREAK.split(prose))):
            said = (
                terms.parse_terms(text, terms.Names({})).words if len(text) < _CLAUSE_CHARS else ()
            )
            words = {each.text.lower()[:_STEM_CHARS]: each.rarity for each in said}
            worth = sum(each.rarity for each in said if each.text.lower() not in _CHORES)
            if len(words) > 1 and worth >= _ENOUGH_TO_SAY:
                found.append(Clause(line, text, words))
        if len(found) >= MAX_CLAUSES:
            break
    return found


def _by_words(clauses: list[Clause]) -> Matrix:
    """Return the cosines of the clauses' words, each weighed by how rare it is."""
    holders = Counter(word for clause in clauses for word in clause.words)
    shared = {word: n for n, word in enumerate(x for x, count in holders.items() if count > 1)}
    rows = np.zeros((len(clauses), len(shared)), np.float32)
    for row, clause in zip(rows, clauses, strict=True):
        weights = {
            x: (0.3 + r) * log(20 + len(clauses) / holders[x]) for x, r in clause.words.items()
        }
        length = sum(weight**2 for weight in weights.values()) ** 0.5
        for word in weights.keys() & shared.keys():
            row[shared[word]] = weights[word] / length
    cosines: Matrix = rows @ rows.T
    return cosines


def _by_meaning(clauses: list[Clause], spec: ModelSpec) -> Matrix:
    """Return the cosines of their vectors, once what all of them share is taken out."""
    encoder = model.load(spec)
    texts = sorted({clause.text for clause in clauses}, key=len)
    vectors = dict(zip(texts, encoder.passages(texts), strict=True))
    others = encoder.yardstick(yardsticks.EVERYDAY)
    rows = nearest.unit_rows([*(vectors[clause.text] for clause in clauses), *others])
    rows = (rows - rows.mean(axis=0))[: len(clauses)]
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    cosines: Matrix = rows @ rows.T
    return cosines
