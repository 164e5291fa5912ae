"""Turning the structured parts of a transcript into a record's text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from lossless import limits
from lossless.errors import BadInput
from lossless.importers.sink import Sink
from lossless.importers.source import TOO_DEEP

_OWN_TOOL = r"(?:mcp_+)?lossless[_.]"
_OWN_COMMAND = (
    r"""(?m)(?:^(?:\w+[\w.]*: )?|[;&|(] *|\brun |-m |-lc )["']?(?:[^\s"']*/)?lossless["']? """
    r"""(?:--home[ =](?:"[^"]*"|'[^']*'|\S+) )?(?:recall|show|lll)\b"""
)


def leaves(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    if depth > limits.NESTING:
        raise BadInput(TOO_DEEP)
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}.{key}" if path else str(key), depth + 1)
    else:
        yield path, value


def plain(value: Any) -> str:
    """One `path: value` line for each leaf. JSON's escapes would glue words together."""
    if value is None or isinstance(value, str):
        return value or ""
    lines = []
    for path, leaf in leaves(value):
        text = leaf if isinstance(leaf, str) else json.dumps(leaf)
        lines.append(f"{path}: {text}" if path else text)
    return "\n".join(lines)


def raw_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def blocks_of(content: Any) -> list[dict[str, Any]]:
    """A message's content as a list of blocks, even if it is one block or a string."""
    blocks = content if isinstance(content, list) else [content]
    return [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]


def text_blocks(content: Any) -> str:
    return "\n".join(block["text"] for block in blocks_of(content) if block.get("type") == "text")


def tool_call(name: Any, arguments: Any) -> str:
    return f"{name}\n{plain(arguments)}" if arguments else str(name)


def is_own_call(call: str) -> bool:
    """Whether a `tool_call` asks Lossless itself, by MCP or in a shell."""
    return "lossless" in call and bool(re.match(_OWN_TOOL, call) or re.search(_OWN_COMMAND, call))


class ToolCalls:
    """Pairs results with calls, so that answers from Lossless are not remembered as news."""

    def __init__(self, open_calls: dict[str, list[Any]]) -> None:
        self._open = open_calls

    def call(self, call_id: Any, name: Any, arguments: Any) -> tuple[str, str]:
        """The type and text of the call's record."""
        text = tool_call(name, arguments)
        kind = "meta" if is_own_call(text) else "action"
        self._open[str(call_id)] = [kind, str(name)]
        return kind, text

    def result(self, call_id: Any) -> tuple[str, str]:
        """The type and actor of the result's record."""
        kind, name = self._open.pop(str(call_id), ("action", "tool"))
        return kind, name


def anthropic_block(block: Any, sink: Sink) -> str:
    """The text of a content block, or of a list of them, with binary parts moved to blobs."""
    if isinstance(block, list):
        return "\n".join(anthropic_block(part, sink) for part in block)
    if not isinstance(block, dict):
        return plain(block)
    if block.get("type") == "text" and isinstance(block.get("text"), str):
        return str(block["text"])
    source = block.get("source")
    if isinstance(source, dict) and source.get("type") == "base64":
        reference = sink.base64_blob(source["data"], source.get("media_type", ""))
        return f"{block['title']} {reference}" if block.get("title") else reference
    return plain(block)


def data_url(url: str, sink: Sink) -> str:
    header, found, data = url.partition(";base64,")
    return sink.base64_blob(data, header.removeprefix("data:")) if found else url
