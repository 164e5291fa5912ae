"""Reading a Claude Code transcript. It can stop at any line and resume from a saved state."""

import json
import os
import re
from functools import cached_property, partial
from pathlib import Path, PureWindowsPath
from typing import Any

from lossless.errors import BadInput
from lossless.importers import json_stream
from lossless.importers.formats.claude_code import summaries, user_lines
from lossless.importers.formats.claude_code.queue import Queue
from lossless.importers.formats.content import (
    ToolCalls,
    anthropic_block,
    blocks_of,
    leaves,
    oversized_output,
    plain,
    raw_json,
    role_of,
    text_blocks,
)
from lossless.importers.sink import Sink
from lossless.importers.source import Source, SourceLine
from lossless.importers.timestamps import tool_ts
from lossless.log.admission import Candidate, Earlier
from lossless.projects import Location
from lossless.record import Record, session_facts

NAME = "claude-code"
_BOOKKEEPING = {
    "agent-color",
    "agent-name",
    "agent-setting",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "cost-state",
    "file-history-snapshot",
    "frame-link",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "tools-used",
}
_ENVELOPE = {"type", "uuid", "parentUuid", "sessionId", "forkedFrom", "timestamp", "slug"}
_ENVELOPE |= {"cwd", "version", "gitBranch", "isSidechain", "userType"}
_TITLE_FIELDS = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
_CONVERSATION = ("user", "assistant", "system", "attachment")


def recognises(source: Source) -> bool:
    for entry in json_stream.first_objects(source):
        kind = str(entry.get("type"))
        if "parentUuid" in entry or "leafUuid" in entry or kind == "file-history-snapshot":
            return True
        if kind in _CONVERSATION and isinstance(entry.get("message"), dict) and "uuid" in entry:
            return True
        own_kinds = {"queue-operation", *_CONVERSATION, *_TITLE_FIELDS, *_BOOKKEEPING}
        if kind in own_kinds and "sessionId" in entry:
            return True
    return False


