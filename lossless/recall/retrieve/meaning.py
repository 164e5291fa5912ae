"""Search by meaning, within a scope."""

from typing import NamedTuple

from lossless.display import counted
from lossless.errors import LosslessError
from lossless.home import Home
from lossless.index import embedding, model, vectors
from lossless.index.model import ModelSpec
from lossless.record import well_formed
from lossless.scope.sql import Scope
from lossless.sqlite import DatabaseError

_ON_DEMAND_LINES = 300
_NEAREST = 50


class Similar(NamedTuple):
    id: int
    similarity: float  # the cosine
    strength: float  # on a scale from unrelated sentences (0) to the same sentence (1)

    @property
    def is_relevant(self) -> bool:
        return self.strength >= 0.3

    @property
    def is_strong(self) -> bool:
        return self.strength >= 0.45


class Meaning(NamedTuple):
    similar: tuple[Similar, ...] = ()  # closest first
    was_searched: bool = False
    notes: tuple[str, ...] = ()


def search(home: Home, spec: ModelSpec, scope: Scope, text: str) -> Meaning:
    """If meaning cannot be used, the notes say why."""
    try:
        return _search(home, spec, scope, well_formed(text)) if home.exists() else Meaning()
    except LosslessError as error:
        return Meaning(notes=(f"Search by meaning was not possible. {error}",))
    except DatabaseError as error:
        return Meaning(
            notes=(f"Search by meaning was not possible: {error}. Run `lossless embed`.",)
        )


def _search(home: Home, spec: ModelSpec, scope: Scope, text: str) -> Meaning:
    model.require_installed(spec)
    where, values = scope.on_ids("turns.id")
    notes = []
    with vectors.attached(home, spec) as db:
        covered, lines = embedding.coverage(db, where, values)
        if not lines:
            return Meaning()
        if not covered and lines > _ON_DEMAND_LINES:
            raise LosslessError("These lines have no vectors yet. Run `lossless embed`.")
        encoder = model.load(spec, download=False)
        if lines - covered > _ON_DEMAND_LINES:
            notes.append(
                f"Search by meaning covered {covered:,} of {counted(lines, 'line')}. "
                "`lossless embed` does the rest."
            )
        elif covered < lines:
            embedding.embed_lines(db, encoder, where, values)
        nearest = vectors.nearest(db, encoder.query(text), where, values, _NEAREST)
    floor = encoder.floor
    similar = (Similar(i, round(s, 4), (s - floor) / (1 - floor)) for i, s in nearest)
    return Meaning(tuple(similar), was_searched=True, notes=tuple(notes))
