"""The conversations of a ChatGPT export, with every branch."""

import json
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from lossless.errors import BadInput
from lossless.importers import json_stream, old_readings
from lossless.importers.call_results import Piece
from lossless.importers.formats.content import role_of
from lossless.importers.formats.trees import Branches, Node, parents_first, withdrawn_among
from lossless.importers.json_stream import Element
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, json_bytes, raw_bytes
from lossless.importers.timestamps import tool_ts
from lossless.log import blobs
from lossless.log.admission import Earlier
from lossless.store.record import Record
from lossless.toolcalls.arguments import plain

_SPOKEN = ("text", "multimodal_text")
_REASONING = ("thoughts", "reasoning_recap")
_BOOKKEEPING = frozenset(
    {"id", "conversation_id", "current_node", "parent", "children", "default_model_slug", "status"}
    | {"author", "role", "recipient", "channel", "content_type", "language", "metadata"}
    | {"gizmo_id", "safe_urls", "direction", "audio_asset_pointer"}
)


def _is_conversation(entry: dict[str, Any]) -> bool:
    is_stub = {"conversation_id", "title"} <= entry.keys() and "role" not in entry
    return "mapping" in entry or (is_stub and not entry.keys() & {"text", "content", "message"})


def recognises(source: Source) -> bool:
    return json_stream.starts_with(source, _is_conversation)


def read(source: Source, sink: Sink) -> None:
    branches = Branches(sink)
    for element in json_stream.elements(source, _is_conversation):
        _conversation(element, source, sink, branches)
    branches.finish()


def _conversation(element: Element, source: Source, sink: Sink, branches: Branches) -> None:
    with sink.reading(element.line, partial(raw_bytes, element.text)):
        conversation = element.parse()
        session = str(conversation.get("conversation_id") or conversation["id"])
        nodes = {
            key: Node(
                x.get("parent"), (x.get("message") or {}).get("create_time"), x.get("message")
            )
            for key, x in (conversation.get("mapping") or {}).items()
        }
        if not any(node.message for node in nodes.values()):
            time = conversation.get("create_time") or conversation.get("update_time")
            sink.keep_title(time, session, conversation.get("title"))
            return sink.skip()
        # update_time changes between exports, so it is the last resort.
        times, created = [x.time for x in nodes.values() if x.time], conversation.get("create_time")
        if not (created or times or conversation.get("update_time")):
            raise BadInput("This conversation has no time at all. Give it a create_time.")
        start = tool_ts(created or min(times, default=conversation.get("update_time")))
        timed = list(parents_first(nodes, start))
        read_later = partial(_conversation, element, source, sink, branches)
        if branches.defers(created, min(each.ts for each in timed), read_later):
            return None
        sink.describe(start, session, source="chatgpt", title=conversation.get("title"))
        withdrawn = withdrawn_among(nodes, conversation.get("current_node"), start)
        for key, message, stated, ts in timed:
            if branches.is_copy(key, nodes[key].time, message.get("content")):
                sink.skip()
                continue
            if withdrawn:
                sink.stands(session, key not in withdrawn)
            with sink.reading(element.line, partial(json_bytes, message)):
                model = (message.get("metadata") or {}).get("model_slug")
                model = model or conversation.get("default_model_slug")
                place = key, nodes[key].parent, tool_ts(stated), ts, session
                with sink.message(message, ts, session):
                    _Message(message, *place, model, source, sink).store()
        sink.end_conversation(session, max(each.ts for each in timed))


class _Message(NamedTuple):
    fields: dict[str, Any]
    key: Any
    parent: Any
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
        recipient = self.fields.get("recipient") if role == "assistant" else None
        if actor or recipient not in (None, "all"):
            kind = "action"
        elif role == "system" or metadata.get("is_visually_hidden_from_conversation"):
            kind = "meta"
        else:
            kind = "text" if shape in _SPOKEN else "action" if shape == "code" else "meta"
        label = self._as_a_result(metadata) if actor else None

        def add(kind: str, text: str) -> Record:
            is_a_call = kind == "action" and recipient not in (None, "all") and text
            call = is_a_call and self.sink.tools.call(self.key, recipient, text, is_bare=True)
            return self._add(Piece(role, kind, text, actor, call.label if call else label))

        stored = []
        if shape not in _SPOKEN:
            fields = {
                key: value for key, value in content.items() if value and key != "content_type"
            }
            text = plain(fields.get("text") if fields.keys() <= {"text", "language"} else fields)
            stored.append(add("meta" if shape in _REASONING else kind, text))
        pictures = set()
        for part in (content.get("parts") or []) if shape in _SPOKEN else []:
            if isinstance(part, dict) and part.get("content_type") == "audio_transcription":
                part = part["text"]
            if isinstance(part, str):
                stored.append(add(kind, part))
            elif part:
                identifier = str(part.get("asset_pointer", "")).partition("://")[2]
                self._add_file(identifier, add("action", plain(part)))
                pictures.add(identifier)
        uploads = metadata.get("attachments")
        if uploads:
            listed = self._add(Piece(role, "action", plain({"attachments": uploads}), actor))
            for identifier in sorted({str(each.get("id") or "") for each in uploads} - pictures):
                self._add_file(identifier, listed)
        self._add(Piece("assistant", "text", _report_in(metadata)), Earlier(part_of=tuple(stored)))

    def _as_a_result(self, metadata: dict[str, Any]) -> str | None:
        """Link a tool's message to its parent as a result, and return the label for its records."""
        status = str((metadata.get("aggregate_result") or {}).get("status", ""))
        failed = {"success": False}.get(status, True if status.startswith("failed") else None)
        return self.sink.tools.result(self.parent, "", failed=failed).label

    def _add(self, piece: Piece, earlier: Earlier | None = None) -> Record:
        """Add a record, and return it under its stated time, as format 1 stored it."""
        model = self.model if piece.role == "assistant" else None
        record = self.sink.record(
            self.stated_ts, *piece[:3], self.session, actor=piece.actor, model=model
        )
        earlier = earlier or old_readings.chatgpt_speech(record, self.fields)
        if self.ts != self.stated_ts:
            earlier = earlier.with_more(same_as=[record])
        self.sink.put(record._replace(ts=self.ts), earlier, piece)
        return record

    def _add_file(self, identifier: str, mention: Record) -> None:
        found = self.source.find_media(identifier) if identifier else None
        if not found:
            if identifier:
                self.sink.note("The export lacks some pictures or uploads; their names were kept.")
            return
        from mimetypes import guess_type

        name, content = found
        by_its_name = blobs.reference(blobs.name_for(content, guess_type(name)[0] or ""))
        reference = self.sink.blob(
            content, blobs.media_type_of(content) or guess_type(name)[0] or ""
        )
        earlier = Earlier(same_as=(mention._replace(text=by_its_name),), part_of=(mention,))
        self._add(Piece(mention.role, "action", reference, mention.actor), earlier)


def _report_in(metadata: dict[str, Any]) -> str:
    # Deep research shows its report in a widget, whose state is JSON inside a string.
    with suppress(ValueError, LookupError, TypeError):
        state = metadata["chatgpt_sdk"]["widget_state"]
        report = (json.loads(state) if isinstance(state, str) else state)["report_message"]
        return "".join(part for part in report["content"]["parts"] if isinstance(part, str))
    return ""


FORMAT = Format(
    "chatgpt", "ChatGPT export", recognises, read, copies_history=True, bookkeeping=_BOOKKEEPING
)
