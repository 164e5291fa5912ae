"""The conversations of a ChatGPT export, with every branch."""

import json
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from lossless.errors import BadInput
from lossless.importers import json_stream
from lossless.importers.formats.content import Piece, media_type_of, plain, role_of
from lossless.importers.formats.trees import Node, parents_first
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, json_bytes, raw_bytes
from lossless.importers.timestamps import tool_ts
from lossless.log import blobs
from lossless.log.admission import Earlier
from lossless.record import Record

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
    nodes = {
        key: Node(
            node.get("parent"), (node.get("message") or {}).get("create_time"), node.get("message")
        )
        for key, node in mapping.items()
    }
    for message, stated, ts in parents_first(nodes, tool_ts(start)):
        with sink.reading(line, partial(json_bytes, message)):
            model = (message.get("metadata") or {}).get("model_slug")
            model = model or conversation.get("default_model_slug")
            _Message(message, tool_ts(stated), ts, session, model, source, sink).store()


class _Message(NamedTuple):
    fields: dict[str, Any]
    stated_ts: str
    ts: str  # later than stated, if that would put it ahead of its parent
    session: str
    model: str | None
    source: Source
    sink: Sink

    def store(self) -> None:
        author = self.fields.get("author") or {"role": self.fields.get("role")}
        content, metadata = self.fields.get("content") or {}, self.fields.get("metadata") or {}
        if not isinstance(content, dict):
            content = {"parts": content if isinstance(content, list) else [content]}
        role = role_of(author["role"])
        shape = content.get("content_type") or ("text" if "parts" in content else None)
        actor = (author.get("name") or "tool") if author["role"] == "tool" else None
        if actor or (role == "assistant" and self.fields.get("recipient") not in (None, "all")):
            kind = "action"
        elif role == "system" or metadata.get("is_visually_hidden_from_conversation"):
            kind = "meta"
        else:
            kind = "text" if shape in _SPOKEN else "action" if shape == "code" else "meta"
        stored = []
        if shape not in _SPOKEN:
            fields = {
                key: value for key, value in content.items() if value and key != "content_type"
            }
            text = plain(fields.get("text") if fields.keys() <= {"text", "language"} else fields)
            stored.append(
                self._add(Piece(role, "meta" if shape in _REASONING else kind, text, actor))
            )
        pictures = set()
        for part in (content.get("parts") or []) if shape in _SPOKEN else []:
            if isinstance(part, dict) and part.get("content_type") == "audio_transcription":
                part = part["text"]
            if isinstance(part, str):
                stored.append(self._add(Piece(role, kind, part, actor), self._as_meta(part, kind)))
            elif part:
                identifier = str(part.get("asset_pointer", "")).partition("://")[2]
                self._add_file(identifier, self._add(Piece(role, "action", plain(part), actor)))
                pictures.add(identifier)
        uploads = metadata.get("attachments")
        if uploads:
            listed = self._add(Piece(role, "action", plain({"attachments": uploads}), actor))
            for identifier in sorted({str(each.get("id") or "") for each in uploads} - pictures):
                self._add_file(identifier, listed)
        self._add(Piece("assistant", "text", _report_in(metadata)), Earlier(part_of=tuple(stored)))

    def _add(self, piece: Piece, earlier: Earlier | None = None) -> Record:
        """Returns the record under its stated time, as format 1 stored it."""
        model = self.model if piece.role == "assistant" else None
        record = self.sink.record(
            self.stated_ts, *piece[:3], self.session, actor=piece.actor, model=model
        )
        if self.ts != self.stated_ts:
            earlier = (earlier or Earlier()).with_more(same_as=[record])
        self.sink.put(record._replace(ts=self.ts), earlier)
        return record

    def _as_meta(self, text: str, kind: str) -> Earlier | None:
        """Format 1 took speech for `meta` if its role had another name, or its content no type."""
        content, role = self.fields.get("content"), self.fields.get("author", {}).get("role")
        if kind != "text" or not isinstance(content, dict):
            return None
        if "content_type" not in content:
            text, role = plain({key: value for key, value in content.items() if value}), str(role)
        elif role in ("user", "assistant"):
            return None
        role = role if role in ("user", "assistant") else "system"
        return Earlier(
            part_of=(self.sink.record(self.stated_ts, role, "meta", text, self.session),)
        )

    def _add_file(self, identifier: str, mention: Record) -> None:
        found = self.source.find_media(identifier) if identifier else None
        if not found:
            if identifier:
                self.sink.note("The export lacks some pictures or uploads; their names were kept.")
            return
        from mimetypes import guess_type

        name, content = found
        by_its_name = blobs.reference(blobs.name_for(content, guess_type(name)[0] or ""))
        reference = self.sink.blob(content, media_type_of(content) or guess_type(name)[0] or "")
        earlier = Earlier(same_as=(mention._replace(text=by_its_name),), part_of=(mention,))
        self._add(Piece(mention.role, "action", reference, mention.actor), earlier)


def _report_in(metadata: dict[str, Any]) -> str:
    """Deep research shows its report in a widget, whose state is JSON inside a string."""
    with suppress(ValueError, LookupError, TypeError):
        state = metadata["chatgpt_sdk"]["widget_state"]
        report = (json.loads(state) if isinstance(state, str) else state)["report_message"]
        return "".join(part for part in report["content"]["parts"] if isinstance(part, str))
    return ""


FORMAT = Format("chatgpt", "ChatGPT export", recognises, read)
