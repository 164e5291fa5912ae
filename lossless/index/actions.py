"""What ranking needs of each action: whether it is a call, what kind, and on which files."""

import re
from enum import IntEnum

from lossless.display import project_name
from lossless.index.faults import Faults
from lossless.index.loading import Row, insert_rows
from lossless.index.rollups import name_key
from lossless.index.tokens import fold
from lossless.sqlite import Connection

# A call's text is the tool's name, then a line for each argument.
_FILE_ARGUMENTS = (
    re.compile(r"\n(?:file_?path|notebook_path|absolute_path|target_file): (.+)", re.IGNORECASE),
    re.compile(r"\n(?:path|file|filename): (.+)"),
)
_PATCHED_FILE = re.compile(r"\*\*\* (?:Update|Add|Delete) File: ([^\n\\\"]+)")
_COMMAND_ARGUMENT = re.compile(r"\n(?:command|cmd)(?:\.0)?: ")
_EDITING_TOOL = re.compile(r"edit|write|patch|replace|create|insert", re.IGNORECASE)
_SHELL_TOOL = re.compile(r"bash|shell|exec|terminal|command", re.IGNORECASE)


class Kind(IntEnum):
    OUTPUT = 0  # a result, a document, or anything else that is not a call
    CALL = 1
    COMMAND = 2
    EDIT = 3


def file_key(path: str) -> str:
    """The name under which a file is looked up. A question's words lose a leading dot."""
    return fold(project_name(path.strip())).lstrip(".")


def add_rows(db: Connection, rows: list[Row], faults: Faults) -> None:
    actions = []
    touched: list[tuple[int, str, str]] = []
    for record_id, _, _, role, record_type, text, _, session in rows:
        if record_type == "action":
            call = role == "assistant" and faults.attempt("files", record_id, _read_call, text)
            kind, paths = call or (_of_output(text), set())
            actions.append((record_id, name_key(session), int(kind), len(text)))
            touched += ((record_id, file_key(path), path) for path in sorted(paths))
    insert_rows(db, "actions", actions)
    insert_rows(db, "touched", touched)


def _read_call(text: str) -> tuple[Kind, set[str]]:
    tool = text[:200].partition("\n")[0]
    if " " in tool:
        return Kind.OUTPUT, set()  # a subagent's words
    patched = _PATCHED_FILE.findall(text) if "*** Begin Patch" in text[:2000] else []
    is_shell = _SHELL_TOOL.search(tool)
    if patched and (is_shell or "patch" in tool.lower()):
        return Kind.EDIT, {path.strip() for path in patched}
    if is_shell:
        return Kind.COMMAND, set()
    for pattern in _FILE_ARGUMENTS:
        argument = pattern.search(text)
        if argument:
            is_edit = _EDITING_TOOL.search(tool) and "\ncommand: view" not in text[:500]
            return Kind.EDIT if is_edit else Kind.CALL, {argument[1].strip()[:500]}
    return Kind.COMMAND if _COMMAND_ARGUMENT.search(text[:200]) else Kind.CALL, set()


def _of_output(text: str) -> Kind:
    """A command that the person ran is stored like an output."""
    return Kind.COMMAND if text.startswith("<bash-input>") else Kind.OUTPUT
