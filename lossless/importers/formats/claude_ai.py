"""The conversations of a Claude.ai export, retries included."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from lossless.importers import json_stream
from lossless.importers.formats.content import (
    ToolCalls,
    anthropic_block,
    blocks_of,
    plain,
    raw_json,
    role_of,
)
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, json_bytes, raw_bytes
from lossless.importers.timestamps import tool_ts


def _is_conversation(entry: dict[str, Any]) -> bool:
    return "chat_messages" in entry


def recognises(source: Source) -> bool:
    return json_stream.starts_with(source, _is_conversation)


def read(source: Source, sink: Sink) -> None:
    for element in json_stream.elements(source, _is_conversation):
        with sink.reading(element.line, partial(raw_bytes, element.text)):
            _conversation(element.parse(), element.line, sink)


def _conversation(conversation: dict[str, Any], line: int, sink: Sink) -> None:
    messages = conversation["chat_messages"]
    if not messages:
        return sink.skip()
    session = str(conversation["uuid"])
    ts = tool_ts(conversation.get("created_at") or messages[0]["created_at"])
    sink.describe(ts, session, source="claude-ai", title=conversation.get("name"))
    sink.add(ts, "system", "meta", conversation.get("summary") or "", session)
    for message in messages:
        with sink.reading(line, partial(json_bytes, message)):
            ts = tool_ts(message.get("created_at") or ts)
            for role, kind, text, actor in _pieces(message, sink):
                kind = "meta" if (role, kind) == ("system", "text") else kind
                model = conversation.get("model") if role == "assistant" else None
                sink.add(ts, role, kind, text, session, actor=actor, model=model)


def _pieces(message: dict[str, Any], sink: Sink) -> Iterator[tuple[str, str, str, str | None]]:
    role = role_of(message.get("sender") or message["role"])
    blocks = blocks_of(message.get("content") or [])
    tools = ToolCalls({})
    # The flat text can fuse thinking with the answer, so it serves only when blocks say nothing.
    own_blocks = [block for block in blocks if block.get("type") != "injected_prompt_block"]
    if all(block.get("type") == "text" and not block.get("text") for block in own_blocks):
        yield role, "text", message.get("text") or "", None
    for block in blocks:
        match block.get("type"):
            case "text" | "voice_note":
                yield role, "text", block.get("text") or "", None
            case "thinking":
                yield role, "meta", block.get("thinking") or "", None
            case "injected_prompt_block":
                yield "system", "meta", block["prompt"], None
            case "tool_use":
                yield (
                    role,
                    *tools.call(block.get("name"), block.get("name", "tool"), block.get("input")),
                    None,
                )
            case "tool_result":
                kind, tool = tools.result(block.get("name"))
                yield "system", kind, anthropic_block(block.get("content"), sink), tool
            case _:
                yield role, "meta", raw_json(block), None
    for upload in (message.get("attachments") or []) + (message.get("files") or []):
        yield role, "action", plain(upload), None


FORMAT = Format("claude-ai", "Claude.ai export", recognises, read, is_in_order=True)
