"""What the person asked for: the rows of `prompts`, in words."""

import re
from collections.abc import Iterable

from lossless.privacy.audience import Audience
from lossless.recall.scope import visible
from lossless.recall.scope.sql import IN_LIST, Scope, fetch, id_list
from lossless.store.record import Line, id_bounds, well_formed
from lossless.store.sqlite import Connection

_PART_OF_A_COMMAND = re.compile(r"(?s)<command-(name|args)>(.*?)</command-\1>")


def within(db: Connection, scope: Scope) -> list[tuple[int, str]]:
    """Return each prompt's id and session, in order of time."""
    span = id_bounds(scope.start)[0], id_bounds(scope.end)[1]
    ids = [line for (line,) in db.execute("select id from prompts where id between ? and ?", span)]
    where, values = scope.on_records()
    query = f"select id, session from records where id {IN_LIST} and {where} order by ts, id"
    return db.execute(query, (id_list(ids), *values)).fetchall()


def worded(db: Connection, ids: Iterable[int], audience: Audience | None) -> dict[int, str]:
    """Return the text of each line that the audience may have. A command reads as it was typed."""
    lines = visible.released(db, audience, fetch(db, ids).values())
    return {line.id: well_formed(_as_typed(line)) for line in lines}


def _as_typed(line: Line) -> str:
    parts = _PART_OF_A_COMMAND.findall(line.text) if line.type == "action" else ()
    return " ".join(text for _, text in parts).strip() or line.text
