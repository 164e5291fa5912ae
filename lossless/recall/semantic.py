"""Search by meaning, within a scope.

A likeness is a cosine once what all passages share is taken out. It is given in standard deviations
above that of a passage picked at random, so that it means the same for any model and memory.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from lossless.display import counted
from lossless.errors import LosslessError
from lossless.index.loading import name_key
from lossless.index.passage_table import OF_THE_LINE
from lossless.meaning import embedding, model, nearest, vectors, yardsticks
from lossless.meaning.model import Model, ModelSpec
from lossless.meaning.vectors import LINE
from lossless.notes import Note
from lossless.recall.scope import listing
from lossless.recall.scope.sql import IN_LIST, Condition, Scope, id_list
from lossless.store.home import Home
from lossless.store.record import PASSAGE_BITS, well_formed
from lossless.store.sqlite import Connection

Rows = np.typing.NDArray[np.float32]

_NEAREST = 40
_SAMPLE = 256
# Measured: taking out all of the mean suits short chat, and none of it long technical text.
_SHARE_OF_THE_MEAN = 0.75
_SHARE_OF_A_QUESTION = 0.35
_ENOUGH_FOR_A_SAMPLE = 60
_RELEVANT = 2.0
# How far a strong match lies above the best that chance would give in a memory of this size.
_ABOVE_CHANCE = 0.5


class Likeness(NamedTuple):
    score: float
    cosine: float  # as the model gives it


class VectorSearch:
    """The passages that are like one vector. Use it inside `opened`."""

    def __init__(
        self, db: Connection, encoder: Model, sample: Rows, asked: Rows, centre: Rows | None = None
    ) -> None:
        self._db = db
        self._encoder = encoder
        self._sample = sample
        self._mean = _SHARE_OF_THE_MEAN * sample.mean(axis=0)
        self._asked = asked
        self._wanted = _unit(asked - (self._mean if centre is None else centre))
        chance = _unit(sample - self._mean) @ self._wanted
        self._usual, self._spread = float(chance.mean()), max(float(chance.std()), 1e-6)

    @classmethod
    def for_question(cls, db: Connection, encoder: Model, text: str) -> "VectorSearch":
        count = vectors.newest(db).id
        ids = id_list(range(count, 0, -(count // _SAMPLE + 1)))
        rows = db.execute(f"select vector from meaning.vectors where id {IN_LIST}", (ids,))
        stored = [vector for (vector,) in rows]
        if len(stored) < _ENOUGH_FOR_A_SAMPLE:
            stored += encoder.yardstick(yardsticks.EVERYDAY)
        sample, asked = nearest.unit_rows(stored), nearest.unit_rows([encoder.query(text)])[0]
        # Questions are alike in being questions, which says nothing of their subjects.
        empty = nearest.unit_rows(encoder.yardstick(yardsticks.empty_questions(text)))
        centre = _SHARE_OF_A_QUESTION * empty.mean(axis=0)
        centre += (_SHARE_OF_THE_MEAN - _SHARE_OF_A_QUESTION) * sample.mean(axis=0)
        return cls(db, encoder, sample, asked, centre)

    def like(self, digest: int | None) -> "VectorSearch | None":
        """Return a search for what is like a passage, or None if that has no vector."""
        query = "select vector from meaning.vectors where digest = ?"
        for (vector,) in self._db.execute(query, (digest,)):
            asked = nearest.unit_rows([vector])[0]
            return VectorSearch(self._db, self._encoder, self._sample, asked)
        return None

    @cached_property
    def strong(self) -> float:
        """A likeness well above the best that chance would give in a memory of this size."""
        return sqrt(2 * log(vectors.newest(self._db).id + _ENOUGH_FOR_A_SAMPLE)) + _ABOVE_CHANCE

    def nearest(self, scope: Scope, count: int = _NEAREST) -> list[int]:
        """Return the lines that have a passage close to it, the closest first."""
        wanted = model.quantised(self._wanted[None])[0]
        lines = listing.count(self._db, scope, "text")
        keys = nearest.nearest(self._db, wanted, *_on_passages(scope), lines=lines, count=count)
        rows = self._db.execute(
            "select key, vector from (select value from json_each(?)) cross join passages"
            " on key = value cross join meaning.vectors using (digest)",
            (id_list(keys),),
        )
        found = self._likeness(dict(rows))
        close = sorted(found, key=found.__getitem__, reverse=True)
        nonsense = self._likeness(dict(enumerate(self._encoder.yardstick(yardsticks.GIBBERISH))))
        least = max(_RELEVANT, *(each.score for each in nonsense.values()))
        return list(dict.fromkeys(x >> PASSAGE_BITS for x in close if found[x].score >= least))

    def of_passages(self, ids: Iterable[int]) -> dict[int, Likeness]:
        """Return, by its key, how like it each passage of these lines is."""
        rows = self._db.execute(
            "select key, vector from (select value from json_each(?)) cross join passages"
            f" on {OF_THE_LINE} cross join meaning.vectors using (digest)",
            (id_list(ids),),
        )
        return self._likeness(dict(rows))

    def _likeness(self, stored: dict[int, bytes]) -> dict[int, Likeness]:
        if not stored:
            return {}
        rows = nearest.unit_rows(list(stored.values()))
        scores = (_unit(rows - self._mean) @ self._wanted - self._usual) / self._spread
        found = map(Likeness, scores.tolist(), (rows @ self._asked).tolist())
        return dict(zip(stored, found, strict=True))


def _unit(rows: Rows) -> Rows:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, np.float32(1e-6)))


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
    on_demand: int,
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
        yield (
            VectorSearch.for_question(db, encoder, well_formed(text))
            if vectors.newest(db).id
            else None
        )


def _missing(db: Connection, scope: Scope, by_day: dict[str, vectors.Missing]) -> vectors.Missing:
    """Count the scope's lines that lack vectors."""
    counts = list(by_day.values())
    if scope != Scope():
        where, values = _on_passages(scope)
        counts = [vectors.count_missing(db, day, where, values) for day in by_day]
    return vectors.Missing(sum(x.lines for x in counts), sum(x.speech for x in counts))
