"""What ranking needs of each action: whether it is a call, what kind, and on which files."""

from collections.abc import Iterable
from enum import IntEnum

from lossless.display import project_name
from lossless.index.loading import Row, insert_rows, name_key
from lossless.index.tokens import fold
from lossless.store.record import PLAN_PREFIXES, well_formed
from lossless.store.sqlite import Connection
from lossless.toolcalls.calls import Call


class Kind(IntEnum):
    """What a line is. The last two are speech, whose rows are in `turns`."""

    OUTPUT = 0  # a result, a document, or anything else that is not a call
    CALL = 1
    COMMAND = 2
    EDIT = 3
    PLAN = 4  # that a session was started with, in place of a prompt
    PROMPT = 5
    REPLY = 6


def file_key(path: str) -> str:
    """Return the name under which a file is looked up. A question's words lose a leading dot."""
    return fold(project_name(path.strip())).lstrip(".")


def add_rows(db: Connection, rows: list[Row]) -> None:
    """Add each action as an output. Which are calls is known once their companions are in."""
    actions = [
        (record_id, name_key(session), int(_of_output(text)), len(text))
        for record_id, _, _, _, kind, text, _, session in rows
        if kind == "action"
    ]
    insert_rows(db, "actions", actions)


def forget_calls(db: Connection, where: str, values: tuple[object, ...]) -> None:
    """Undo `note_calls` for the rows of `calls` that meet this condition."""
    query = (
        f"update actions set kind = {Kind.OUTPUT} where id in (select id from calls where {where})"
    )
    db.execute(query, values)


def note_calls(db: Connection, calls: Iterable[tuple[Call, str | None, dict[str, str]]]) -> None:
    """Take in calls, each with its command and its files."""
    kinds, touched = [], []
    for call, command, files in calls:
        is_edit = any(action != "read" for action in files.values())
        kind = Kind.EDIT if is_edit else Kind.COMMAND if command else Kind.CALL
        kinds.append((int(kind), call.id))
        paths = files or [well_formed(path) for path in [call.path] if path]
        touched += [(call.id, file_key(path), path) for path in paths]
    db.executemany("update actions set kind = ? where id = ?", kinds)
    insert_rows(db, "touched", touched)


def _of_output(text: str) -> Kind:
    # A command that the person ran, and a plan that they approved, are stored like outputs.
    if text.startswith(PLAN_PREFIXES):
        return Kind.PLAN
    return Kind.COMMAND if text.startswith("<bash-input>") else Kind.OUTPUT
