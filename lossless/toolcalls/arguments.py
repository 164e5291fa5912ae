"""A call's arguments as the text of its record, and back again.

The text is the tool's name, then `path: value` for each leaf, since JSON's escapes would glue words
together. A value may itself hold such lines. Where `parse` would then go wrong, a companion record
keeps the arguments' shape. Stored calls rely on that, so the rules for a text alone cannot change.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lossless import limits
from lossless.errors import BadInput

_PATH = re.compile(r"\n([A-Za-z_$-][\w$.-]{0,99}+): ", re.ASCII)
_LITERAL = re.compile(r"true|false|null|\[\]|\{\}|-?(?:0|[1-9]\d{0,17})(?:\.\d+)?", re.ASCII)
# Values that are always text, and often of many lines. Only certain names end one.
_FREE_TEXT = {"command", "cmd", "content", "file_text", "input", "new_source", "plan", "prompt"}
_FREE_TEXT |= {"old_string", "new_string", "old_str", "new_str", "oldString", "newString"}
_ENDS_FREE_TEXT = _FREE_TEXT | {
    "file_path",
    "filePath",
    "description",
    "explanation",
    "instruction",
}
_ENDS_FREE_TEXT |= {"replace_all", "run_in_background", "subagent_type", "timeout", "timeout_ms"}
_ENDS_FREE_TEXT |= {"workdir", "yield_time_ms", "max_output_tokens", "status", "activeForm"}


def leaves(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Yield the dotted path and the value of everything that is no list or object, or is empty."""
    if depth > limits.NESTING:
        raise BadInput(limits.TOO_DEEP)
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, _joined(path, key), depth + 1)
    else:
        yield path, value


def _joined(path: str, key: Any) -> str:
    return f"{path}.{key}" if path else str(key)


def plain(value: Any) -> str:
    """Return any JSON value as text, with one `path: value` line for each leaf."""
    if value is None or isinstance(value, str):
        return value or ""
    lines = []
    for path, leaf in leaves(value):
        text = leaf if isinstance(leaf, str) else json.dumps(leaf)
        lines.append(f"{path}: {text}" if path else text)
    return "\n".join(lines)


def call_text(tool: Any, arguments: Any) -> str:
    return f"{tool}\n{plain(arguments)}" if arguments else str(tool)


def shape_of(arguments: Any, text: str) -> Any:
    """Return what `parse` needs to give these arguments back from their `plain` text, or None.

    A shape is the arguments with each text replaced by its number of lines, and other leaves by 0.
    """
    return None if not arguments or parse(text) == arguments else _counted(arguments)


def _counted(value: Any) -> Any:
    if isinstance(value, dict) and value:
        # Sorted, because a record is the same in whichever order its source has the keys.
        return {key: _counted(value[key]) for key in sorted(value)}
    if isinstance(value, list) and value:
        return list(map(_counted, value))
    return value.count("\n") + 1 if isinstance(value, str) else 0


def parse(text: str, shape: Any = None) -> Any:
    """Return the arguments that `plain` made this text of. Some tools take one bare string."""
    if shape is not None:
        with suppress(ValueError, LookupError, TypeError):
            return _filled(shape, "", _values_by_shape(text, shape))
    lines = "\n" + text
    if not (first := _PATH.match(lines)) or first[1].endswith("."):
        return text or {}
    starts: dict[str, re.Match[str]] = {}
    is_free = False
    for found in _PATH.finditer(lines):
        name = found[1].rpartition(".")[2]
        if found[1] not in starts and name and (not is_free or name in _ENDS_FREE_TEXT):
            starts[found[1]], is_free = found, name in _FREE_TEXT
    ends = [*(found.start() for found in starts.values()), len(lines)][1:]
    arguments: dict[str, Any] = {}
    for (path, found), end in zip(starts.items(), ends, strict=True):
        value = lines[found.end() : end]
        is_literal = _LITERAL.fullmatch(value) and path.rpartition(".")[2] not in _FREE_TEXT
        _put(arguments, path, json.loads(value) if is_literal else value)
    return {key: _with_lists(value) for key, value in arguments.items()}


def _put(container: dict[str, Any], path: str, value: Any) -> None:
    key, _, rest = path.partition(".")
    if rest and isinstance(container.setdefault(key, {}), dict):
        _put(container[key], rest, value)
    else:
        container[path] = value


def _with_lists(value: Any) -> Any:
    if not (isinstance(value, dict) and value):
        return value
    items = {key: _with_lists(item) for key, item in value.items()}
    return list(items.values()) if list(items) == list(map(str, range(len(items)))) else items


def _values_by_shape(text: str, shape: Any) -> dict[str, Any]:
    """Return each leaf by its path, in the text's order. Raises if the shape is another text's."""
    counts, values, at = dict(leaves(shape)), {}, 0
    while counts:
        end = text.find(": ", at)
        path = text[at:end]
        if end < 0 or path not in counts:  # a key may be empty, or hold a colon
            path = max((p for p in counts if not p or text.startswith(f"{p}: ", at)), key=len)
        start = end = at + (len(path) + 2 if path else 0)
        for _ in range(min(counts[path] or 1, len(text) + 1)):
            end = text.find("\n", end) + 1 or len(text) + 1
        value, at = text[start : end - 1], end
        values[path] = value if counts.pop(path) else json.loads(value)
    if at <= len(text):
        raise ValueError
    return values


def _filled(shape: Any, path: str, values: dict[str, Any]) -> Any:
    if isinstance(shape, list):
        return [_filled(item, _joined(path, at), values) for at, item in enumerate(shape)]
    if not isinstance(shape, dict):
        return values[path]
    order = {leaf: at for at, leaf in enumerate(values)} if not path else {}
    keys = sorted(shape, key=lambda key: order.get(next(leaves(shape[key], key))[0], 0))
    return {key: _filled(shape[key], _joined(path, key), values) for key in keys}
