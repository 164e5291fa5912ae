"""Codex CLI rollouts: bare, enveloped and paginated."""

import json
import re
from contextlib import suppress
from datetime import timedelta
from typing import Any

from lossless.importers.formats.content import ToolCalls, data_url, plain, raw_json
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source
from lossless.importers.timestamps import tool_ts
from lossless.record import parse_ts

_ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_BOOKKEEPING_EVENTS = {"token_count", "task_started", "task_complete", "item_started"}
_INJECTED = re.compile(
    r"\s*(?:<([\w ]+)[^<>]*>.*</\1>\s*\Z|</?image\b[^<>]*>\s*\Z|# AGENTS\.md instructions"
    r"|Another language model started to solve this problem)",
    re.DOTALL,
)
# A fork restamps its parent's lines in one burst.
_REPLAY_BURST = timedelta(seconds=1)


def recognises(source: Source) -> bool:
    return any(
        (entry.get("type") in _ENVELOPES and "payload" in entry)
        or entry == {"record_type": "state"}
        or {"id", "timestamp", "instructions"} <= entry.keys()
        for entry in source.first_objects
    )


def read(source: Source, sink: Sink) -> None:
    reader = _Reader(sink)
    for line in source.lines():
        sink.take_line(line, reader.take)
    with sink.reading(None, bytes):
        reader.release_prompt(at_end=True)


def _time_inside(identifier: Any) -> str | None:
    """When a version 7 UUID was made."""
    if isinstance(identifier, str) and re.match(r"[0-9a-f]{8}-[0-9a-f]{4}-7", identifier):
        with suppress(ValueError):
            return tool_ts(int(identifier[:13].replace("-", ""), 16))
    return None


