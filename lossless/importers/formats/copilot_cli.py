"""GitHub Copilot CLI's events.jsonl."""

import re
from contextlib import suppress
from typing import Any

from lossless.importers import json_stream
from lossless.importers.call_results import Piece
from lossless.importers.formats.content import without_binary
from lossless.importers.formats.writer import Writer
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, SourceLine
from lossless.importers.timestamps import tool_ts
from lossless.importers.usage import without
from lossless.log.companions import Tokens
from lossless.log.quotations import before_a_reminder
from lossless.toolcalls.arguments import plain

NAME = "copilot-cli"
_PASSED_OVER = frozenset(
    {"hook.start", "assistant.turn_start", "assistant.turn_end", "session.shutdown"}
    | {"session.model_change", "session.permissions_changed", "session.usage_checkpoint"}
    | {"session.compaction_start", "subagent.started", "subagent.configured", "subagent.completed"}
)
_PLACES = ("session.start", "session.resume", "session.context_changed")
_BOOKKEEPING = frozenset(
    {f"type={kind}" for kind in (*_PASSED_OVER, *_PLACES, "session.usage_record", "hook.end")}
    | {"id", "parentId", "timestamp", "type", "agentId", "role", "source", "delivery", "metadata"}
    | {"messageId", "originatingMessageId", "interactionId", "turnId", "apiCallId", "requestId"}
    | {"toolCallId", "parentToolCallId", "parentAgentTaskId", "toolTelemetry", "toolTitle"}
    | {"transformedContent", "detailedContent", "reasoningOpaque", "intentionSummary"}
    | {"shellToolInfo", "infoType", "model"}
)
# A command that fails is a "success" too.
_EXIT_CODE = re.compile(r"<(?:exited|shellId: \S+ completed) with exit code (-?\d{1,10})>\s*\Z")
_ANSWER = r"(?s)User (?:selected|responded): (.+)"


def recognises(source: Source) -> bool:
    first = next(iter(json_stream.first_objects(source)), {})
    return first.get("type") == "session.start" and isinstance(first.get("data"), dict)


