"""Search by meaning, within a scope."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from lossless.display import counted
from lossless.errors import LosslessError
from lossless.index.loading import name_key
from lossless.meaning import embedding, model, vectors
from lossless.meaning.model import Model, ModelSpec
from lossless.meaning.vectors import HAS_VECTOR
from lossless.notes import Note
from lossless.recall.scope import listing
from lossless.recall.scope.sql import IN_LIST, Condition, Scope, id_list
from lossless.store import state
from lossless.store.home import Home
from lossless.store.record import id_bounds, well_formed
from lossless.store.sqlite import Connection

_ON_DEMAND_LINES = 300
_NEAREST = 40
# On a scale from unrelated sentences (0) to the same sentence (1).
_RELEVANT = 0.25
_STRONG = 0.45
_SAMPLE = 256
_LINES_FOR_A_MEAN = 30


class VectorSearch:
    """A question's vector, and the memory's. Use it inside `opened`."""

    def __init__(self, db: Connection, encoder: Model, vector: bytes) -> None:
        self._db, self._encoder, self.vector = db, encoder, vector
        self._parts: dict[int, Any] = {}

    def nearest(self, scope: Scope, vector: bytes | None = None) -> dict[int, float]:
        """Return the lines that are close to the question, or to a vector, with their cosines."""
        from lossless.meaning import nearest

        where, values = _on_turns(scope)
        lines = listing.count(self._db, scope, "text")
        found = nearest.nearest(
            self._db, vector or self.vector, where, values, lines=lines, count=_NEAREST
        )
        return {i: round(x, 4) for i, x in found if self._encoder.strength(x) >= _RELEVANT}

    def is_weak(self, cosine: float) -> bool:
        return self._encoder.strength(cosine) < _STRONG

    def vector_of(self, line: int) -> bytes | None:
        query = "select vector from turns join meaning.vectors using (digest) where turns.id = ?"
        return next((vector for (vector,) in self._db.execute(query, (line,))), None)

    def likeness(self, ids: Iterable[int], vector: bytes | None = None) -> dict[int, float]:
        """Return each line's cosine to the question, once what all lines share is taken out."""
        rows = self._db.execute(
            "select turns.id, vector from (select value from json_each(?)) cross join turns"
            " on turns.id = value cross join meaning.vectors using (digest)",
            (id_list(ids),),
        ).fetchall()
        centred = self._centred([vector or self.vector, *(part for _, part in rows)])
        best: dict[int, float] = {}
        for (line, _), cosine in zip(rows, (centred[1:] @ centred[0]).tolist(), strict=True):
            best[line] = max(cosine, best.get(line, -1))
        return best

    def _centred(self, stored: list[bytes]) -> Any:
        import numpy as np

        from lossless.meaning.nearest import unit_rows

        rows = unit_rows(stored) - self._mean
        return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)

    @cached_property
    def _mean(self) -> Any:
        from lossless.meaning.nearest import unit_rows

        newest = vectors.newest(self._db).id
        ids = id_list(range(newest, 0, -(newest // _SAMPLE + 1)))
        query = "select vector from meaning.vectors where id in (select value from json_each(?))"
        sample = [vector for (vector,) in self._db.execute(query, (ids,))] or [self.vector]
        # The mean of a few lines is mostly those lines themselves.
        return unit_rows(sample).sum(axis=0) / (len(sample) + _LINES_FOR_A_MEAN)


def _on_turns(scope: Scope) -> Condition:
    """Do as `on_ids` does, but look up a record only if its session's key may be right."""
    where, values = scope._replace(but_session=None).on_ids("turns.id")
    if scope.but_session is not None:
        where = f"turns.session != {name_key(scope.but_session)} and {where}"
    if scope.sessions is not None:
        where = f"turns.session {IN_LIST} and {where}"
        values = [id_list(map(name_key, scope.sessions)), *values]
    return Condition(where, values)


def has_vectors(home: Home, spec: ModelSpec) -> bool:
    return bool(home.files(state.VECTORS)) and vectors.path_for(home, spec).is_file()


@contextmanager
def opened(
    home: Home,
    spec: ModelSpec,
    scope: Scope,
    text: str,
    notes: list[Note],
    on_demand: int = _ON_DEMAND_LINES,
) -> Iterator[VectorSearch | None]:
    """Yield None for nonsense, or an empty scope. Raises LosslessError if it cannot be used.

    Up to `on_demand` lines that lack vectors are given them first.
    """
    model.require_installed(spec)
    with vectors.attached(home, spec) as db:
        days = vectors.missing_by_day(db, *scope.days)
        lines = listing.count(db, scope, "text")
        missing = _missing(db, scope, days, lines) if lines else 0
        if missing == lines > on_demand:
            raise LosslessError("These lines have no vectors yet. Run `lossless embed`.")
        encoder = model.load(spec) if lines else None
        if missing > on_demand:
            notes.append(
                Note(
                    "meaning",
                    f"Search by meaning covered {lines - missing:,} of {counted(lines, 'line')}. "
                    "`lossless embed` does the rest.",
                )
            )
        elif missing and encoder:
            embedding.embed_lines(db, encoder, days, *scope.on_ids("turns.id"))
        vector = encoder and encoder.query(well_formed(text))
        yield VectorSearch(db, encoder, vector) if encoder and vector else None


def _missing(db: Connection, scope: Scope, by_day: dict[str, int], lines: int) -> int:
    """Count those of the scope's so many lines that have no vector."""
    if scope == Scope() or not by_day:
        return sum(by_day.values())
    if not vectors.newest(db).id:
        return lines
    where, values = scope.on_ids("turns.id")
    query = f"select count(*) from turns where id between ? and ? and {where} and not {HAS_VECTOR}"
    return sum(db.execute(query, (*id_bounds(day), *values)).fetchone()[0] for day in by_day)
