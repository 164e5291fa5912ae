"""The chats of an Open WebUI export, with every branch."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

from lossless.errors import BadInput
from lossless.importers import json_stream
from lossless.importers.call_results import Piece
from lossless.importers.formats.content import (
    blocks_of,
    data_url,
    kept_whole,
    role_of,
    text_blocks,
    unwrapped,
    without_binary,
)
from lossless.importers.formats.trees import ROOT, Branches, Node, parents_first, withdrawn_among
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, SourceLine, json_bytes
from lossless.importers.timestamps import tool_ts
from lossless.importers.usage import without
from lossless.log.chats.said import Said
from lossless.log.companions import Tokens
from lossless.toolcalls.arguments import plain

# Thinking and tool calls stand in the answer's own text.
_NOT_SPEECH = re.compile(
    r'(<details\s+type="(?:reasoning|tool_calls|code_interpreter)".*?</details>\n*'
    r"|\A\s*<think>.*?</think>\n*)",
    re.DOTALL,
)
_BOOKKEEPING = frozenset(
    {"id", "user_id", "parentId", "childrenIds", "currentId", "call_id", "role", "type", "status"}
    | {"model", "models", "modelName", "usage", "info", "statusHistory", "tags", "meta"}
    # Prompts that were only suggested, and a copy of an answer's last words.
    | {"followUps", "lastSentence"}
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
    branches = Branches(sink)

    def take(line: SourceLine) -> None:
        sink.take_line(
            line, partial(_conversation, line.number, sink, branches, partial(take, line))
        )

    with closing(json_stream.lines_of(source)) as lines:
        for line in lines:
            take(line)
    branches.finish()


def _conversation(
    line: int, sink: Sink, branches: Branches, read_later: Callable[[], None], entry: dict[str, Any]
) -> None:
    chat = _chat_in(entry)
    if chat is None:
        raise BadInput('It has no "history" of messages. Export it from Open WebUI again.')
    history = chat.get("history") or {}
    messages = history.get("messages")
    messages = messages or {m.get("id", n): m for n, m in enumerate(chat.get("messages") or [])}
    if not messages:
        sink.keep_title(entry.get("created_at"), entry.get("id"), chat.get("title"))
        return sink.skip()
    session = str(entry.get("id") or chat.get("id") or next(iter(messages)))
    times = [tool_ts(m["timestamp"]) for m in messages.values() if m.get("timestamp")]
    start = min(times) if times else tool_ts(entry.get("created_at") or chat.get("timestamp"))
    if branches.defers(entry.get("created_at"), start, read_later):
        return None
    said = [Said(str(m.get("role")), _speech(m)) for m in messages.values()]
    proxied = sink.as_proxied(said)
    session = proxied or session
    title = chat.get("title") or entry.get("title")
    sink.describe(start, session, source="open-webui", title=title)
    sink.add(start, "system", "meta", plain((chat.get("params") or {}).get("system")), session)
    current = history.get("currentId")
    root = ROOT if current in messages else None
    nodes = {
        key: Node(m.get("parentId") or root, m.get("timestamp"), m, m.get("modelIdx") or 0)
        for key, m in messages.items()
    }
    withdrawn = withdrawn_among(nodes, current, start)
    timed = list(parents_first(nodes, start))
    # An edit in place changes no message's time.
    as_of = max([each.ts for each in timed] + [tool_ts(entry.get("updated_at") or start)])
    copies = [x.key for x in timed if branches.is_copy(x.key, nodes[x.key].time, _said(x.message))]
    for key, message, _, ts in (each for each in timed if each.key not in copies):
        sink.stands(session, key not in withdrawn)
        with sink.reading(line, partial(json_bytes, message)), sink.message(message, ts, session):
            for piece in _pieces(message, sink):
                sink.add_piece(piece, ts, session, message.get("model"))
            if not proxied:
                _count_tokens(message, ts, session, sink)
    sink.end_conversation(session, as_of, is_whole=not copies)


def _speech(message: dict[str, Any]) -> str:
    items = [x for x in message.get("output") or () if x.get("type") == "message"]
    blocks = (block for item in items for block in blocks_of(item.get("content")))
    content = message.get("content") or "".join(str(block.get("text")) for block in blocks)
    return _NOT_SPEECH.sub("", content) if isinstance(content, str) else ""


def _said(message: dict[str, Any]) -> Any:
    return message.get("content") or message.get("output")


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
    # From version 0.10, an answer is a list of items. Where `content` is filled, it repeats them.
    for item in message.get("output") or []:
        for piece in _of_an_item(item, sink):
            if piece.text.strip() not in content:
                yield piece._replace(is_new=True)
    for file in message.get("files") or []:
        url = str(file.get("url"))
        yield Piece(role, "action", data_url(url, sink) if url.startswith("data:") else plain(file))
    yield Piece("system", "action", plain(message.get("sources") or None))
    yield Piece("system", "meta", plain(message.get("error") or None))


def _of_an_item(item: dict[str, Any], sink: Sink) -> Iterator[Piece]:
    def texts(blocks: Any) -> Iterator[str]:
        for block in blocks_of(blocks):
            text = block.get("text")
            yield text if isinstance(text, str) else plain(without_binary(block, sink))

    match item.get("type"):
        case "message":
            yield Piece("assistant", "text", "".join(texts(item.get("content"))))
        case "reasoning":
            thoughts = (*texts(item.get("summary")), *texts(item.get("content")))
            yield from (Piece("assistant", "meta", text) for text in thoughts)
        case "function_call":
            arguments = unwrapped(item.get("arguments"))
            yield sink.tools.call(item.get("call_id"), item.get("name", "tool"), arguments)
        case "function_call_output":
            failed = True if item.get("status") == "failed" else None
            text = "\n".join([*texts(item.get("output")), *texts(item.get("files"))])
            yield sink.tools.result(item.get("call_id"), text, failed=failed)
        case _:
            yield kept_whole(item, sink)


def _count_tokens(message: dict[str, Any], ts: str, session: str, sink: Sink) -> None:
    # The counts have the names that the model's own server gave them.
    usage = message.get("usage") or message.get("info")
    if isinstance(usage, dict):
        read = (
            usage.get("prompt_tokens")
            or usage.get("input_tokens")
            or usage.get("prompt_eval_count")
        )
        written = (
            usage.get("completion_tokens") or usage.get("output_tokens") or usage.get("eval_count")
        )
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        sink.usage.begin_turn()  # a regenerated answer may be added between two others
        tokens = Tokens(without(read, cached), written, cached)
        sink.count_tokens(ts, session, message.get("model"), message.get("id"), tokens)


FORMAT = Format(
    "open-webui",
    "Open WebUI export",
    recognises,
    read,
    copies_history=True,
    bookkeeping=_BOOKKEEPING,
)
