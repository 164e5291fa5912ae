"""Turning the structured parts of a transcript into a record's text."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from unicodedata import normalize

from lossless import limits
from lossless.errors import BadInput
from lossless.importers.call_results import Piece
from lossless.importers.sink import Sink
from lossless.toolcalls.arguments import plain

_ROLES = dict.fromkeys(("user", "human"), "user")
_ROLES |= dict.fromkeys(("assistant", "model", "gemini", "ai", "bot", "claude"), "assistant")


def role_of(name: Any) -> str:
    """Return the role that any of the tools' names for one stands for."""
    return _ROLES.get(normalize("NFKC", str(name)).strip(" .:").lower(), "system")


def oversized_output(file: Path, sink: Sink) -> str:
    """Return the text for a tool's output that lies in a file of its own."""
    with file.open("rb") as stream:
        content = stream.read(limits.LINE_BYTES + 1)
    if len(content) > limits.LINE_BYTES:
        raise BadInput(f"Its output, {file}, is over the size limit. Keep that file.")
    if b"\0" in content[:1024]:
        return sink.blob(content, "application/pdf" if file.suffix == ".pdf" else "")
    return content.decode("utf-8", "surrogateescape")


def raw_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def blocks_of(content: Any) -> list[dict[str, Any]]:
    """Return a message's content as a list of blocks, even if it is one block or a string."""
    blocks = content if isinstance(content, list) else [] if content is None else [content]
    blocks = [{"text": each} if isinstance(each, str) else each for each in blocks]
    return [{"type": "text"} | each if "text" in each else each for each in blocks]


def text_blocks(content: Any) -> str:
    return "\n".join(b.get("text", "") for b in blocks_of(content) if b.get("type") == "text")


def anthropic_block(block: Any, sink: Sink) -> str:
    """Return the text of one content block or several, moving binary parts to blobs."""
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


def unwrapped(value: Any) -> Any:
    """Return the JSON inside a string, as arguments and outputs often are, or else the value."""
    if isinstance(value, str) and re.match(r'\[?\{\s*"', value):
        with suppress(ValueError):
            return json.loads(value)
    return value


def without_binary(value: Any, sink: Sink) -> Any:
    """Return a JSON value with references to blobs in place of what it states to be base64."""
    if isinstance(value, list):
        return [without_binary(each, sink) for each in value]
    if not isinstance(value, dict):
        return data_url(value, sink) if isinstance(value, str) and value[:5] == "data:" else value
    media_type = value.get("mimeType") or value.get("mime_type")
    if isinstance(media_type, str) and isinstance(value.get("data"), str):
        return value | {"data": sink.base64_blob(value["data"], media_type)}
    return {key: without_binary(each, sink) for key, each in value.items()}


def kept_whole(value: Any, sink: Sink) -> Piece:
    """Return the piece for something of an unknown kind: its JSON, unless it holds pictures."""
    text = raw_json(value)
    may_contain_binary = ";base64," in text or "mime" in text
    if may_contain_binary and (lighter := without_binary(value, sink)) != value:
        return Piece("system", "meta", plain(lighter), former_text=text)
    return Piece("system", "meta", text)
