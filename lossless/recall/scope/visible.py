"""The part of the memory that a model may search, or an export hold."""

import json
from collections.abc import Iterable
from functools import partial

from lossless.index.rollups import stated_facts
from lossless.privacy.audience import Audience, L
from lossless.privacy.projects import Location
from lossless.recall.scope.sql import Scope
from lossless.store.record import FORGOTTEN
from lossless.store.sqlite import Connection


def scope_for(db: Connection, audience: Audience | None) -> Scope:
    """Return the sessions that the audience may see. With none, a person is asking."""
    if audience is None:
        return Scope()
    # Without `exclude`, only a session's place counts, and many sessions share one.
    rows = db.execute(
        "select json_group_array(session), min(session), folder, repository, remote, source"
        " from sessions group by folder, repository, remote, source, iif(?, session, '')",
        (audience.has_exclusions,),
    ).fetchall()
    groups = [names for names, one, *place in rows if audience.may_see(one, Location(*place))]
    seen = {session for names in groups for session in json.loads(names)}
    moved = db.execute(
        """select distinct session from session_facts where instr(facts, '"folder"')"""
        """ and (? or instr(facts, ?) or instr(facts, '"lost"')) order by session""",
        (audience.has_exclusions, FORGOTTEN),
    ).fetchall()
    closed = tuple(
        (session, *times)
        for (session,) in moved
        if session in seen
        for times in audience.closed_times(stated_facts(db, session))
    )
    return Scope(closed=closed) if len(groups) == len(rows) else Scope(closed=closed).among(seen)


def released(db: Connection, audience: Audience | None, lines: Iterable[L]) -> list[L]:
    """Return the lines as the audience may have them."""
    return audience.release(lines, partial(stated_facts, db)) if audience else list(lines)