class _Reader:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._tools = ToolCalls({})
        self._header: dict[str, Any] | None = None
        self._session = "codex"
        self._ts = self._born = self._burst_end = ""
        self._model: str | None = None
        self._is_subagent = False
        self._is_fork = False
        self._replaying = False
        self._replayed_turn_ts: str | None = None
        self._is_enveloped = False
        self._has_user_events = False
        # A user item and its time, until an event shows that the person typed it.
        self._prompt: tuple[str, list[str]] | None = None
        # What one channel has said in this turn and the other has yet to repeat.
        self._unpaired: list[tuple[str, str, str]] = []

    def take(self, entry: dict[str, Any]) -> None:
        if entry.get("timestamp"):
            self._ts = tool_ts(entry["timestamp"])
        kind, payload = entry.get("type"), entry.get("payload")
        if "record_type" in entry:
            return self._sink.skip()
        if payload is None:
            return self._item(entry) if kind else self._start(entry)
        self._is_enveloped = True
        self._track_replay(entry, payload)
        match kind:
            case "session_meta":
                self._start(payload)
            case "turn_context":
                self._model = payload.get("model") or self._model
                self._sink.skip()
            case "response_item":
                self._item(payload)
            case "event_msg":
                self._event(payload)
            case "compacted":
                self._compacted(payload)
            case _:
                self._add("system", "meta", raw_json(entry))

    def _start(self, header: dict[str, Any]) -> None:
        if self._header is not None:
            self._is_fork |= header.get("id") != self._header.get("id")
            return self._sink.skip()
        self._session = str(header["id"])
        self._header = header
        self._born = _time_inside(header["id"]) or self._ts
        self._burst_end = tool_ts(parse_ts(self._ts) + _REPLAY_BURST)
        self._is_subagent = "subagent" in str(header.get("source")).lower()
        facts = {"project": header.get("cwd"), "branch": (header.get("git") or {}).get("branch")}
        self._sink.describe(self._ts, self._session, source="codex", **facts)
        for key in ("instructions", "base_instructions"):
            self._add("system", "meta", plain(header.get(key)))

    def _track_replay(self, entry: dict[str, Any], payload: dict[str, Any]) -> None:
        header = self._header or {}
        own_start = header.get("subagent_history_start_ordinal")
        turn_ts = _time_inside(payload.get("turn_id"))
        if own_start is not None and "ordinal" in entry:
            replaying = entry["ordinal"] < own_start
        elif turn_ts and (self._is_fork or header.get("forked_from_id")):
            replaying, self._burst_end = turn_ts < self._born, ""
        elif self._burst_end:
            replaying = self._is_fork and self._ts <= self._burst_end
        else:
            replaying = self._replaying
        if replaying != self._replaying:
            self.release_prompt()
        self._replaying = replaying
        self._replayed_turn_ts = (turn_ts or self._replayed_turn_ts) if replaying else None

    def _add(self, role: str, kind: str, text: str, *, ts: str = "", actor: str = "") -> None:
        if self._replaying:
            # The parent's own file holds the original, with its true time.
            kind, ts = "meta", self._replayed_turn_ts or ts
        elif kind == "text" and self._is_subagent:
            kind, actor = "action", "subagent"
        model = self._model if role == "assistant" else None
        self._sink.add(ts or self._ts, role, kind, text, self._session, actor=actor, model=model)

    def _add_once(self, channel: str, role: str, kind: str, text: str, ts: str = "") -> None:
        twin = ("item" if channel == "event" else "event", role, text)
        if twin in self._unpaired:
            self._unpaired.remove(twin)
            return self._sink.skip()
        self._unpaired = [*self._unpaired[-20:], (channel, role, text)]
        self._add(role, kind, text, ts=ts)

    def _texts(self, blocks: Any, role: str) -> list[str]:
        """The text blocks. Any other block becomes a record at once."""
        texts = []
        for block in [{"text": blocks}] if isinstance(blocks, str) else blocks or []:
            if isinstance(block.get("text"), str):
                texts.append(block["text"])
            else:
                self._add(role, "action", self._content(block))
        return texts

    def _content(self, value: Any) -> str:
        if isinstance(value, list):
            return "\n".join(map(self._content, value))
        if isinstance(value, dict) and isinstance(value.get("image_url"), str):
            return data_url(value["image_url"], self._sink)
        return plain(value.get("text", value) if isinstance(value, dict) else value)

    def _item(self, item: dict[str, Any]) -> None:
        self.release_prompt()
        kind = str(item.get("type"))
        if kind == "message":
            self._message(item)
        elif kind == "reasoning":
            blocks = (item.get("summary") or []) + (item.get("content") or [])
            for text in self._texts(blocks, "assistant"):
                self._add_once("item", "assistant", "meta", text)
        elif kind.endswith("_output"):
            result_kind, tool = self._tools.result(item.get("call_id"))
            self._add("system", result_kind, self._content(item.get("output", item)), actor=tool)
        elif kind.endswith("_call"):
            arguments = _unwrapped(item.get("arguments") or item.get("input") or item.get("action"))
            name = "__".join(filter(None, (item.get("namespace"), item.get("name", kind))))
            self._add("assistant", *self._tools.call(item.get("call_id"), name, arguments))
        else:
            self._add("system", "meta", raw_json(item))

    def _message(self, item: dict[str, Any]) -> None:
        role = item["role"] if item["role"] in ("user", "assistant") else "system"
        texts = self._texts(item["content"], role)
        if role == "user":
            self._prompt = self._ts, texts
        elif role == "assistant":
            self._add_once("item", role, "text", "".join(texts))
        else:
            self._add(role, "meta", "\n".join(texts))

    def release_prompt(self, *, at_end: bool = False) -> None:
        """Store a user item that no event has claimed.

        At the end its event may yet come, and may join its blocks. Then it is speech only if
        no later line could make anything else of it.
        """
        (ts, texts), self._prompt = self._prompt or ("", []), None
        may_be_joined = at_end and self._is_enveloped and len(texts) > 1
        unclaimed = self._has_user_events or may_be_joined
        for text in texts:
            repeats_event = ("event", "user", text) in self._unpaired
            if not repeats_event and (unclaimed or _INJECTED.match(text)):
                self._add("system", "meta", text, ts=ts)
            else:
                self._add_once("item", "user", "text", text, ts)

    def _user_event(self, typed: list[str]) -> None:
        self._has_user_events = True
        ts, texts = self._prompt or ("", [])
        if len(texts) > 1 and typed in (["".join(texts)], ["\n".join(texts)]):
            texts[:] = typed
        self._unpaired = [item for item in self._unpaired[-2:] if item[:2] == ("item", "user")]
        for text in typed:
            if text in texts:
                texts.remove(text)
                self._add("user", "text", text, ts=ts)
                self._sink.skip()
            else:
                self._add_once("event", "user", "text", text)
        self.release_prompt()

    def _event(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        item = event["item"] if kind == "item_completed" else {}
        blocks = item.get("content") if item.get("type") in ("UserMessage", "AgentMessage") else []
        texts = [block["text"] for block in blocks or [] if "text" in block]
        if kind == "user_message" or item.get("type") == "UserMessage":
            return self._user_event(texts or [event.get("message", "")])
        if kind in _BOOKKEEPING_EVENTS:
            if kind == "task_started":
                self._unpaired.clear()
            return self._sink.skip()
        self.release_prompt()
        if kind == "agent_message" or item.get("type") == "AgentMessage":
            self._add_once("event", "assistant", "text", "".join(texts) or event.get("message", ""))
        elif kind in ("agent_reasoning", "agent_reasoning_raw_content"):
            self._add_once("event", "assistant", "meta", event["text"])
        else:
            self._add("system", "meta", raw_json(event))

    def _compacted(self, payload: dict[str, Any]) -> None:
        """`replacement_history` repeats earlier lines, and ends with the summary."""
        self.release_prompt()
        last = (payload.get("replacement_history") or [{}])[-1]
        self._add("system", "meta", payload.get("message") or self._content(last.get("content")))


def _unwrapped(value: Any) -> Any:
    """Arguments are often JSON inside a string."""
    if isinstance(value, str) and value.startswith('{"'):
        with suppress(ValueError):
            return json.loads(value)
    return value


FORMAT = Format("codex", "Codex CLI", recognises, read, resume="codex resume")
