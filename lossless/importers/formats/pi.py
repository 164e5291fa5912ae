"""pi's sessions: a header, and then a tree of entries."""

import re
from typing import Any

from lossless.importers import json_stream
from lossless.importers.call_results import Piece
from lossless.importers.formats import typed_text
from lossless.importers.formats.content import blocks_of
from lossless.importers.formats.rewinds import Chain
from lossless.importers.formats.writer import Writer
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, SourceLine
from lossless.importers.timestamps import tool_ts
from lossless.log.companions import Tokens
from lossless.log.quotations import before_a_reminder
from lossless.toolcalls.arguments import plain

NAME = "pi"
_SETTINGS = ("model_change", "thinking_level_change", "usage")
_BOOKKEEPING = frozenset(
    {"id", "parentId", "timestamp", "type", "role", "api", "provider", "modelId", "thinkingLevel"}
    | {"stopReason", "rawStopReason", "responseId", "thinkingSignature", "textSignature"}
    | {"toolCallId", "status", "details", "mimeType", "customType", "toolsAdded", "toolsRemoved"}
    | {"firstKeptEntryId", "fromId", "systemMessage", "parentSession", "message.model"}
    | {f"type={kind}" for kind in _SETTINGS}
)
_SKILL = re.compile(r'(?s)(<skill name="[^"]+" location="[^"]+">\n.*?\n</skill>\n*)(.*)')


def recognises(source: Source) -> bool:
    first = next(iter(json_stream.first_objects(source)), {})
    return first.get("type") == "session" and {"id", "timestamp", "cwd"} <= first.keys()


class Reader:
    def __init__(self, source: Source, sink: Sink, state: dict[str, Any]) -> None:
        self._sink = sink
        self._state = state
        self._out = Writer(sink, NAME, state.setdefault("writer", {}))
        self._chain = Chain(sink, state.setdefault("chain", {}))

    def take(self, entry: dict[str, Any], line: SourceLine) -> None:
        out, kind, message = self._out, entry["type"], entry.get("message") or {}
        out.at(tool_ts(entry["timestamp"]), entry["id"] if kind == "session" else None)
        out.model = message.get("model") or entry.get("model")
        if kind == "session":
            return out.locate(entry["cwd"])
        if "parentId" in entry:  # the first version has no tree
            link = {"uuid": entry["id"], "parentUuid": entry["parentId"]}
            self._chain.follow(link, out.session, is_prompt=message.get("role") == "user")
        if kind == "message":
            with self._sink.message(message, out.ts, out.session):
                self._message(message)
        elif kind == "compaction":
            out.summary(entry["summary"])
        elif kind in ("branch_summary", "custom_message"):
            out.notice(self._text(entry.get("summary") or entry.get("content")))
        elif kind == "session_info":
            out.describe(name=entry.get("name"))
        elif kind in _SETTINGS:
            self._sink.skip()
        else:
            out.unknown(entry)
        if usage := message.get("usage") or entry.get("usage"):
            tokens = Tokens(*map(usage.get, ("input", "output", "cacheRead", "cacheWrite")))
            out.count(f"{entry.get('id')} {out.ts}", tokens)

    def _message(self, message: dict[str, Any]) -> None:
        out = self._out
        match message["role"]:
            case "user" | "assistant" as role:
                for block in blocks_of(message["content"]):
                    self._block(role, block)
                out.notice(message.get("errorMessage"))
            case "toolResult":
                text = self._text(message["content"])
                failed = message.get("isError")
                code = re.search(r"\nCommand exited with code (\d+)\s*\Z", before_a_reminder(text))
                out.result(
                    message["toolCallId"], text, failed, int(code[1]) if failed and code else None
                )
                for call in (message.get("nestedCalls") or {}).get("calls") or ():
                    self._nested(call)
            case "bashExecution":  # the person's own, typed after "!"
                out.add(Piece("user", "action", message["command"]))
                out.add(Piece("system", "action", message["output"], "bash"))
            case "system" | "custom":
                out.notice(self._text(message.get("content")))
                out.notice("\n\n".join(filter(None, message.get("sections", {}).values())))

    def _nested(self, call: dict[str, Any]) -> None:
        """Add a call that a script made, of which only the script's result tells."""
        out, tools = self._out, self._sink.tools
        out.add(tools.call(call["id"], call["name"], call.get("arguments"))._replace(is_new=True))
        if call["status"] != "unfinished":
            ended = tools.result(
                call["id"], plain(call.get("error")), failed=call["status"] != "ok"
            )
            out.add(ended._replace(is_new=True))

    def _block(self, role: str, block: dict[str, Any]) -> None:
        out = self._out
        match block["type"]:
            case "text" if role == "user" and (skill := _SKILL.fullmatch(block["text"])):
                out.notice(skill[1])
                out.say(role, skill[2])
            case "text" if role == "user" and block["text"].startswith("<file "):
                out.say_in_parts(block["text"], typed_text.after_files(block["text"]))
            case "text":
                out.say(role, block["text"])
            case "thinking":
                out.think(block["thinking"])
            case "toolCall":
                out.call(block["id"], block["name"], block["arguments"])
            case "image":
                out.add(Piece(role, "action", self._text([block])))
            case _:
                out.unknown(block)

    def _text(self, content: Any) -> str:
        return "\n".join(
            block["text"]
            if block["type"] == "text"
            else self._sink.base64_blob(block["data"], block["mimeType"])
            for block in blocks_of(content)
        )

    def finish(self, *, is_over: bool) -> None:
        """Do nothing, since no line is buffered."""

    def state(self) -> dict[str, Any]:
        return self._state


FORMAT = Format(
    NAME,
    "pi",
    recognises,
    line_reader=Reader,
    copies_history=True,
    bookkeeping=_BOOKKEEPING,
)
