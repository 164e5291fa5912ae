"""Search by meaning, within a scope.

A likeness is a cosine once what all passages share is taken out. It is given in standard deviations
above that of a passage picked at random, so that it means the same for any model and memory.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import log, sqrt
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lossless.display import counted
from lossless.errors import LosslessError
from lossless.index.loading import name_key
from lossless.index.passage_table import OF_THE_LINE
from lossless.meaning import embedding, model, nearest, vectors
from lossless.meaning.model import Model, ModelSpec
from lossless.meaning.vectors import LINE
from lossless.notes import Note
from lossless.recall.scope import listing
from lossless.recall.scope.sql import IN_LIST, Condition, Scope, id_list
from lossless.store.home import Home
from lossless.store.record import PASSAGE_BITS, well_formed
from lossless.store.sqlite import Connection

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ON_DEMAND_LINES = 300
_NEAREST = 40
_SAMPLE = 256
_ENOUGH_FOR_A_SAMPLE = 60
_RELEVANT = 2.0
# How far a strong match lies above the best that chance would give in a memory of this size.
_ABOVE_CHANCE = 0.5


class Likeness(NamedTuple):
    score: float
    cosine: float  # as the model gives it


class VectorSearch:
    """A question's vector, and the memory's. Use it inside `opened`."""

    def __init__(self, db: Connection, encoder: Model, text: str) -> None:
        self._db = db
        self._encoder = encoder
        self._asked = nearest.unit_rows([encoder.query(well_formed(text))])[0]
        self._count = vectors.newest(db).id
        sample = nearest.unit_rows(self._sample())
        self._mean = sample.mean(axis=0)
        self._centred_question = self._centred(self._asked[None])[0]
        chance = self._centred(sample) @ self._centred_question
        self._usual, self._spread = float(chance.mean()), max(float(chance.std()), 1e-6)

    def _sample(self) -> list[bytes]:
        ids = id_list(range(self._count, 0, -(self._count // _SAMPLE + 1)))
        rows = self._db.execute(f"select vector from meaning.vectors where id {IN_LIST}", (ids,))
        own = [vector for (vector,) in rows]
        return own if len(own) >= _ENOUGH_FOR_A_SAMPLE else own + self._encoder.background

    def _centred(self, rows: "NDArray[np.float32]") -> "NDArray[np.float32]":
        rows = rows - self._mean
        lengths = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-6))
        return np.asarray(rows / lengths)

    def _likeness(self, stored: list[bytes]) -> list[Likeness]:
        rows = nearest.unit_rows(stored)
        scores = (self._centred(rows) @ self._centred_question - self._usual) / self._spread
        return list(map(Likeness, scores.tolist(), (rows @ self._asked).tolist()))

    def nearest(self, scope: Scope) -> dict[int, float]:
        """Return the lines that have a passage close to the question, with its cosine."""
        wanted = model.quantised(self._centred_question[None])[0]
        lines = listing.count(self._db, scope, "text")
        keys = nearest.nearest(self._db, wanted, *_on_passages(scope), lines=lines, count=_NEAREST)
        least = max(_RELEVANT, *(x.score for x in self._likeness(self._encoder.gibberish)))
        found = self.of_passages({key >> PASSAGE_BITS for key in keys})
        close = sorted(found.items(), key=lambda each: each[1])
        return {key >> PASSAGE_BITS: round(x.cosine, 4) for key, x in close if x.score >= least}

    def of_passages(self, ids: Iterable[int]) -> dict[int, Likeness]:
        """Return, by its key, how like the question each passage of these lines is."""
        rows = self._db.execute(
            "select key, vector from (select value from json_each(?)) cross join passages"
            f" on {OF_THE_LINE} cross join meaning.vectors using (digest)",
            (id_list(ids),),
        ).fetchall()
        found = self._likeness([vector for _, vector in rows]) if rows else []
        return dict(zip((key for key, _ in rows), found, strict=True))

    def is_weak(self, cosine: float) -> bool:
        return cosine < 0.6 + 0 * (sqrt(2 * log(self._count + 1)) + _ABOVE_CHANCE)

    def likeness(self, ids: Iterable[int]) -> dict[int, float]:
        close = sorted(self.of_passages(ids).items(), key=lambda each: each[1])
        return {key >> PASSAGE_BITS: x.score * self._spread + self._usual for key, x in close}


def _on_passages(scope: Scope) -> Condition:
    """Do as `on_ids` does, but look up a record only if its session's key may be right."""
    where, values = scope._replace(but_session=None).on_ids(LINE)
    if scope.but_session is not None:
        where = f"passages.session != {name_key(scope.but_session)} and {where}"
    if scope.sessions is not None:
        where = f"passages.session {IN_LIST} and {where}"
        values = [id_list(map(name_key, scope.sessions)), *values]
    first, last = vectors.key_bounds(*scope.days)
    return Condition(f"key between {first} and {last} and {where}", values)


@contextmanager
def opened(
    home: Home,
    spec: ModelSpec,
    scope: Scope,
    text: str,
    notes: list[Note],
    on_demand: int = _ON_DEMAND_LINES,
) -> Iterator[VectorSearch | None]:
    """Yield None for an empty scope. Raises LosslessError if meaning cannot be searched.

    Up to `on_demand` lines that lack vectors are given them first.
    """
    encoder = model.load(spec)
    with vectors.attached(home, spec) as db:
        days = vectors.missing_by_day(db, *scope.days)
        missing = _missing(db, scope, days)
        if missing.lines > on_demand:
            speech = listing.count(db, scope, "text")
            if missing.speech == speech:
                raise LosslessError("These lines have no vectors yet. Run `lossless embed`.")
            covered = f"{speech - missing.speech:,} of {counted(speech, 'line')}"
            note = f"Search by meaning covered {covered}. `lossless embed` does the rest."
            notes.append(Note("meaning", note))
        elif missing.lines:
            embedding.embed_passages(db, encoder, days, *_on_passages(scope))
        yield VectorSearch(db, encoder, text) if vectors.newest(db).id else None


def _missing(db: Connection, scope: Scope, by_day: dict[str, vectors.Missing]) -> vectors.Missing:
    """Count the scope's lines that lack vectors."""
    counts = list(by_day.values())
    if scope != Scope():
        where, values = _on_passages(scope)
        counts = [vectors.count_missing(db, day, where, values) for day in by_day]
    return vectors.Missing(sum(x.lines for x in counts), sum(x.speech for x in counts))
