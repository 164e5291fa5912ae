"""The conversations of a ChatGPT export, with every branch."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from lossless.errors import BadInput
from lossless.importers import json_stream
from lossless.importers.formats.content import plain
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, json_bytes, raw_bytes
from lossless.importers.timestamps import tool_ts

_SPOKEN = ("text", "multimodal_text")
_REASONING = ("thoughts", "reasoning_recap")


def _is_conversation(entry: dict[str, Any]) -> bool:
    is_stub = {"conversation_id", "title"} <= entry.keys() and "role" not in entry
    return "mapping" in entry or (is_stub and not entry.keys() & {"text", "content", "message"})


def recognises(source: Source) -> bool:
    return json_stream.starts_with(source, _is_conversation)


def read(source: Source, sink: Sink) -> None:
    for element in json_stream.elements(source, _is_conversation):
        with sink.reading(element.line, partial(raw_bytes, element.text)):
            _conversation(element.parse(), element.line, source, sink)


def _conversation(conversation: dict[str, Any], line: int, source: Source, sink: Sink) -> None:
    session = str(conversation.get("conversation_id") or conversation["id"])
    mapping = conversation.get("mapping") or {}
    messages = [node["message"] for node in mapping.values() if node.get("message")]
    if not messages:
        return sink.skip()
    # update_time changes between exports, so it is the last resort.
    times = [message["create_time"] for message in messages if message.get("create_time")]
    start = conversation.get("create_time") or min(times, default=conversation.get("update_time"))
    if not start:
        raise BadInput("This conversation has no time at all. Give it a create_time.")
    sink.describe(tool_ts(start), session, source="chatgpt", title=conversation.get("title"))
    for message, time in _parents_first(mapping, start):
        with sink.reading(line, partial(json_bytes, message)):
            model = (message.get("metadata") or {}).get("model_slug")
            model = model or conversation.get("default_model_slug")
            for role, kind, text, actor in _pieces(message, source, sink):
                by = model if role == "assistant" else None
                sink.add(tool_ts(time), role, kind, text, session, actor=actor, model=by)


def _parents_first(mapping: dict[str, Any], start: Any) -> Iterator[tuple[dict[str, Any], Any]]:
    """Each message with its time, or its nearest timed ancestor's. `children` may be absent."""
    children = defaultdict(list)
    for key, node in mapping.items():
        children[node.get("parent") if node.get("parent") in mapping else None].append(key)
    visited = set()
    # Every node is a fallback root, for those that a loop of parents cuts off.
    stack = [(key, start) for key in reversed([*children[None], *mapping])]
    while stack:
        key, time = stack.pop()
        if key not in visited:
            visited.add(key)
            if message := mapping[key].get("message"):
                time = message.get("create_time") or time
                yield message, time
            stack += [(child, time) for child in reversed(children[key])]


def _pieces(
    message: dict[str, Any], source: Source, sink: Sink
) -> Iterator[tuple[str, str, str, str | None]]:
    author, content = message["author"], message.get("content") or {}
    metadata = message.get("metadata") or {}
    role = author["role"] if author["role"] in ("user", "assistant") else "system"
    shape = content.get("content_type")
    actor = (author.get("name") or "tool") if author["role"] == "tool" else None
    if actor or (role == "assistant" and message.get("recipient") not in (None, "all")):
        kind = "action"
    elif role == "system" or metadata.get("is_visually_hidden_from_conversation"):
        kind = "meta"
    else:
        kind = "text" if shape in _SPOKEN else "action" if shape == "code" else "meta"
    if shape not in _SPOKEN:
        fields = {key: value for key, value in content.items() if value and key != "content_type"}
        only_text = fields.keys() <= {"text", "language"}
        text = plain(fields.get("text") if only_text else fields)
        yield role, "meta" if shape in _REASONING else kind, text, actor
    for part in (content.get("parts") or []) if shape in _SPOKEN else []:
        if isinstance(part, str):
            yield role, kind, part, actor
        elif part and part.get("content_type") == "audio_transcription":
            yield role, kind, part["text"], actor
        elif part:
            yield role, "action", plain(part), actor
            yield role, "action", _media(str(part.get("asset_pointer", "")), source, sink), actor
    if metadata.get("attachments"):
        yield role, "action", plain({"attachments": metadata["attachments"]}), actor


def _media(pointer: str, source: Source, sink: Sink) -> str:
    from mimetypes import guess_type

    identifier = pointer.partition("://")[2]
    if not (identifier and (found := source.find_media(identifier))):
        return ""
    return sink.blob(found[1], guess_type(found[0])[0] or "")


FORMAT = Format("chatgpt", "ChatGPT export", recognises, read)
