"""Reading a chat's requests, from one object or from the editor's journal of changes."""

import json
from contextlib import closing, suppress
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit

from lossless.errors import BadInput
from lossless.importers import json_stream
from lossless.importers.call_results import Piece
from lossless.importers.formats.copilot import answers
from lossless.importers.sink import Sink
from lossless.importers.source import Source, json_bytes
from lossless.importers.timestamps import tool_ts
from lossless.log.companions import Tokens
from lossless.store.files import read_bytes

BOOKKEEPING = frozenset(
    {f"type={kind}" for kind in answers.BOOKKEEPING_KINDS}
    | {"requesterUsername", "requesterAvatarIconUri", "responderUsername", "responderAvatarIconUri"}
    | {"initialLocation", "sessionId", "requestId", "responseId", "modelMessageId", "agentId", "id"}
    | {"kind", "type", "modelId", "agent", "details", "followups", "baseUri", "uris", "scheme"}
    | {"toolCallId", "toolId", "source", "originMessage", "isConfirmed", "variableData"}
    | {"contentReferences", "codeCitations", "responseMarkdownInfo", "editedFileEvents"}
    # Second forms of the prompt, the answer and its calls.
    | {"parts", "renderedUserMessage", "renderedGlobalContext", "codeBlocks"}
    | {"invocationMessage", "pastTenseMessage", "resultDetails", "toolSpecificData"}
)
# The kinds of line in the editor's journal.
_SNAPSHOT, _SET, _APPEND = 0, 1, 2


def recognises(source: Source) -> bool:
    for entry in json_stream.first_objects(source):
        chat = entry.get("v") if entry.get("kind") == _SNAPSHOT else entry
        requests = chat.get("requests") if isinstance(chat, dict) else None
        if isinstance(requests, list) and isinstance(chat, dict):
            is_named = "responderUsername" in chat or "sessionId" in chat
            if is_named or any(isinstance(r, dict) and "message" in r for r in requests):
                return True
    return False


def read(source: Source, sink: Sink) -> None:
    if source.may_grow:
        return sink.wait()  # an answer is rewritten as it grows
    chats: list[dict[str, Any]] = []
    with closing(json_stream.lines_of(source)) as lines:
        for line in lines:
            sink.take_line(line, partial(_take, chats))
    for chat in chats:
        with sink.reading(1, partial(json_bytes, chat)):
            _chat(chat, source, sink)


def _take(chats: list[dict[str, Any]], entry: dict[str, Any]) -> None:
    if "requests" in entry or entry.get("kind") == _SNAPSHOT:
        return chats.append(entry.get("v", entry))
    *path, last = entry["k"]
    container: Any = chats[-1]
    for key in path:
        container = container[key]
    if entry["kind"] == _SET:
        container[last] = entry.get("v")
    elif entry["kind"] == _APPEND:
        existing = container[last] if isinstance(container, list) else container.get(last) or []
        container[last] = existing[: entry.get("i")] + (entry.get("v") or [])


def _chat(chat: dict[str, Any], source: Source, sink: Sink) -> None:
    requests = chat["requests"]
    if not requests:
        return sink.skip()
    times = (request.get("timestamp") for request in requests)
    time = next(filter(None, times), chat.get("creationDate") or chat.get("lastMessageDate"))
    if not time:
        raise BadInput('This chat has no time at all. Give its first request a "timestamp".')
    ts = tool_ts(time)
    session = str(chat.get("sessionId") or requests[0].get("requestId") or f"copilot-{ts}")
    title = chat.get("customTitle")
    sink.describe(ts, session, source="copilot", project=_project_of(source), title=title)
    for request in requests:
        with sink.reading(1, partial(json_bytes, request)):
            ts = tool_ts(request.get("timestamp") or ts)
            with sink.message(request, ts, session):
                _request(request, ts, session, sink)
    sink.tools.end_conversation()


def _request(request: dict[str, Any], ts: str, session: str, sink: Sink) -> None:
    message, model = request.get("message") or "", request.get("modelId")
    prompt = message if isinstance(message, str) else message.get("text") or ""
    is_a_click = request.get("confirmation") or request.get("isSystemInitiated")
    sink.add(ts, *(("system", "meta") if is_a_click else ("user", "text")), prompt, session)
    variables = (request.get("variableData") or {}).get("variables") or []
    for pasted in (each["code"] for each in variables if each.get("code")):
        sink.add_piece(Piece("user", "action", pasted, is_new=True), ts, session)
    rest = {key: value for key, value in request.items() if not (key == "message" and prompt)}
    with sink.message(rest, ts, session):
        for piece in answers.pieces(request, sink):
            sink.add_piece(piece, ts, session, model)
    result = request.get("result") or {}
    counts = request | (result.get("metadata") or {}) | (result.get("usage") or {})
    tokens = Tokens(
        counts.get("promptTokens"), counts.get("outputTokens") or counts.get("completionTokens")
    )
    sink.count_tokens(ts, session, model, request.get("requestId"), tokens)


def _project_of(source: Source) -> str | None:
    # The editor keeps chatSessions/ beside a workspace.json.
    if source.path and source.path.parent.name == "chatSessions":
        with suppress(ValueError, LookupError, TypeError):
            folder = json.loads(read_bytes(source.path.parents[1] / "workspace.json"))["folder"]
            path = unquote(urlsplit(folder).path)
            return path[1:] if path[2:3] == ":" else path
    return None
