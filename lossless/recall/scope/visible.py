"""The part of the memory that a model may search."""

from collections.abc import Iterable
from functools import partial

from lossless.index.rollups import stated_facts
from lossless.privacy.audience import Audience, L
from lossless.privacy.projects import Location
from lossless.recall.scope.sql import Scope
from lossless.store.sqlite import Connection


def scope_for(db: Connection, audience: Audience | None) -> Scope:
    """Return the sessions that the audience may see. With none, a person is asking."""
    if audience is None or audience.sees_everything:
        return Scope()
    rows = db.execute("select session, folder, repository, remote from sessions").fetchall()
    seen = [session for session, *place in rows if audience.may_see(session, Location(*place))]
    return Scope() if len(seen) == len(rows) else Scope().among(seen)


def released(db: Connection, audience: Audience | None, lines: Iterable[L]) -> list[L]:
    """Return the lines as the audience may have them."""
    return audience.release(lines, partial(stated_facts, db)) if audience else list(lines)
