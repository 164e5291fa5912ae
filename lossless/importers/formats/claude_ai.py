"""The conversations of a Claude.ai export, retries included."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from lossless.importers import json_stream
from lossless.importers.call_results import Piece
from lossless.importers.formats.content import anthropic_block, blocks_of, raw_json, role_of
from lossless.importers.formats.trees import ROOT, Node, parents_first, withdrawn_among
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, json_bytes, raw_bytes
from lossless.importers.timestamps import tool_ts
from lossless.toolcalls.arguments import plain

_ROOT_ID = "00000000-0000-4000-8000-000000000000"
_BOOKKEEPING = frozenset(
    {"uuid", "parent_message_uuid", "current_leaf_message_uuid", "account", "sender", "role"}
    | {"created_at", "updated_at", "start_timestamp", "stop_timestamp", "type", "id", "model"}
    | {"tool_use_id", "injection_source", "signature", "citations", "integration_name"}
    # Other forms of the blocks, for the page.
    | {"summaries", "display_content", "message", "chat_messages.text"}
)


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
        sink.keep_title(
            conversation.get("created_at"), conversation.get("uuid"), conversation.get("name")
        )
        return sink.skip()
    session = str(conversation["uuid"])
    ts = tool_ts(conversation.get("created_at") or messages[0]["created_at"])
    sink.describe(ts, session, source="claude-ai", title=conversation.get("name"))
    sink.add(ts, "system", "meta", conversation.get("summary") or "", session)
    nodes = {
        message.get("uuid") or at: Node(_parent_of(message), message.get("created_at"), message)
        for at, message in enumerate(messages)
        if isinstance(message, dict)
    }
    withdrawn = withdrawn_among(nodes, conversation.get("current_leaf_message_uuid"), ts)
    for message in messages:
        with sink.reading(line, partial(json_bytes, message)):
            ts = tool_ts(message.get("created_at") or ts)
            if withdrawn:
                sink.stands(session, message.get("uuid") not in withdrawn)
            with sink.message(message, ts, session):
                for piece in _pieces(message, sink):
                    sink.add_piece(piece, ts, session, conversation.get("model"))
            sink.tools.end_conversation()  # a result stands in its call's message
    sink.end_conversation(session, max((x.ts for x in parents_first(nodes, ts)), default=ts))


def _parent_of(message: dict[str, Any]) -> Any:
    parent = message.get("parent_message_uuid")
    return ROOT if parent == _ROOT_ID else parent


def _pieces(message: dict[str, Any], sink: Sink) -> Iterator[Piece]:
    role = role_of(message.get("sender") or message["role"])
    spoken = "meta" if role == "system" else "text"
    blocks = blocks_of(message.get("content") or [])
    # The flat text can fuse thinking with the answer, so it serves only when blocks say nothing.
    own_blocks = [block for block in blocks if block.get("type") != "injected_prompt_block"]
    if all(block.get("type") == "text" and not block.get("text") for block in own_blocks):
        yield Piece(role, spoken, message.get("text") or "")
    for block in blocks:
        tool = block.get("name", "tool")
        match block.get("type"):
            case "text" | "voice_note":
                yield Piece(role, spoken, block.get("text") or "")
            case "thinking":
                yield Piece(role, "meta", block.get("thinking") or "")
            case "injected_prompt_block":
                yield Piece("system", "meta", block["prompt"])
            case "tool_use":
                yield sink.tools.call(block.get("id"), tool, block.get("input"))._replace(role=role)
            case "tool_result":
                text, failed = anthropic_block(block.get("content"), sink), block.get("is_error")
                call_id = block.get("tool_use_id") or tool
                yield sink.tools.result(
                    call_id, text, failed=None if failed is None else bool(failed)
                )
            case _:
                yield Piece(role, "meta", raw_json(block))
    for upload in (message.get("attachments") or []) + (message.get("files") or []):
        yield Piece(role, "action", plain(upload))


FORMAT = Format(
    "claude-ai", "Claude.ai export", recognises, read, is_in_order=True, bookkeeping=_BOOKKEEPING
)
