"""Lines of speech with their neighbours."""

from typing import NamedTuple

from lossless.scope.sql import Scope, id_list
from lossless.sqlite import Connection


class Turn(NamedTuple):
    before: int  # an id, or 0 if there is none
    after: int
    length: int
    asks: int
    is_prompt: int
    session: int
    actor: int


def around(db: Connection, scope: Scope, ids: set[int], steps: int) -> dict[int, Turn]:
    """These lines, and those up to so many steps from them, as far as they lie in the scope."""
    where, values = scope.on_ids("turns.id")
    query = (
        "select id, coalesce(id + before, 0), coalesce(id + after, 0), length, asks, is_prompt,"
        " session, actor from (select value from json_each(?))"
        f" cross join turns on turns.id = value where {where}"
    )
    turns: dict[int, Turn] = {}
    for _ in range(steps + 1):
        loaded = {row[0]: Turn._make(row[1:]) for row in db.execute(query, (id_list(ids), *values))}
        turns |= loaded
        beside = (i for turn in loaded.values() for i in (turn.before, turn.after))
        ids = {i for i in beside if i and i not in turns}
    return turns
