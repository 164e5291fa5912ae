"""What a call does, told from its tool and its arguments: the command that it runs, its files."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from lossless.toolcalls import arguments as parser

_TOOL = re.compile(r"([\w.:/-]{1,200})(?:\n|\Z)", re.ASCII)
SHELL_TOOL = re.compile(r"bash|shell|exec|terminal|command", re.IGNORECASE)
# Some take the tool's name for the action, and some a `command` argument.
_ACTIONS = {
    "edit": re.compile(r"edit|replace|insert|patch", re.IGNORECASE),
    "write": re.compile(r"write|create_?file|\Acreate\Z", re.IGNORECASE),
    "read": re.compile(r"read|view", re.IGNORECASE),
}
_PATH_ARGUMENTS = ["file_path", "filePath", "filepath", "notebook_path", "absolute_path"]
_PATH_ARGUMENTS += ["target_file", "path", "file", "filename"]
_PATCHED_FILE = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.+)", re.M)
# Codex's `exec` takes a script, which calls its other tools.
_STRING = r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)"""
_SCRIPTED_COMMAND = re.compile(rf"""\b(?:cmd|command)["']?\s*:\s*{_STRING}""")


class Call(NamedTuple):
    """A call of a tool. What its source does not state is None."""

    id: int
    tool: str
    arguments: Any  # mostly a dict, and a string for a tool that takes a patch or a script
    result_ids: tuple[int, ...] | None = None  # empty if the result was
    failed: bool | None = None
    exit_code: int | None = None

    @property
    def commands(self) -> list[str]:
        """What it ran in a shell. Only a script can run several."""
        if not SHELL_TOOL.search(self.tool):
            return []
        if isinstance(self.arguments, str):
            return list(map(_unquoted, _SCRIPTED_COMMAND.findall(self.arguments)))
        command = self._argument("command", "cmd")
        if isinstance(command, list):
            words = list(map(str, command))
            is_a_script = len(words) == 3 and words[1] in ("-c", "-lc", "-Command")
            import shlex

            return [words[2] if is_a_script else shlex.join(words)]
        return [command] if isinstance(command, str) else []

    @property
    def command(self) -> str | None:
        return "\n".join(self.commands) or None

    @property
    def patch(self) -> str | None:
        """The patch that it applies, in Codex's notation."""
        if not ("patch" in self.tool.lower() or SHELL_TOOL.search(self.tool)):
            return None
        texts = [leaf for _, leaf in parser.leaves(self.arguments) if isinstance(leaf, str)]
        texts = [text for text in texts if "*** Begin Patch" in text]
        if texts and self.tool == "exec" and isinstance(self.arguments, str):
            texts = list(map(_unquoted, re.findall(_STRING, self.arguments)))
        patches = re.findall(r"(?s)\*\*\* Begin Patch\r?\n.*?\*\*\* End Patch", "\n".join(texts))
        return "\n".join(patches) or None

    @property
    def path(self) -> str | None:
        """The file or folder that its arguments name."""
        path = self._argument(*_PATH_ARGUMENTS)
        return path if isinstance(path, str) and path and "\n" not in path else None

    @property
    def files(self) -> dict[str, str]:
        """Each file that it works on, with "read", "edit" or "write"."""
        if patch := self.patch:
            found = _PATCHED_FILE.findall(patch)
            return {path.strip(): "write" if how == "Add File" else "edit" for how, path in found}
        if not self.path or SHELL_TOOL.search(self.tool):
            return {}
        for name in (self._argument("command"), self.tool.rpartition("__")[2]):
            for action, pattern in _ACTIONS.items():
                if isinstance(name, str) and pattern.search(name):
                    return {self.path: action}
        return {}

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"command": self.command, "files": self.files}

    def _argument(self, *names: str) -> Any:
        given = self.arguments if isinstance(self.arguments, dict) else {}
        return next((given[name] for name in names if name in given), None)


def from_text(record_id: int, text: str, tool: str | None = None, shape: Any = None) -> Call:
    """Return the call that a record holds. With a `tool`, the whole text is its arguments."""
    if tool is None:
        tool, _, text = text.partition("\n")
    return Call(record_id, tool, parser.parse(text, shape))


def looks_like_a_call(text: str) -> bool:
    """Return whether an action with no companion is a call, and not a subagent's words."""
    name = _TOOL.match(text)
    if not name:
        return False
    has_arguments = re.match(r"[\w$.-]+: |\*\*\* Begin Patch", text[name.end() : name.end() + 200])
    return bool(has_arguments) or name[1] == "exec"


def _unquoted(literal: str) -> str:
    if literal.startswith("'"):
        literal = '"' + literal[1:-1].replace("\\'", "'").replace('"', '\\"') + '"'
    with suppress(ValueError):
        return str(json.loads(literal, strict=False))
    return literal[1:-1]
