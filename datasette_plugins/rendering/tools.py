"""Tool calls, each with its results, as a person would want to read them."""

import re
from collections import Counter
from typing import NamedTuple

from markupsafe import Markup

from datasette_plugins.rendering import code
from lossless import Line, display

SHOWN_CHARS = 6000
_LABEL_CHARS = 90
# A call's text is the tool's name, then "name: value" for each argument. A value may have several
# lines, so only these names are taken to begin another.
_ARGUMENT = re.compile(
    r"\n((?:edits\.\d+\.)?(?:file_path|notebook_path|absolute_path|path|old_string|new_string"
    r"|replace_all|content|command|cmd|description|instruction|timeout|workdir|input)): "
)
_PATHS = ("file_path", "notebook_path", "absolute_path", "path")
# Records keep no flag for it, so a failure is told from how the tools word one.
_FAILURE = re.compile(
    r"\A(?:<tool_use_error>|error\b|fatal: |command failed|the user doesn't want"
    r"|permission .* denied)"
    r"|^(?:exit[ _]code|process exited with code):? -?[1-9]|\"exit_code\": ?-?[1-9]"
    r"|^Traceback \(most recent call last\)",
    re.IGNORECASE | re.MULTILINE,
)


class Step(NamedTuple):
    """A call and its results, or a record that stands alone."""

    lines: list[Line]

    @property
    def is_a_call(self) -> bool:
        return _tool_of(self.lines[0]) is not None

    @property
    def has_failed(self) -> bool:
        outputs = (x for x in self.lines if x.role == "system" and x.type == "action")
        # What a tool reads from a file may mention any error.
        is_a_read = "read" in self.name.lower()
        return any(
            _FAILURE.match(x.text) if is_a_read else _FAILURE.search(x.text[:SHOWN_CHARS])
            for x in outputs
        )

    @property
    def name(self) -> str:
        first = self.lines[0]
        return display.visible(_tool_of(first) or first.actor)

    @property
    def label(self) -> str:
        first = self.lines[0]
        if not self.is_a_call:
            text = display.without_colours(first.text[: _LABEL_CHARS * 20])
            is_a_file = first.blobs and text.startswith("[blobs/")
            return "an image or a file" if is_a_file else _one_line(text)
        arguments = _arguments(first.text)
        path = _path_in(arguments)
        if path and "pattern: " not in first.text[:300]:
            return _one_line(display.project_name(path))
        patched = re.findall(r"\*\*\* \w+ File: (.+)", first.text[:SHOWN_CHARS])
        if patched:
            return _one_line(", ".join(map(display.project_name, patched)))
        command = arguments.get("command") or arguments.get("cmd")
        rest = first._replace(text=command or first.text.partition("\n")[2])
        return display.folded(rest, _LABEL_CHARS)

    def body(self, line: Line) -> Markup:
        text = display.visible(display.without_colours(line.text[:SHOWN_CHARS]))
        if line is self.lines[0] and self.is_a_call:
            return _call(text)
        is_a_file = self.is_a_call and "read" in self.name.lower() and not self.has_failed
        path = _path_in(_arguments(self.lines[0].text)) if is_a_file else ""
        return _pre(code.coloured(text, path=path))


def steps(lines: list[Line]) -> list[Step]:
    """Records name no call, so a result goes with a call of its tool by their order."""
    calls = Counter(map(_tool_of, lines))
    results = Counter(line.actor for line in lines if line.role == "system")
    found: list[Step] = []
    waiting: dict[str, list[Step]] = {}
    answered: dict[str, Step] = {}
    for line in lines:
        tool = _tool_of(line)
        if line.role == "system" and waiting.get(line.actor):
            # An empty result is not stored. If one is missing, the nearest call is the best guess.
            are_all_there = results[line.actor] >= calls[line.actor]
            answered[line.actor] = waiting[line.actor].pop(0 if are_all_there else -1)
        if line.role == "system" and line.actor in answered:
            answered[line.actor].lines.append(line)
            continue
        found.append(Step([line]))
        if tool:
            waiting.setdefault(tool, []).append(found[-1])
    return found


def _tool_of(line: Line) -> str | None:
    name = line.text[:200].partition("\n")[0]
    is_a_call = line.role == "assistant" and line.type == "action"
    return name if is_a_call and re.fullmatch(r"[\w.:-]+", name, re.ASCII) else None


def _arguments(call: str) -> dict[str, str]:
    """Under "" stands whatever comes before the first argument that is known."""
    opening, *pieces = _ARGUMENT.split(call[:SHOWN_CHARS])
    arguments = {"": opening.partition("\n")[2]}
    last = ""
    for name, value in zip(pieces[::2], pieces[1::2], strict=True):
        if name in arguments:
            arguments[last] += f"\n{name}: {value}"
        else:
            arguments[name], last = value, name
    return arguments


def _path_in(arguments: dict[str, str]) -> str:
    return next((arguments[name].partition("\n")[0] for name in _PATHS if name in arguments), "")


def _call(text: str) -> Markup:
    if "*** Begin Patch" in text:
        return _pre(code.signed_lines(text.split("\n")[1:]))
    arguments = _arguments(text)
    parts = []
    for name, value in arguments.items():
        old, new = name.replace("new_string", "old_string"), name.replace("old_s", "new_s")
        if old != new and old in arguments and new in arguments:
            if name == old:
                parts.append(_pre(code.diff(value, arguments[new])))
        elif name in ("command", "cmd"):
            parts.append(_pre(code.coloured(value, language="bash")))
        elif name == "content":
            parts.append(_pre(code.coloured(value, path=_path_in(arguments))))
        elif name:
            parts.append(Markup('<p class="verbatim">{}: {}</p>').format(name, value))
        elif value:
            parts.append(_pre(value))
    return Markup("").join(parts)


def _pre(content: str) -> Markup:
    return Markup("<pre>{}</pre>").format(content)


def _one_line(text: str) -> str:
    return display.visible(display.one_line(text, _LABEL_CHARS))
