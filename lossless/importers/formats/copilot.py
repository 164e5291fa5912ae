"""GitHub Copilot Chat in VS Code: an export, or a session as the editor stores it."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import groupby
from typing import Any
from urllib.parse import unquote, urlsplit

from lossless.display import project_name
from lossless.errors import BadInput
from lossless.files import read_bytes
from lossless.importers import json_stream
from lossless.importers.formats.content import Piece, ToolCalls, plain, raw_json
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, json_bytes
from lossless.importers.timestamps import tool_ts

_BOOKKEEPING = ("mcpServersStarting", "prepareToolInvocation", "undoStop", "codeblockUri")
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
    holder: Any = chats[-1]
    for key in path:
        holder = holder[key]
    if entry["kind"] == _SET:
        holder[last] = entry.get("v")
    elif entry["kind"] == _APPEND:
        held = holder[last] if isinstance(holder, list) else holder.get(last) or []
        holder[last] = held[: entry.get("i")] + (entry.get("v") or [])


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
            message = request.get("message") or ""
            prompt = message if isinstance(message, str) else message.get("text") or ""
            is_a_click = request.get("confirmation") or request.get("isSystemInitiated")
            sink.add(ts, *(("system", "meta") if is_a_click else ("user", "text")), prompt, session)
            for piece in _answer(request):
                model = request.get("modelId") if piece.role == "assistant" else None
                sink.add(ts, *piece[:3], session, actor=piece.actor, model=model)


def _answer(request: dict[str, Any]) -> Iterator[Piece]:
    """Prose comes in several parts, with a part for each file that it names."""
    response = request.get("response") or []
    parts = [{"value": part} if isinstance(part, str) else part for part in response]
    shown = (part for part in parts if part.get("kind") not in _BOOKKEEPING)
    for is_prose, run in groupby(shown, lambda part: _prose(part) is not None):
        if is_prose:
            text = "".join(_prose(part) or "" for part in run)
            yield Piece("assistant", "text", text if text.strip("`\n ") else "")
        else:
            yield from (piece for part in run for piece in _not_prose(part))
    yield Piece("system", "meta", plain((request.get("result") or {}).get("errorDetails")))


def _prose(part: dict[str, Any]) -> str | None:
    kind = part.get("kind")
    if kind == "inlineReference":
        target = part.get("inlineReference") or {}
        return str(part.get("name") or target.get("name") or project_name(_path_in(target)))
    if kind in ("markdownContent", "markdownVuln"):
        return _words(part.get("content"))
    return part["value"] if kind is None and isinstance(part.get("value"), str) else None


def _not_prose(part: dict[str, Any]) -> Iterator[Piece]:
    kind = part.get("kind")
    if kind == "thinking":
        yield Piece("assistant", "meta", plain(part.get("value") or ""))
    elif kind in ("toolInvocation", "toolInvocationSerialized"):
        yield from _tool(part)
    elif kind == "textEditGroup":
        edits = [edit.get("text", "") for group in part.get("edits") or [] for edit in group]
        arguments = {"file_path": _path_in(part), "content": "\n".join(edits)}
        yield Piece("assistant", "action", f"edit\n{plain(arguments)}")
    else:
        yield Piece("assistant", "meta", raw_json(part))


def _tool(part: dict[str, Any]) -> Iterator[Piece]:
    name, details = part.get("toolId") or "tool", part.get("resultDetails")
    data = dict(part.get("toolSpecificData") or {})
    command = data.pop("commandLine", None) or data.pop("command", None)
    output = data.pop("terminalCommandOutput", None)
    arguments = {
        "command": command.get("original") if isinstance(command, dict) else command,
        "description": _words(part.get("pastTenseMessage") or part.get("invocationMessage")),
        "details": data,
    }
    kind, text = ToolCalls({}).call(None, name, {k: v for k, v in arguments.items() if v})
    yield Piece("assistant", kind, text)
    for result in (details, output):
        yield Piece("system", kind, plain(result or None), name)


def _words(value: Any) -> str:
    return plain(value.get("value") if isinstance(value, dict) else value)


def _path_in(target: dict[str, Any]) -> str:
    uri = target.get("uri", target)
    return str(uri.get("fsPath") or uri.get("path") or "") if isinstance(uri, dict) else str(uri)


def _project_of(source: Source) -> str | None:
    """The editor keeps chatSessions/ beside a workspace.json."""
    if source.path and source.path.parent.name == "chatSessions":
        with suppress(ValueError, LookupError, TypeError):
            folder = json.loads(read_bytes(source.path.parents[1] / "workspace.json"))["folder"]
            path = unquote(urlsplit(folder).path)
            return path[1:] if path[2:3] == ":" else path
    return None


FORMAT = Format("copilot", "Copilot Chat", recognises, read, copies_history=True)
