"""Reading a Claude Code transcript. It can stop at any line and resume from a saved state."""

import json
import marshal
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property, lru_cache, partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from lossless.errors import BadInput
from lossless.importers import json_stream, old_readings, originals
from lossless.importers.call_results import Piece
from lossless.importers.formats.claude_code import user_lines
from lossless.importers.formats.claude_code.queue import Queue
from lossless.importers.formats.content import (
    anthropic_block,
    blocks_of,
    oversized_output,
    raw_json,
    role_of,
    text_blocks,
)
from lossless.importers.formats.rewinds import Chain
from lossless.importers.sink import Sink
from lossless.importers.source import Source, SourceLine
from lossless.importers.timestamps import tool_ts
from lossless.lll import commands
from lossless.log.admission import Candidate, Earlier
from lossless.log.companions import Tokens
from lossless.privacy.projects import Location
from lossless.store.record import Record, session_facts
from lossless.toolcalls.arguments import leaves, plain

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
BOOKKEEPING = frozenset(
    {f"type={kind}" for kind in (*_BOOKKEEPING, "prompt_snapshot")}
    | _ENVELOPE
    | {"id", "role", "model", "usage", "signature", "stop_reason", "stop_sequence", "media_type"}
    | {"tool_use_id", "caller", "container", "context_management", "diagnostics", "service_tier"}
    | {"agentId", "entrypoint", "leafUuid", "level", "logicalParentUuid", "operation", "origin"}
    | {"permissionMode", "promptId", "promptSource", "requestId", "sourceToolAssistantUUID"}
    | {"sourceToolUseID", "subtype", "commandMode", "hookEvent", "hookName", "toolUseID"}
    | {"compactMetadata", "thinkingMetadata", "error", "permissionDecision", "rowSource"}
    | {
        "turnPromptId",
        "turnOrigin",
        "requestRef",
        "promptCacheRequested",
        "effort",
        "perTurnEffort",
    }
    # Second forms of what a line's message holds.
    | {"toolUseResult", "planContent", "todos", "rendered"}
)
_UUID = re.compile(rb'"uuid": ?"([^"]+)"')


class Leaf(NamedTuple):
    session: str
    ts: str
    project: str | None


def _message_ids_in(source: Source) -> set[bytes]:
    with closing(json_stream.lines_of(source)) as lines:
        return {found for line in lines for found in _UUID.findall(line.raw)}


def _summaries_beside(path: Path, leaf: str) -> Leaf | None:
    """Find a summary's leaf in another transcript of the same folder."""
    other = _files_by_id(path.parent, path.parent.stat().st_mtime_ns).get(leaf.encode())
    for line in _lines_of(other) if other else ():
        if leaf.encode() in line:
            with suppress(ValueError, LookupError, AttributeError):
                entry = json.loads(line)
                if entry.get("uuid") == leaf:
                    ts = tool_ts(entry["timestamp"])
                    return Leaf(str(entry["sessionId"]), ts, entry.get("cwd"))
    return None


@lru_cache(maxsize=1)
def _files_by_id(folder: Path, changed: int) -> dict[bytes, Path]:
    # `changed` only keeps the cache fresh.
    paths = sorted(folder.glob("*.jsonl"), reverse=True)
    return {found: p for p in paths for line in _lines_of(p) for found in _UUID.findall(line)}