class Reader:
    def __init__(self, source: Source, sink: Sink, state: dict[str, Any]) -> None:
        self._source = source
        self._sink = sink
        file_name = PureWindowsPath(source.name).name
        self._session: str = state.get("session", file_name.partition(".")[0])
        self._ts: str = state.get("ts", "")
        # The project of each session that has been described.
        self._projects: dict[str, Any] = state.get("projects", {})
        self._branch = state.get("branch")
        # A digest of the latest title of each kind, which the transcript repeats often.
        self._titles: dict[str, str] = state.get("titles", {})
        self._open_calls: dict[str, list[Any]] = state.get("open_calls", {})
        self._tools = ToolCalls(self._open_calls)
        self._queue = Queue(source, sink, state.get("queue", []))
        # Lines that came before the file's first timestamp.
        self._undated: list[tuple[dict[str, Any], SourceLine]] = []
        self._snapshot_ts = None
        self._raw: tuple[Record, ...] = ()
        sink.folder = state.get("folder")
        sink.require_allowed(self._projects.get(self._session))

    def state(self) -> dict[str, Any] | None:
        if not self._ts:
            return None
        return {
            "session": self._session,
            "ts": self._ts,
            "folder": self._sink.folder,
            "projects": self._projects,
            "branch": self._branch,
            "titles": self._titles,
            "open_calls": self._open_calls,
            "queue": self._queue.state(),
        }

    def take(self, entry: dict[str, Any], line: SourceLine) -> None:
        kind = entry.get("type")
        if kind in _BOOKKEEPING:
            if isinstance(entry.get("snapshot"), dict):
                self._snapshot_ts = self._snapshot_ts or entry["snapshot"].get("timestamp")
            return self._sink.skip()
        if isinstance(entry.get("sessionId"), str):
            self._session = entry["sessionId"]
        if isinstance(entry.get("cwd"), str):
            self._sink.folder = entry["cwd"]
        if entry.get("timestamp") is not None:
            self._ts = tool_ts(entry["timestamp"])
            self._describe(entry)
        elif not self._ts:
            if kind in ("user", "assistant"):
                raise BadInput("It has no timestamp, nor has any line before it. Add one.")
            return self._undated.append((entry, line))
        if entry.get("uuid"):
            content = _message_of(entry).get("content")
            if self._sink.is_repeat(json.dumps([entry["uuid"], content], sort_keys=True)):
                return self._sink.skip()
        self._take_undated()
        self._dispatch(entry, line)

    def finish(self, *, is_over: bool) -> None:
        self._queue.finish(is_over=is_over)
        if not self._undated:
            return
        if not is_over or self._source.may_grow:
            return self._sink.wait()
        path = self._source.path
        self._ts = tool_ts(self._snapshot_ts or (os.path.getmtime(path) if path else None))
        self._sink.is_undated = True
        self._take_undated()
        self._queue.finish(is_over=True)
        self._ts = ""  # not a time to go on from

    def _take_undated(self) -> None:
        while self._undated:
            self._dispatch(*self._undated.pop(0))

    def _dispatch(self, entry: dict[str, Any], line: SourceLine) -> None:
        kind = entry.get("type")
        if "message" in entry and kind not in _CONVERSATION:
            role = role_of(kind or _message_of(entry).get("role"))
            if role != "system":
                # Format 1 kept a line under another name for its role whole.
                self._raw = (
                    self._sink.record(self._ts, "system", "meta", raw_json(entry), self._session),
                )
                kind = role
        try:
            self._read_as(kind, entry, line)
        finally:
            self._raw = ()

    def _read_as(self, kind: Any, entry: dict[str, Any], line: SourceLine) -> None:
        match kind:
            case "user":
                self._user(entry, _message_of(entry)["content"], entry.get("origin"))
            case "assistant":
                self._assistant(entry)
            case "attachment":
                self._attachment(entry)
            case "queue-operation":
                if self._queue.operate(entry, self._ts, self._session, line.start):
                    self._sink.skip()
                else:
                    self._add("system", "meta", raw_json(entry))
            case "system":
                self._add("system", "meta", plain(entry.get("content")) or _own_fields(entry))
            case kind if isinstance(entry.get(_TITLE_FIELDS.get(str(kind), "")), str):
                self._title(str(kind), entry[_TITLE_FIELDS[str(kind)]], entry.get("leafUuid"))
            case _:
                self._add("system", "meta", raw_json(entry))

    def _add(
        self, role: str, kind: str, text: str, *, actor: str | None = None, model: str | None = None
    ) -> None:
        record = self._sink.record(
            self._ts, role, kind, text, self._session, actor=actor, model=model
        )
        self._sink.put(record, Earlier(part_of=self._raw))

    def _describe(self, entry: dict[str, Any]) -> None:
        project, branch = entry.get("cwd"), entry.get("gitBranch")
        if entry.get("isSidechain"):
            branch = self._branch  # a subagent may work in a worktree of its own
        if project and self._session not in self._projects:
            self._sink.describe(
                self._ts, self._session, source=NAME, project=project, branch=branch
            )
            self._projects[self._session] = project
        elif branch and branch != self._branch:
            self._sink.describe(self._ts, self._session, branch=branch)
        self._branch = branch or self._branch

    def _title(self, kind: str, title: str, leaf: Any) -> None:
        digest = self._sink.digest(title.strip()).hex()
        if self._titles.get(kind) == digest:
            return self._sink.skip()
        self._titles[kind] = digest
        describe = partial(self._sink.describe, self._ts, self._session)
        as_a_title = session_facts(self._ts, self._session, {"title": title})
        if kind == "custom-title":
            describe(name=title, part_of=as_a_title)
        elif kind == "summary" and leaf and str(leaf).encode() not in self._own_ids:
            self._title_of_another(title, str(leaf), as_a_title)
        else:
            describe(title=title)

    def _title_of_another(self, title: str, leaf: str, as_a_title: Record) -> None:
        """It is stored with its own session, if that can be found and may have it."""
        sink = self._sink
        owner = summaries.beside(self._source.path, leaf) if self._source.path else None
        # Where the owner is known, this only corrects a home that took the title for its own.
        earlier = Earlier(part_of=(as_a_title,), is_correction=owner is not None)
        disowned = session_facts(self._ts, self._session, {"title_of_another": title})
        sink.offer(Candidate(disowned, earlier=earlier))
        if not owner or sink.history.has_forgotten_text(owner.session):
            return
        if not sink.config.excludes_project(Location(owner.project)):
            sink.describe(owner.ts, owner.session, title=title, part_of=as_a_title)

    @cached_property
    def _own_ids(self) -> set[bytes]:
        return summaries.ids_in(self._source)

    def _user(self, entry: dict[str, Any], content: Any, origin: Any) -> None:
        is_machine = isinstance(origin, dict) and origin.get("kind", "human") != "human"
        if entry.get("isCompactSummary") and not entry.get("isSidechain"):
            self._sink.bookmark.compacted = self._ts
        is_injected = entry.get("isMeta") or entry.get("isCompactSummary")
        queued = (
            None if entry.get("isCompactSummary") else self._queue.deliver(text_blocks(content))
        )
        for block in blocks_of(content):
            if block.get("type") == "tool_result":
                self._tool_result(block, entry)
                continue
            text = anthropic_block(block, self._sink)
            if block.get("type") != "text":
                self._add("user", "action", text)
            elif is_injected:
                self._add("system", "meta", text)
            elif is_machine or entry.get("isSidechain"):
                self._add("system", "action", text, actor="agent")
            else:
                self._typed(self._ts, text, entry, queued)

    def _typed(self, ts: str, text: str, entry: dict[str, Any], queued: Earlier | None) -> None:
        for kind, piece in user_lines.split_user_text(text):
            role = "user" if kind == "text" else "system"
            earlier = queued or Earlier()
            if kind != "text":
                earlier = earlier._replace(same_as=())
            whole = self._sink.record(ts, role, kind, piece, self._session)
            parts = user_lines.parts_of(kind, piece, entry)
            self._sink.put_parts(whole, parts, earlier.with_more(part_of=self._raw))

    def _assistant(self, entry: dict[str, Any]) -> None:
        for prompt, queued in self._queue.answered():
            self._typed(prompt.ts, prompt.text, {}, queued)
        model = _message_of(entry).get("model")
        actor = "subagent" if entry.get("isSidechain") else None
        for block in blocks_of(_message_of(entry)["content"]):
            match block.get("type"):
                case "text" if model == "<synthetic>" or entry.get("isApiErrorMessage"):
                    kind, text = "meta", block.get("text", "")
                case "text":
                    kind, text = "action" if actor else "text", block.get("text", "")
                case "thinking":
                    kind, text = "meta", block.get("thinking", "")
                case "tool_use" | "server_tool_use":
                    kind, text = self._tools.call(
                        block.get("id"), block.get("name", "tool"), block.get("input")
                    )
                    for _, leaf in leaves(block.get("input")):
                        if isinstance(leaf, str):
                            self._sink.model_wrote(leaf)
                case other:
                    is_action = other in ("image", "document") or "result" in str(other)
                    kind = "action" if is_action else "meta"
                    text = anthropic_block(block, self._sink)
            self._add("assistant", kind, text, actor=actor, model=model)

    def _tool_result(self, block: dict[str, Any], entry: dict[str, Any]) -> None:
        kind, tool = self._tools.result(block.get("tool_use_id"))
        text = anthropic_block(block.get("content"), self._sink)
        result = self._sink.record(self._ts, "system", kind, text, self._session, actor=tool)
        said = [("text", words) for words in user_lines.words_in_result(text, tool, block, entry)]
        self._sink.put_parts(result, [(result.type, text), *said], Earlier(part_of=self._raw))
        # A record of its own, so that the preview stays the same once the file is deleted.
        whole = self._oversized_output(text, str(block.get("tool_use_id")))
        if whole:
            self._add("system", kind, whole, actor=tool)

    def _oversized_output(self, preview: str, call_id: str) -> str | None:
        path = self._source.path
        if not path or "tool-results" not in preview[:2000]:
            return None
        session = path.parents[1] if path.parent.name == "subagents" else path.with_suffix("")
        # Only the name is taken from the transcript: it must not point us at other files.
        named = re.findall(r"tool-results[/\\]([\w-]+(?:\.\w+)?)", preview[:2000])
        for name in (*named[:1], f"{Path(call_id).name}.txt"):
            if os.path.isfile(session / "tool-results" / name):
                return oversized_output(session / "tool-results" / name, self._sink)
        if "<persisted-output>" in preview:
            self._sink.note("An oversized tool result's file is gone; its preview was kept.")
        return None

    def _attachment(self, entry: dict[str, Any]) -> None:
        attachment = entry["attachment"]
        if attachment.get("type") == "queued_command":
            typed = attachment.get("commandMode", "prompt") == "prompt"
            origin = attachment.get("origin") if typed else {"kind": "machine"}
            self._user(entry, attachment["prompt"], origin)
        elif attachment.get("type") == "prompt_snapshot":
            self._sink.skip()
        elif attachment.get("type") == "hook_additional_context":
            self._add("system", "meta", anthropic_block(attachment["content"], self._sink))
        else:
            kind = "action" if attachment.get("type") in ("file", "edited_text_file") else "meta"
            self._add("system", kind, plain(attachment))


def _message_of(entry: dict[str, Any]) -> dict[str, Any]:
    message = entry.get("message", entry)
    return {"content": message} if isinstance(message, str) else dict(message)


def _own_fields(entry: dict[str, Any]) -> str:
    """A system line without the envelope, which differs between a session and its fork."""
    return plain({key: value for key, value in entry.items() if key not in _ENVELOPE})
