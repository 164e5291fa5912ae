"""The chats of an Open WebUI export, with every branch."""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from lossless.errors import BadInput
from lossless.importers import json_stream
from lossless.importers.formats.content import Piece, data_url, plain, role_of, text_blocks
from lossless.importers.formats.trees import Node, parents_first
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, json_bytes
from lossless.importers.timestamps import tool_ts

# Thinking and tool calls stand in the answer's own text.
_NOT_SPEECH = re.compile(
    r'(<details\s+type="(?:reasoning|tool_calls|code_interpreter)".*?</details>\n*'
    r"|\A\s*<think>.*?</think>\n*)",
    re.DOTALL,
)


def _chat_in(entry: dict[str, Any]) -> dict[str, Any] | None:
    chat = entry.get("chat", entry)
    if not isinstance(chat, dict):
        return None
    history = chat.get("history")
    has_a_tree = isinstance(history, dict) and isinstance(history.get("messages"), dict)
    return chat if has_a_tree or ("chat" in entry and "messages" in chat) else None


def recognises(source: Source) -> bool:
    return any(map(_chat_in, json_stream.first_objects(source)))


def read(source: Source, sink: Sink) -> None:
    with closing(json_stream.lines_of(source)) as lines:
        for line in lines:
            sink.take_line(line, partial(_conversation, line.number, sink))


def _conversation(line: int, sink: Sink, entry: dict[str, Any]) -> None:
    chat = _chat_in(entry)
    if chat is None:
        raise BadInput('It has no "history" of messages. Export it from Open WebUI again.')
    messages = (chat.get("history") or {}).get("messages")
    messages = messages or {m.get("id", n): m for n, m in enumerate(chat.get("messages") or [])}
    if not messages:
        return sink.skip()
    session = str(entry.get("id") or chat.get("id") or next(iter(messages)))
    times = [tool_ts(m["timestamp"]) for m in messages.values() if m.get("timestamp")]
    start = min(times) if times else tool_ts(entry.get("created_at") or chat.get("timestamp"))
    title = chat.get("title") or entry.get("title")
    sink.describe(start, session, source="open-webui", title=title)
    sink.add(start, "system", "meta", plain((chat.get("params") or {}).get("system")), session)
    nodes = {key: Node(m.get("parentId"), m.get("timestamp"), m) for key, m in messages.items()}
    for message, _, ts in parents_first(nodes, start):
        with sink.reading(line, partial(json_bytes, message)):
            for piece in _pieces(message, sink):
                model = message.get("model") if piece.role == "assistant" else None
                sink.add(ts, *piece[:3], session, model=model)


def _pieces(message: dict[str, Any], sink: Sink) -> Iterator[Piece]:
    role, content = role_of(message.get("role")), text_blocks(message.get("content") or "")
    texts = _NOT_SPEECH.split(content) if role == "assistant" else [content]
    for number, text in enumerate(texts):
        if number % 2:
            yield Piece(
                role, "meta" if re.match(r"[^>]*(reasoning|think)", text) else "action", text
            )
        elif text.strip():
            yield Piece(role, "meta" if role == "system" else "text", text)
    for file in message.get("files") or []:
        url = str(file.get("url"))
        yield Piece(role, "action", data_url(url, sink) if url.startswith("data:") else plain(file))
    yield Piece("system", "action", plain(message.get("sources") or None))
    yield Piece("system", "meta", plain(message.get("error") or None))


FORMAT = Format("open-webui", "Open WebUI export", recognises, read, copies_history=True)
