"""Gemini CLI sessions, as one JSON object or as a journal of changes.

The journal is not replayed: Gemini's own replay drops rewound and compressed speech.
"""

import io
import json
import re
from functools import partial
from typing import Any

from lossless import limits
from lossless.errors import BadInput
from lossless.files import read_bytes
from lossless.importers.formats.content import ToolCalls, plain, raw_json
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import HEAD_BYTES, TOO_LONG, Source, SourceLine, json_bytes
from lossless.importers.timestamps import tool_ts

_INJECTED = re.compile(r"\s*<(session_context|hook_context|state_snapshot)>|This is the Gemini CLI")
_HEADER_CHARS = 2000
_FILES_FOLLOW = "--- Content from referenced files ---"


def recognises(source: Source) -> bool:
    ends = source.head[:_HEADER_CHARS]
    if not ends.lstrip().startswith("{"):
        return False
    if re.search(r'"messages"\s*:', ends):
        ends += _ending(source)  # the header's fields may as well follow the messages
    return all(re.search(rf'"{key}"\s*:', ends) for key in ("sessionId", "projectHash"))


def _ending(source: Source) -> str:
    ending = b""
    with source.open() as file:
        if file.seekable():
            file.seek(max(file.seek(0, io.SEEK_END) - _HEADER_CHARS, 0))
        while chunk := file.read(HEAD_BYTES):
            ending = (ending + chunk)[-_HEADER_CHARS:]
    return ending.decode("utf-8", "replace")


def read(source: Source, sink: Sink) -> None:
    reader = _Reader(sink, _project_of(source))
    if re.match(r"\s*\{[ \t]*[\r\n]", source.head):
        with source.open() as file:
            content = file.read(limits.LINE_BYTES + 1)
        if len(content) > limits.LINE_BYTES:
            raise BadInput(TOO_LONG)
        with sink.reading(1, lambda: content):
            reader.take(SourceLine(1, content, 0).parse())
    else:
        for line in source.lines():
            sink.take_line(line, reader.take)


def _project_of(source: Source) -> str | None:
    """Sessions lie in tmp/<name>/chats/, and projects.json says which folder has that name."""
    for chats in source.path.parents if source.path else ():
        if chats.name == "chats" and len(chats.parents) > 2:
            try:
                projects = json.loads(read_bytes(chats.parents[2] / "projects.json"))["projects"]
                return next(str(path) for path in projects if projects[path] == chats.parent.name)
            except (ValueError, LookupError, TypeError, StopIteration):
                return chats.parent.name
    return None


def _parts(content: Any) -> list[dict[str, Any]]:
    parts = content if isinstance(content, list) else [content] if content else []
    return [{"text": part} if isinstance(part, str) else part for part in parts]


class _Reader:
    def __init__(self, sink: Sink, project: str | None) -> None:
        self._sink = sink
        self._project = project
        self._tools = ToolCalls({})
        self._session = "gemini"
        self._ts = ""
        self._is_subagent = False
        self._message_ids: set[str] = set()
        self._stored: set[tuple[str, int]] = set()
        self._texts: set[int] = set()

    def take(self, entry: dict[str, Any]) -> None:
        if "sessionId" in entry and "type" not in entry:
            self._session, self._ts = str(entry["sessionId"]), tool_ts(entry["startTime"])
            self._is_subagent = entry.get("kind") == "subagent"
            self._sink.describe(self._ts, self._session, source="gemini", project=self._project)
            self._update(entry)
        elif "$set" in entry:
            self._update(entry["$set"])
        elif "id" in entry and "type" in entry:
            self._message(entry)
        else:
            self._sink.add(self._ts, "system", "meta", raw_json(entry), self._session)

    def _update(self, fields: dict[str, Any]) -> None:
        is_rewrite, after_snapshot = bool(self._message_ids), False
        for message in fields.get("messages") or []:
            with self._sink.reading(None, partial(json_bytes, message)):
                self._message(message, is_rewrite=is_rewrite, is_canned=after_snapshot)
                after_snapshot = message["type"] == "user" and any(
                    str(part.get("text")).lstrip().startswith("<state_snapshot>")
                    for part in _parts(message.get("content"))
                )
        if fields.get("summary"):
            self._sink.describe(self._ts, self._session, title=fields["summary"])
        elif not fields.get("messages"):
            self._sink.skip()

    def _message(
        self, message: dict[str, Any], *, is_rewrite: bool = False, is_canned: bool = False
    ) -> None:
        message_id = str(message["id"])
        ts = tool_ts(message["timestamp"]) if message.get("timestamp") else self._ts
        self._ts = max(self._ts, ts)
        self._message_ids.add(message_id)
        for owner, role, kind, text, actor in self._pieces(message, message_id):
            # A message is written again as it grows, and with a new id after a compression.
            if (owner, hash(text)) in self._stored or (is_rewrite and hash(text) in self._texts):
                continue
            self._stored.add((owner, hash(text)))
            self._texts.add(hash(text))
            if kind == "text" and is_canned and role == "assistant":
                kind = "meta"
            elif kind == "text" and self._is_subagent:
                kind, actor = "action", "subagent"
            model = message.get("model") if role == "assistant" else None
            self._sink.add(ts, role, kind, text, self._session, actor=actor, model=model)

    def _pieces(self, message: dict[str, Any], owner: str) -> list[tuple[str, str, str, str, str]]:
        """Each part's owner (a message or a tool call), role, type, text and actor."""
        role = {"user": "user", "gemini": "assistant"}.get(message["type"], "system")
        pieces = [
            (owner, role, "meta", f"{t.get('subject', '')}\n{t.get('description', '')}", "")
            for t in message.get("thoughts") or []
        ]
        typed = [p["text"] for p in _parts(message.get("displayContent")) if "text" in p]
        pieces += [(owner, role, "text", text, "") for text in typed]
        expanded = bool(typed)
        parts = _parts(message.get("content"))
        for call in message.get("toolCalls") or []:
            results = [
                {"functionResponse": call | {"response": p["text"]}} if "text" in p else p
                for p in _parts(call.get("result") or plain(call.get("resultDisplay")))
            ]
            parts += [{"functionCall": call}, *results]
        for part in parts:
            if "text" not in part:
                pieces.append(self._structured(part, owner, role))
                continue
            text = part["text"]
            expanded |= text.strip() == _FILES_FOLLOW
            if role == "system" or part.get("thought"):
                pieces.append((owner, role, "meta", text, ""))
            elif role == "user" and _INJECTED.match(text):
                pieces.append((owner, "system", "meta", text, ""))
            else:
                pieces.append((owner, role, "action" if expanded else "text", text, ""))
        return pieces

    def _structured(
        self, part: dict[str, Any], owner: str, role: str
    ) -> tuple[str, str, str, str, str]:
        if call := part.get("functionCall"):
            kind, text = self._tools.call(call.get("id"), call["name"], call.get("args"))
            return call.get("id") or owner, "assistant", kind, text, ""
        if result := part.get("functionResponse"):
            kind, _ = self._tools.result(result.get("id"))
            text = plain(result.get("response"))
            return result.get("id") or owner, "system", kind, text, result.get("name", "tool")
        if data := part.get("inlineData"):
            return owner, role, "action", self._sink.base64_blob(data["data"], data["mimeType"]), ""
        return owner, role, "meta", raw_json(part), ""


FORMAT = Format("gemini", "Gemini CLI", recognises, read, resume="gemini --resume")
