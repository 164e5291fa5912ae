"""One session, in the shape of an export: its `info`, and messages that each have `parts`."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from lossless.importers import originals
from lossless.importers.call_results import Piece
from lossless.importers.formats.content import data_url
from lossless.importers.formats.writer import Writer
from lossless.importers.protocol import Format, Read
from lossless.importers.sink import Sink
from lossless.importers.source import Source, json_bytes
from lossless.importers.timestamps import tool_ts
from lossless.log.companions import Tokens
from lossless.toolcalls.arguments import plain

NAME = "opencode"
_PASSED_OVER = ("step-start", "step-finish", "snapshot", "patch", "compaction")
_BOOKKEEPING = frozenset(
    {f"type={kind}" for kind in _PASSED_OVER}
    | {"id", "sessionID", "messageID", "parentID", "projectID", "callID", "slug", "version"}
    | {"type", "role", "agent", "mode", "model", "providerID", "finish", "variant", "summary"}
    | {"info.path", "info.permission", "status", "metadata", "state.title"}
)
# An answer that has not changed for this long was cut off, and will never be completed.
_ABANDONED_SECONDS = 6 * 3600


def format_of(recognises: Callable[[Source], bool], read: Read) -> Format:
    return Format(
        NAME,
        "opencode",
        recognises,
        read,
        copies_history=True,
        is_in_order=True,
        bookkeeping=_BOOKKEEPING,
    )


def read_session(sink: Sink, info: dict[str, Any], messages: Iterable[dict[str, Any]]) -> None:
    """Add a session. A subagent's is added to its parent's, as actions."""
    if not sink.allows(info.get("directory")):
        sink.bookmark.left_out = True
        return sink.note(f"What was said in {info['directory']} was left out by `exclude`.")
    out, session = Writer(sink, NAME), info.get("parentID") or info["id"]
    out.at(tool_ts(info["time"]["created"]), session)
    out.is_a_subagents = bool(info.get("parentID"))
    out.locate(info.get("directory"))
    if not (out.is_a_subagents or (info.get("title") or "").startswith("New session - ")):
        out.describe(title=info.get("title"))
    messages, reverted, stands = list(messages), info.get("revert") or {}, True
    updated = info["time"].get("updated") or info["time"]["created"]
    for message in messages:
        with sink.reading(None, partial(json_bytes, message)):
            about = message["info"]
            is_open = about["role"] == "assistant" and not about["time"].get("completed")
            is_recent = time.time() - updated / 1000 < _ABANDONED_SECONDS
            if is_open and is_recent and message is messages[-1] and not about.get("error"):
                sink.wait(info["id"])
                break
            stands &= about.get("id") != reverted.get("messageID", "")
            if not out.is_a_subagents:
                sink.stands(session, stands)
            # A fork copies messages, with new ids and their old times.
            said = [part.get("text") or part.get("callID") for part in message["parts"]]
            if not sink.is_repeat(f"{about['role']} {about['time']['created']} {said}"):
                _read_message(out, sink, about, message["parts"])
    sink.end_conversation(session, max(out.ts, tool_ts(updated)), is_whole=True)


def _read_message(
    out: Writer, sink: Sink, about: dict[str, Any], parts: list[dict[str, Any]]
) -> None:
    role, created = about["role"], about["time"]["created"]
    out.at(tool_ts(created))
    out.model = about.get("modelID")
    for part in parts:
        if start := (part.get("time") or part.get("state", {}).get("time") or {}).get("start"):
            out.at(tool_ts(start))
        match part["type"]:
            case "text" if role == "assistant" and about.get("summary"):
                out.summary(part["text"])
            case "text" if part.get("synthetic") or part.get("ignored"):
                out.notice(part["text"])
            case "text":
                out.say(role, part["text"])
            case "reasoning":
                out.think(part["text"])
            case "tool":
                _read_call(out, sink, part, part["state"])
            case "file":
                out.add(Piece(role, "action", _file(sink, part)))
            case "shell":  # the person's own
                out.add(Piece("user", "action", part["command"]))
                out.add(Piece("system", "action", plain(part.get("output")), "shell"))
            case kind if kind not in _PASSED_OVER:
                out.unknown({key: part[key] for key in part if not key.lower().endswith("id")})
    out.notice(plain(about.get("error")))
    if tokens := about.get("tokens"):
        out.at(tool_ts(created))
        cache, written = tokens.get("cache", {}), tokens["output"] + tokens.get("reasoning", 0)
        counts = Tokens(tokens["input"], written, cache.get("read"), cache.get("write"))
        out.count(f"{created} {out.model}", counts)


def _read_call(out: Writer, sink: Sink, part: dict[str, Any], state: dict[str, Any]) -> None:
    out.call(part["callID"], part["tool"], state.get("input"))
    if state["status"] not in ("completed", "error"):
        return
    began = out.ts
    out.at(tool_ts(state.get("time", {}).get("end") or began))
    files = (_file(sink, each) for each in state.get("attachments") or ())
    text = "\n".join([state.get("output") or state.get("error") or "", *files])
    stated = state.get("metadata") or {}
    result = out.result(part["callID"], text, state["status"] == "error", stated.get("exit"))
    if part["tool"] == "question":
        out.answers(", ".join(map(str, each)) for each in stated.get("answers") or ())
    if isinstance(change := stated.get("filediff"), dict):
        originals.keep(sink, result, *map(change.get, ("file", "before", "after")))


def _file(sink: Sink, part: dict[str, Any]) -> str:
    return f"{part.get('filename', '')} {data_url(part['url'], sink)}".lstrip()
