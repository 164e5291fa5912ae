"""Tool calls and their outputs: what kind each is, and which calls touched a file."""

from collections.abc import Iterable
from typing import NamedTuple

from lossless.index.actions import Kind, file_key
from lossless.index.tokens import fold
from lossless.scope.sql import Scope, id_list
from lossless.sqlite import Connection


class Action(NamedTuple):
    session: int
    kind: Kind
    length: int


def load(db: Connection, scope: Scope, ids: Iterable[int]) -> dict[int, Action]:
    """Those of the ids that are actions in the scope."""
    where, values = scope.on_ids("actions.id")
    rows = db.execute(
        "select id, session, kind, length from (select value from json_each(?))"
        f" cross join actions on actions.id = value where {where}",
        (id_list(ids), *values),
    )
    kinds = list(Kind)
    return {i: Action(session, kinds[kind], length) for i, session, kind, length in rows}


def touching(db: Connection, files: Iterable[str]) -> set[int]:
    """The calls that name one of these files: by the end of its path, or without its suffix."""
    found: set[int] = set()
    for file in files:
        name, ending = file_key(file), _comparable(file)
        rows = db.execute("select id, path from touched where name = ?", (name,)).fetchall()
        if not rows:
            query = "select id, path from touched where name > ?1 || '.' and name < ?1 || '/'"
            rows = db.execute(query, (name,)).fetchall()
        folder = ending.rpartition("/")[0]
        in_folder = (
            i for i, path in rows if f"/{_comparable(path).rpartition('/')[0]}".endswith(folder)
        )
        found.update(in_folder)
    return found


def _comparable(path: str) -> str:
    """With a slash in front, so that "b/a.py" is not taken for the end of "lib/a.py"."""
    return "/" + fold(path).replace("\\", "/").lstrip("./~")
