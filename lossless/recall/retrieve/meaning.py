"""Search by meaning, within a scope."""

from collections.abc import Iterable

from lossless.display import counted
from lossless.errors import LosslessError
from lossless.home import Home
from lossless.index import coverage, embedding, model, vectors
from lossless.index.model import ModelSpec
from lossless.index.vectors import HAS_VECTOR
from lossless.recall.retrieve.similar import Meaning, Similar
from lossless.record import id_bounds, well_formed
from lossless.scope import listing
from lossless.scope.sql import IN_LIST, Scope, id_list
from lossless.sqlite import Connection, DatabaseError

_ON_DEMAND_LINES = 300
_NEAREST = 50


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
        days = coverage.missing_by_day(db, *scope.days)
        lines = listing.count(db, scope, "text")
        if not lines:
            return Meaning()
        missing = _missing(db, scope, days, lines)
        if missing == lines > _ON_DEMAND_LINES:
            raise LosslessError("These lines have no vectors yet. Run `lossless embed`.")
        encoder = model.load(spec)
        if missing > _ON_DEMAND_LINES:
            notes.append(
                f"Search by meaning covered {lines - missing:,} of {counted(lines, 'line')}. "
                "`lossless embed` does the rest."
            )
        elif missing:
            embedding.embed_lines(db, encoder, days, where, values)
        from lossless.index import nearest

        query = encoder.query(text)
        if query is None:
            return Meaning(was_searched=True, notes=tuple(notes))
        closest = nearest.nearest(db, query, where, values, lines=lines, count=_NEAREST)

    def strengths(ids: Iterable[int]) -> dict[int, float]:
        with vectors.attached(home, spec) as db:
            found = nearest.cosines(db, query, f"turns.id {IN_LIST}", [id_list(ids)])
        return {line: encoder.strength(cosine) for line, cosine in found.items()}

    similar = (Similar(line, round(each, 4), encoder.strength(each)) for line, each in closest)
    return Meaning(tuple(similar), strengths, was_searched=True, notes=tuple(notes))


def _missing(db: Connection, scope: Scope, by_day: dict[str, int], lines: int) -> int:
    """How many of the scope's so many lines have no vector."""
    if scope == Scope() or not by_day:
        return sum(by_day.values())
    if not vectors.newest(db).id:
        return lines
    where, values = scope.on_ids("turns.id")
    query = f"select count(*) from turns where id between ? and ? and {where} and not {HAS_VECTOR}"
    return sum(db.execute(query, (*id_bounds(day), *values)).fetchone()[0] for day in by_day)
