"""Qwen Code's chats: Claude Code's envelope around Gemini's parts."""

import re
from typing import Any

from lossless.importers import json_stream
from lossless.importers.call_results import Piece
from lossless.importers.formats.gemini_parts import keep_original, parts_in, structured
from lossless.importers.formats.rewinds import Chain
from lossless.importers.formats.typed_text import FILES_FOLLOW
from lossless.importers.formats.writer import Writer
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, SourceLine
from lossless.importers.timestamps import tool_ts
from lossless.importers.usage import without
from lossless.log.companions import Tokens

NAME = "qwen"
# Telemetry repeats the answers.
_PASSED_OVER = frozenset(
    {"ui_telemetry", "attribution_snapshot", "file_history_snapshot", "session_model"}
    | {"session_source", "session_sources_snapshot", "turn_result", "branch_checkpoint"}
)
_BOOKKEEPING = frozenset(
    {"uuid", "parentUuid", "sessionId", "timestamp", "type", "subtype", "provenance", "version"}
    | {"role", "id", "agentId", "agentName", "agentRunId", "thoughtSignature", "mimeType"}
    | {"toolCallResult", "hookContext", "uiEvent", "systemPayload.snapshot", "titleSource"}
)
_ANSWER = r"(?sm)^\*\*[^*\n]+\*\*: (.+?)(?=\n+\*\*[^*\n]+\*\*: |\s*\Z)"


def recognises(source: Source) -> bool:
    for entry in json_stream.first_objects(source):
        message = entry.get("message")
        has_parts = isinstance(message, dict) and "parts" in message and "content" not in message
        if "parentUuid" in entry and (has_parts or "systemPayload" in entry):
            return True
    return False


class Reader:
    def __init__(self, source: Source, sink: Sink, state: dict[str, Any]) -> None:
        self._sink = sink
        self._state = state
        self._out = Writer(sink, NAME, state.setdefault("writer", {}))
        self._chain = Chain(sink, state.setdefault("chain", {}))

    def take(self, entry: dict[str, Any], line: SourceLine) -> None:
        out, subtype = self._out, entry.get("subtype")
        out.at(tool_ts(entry["timestamp"]), entry["sessionId"])
        out.model, out.is_a_subagents = entry.get("model"), bool(entry.get("isSidechain"))
        out.locate(entry.get("cwd"), entry.get("gitBranch"))
        is_the_persons = subtype in (None, "mid_turn_user_message")
        is_the_persons &= entry.get("provenance", "real_user") == "real_user"
        if not out.is_a_subagents:
            is_prompt = entry["type"] == "user" and is_the_persons and not subtype
            self._chain.follow(entry, out.session, is_prompt=is_prompt or subtype == "rewind")
        if "message" not in entry:
            return self._system(entry, entry.get("systemPayload") or {})
        with self._sink.message(entry["message"], out.ts, out.session):
            if entry["type"] == "user" and not (is_the_persons or out.is_a_subagents):
                self._parts(entry, "system")
            else:
                roles = {"user": "user", "assistant": "assistant"}
                self._parts(entry, roles.get(entry["type"], "system"))
        if usage := entry.get("usageMetadata"):
            cached = usage.get("cachedContentTokenCount")
            read = without(usage.get("promptTokenCount"), cached)
            # Some providers count thinking within the answer, and some beside it.
            written = without(usage.get("totalTokenCount"), usage.get("promptTokenCount"))
            out.count(
                entry["uuid"], Tokens(read, written or usage.get("candidatesTokenCount"), cached)
            )

    def _parts(self, entry: dict[str, Any], role: str) -> None:
        out, is_a_file = self._out, False
        ended = entry.get("toolCallResult") or {}
        outcome = {"call": {"status": ended.get("status")}}
        for part in parts_in(entry["message"]["parts"]):
            if "text" not in part:
                added = out.add(structured(part | outcome, role, self._sink)[1])
                if added.actor == "ask_user_question":
                    out.answers(re.findall(_ANSWER, added.text))
                elif "functionResponse" in part and ended.get("status") == "success":
                    keep_original(self._sink, added, ended.get("resultDisplay"))
                continue
            is_a_file |= part["text"].strip() == FILES_FOLLOW
            if part.get("thought") or role == "system":
                out.add(Piece(role, "meta", part["text"]))
            elif is_a_file:
                out.add(Piece(role, "action", part["text"]))
            else:
                out.say(role, part["text"])

    def _system(self, entry: dict[str, Any], payload: dict[str, Any]) -> None:
        match entry.get("subtype"):
            case subtype if subtype in _PASSED_OVER:
                self._sink.skip()
            case "custom_title" if self._sink.is_repeat(f"title {payload['customTitle']}"):
                self._sink.skip()
            case "custom_title":
                fact = "title" if payload.get("titleSource") == "auto" else "name"
                self._out.describe(**{fact: payload["customTitle"]})
            case "chat_compression":
                # The summary leads, and what follows it are copies of earlier turns.
                first = (payload.get("compressedHistory") or [{}])[0]
                self._out.summary("\n".join(x.get("text", "") for x in first.get("parts", ())))
            case subtype:
                self._out.unknown({"type": subtype or entry["type"]} | (payload or entry))

    def finish(self, *, is_over: bool) -> None:
        """Do nothing, since no line is buffered."""

    def state(self) -> dict[str, Any]:
        return self._state


FORMAT = Format(
    NAME,
    "Qwen Code",
    recognises,
    line_reader=Reader,
    copies_history=True,
    is_in_order=True,
    bookkeeping=_BOOKKEEPING,
)
