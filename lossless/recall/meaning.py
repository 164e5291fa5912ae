"""Search by meaning, within a scope."""

from collections.abc import Callable

from lossless.display import counted
from lossless.errors import LosslessError
from lossless.home import Home
from lossless.index import embedding, model, vectors
from lossless.index.model import ModelSpec
from lossless.recall.ranking import Similar
from lossless.recall.scope import Scope
from lossless.record import well_formed
from lossless.sqlite import DatabaseError

_ON_DEMAND_LINES = 300
_NEAREST = 50


def search(
    home: Home, spec: ModelSpec, scope: Scope, text: str, note: Callable[[str], None]
) -> list[Similar] | None:
    """The closest lines, best first. None, with a note, if meaning could not be used."""
    where, values = scope.on_ids("turns.id")
    try:
        if not model.is_installed():
            model.load(spec, download=False)
        with vectors.attached(home, spec) as db:
            covered, lines = embedding.coverage(db, where, values)
            if not lines:
                return None
            if not covered and lines > _ON_DEMAND_LINES:
                raise LosslessError("These lines have no vectors yet. Run `lossless embed`.")
            encoder = model.load(spec, download=False)
            if lines - covered > _ON_DEMAND_LINES:
                note(
                    f"Search by meaning covered {covered:,} of {counted(lines, 'line')}. "
                    "`lossless embed` does the rest."
                )
            elif covered < lines:
                embedding.embed_lines(db, encoder, where, values)
            nearest = vectors.nearest(db, encoder.query(well_formed(text)), where, values, _NEAREST)
    except LosslessError as error:
        note(f"Search by meaning was not possible. {error}")
        return None
    except DatabaseError as error:
        note(f"Search by meaning was not possible: {error}. Run `lossless embed`.")
        return None
    floor = encoder.floor
    return [Similar(i, round(s, 4), (s - floor) / (1 - floor)) for i, s in nearest]