def _lines_of(path: Path) -> Iterator[bytes]:
    with suppress(OSError), path.open("rb") as file:
        yield from file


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
        self._folder = state.get("own_folder")
        self._chain_state: dict[str, Any] = state.get("chain", {})
        self._chain = Chain(sink, self._chain_state)
        self._queue = Queue(source, sink, state.get("queue", []))
        # Lines that came before the file's first timestamp.
        self._undated: list[tuple[dict[str, Any], SourceLine]] = []
        self._snapshot_ts = None
        self._earlier = Earlier()  # of the line in hand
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
            "own_folder": self._folder,
            "chain": self._chain_state,
            "queue": self._queue.state(),
        }

    def take(self, entry: dict[str, Any], line: SourceLine) -> None:
        kind = entry.get("type")
        if kind in _BOOKKEEPING:
            if isinstance(entry.get("snapshot"), dict):
                self._snapshot_ts = self._snapshot_ts or entry["snapshot"].get("timestamp")
            self._follow(entry)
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
            # marshal is the quickest way to bytes. Its version 2 writes equal values alike.
            said = marshal.dumps((entry["uuid"], _message_of(entry).get("content")), 2)
            if self._sink.is_repeat(said):
                return self._sink.skip()
        self._take_undated()
        self._follow(entry)
        self._dispatch(entry, line)

    def _follow(self, entry: dict[str, Any]) -> None:
        if entry.get("isSidechain"):
            return
        blocks = blocks_of(_message_of(entry).get("content")) if entry.get("type") == "user" else []
        is_prompt = bool(blocks) and user_lines.is_prompt(entry, blocks)
        self._chain.follow(entry, self._session, is_prompt=is_prompt)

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
                self._earlier = old_readings.raw_lines(self._session, [(self._ts, entry)])
                kind = role
        try:
            self._read_as(kind, entry, line)
        finally:
            self._earlier = Earlier()

    def _read_as(self, kind: Any, entry: dict[str, Any], line: SourceLine) -> None:
        match kind:
            case "user":
                with self._sink.message(_message_of(entry), self._ts, self._session):
                    self._user(entry, _message_of(entry)["content"], entry.get("origin"))
            case "assistant":
                for prompt, queued in self._queue.answered():
                    self._typed(prompt.ts, prompt.text, {}, queued)
                with self._sink.message(_message_of(entry), self._ts, self._session):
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

    def _add(self, role: str, kind: str, text: str) -> None:
        self._sink.add(self._ts, role, kind, text, self._session, earlier=self._earlier)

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
        # Its source alone then shows that it was held in some folder.
        is_unplaced = self._session not in self._projects and "message" in entry
        if is_unplaced and not self._sink.is_repeat(f"unplaced {self._session}"):
            self._sink.describe(self._ts, self._session, source=NAME)
        self._branch = branch or self._branch
        if isinstance(project, str) and project and not entry.get("isSidechain"):
            if self._folder not in (None, project):
                self._sink.move(self._ts, self._session, project)
            self._folder = project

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
        """Store a title with the session that it belongs to, if that is found and not excluded."""
        sink = self._sink
        owner = _summaries_beside(self._source.path, leaf) if self._source.path else None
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
        return _message_ids_in(self._source)

    def _user(self, entry: dict[str, Any], content: Any, origin: Any) -> None:
        if entry.get("isCompactSummary") and not entry.get("isSidechain"):
            self._sink.bookmark.compacted = self._ts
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
            elif user_lines.is_injected(entry) or user_lines.is_from_a_machine(origin):
                self._not_typed(text, entry, origin)
            elif _is_a_subagents(entry):
                self._for_a_subagent(text)
            elif entry.get("isSidechain"):
                as_a_task = self._sink.record(self._ts, "system", "action", text, self._session)
                self._typed(self._ts, text, entry, Earlier(part_of=(as_a_task,)))
            else:
                self._typed(self._ts, text, entry, queued)

    def _not_typed(self, text: str, entry: dict[str, Any], origin: Any) -> None:
        kind, actor = ("meta", None) if user_lines.is_injected(entry) else ("action", "agent")
        whole = self._sink.record(self._ts, "system", kind, text, self._session, actor=actor)
        parts = [] if _is_a_subagents(entry) else user_lines.parts_from_a_channel(text, origin)
        self._sink.put_parts(whole, parts or [(whole.type, text)], self._earlier)

    def _for_a_subagent(self, text: str) -> None:
        """Store a subagent's task, or its copy of the person's prompt."""
        sink, pieces = self._sink, user_lines.split_user_text(text)
        parts = (part for kind, piece in pieces for part in user_lines.parts_of(kind, piece, {}))
        typed = [x.text for x in parts if x.kind == "text"]
        originals = (sink.record(self._ts, "user", "text", x, self._session) for x in typed)
        task = Piece("system", "action", text, "agent")
        sink.usage.begin_turn()
        sink.add_piece(task, self._ts, self._session, earlier=self._earlier.with_more(originals))

    def _typed(self, ts: str, text: str, entry: dict[str, Any], queued: Earlier | None) -> None:
        for kind, piece in user_lines.split_user_text(text):
            role = "user" if kind == "text" else "system"
            earlier = queued or Earlier()
            if kind != "text":
                earlier = earlier._replace(same_as=())
            whole = self._sink.record(ts, role, kind, piece, self._session)
            parts = user_lines.parts_of(kind, piece, entry)
            self._sink.put_parts(whole, parts, earlier.with_more(part_of=self._earlier.part_of))

    def _assistant(self, entry: dict[str, Any]) -> None:
        message, sink = _message_of(entry), self._sink
        model, usage = message.get("model"), message.get("usage")
        actor = "subagent" if _is_a_subagents(entry) else None
        for block in blocks_of(message["content"]):
            piece = self._of_a_reply(block, is_a_subagents=bool(actor))
            is_synthetic = model == "<synthetic>" or entry.get("isApiErrorMessage")
            if is_synthetic and block.get("type") == "text":
                piece = piece._replace(kind="meta")
            if (piece.role, piece.actor) != ("assistant", actor):
                piece = piece._replace(role="assistant", actor=actor)
            sink.add_piece(piece, self._ts, self._session, model, self._earlier)
        if isinstance(usage, dict):
            reply = message.get("id")
            sink.count_tokens(self._ts, self._session, model, reply, _tokens_in(usage))
            # An advisor's are no part of the reply's own.
            for number, step in enumerate(usage.get("iterations") or ()):
                if isinstance(step, dict) and step.get("type") == "advisor_message":
                    advice = step.get("model"), f"{reply or self._ts} {number}", _tokens_in(step)
                    sink.count_tokens(self._ts, self._session, *advice)

    def _of_a_reply(self, block: dict[str, Any], *, is_a_subagents: bool) -> Piece:
        kind, tools = str(block.get("type")), self._sink.tools
        if kind == "text":
            return Piece("assistant", "action" if is_a_subagents else "text", block.get("text", ""))
        if kind == "thinking":
            return Piece("assistant", "meta", block.get("thinking", ""))
        if kind in ("tool_use", "server_tool_use"):
            call = tools.call(block.get("id"), block.get("name", "tool"), block.get("input"))
            for _, leaf in leaves(block.get("input")) if commands.may_hold_one(call.text) else ():
                self._sink.model_wrote(str(leaf))
            return call
        text = anthropic_block(block, self._sink)
        if "result" in kind:  # of a tool that ran on the server
            content = block.get("content")
            failed = isinstance(content, dict) and str(content.get("type")).endswith("_error")
            return tools.result(block.get("tool_use_id"), text, failed=failed)
        return Piece("assistant", "action" if kind in ("image", "document") else "meta", text)

    def _tool_result(self, block: dict[str, Any], entry: dict[str, Any]) -> None:
        sink, call_id, failed = self._sink, block.get("tool_use_id"), bool(block.get("is_error"))
        text = anthropic_block(block.get("content"), sink)
        code = re.match(r"(?:Error: )?Exit code (-?\d{1,10})\b", text) if failed else None
        piece = sink.tools.result(call_id, text, failed=failed, exit_code=code and int(code[1]))
        result = sink.record(self._ts, *piece[:3], self._session, actor=piece.actor)
        said = user_lines.words_in_result(text, result.actor, block, entry)
        parts = [(result.type, result.text), *(("text", words) for words in said)]
        sink.put_parts(result, parts, self._earlier, piece)
        if isinstance(entry.get("toolUseResult"), dict) and result.type == "action" and not failed:
            self._file_text(result, entry["toolUseResult"])
        # A record of its own, so that the preview stays the same once the file is deleted.
        whole = None if piece.former_text else self._oversized_output(text, str(call_id))
        if whole:
            sink.add_piece(piece._replace(text=whole), self._ts, self._session, None, self._earlier)

    def _file_text(self, result: Record, stated: dict[str, Any]) -> None:
        if isinstance(read := stated.get("file"), dict):
            if read.get("numLines") == read.get("totalLines"):
                originals.note_read(self._sink, result, read.get("filePath"))
            return
        before = stated.get("originalFile", stated.get("originalFileContents"))
        after = stated.get("content") or originals.after_an_edit(result.actor, before, stated)
        after = None if stated.get("userModified") else after
        originals.keep(self._sink, result, stated.get("filePath"), before, after)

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


def _tokens_in(usage: dict[str, Any]) -> Tokens:
    counts = ("input", "output", "cache_read_input", "cache_creation_input")
    return Tokens(*(usage.get(f"{name}_tokens") for name in counts))


def _is_a_subagents(entry: dict[str, Any]) -> bool:
    # A side question, asked with /btw, is filed like a subagent's work, but is the person's.
    return bool(entry.get("isSidechain")) and "aside_question" not in str(entry.get("agentId"))


def _message_of(entry: dict[str, Any]) -> dict[str, Any]:
    message = entry.get("message", entry)
    return (
        {"content": message}
        if isinstance(message, str)
        else message
        if isinstance(message, dict)
        else dict(message)
    )


def _own_fields(entry: dict[str, Any]) -> str:
    """Return a system line without the envelope, which differs between a session and its fork."""
    return plain({key: value for key, value in entry.items() if key not in _ENVELOPE})
