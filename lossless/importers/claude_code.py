"""Claude Code transcripts. Reading can stop at any line and resume from a saved state."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path, PureWindowsPath
from typing import Any

from lossless import limits
from lossless.errors import BadInput
from lossless.importers.claude_code_text import split_user_text
from lossless.importers.content import (
    ToolCalls,
    anthropic_block,
    json_bytes,
    leaves,
    plain,
    raw_json,
)
from lossless.importers.sink import Sink
from lossless.importers.source import Source
from lossless.importers.timestamps import tool_ts
from lossless.lll.markers import marker_in
from lossless.record import exact_bytes

_BOOKKEEPING = {
    "agent-color",
    "agent-name",
    "agent-setting",
    "file-history-snapshot",
    "frame-link",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
}
_ENVELOPE = {"type", "uuid", "parentUuid", "sessionId", "forkedFrom", "timestamp", "slug"}
_ENVELOPE |= {"cwd", "version", "gitBranch", "isSidechain", "userType"}
_TITLE_FIELDS = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
_CONVERSATION = ("user", "assistant", "system", "attachment")
_FIRST_VERSION_WITH_QUEUED_ATTACHMENTS = [2, 1, 101]


def recognises(source: Source) -> bool:
    for entry in source.first_objects:
        kind = str(entry.get("type"))
        if "parentUuid" in entry or "leafUuid" in entry or kind == "file-history-snapshot":
            return True
        if kind in _CONVERSATION and isinstance(entry.get("message"), dict) and "uuid" in entry:
            return True
        own_kinds = {"queue-operation", *_CONVERSATION, *_TITLE_FIELDS, *_BOOKKEEPING}
        if kind in own_kinds and "sessionId" in entry:
            return True
    return False


def read(source: Source, sink: Sink) -> None:
    Reader(source, sink, {}).read()


def prompt_digest(text: str) -> str:
    return sha256(exact_bytes(text.strip())).hexdigest()[:16]


class Reader:
    def __init__(self, source: Source, sink: Sink, state: dict[str, Any]) -> None:
        """`state` is empty at first, and JSON afterwards."""
        self._source = source
        self._sink = sink
        self._state = state
        self._tools = ToolCalls(state.setdefault("open_calls", {}))
        # Prompts typed mid-turn, as [ts, text, left the queue], until a line delivers them.
        self._queue: list[list[Any]] = state.setdefault("queue", [])
        # Lines that came before the file's first timestamp.
        self._undated: list[dict[str, Any]] = state.setdefault("undated", [])
        self._seen: set[tuple[Any, ...]] = set()
        state.setdefault("session", PureWindowsPath(source.name).name.partition(".")[0])

    def read(self, *, max_bytes: int | None = None, live: bool = False) -> bool:
        """Whether the end was reached. `live` leaves open what a later line may settle."""
        state = self._state
        start = state.get("offset", 0)
        for line in self._source.lines(start, state.get("line", 0)):
            if not self._sink.take_line(self._source, line, self._take):
                break
            state["offset"] = line.end
            state["line"] = line.number - (not line.raw.endswith(b"\n"))
            if max_bytes and line.end - start >= max_bytes:
                return False
        with self._sink.reading(None, lambda: json_bytes(self._undated)):
            self._finish(live=live)
        return True

    def _take(self, entry: dict[str, Any]) -> None:
        state, kind = self._state, entry.get("type")
        if kind in _BOOKKEEPING:
            if isinstance(snapshot := entry.get("snapshot"), dict) and "timestamp" in snapshot:
                state.setdefault("snapshot_ts", snapshot["timestamp"])
            return self._sink.skip()
        if isinstance(entry.get("sessionId"), str):
            state["session"] = entry["sessionId"]
        if isinstance(entry.get("version"), str):
            state["version"] = entry["version"]
        if entry.get("timestamp") is not None:
            state["ts"] = tool_ts(entry["timestamp"])
            self._describe(entry)
        elif "ts" not in state:
            if kind in ("user", "assistant"):
                raise BadInput("It has no timestamp, nor has any line before it. Add one.")
            return self._undated.append(entry)
        if entry.get("uuid"):
            content = raw_json(entry.get("message", {}).get("content"))
            identity = (entry["uuid"], hash(content))
            if identity in self._seen:
                return self._sink.skip()
            self._seen.add(identity)
        self._take_undated()
        self._dispatch(entry)

    def _take_undated(self) -> None:
        while self._undated:
            self._dispatch(self._undated.pop(0))

    def _dispatch(self, entry: dict[str, Any]) -> None:
        match entry.get("type"):
            case "user":
                self._user(entry, entry["message"]["content"], entry.get("origin"))
            case "assistant":
                self._assistant(entry)
            case "attachment":
                self._attachment(entry)
            case "queue-operation":
                self._queue_operation(entry)
            case "system":
                self._add("system", "meta", plain(entry.get("content")) or _own_fields(entry))
            case kind if isinstance(title := entry.get(_TITLE_FIELDS.get(str(kind), "")), str):
                self._title(str(kind), title)
            case _:
                self._add("system", "meta", raw_json(entry))

    def _add(self, role: str, kind: str, text: str, **fields: str | None) -> None:
        self._sink.add(self._state["ts"], role, kind, text, self._state["session"], **fields)

    def _describe(self, entry: dict[str, Any]) -> None:
        state, project = self._state, entry.get("cwd")
        if project and state.get("described") != state["session"]:
            self._sink.describe(
                state["ts"], state["session"], source="claude-code", project=project
            )
            state["described"] = state["session"]

    def _title(self, kind: str, title: str) -> None:
        if self._state.get(kind) == prompt_digest(title):
            return self._sink.skip()
        self._state[kind] = prompt_digest(title)
        self._sink.describe(self._state["ts"], self._state["session"], title=title)

    def _user(self, entry: dict[str, Any], content: Any, origin: Any) -> None:
        machine = isinstance(origin, dict) and origin.get("kind", "human") != "human"
        blocks = list(_blocks(content))
        self._deliver("\n".join(b["text"] for b in blocks if b.get("type") == "text"))
        for block in blocks:
            if block.get("type") == "tool_result":
                self._tool_result(block)
                continue
            text = anthropic_block(block, self._sink)
            if block.get("type") != "text":
                self._add("user", "action", text)
            elif entry.get("isMeta") or entry.get("isCompactSummary"):
                self._add("system", "meta", text)
            elif machine or entry.get("isSidechain"):
                self._add("system", "action", text, actor="agent")
            else:
                self._typed(self._state["ts"], text)

    def _typed(self, ts: str, text: str) -> None:
        for kind, part in split_user_text(text):
            role = "user" if kind == "text" else "system"
            self._sink.add(ts, role, kind, part, self._state["session"])

    def _assistant(self, entry: dict[str, Any]) -> None:
        self._settle_removed_prompts()
        model = entry["message"].get("model")
        actor = "subagent" if entry.get("isSidechain") else None
        for block in _blocks(entry["message"]["content"]):
            match block.get("type"):
                case "text" if model == "<synthetic>" or entry.get("isApiErrorMessage"):
                    kind, text = "meta", block["text"]
                case "text":
                    kind, text = "action" if actor else "text", block["text"]
                case "thinking":
                    kind, text = "meta", block.get("thinking", "")
                case "tool_use" | "server_tool_use":
                    kind, text = self._tools.call(block.get("id"), block["name"], block["input"])
                    self._remember_model_prompts(block["input"])
                case other:
                    is_action = other in ("image", "document") or "result" in str(other)
                    kind = "action" if is_action else "meta"
                    text = anthropic_block(block, self._sink)
            self._add("assistant", kind, text, actor=actor, model=model)

    def _remember_model_prompts(self, arguments: Any) -> None:
        """A model can schedule a prompt, which then reaches the hook like the person's own."""
        for _, leaf in leaves(arguments):
            if isinstance(leaf, str) and marker_in(leaf):
                self._state.setdefault("model_prompts", []).append(prompt_digest(leaf))

    def _tool_result(self, block: dict[str, Any]) -> None:
        kind, tool = self._tools.result(block.get("tool_use_id"))
        text = anthropic_block(block.get("content"), self._sink)
        self._add("system", kind, text, actor=tool)
        # A record of its own, so that the preview stays the same once the file is deleted.
        if whole := self._oversized_output(text, str(block.get("tool_use_id"))):
            self._add("system", kind, whole, actor=tool)

    def _oversized_output(self, preview: str, call_id: str) -> str | None:
        if not (path := self._source.path) or "tool-results" not in preview[:2000]:
            return None
        session = path.parents[1] if path.parent.name == "subagents" else path.with_suffix("")
        # Only the name is taken from the transcript: it must not point us at other files.
        named = re.findall(r"tool-results[/\\]([\w-]+(?:\.\w+)?)", preview[:2000])
        for name in (*named[:1], f"{Path(call_id).name}.txt"):
            if os.path.isfile(file := session / "tool-results" / name):
                with file.open("rb") as stream:
                    content = stream.read(limits.LINE_BYTES + 1)
                if len(content) > limits.LINE_BYTES:
                    raise BadInput(f"Its output, {file}, is over the size limit. Keep that file.")
                if b"\0" in content[:1024]:
                    return self._sink.blob(content, "application/pdf" * name.endswith(".pdf"))
                return content.decode("utf-8", "surrogateescape")
        if "<persisted-output>" in preview:
            self._sink.note("An oversized tool result's file is gone; its preview was kept.")
        return None

    def _attachment(self, entry: dict[str, Any]) -> None:
        attachment = entry["attachment"]
        if attachment.get("type") == "queued_command":
            typed = attachment.get("commandMode", "prompt") == "prompt"
            origin = attachment.get("origin") if typed else {"kind": "machine"}
            self._user(entry, attachment["prompt"], origin)
        elif attachment.get("type") == "hook_additional_context":
            self._add("system", "meta", anthropic_block(attachment["content"], self._sink))
        else:
            kind = "action" if attachment.get("type") in ("file", "edited_text_file") else "meta"
            self._add("system", kind, plain(attachment))

    def _queue_operation(self, entry: dict[str, Any]) -> None:
        content = entry.get("content") or ""
        text = "\n".join(b["text"] for b in _blocks(content) if b.get("type") == "text")
        waiting = [item for item in self._queue if not item[2]]
        match entry.get("operation"):
            case "enqueue" if text:
                self._queue.append([self._state["ts"], text, False])
            case "remove" if waiting:
                next((item for item in waiting if item[1] == text), waiting[0])[2] = True
            case "popAll":
                self._keep_unsent(waiting)
            case "enqueue" | "remove" | "dequeue":
                pass
            case _:
                return self._add("system", "meta", raw_json(entry))
        self._sink.skip()

    def _deliver(self, text: str) -> None:
        """Drop the queue's copies of a message. Several prompts may arrive as one."""
        for item in list(self._queue):
            if item[1].strip() in text:
                self._queue.remove(item)
                text = text.replace(item[1].strip(), "", 1)

    def _settle_removed_prompts(self) -> None:
        """A prompt that left the queue with no line of its own went straight to the model."""
        for item in [item for item in self._queue if item[2]]:
            self._queue.remove(item)
            self._typed(item[0], item[1])

    def _keep_unsent(self, items: list[list[Any]]) -> None:
        for item in items:
            self._queue.remove(item)
            text = f"Queued, not sent:\n{item[1]}"
            self._sink.add(item[0], "user", "meta", text, self._state["session"])

    def _finish(self, *, live: bool) -> None:
        version = [int(part) for part in re.findall(r"\d{1,9}", self._state.get("version", ""))]
        if not live or version < _FIRST_VERSION_WITH_QUEUED_ATTACHMENTS:
            self._settle_removed_prompts()
        if live:
            return
        self._keep_unsent(list(self._queue))
        if self._undated:
            path = self._source.path
            fallback = os.path.getmtime(path) if path else None
            self._state["ts"] = tool_ts(self._state.get("snapshot_ts", fallback))
            self._take_undated()


def _blocks(content: Any) -> Iterator[dict[str, Any]]:
    for block in content if isinstance(content, list) else [content]:
        yield {"type": "text", "text": block} if isinstance(block, str) else block


def _own_fields(entry: dict[str, Any]) -> str:
    """A system line without the envelope, which differs between a session and its fork."""
    return plain({key: value for key, value in entry.items() if key not in _ENVELOPE})