class Reader:
    def __init__(self, source: Source, sink: Sink, state: dict[str, Any]) -> None:
        self._source = source
        self._sink = sink
        self._state = state
        self._out = Writer(sink, NAME, state.setdefault("writer", {}))

    def take(self, entry: dict[str, Any], line: SourceLine) -> None:
        out, kind, data = self._out, entry["type"], entry["data"]
        out.at(tool_ts(entry["timestamp"]), data["sessionId"] if kind == "session.start" else None)
        out.is_a_subagents = bool(entry.get("agentId") or data.get("parentToolCallId"))
        # Older versions name the model in other events than its replies.
        named = data.get("model") or data.get("newModel") or (data.get("usage") or {}).get("model")
        out.model = named or self._state.get("model")
        if not out.is_a_subagents:
            self._state["model"] = out.model
        self._state.setdefault("began", out.ts)
        match kind:
            case "session.shutdown" if data.get("modelMetrics"):
                self._count_the_rest(entry["id"], data["modelMetrics"])
            case _ if kind in _PASSED_OVER:
                self._sink.skip()
            case _ if kind in _PLACES:
                place = data.get("context") or data
                out.locate(place.get("cwd"), place.get("branch"))
            case "user.message":
                self._prompt(data)
            case "assistant.message":
                with self._sink.message(data, out.ts, out.session):
                    self._reply(data)
            case "tool.execution_start" if not self._sink.tools.tool_of(data["toolCallId"]):
                out.call(data["toolCallId"], data["toolName"], data.get("arguments"))
            case "tool.execution_start":
                self._sink.skip()
            case "tool.execution_complete":
                self._result(data)
            case "session.usage_record":
                self._count(entry["id"], data["usage"])
            case "assistant.reasoning":
                out.think(data["content"])
            case "session.compaction_complete":
                out.summary(data.get("summaryContent"))
            case "hook.end" if data.get("hookType") == "postToolUse":  # the result has its words
                self._sink.skip()
            case "hook.end":
                out.notice((data.get("output") or {}).get("additionalContext"))
            case "system.message" if self._sink.is_repeat(data["content"]):
                self._sink.skip()
            case "system.message" | "session.info" | "session.warning" | "session.error":
                out.notice(data.get("content") or data["message"])
            case _:
                out.unknown({"type": kind} | data)

    def _prompt(self, data: dict[str, Any]) -> None:
        out = self._out
        is_a_programs = data.get("source", "user") != "user" or data.get("isAutopilotContinuation")
        if is_a_programs and not out.is_a_subagents:
            out.notice(data["content"])
        else:
            out.say("user", data["content"])
        for attachment in data.get("attachments") or ():
            out.add(Piece("user", "action", plain(without_binary(attachment, self._sink))))

    def _reply(self, data: dict[str, Any]) -> None:
        out = self._out
        out.think(data.get("reasoningText"))
        out.say("assistant", data["content"])
        for call in data.get("toolRequests") or ():
            out.call(call["toolCallId"], call["name"], call.get("arguments"))
        if not self._state.get("has_usage_records"):
            out.count(data.get("messageId"), Tokens(output=data.get("outputTokens")))

    def _result(self, data: dict[str, Any]) -> None:
        result, error = data.get("result") or {}, data.get("error") or {}
        text = "\n".join(filter(None, (result.get("content"), error.get("message"))))
        code = (data.get("shellExecution") or {}).get("exitCode")
        if code is None and (stated := _EXIT_CODE.search(before_a_reminder(text)[-100:])):
            code = int(stated[1])
        added = self._out.result(data["toolCallId"], text, not data["success"], code)
        if added.actor == "ask_user" and (answer := re.match(_ANSWER, text)):
            self._out.answers([answer[1]])

    def _count(self, reply: Any, usage: dict[str, Any]) -> None:
        self._state["has_usage_records"] = True
        self._out.count(reply, _tokens_in(usage))

    def _count_the_rest(self, event: Any, metrics: dict[str, Any]) -> None:
        """Count the input that only a session's totals state. Replies tell their own output."""
        counted = self._state.setdefault("totals", {})
        for model, about in () if self._state.get("has_usage_records") else metrics.items():
            total = [count or 0 for count in _tokens_in(about["usage"])._replace(output=0)]
            new = [now - then for now, then in zip(total, counted.get(model, [0] * 4), strict=True)]
            # After a resume, the totals either go on or start again.
            counted[model], self._out.model = total, model
            self._out.count(f"{event} {model}", Tokens(*(new if min(new) >= 0 else total)))

    def finish(self, *, is_over: bool) -> None:
        out = self._out
        self._describe_title()
        # A rewind cuts the file short, and it is then read from its start.
        if not self._state.get("was_read_whole"):
            self._sink.withdraw_missing(out.session, out.ts)
        self._state["was_read_whole"] = True

    def _describe_title(self) -> None:
        import yaml

        if not self._source.path:
            return
        with suppress(OSError, yaml.YAMLError, AttributeError):
            content = self._source.path.with_name("workspace.yaml").read_bytes()
            about = yaml.load(content, yaml.BaseLoader)
            title = about.get("name") or about.get("summary")
            if about.get("id") == self._out.session and not self._sink.is_repeat(f"title {title}"):
                fact = "name" if about.get("user_named") == "true" else "title"
                self._sink.describe(self._state["began"], self._out.session, **{fact: title})

    def state(self) -> dict[str, Any]:
        return self._state


def _tokens_in(usage: dict[str, Any]) -> Tokens:
    cached = usage.get("cacheReadTokens"), usage.get("cacheWriteTokens")
    return Tokens(without(usage.get("inputTokens"), *cached), usage.get("outputTokens"), *cached)


FORMAT = Format(
    NAME,
    "Copilot CLI",
    recognises,
    line_reader=Reader,
    copies_history=True,
    is_in_order=True,
    bookkeeping=_BOOKKEEPING,
)
