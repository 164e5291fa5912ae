"""The pinned lines, for a person or for a model."""

from lossless import limits
from lossless.privacy.audience import Audience
from lossless.recall.scope import visible
from lossless.recall.scope.sql import Scope, fetch
from lossless.store.record import Line
from lossless.store.sqlite import Connection


def lines(db: Connection, scope: Scope) -> list[Line]:
    """Return the pinned lines in a scope, in order of time."""
    where, values = scope.on_ids("pins.id")
    ids = [line for (line,) in db.execute(f"select id from pins where {where}", values)]
    return sorted(fetch(db, ids).values(), key=lambda line: (line.ts, line.id))


def for_a_model(db: Connection, audience: Audience) -> tuple[list[Line], int]:
    """Return those that it is given, masked, and how many older ones do not fit."""
    if not db.execute("select 1 from pins").fetchone():
        return [], 0
    standing = [line for line in lines(db, visible.scope_for(db, audience)) if not line.withdrawn]
    pinned = visible.released(db, audience, standing)
    fitting, room = [], limits.PINNED_CHARS
    for line in reversed(pinned):
        if len(line.text) <= room:
            fitting.append(line)
            room -= len(line.text)
    return fitting[::-1], len(pinned) - len(fitting)
