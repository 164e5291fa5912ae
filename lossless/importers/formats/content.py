"""Turning the structured parts of a transcript into a record's text."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from lossless import limits
from lossless.errors import BadInput
from lossless.importers.sink import Sink
from lossless.importers.source import TOO_DEEP

# By MCP, under a plugin's name too, or from a script that another tool runs.
_OWN_TOOL = r"(?:mcp_+)?(?:plugin_lossless_)?lossless[_.]|(?s:exec\n.*)\btools\.mcp_+\w*lossless_"
_OWN_COMMAND = (
    r"""(?m)(?:^(?:\w+[\w.]*: )?|[;&|(] *|\brun |-m |-lc |\bcmd"?: ?)["'`]?(?:[^\s"']*/)?"""
    r"""lossless(?:\.exe)?["']? (?:--home[ =](?:"[^"]*"|'[^']*'|\S+) )?"""
    r"""(?:recall|show|lll|sessions|export)\b"""
)
_ROLES = dict.fromkeys(("user", "human"), "user")
_ROLES |= dict.fromkeys(("assistant", "model", "gemini", "ai", "bot", "claude"), "assistant")
_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}
_SIGNATURES[b"%PDF"] = "application/pdf"


class Piece(NamedTuple):
    """What a message adds to a record, beside its time and session."""

    role: str
    kind: str
    text: str
    actor: str | None = None


def role_of(name: Any) -> str:
    """Under any of the names that the tools give it."""
    return _ROLES.get(normalize("NFKC", str(name)).strip(" .:").lower(), "system")


def media_type_of(content: bytes) -> str:
    if content[:4] == b"RIFF" and content[8:12] == b"WEBP":
        return "image/webp"
    return next((kind for start, kind in _SIGNATURES.items() if content.startswith(start)), "")


def oversized_output(file: Path, sink: Sink) -> str:
    """The text for a tool's output that lies in a file of its own."""
    with file.open("rb") as stream:
        content = stream.read(limits.LINE_BYTES + 1)
    if len(content) > limits.LINE_BYTES:
        raise BadInput(f"Its output, {file}, is over the size limit. Keep that file.")
    if b"\0" in content[:1024]:
        return sink.blob(content, "application/pdf" if file.suffix == ".pdf" else "")
    return content.decode("utf-8", "surrogateescape")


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
    blocks = content if isinstance(content, list) else [] if content is None else [content]
    blocks = [{"text": each} if isinstance(each, str) else each for each in blocks]
    return [{"type": "text"} | each if "text" in each else each for each in blocks]


def text_blocks(content: Any) -> str:
    return "\n".join(b.get("text", "") for b in blocks_of(content) if b.get("type") == "text")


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
