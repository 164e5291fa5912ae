"""Reading a rollout. It can stop at any line and resume from a saved state.

Codex writes speech twice: as an event, which is what the person saw, and as an item, which is what
the model saw. The first of the two is held back until the next line tells what it is.
"""

from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from lossless.importers import json_stream, old_readings
from lossless.importers.call_results import Piece
from lossless.importers.formats.codex import texts
from lossless.importers.formats.codex.replay import Replay, parent_in
from lossless.importers.formats.codex.tool_events import Tools, content_as_text
from lossless.importers.formats.content import kept_whole, raw_json, role_of
from lossless.importers.formats.rewinds import Turns
from lossless.importers.formats.typed_text import Segment
from lossless.importers.sink import Sink
from lossless.importers.source import Source, SourceLine
from lossless.importers.timestamps import tool_ts
from lossless.importers.usage import without
from lossless.log.admission import Earlier
from lossless.log.companions import Tokens
from lossless.privacy.projects import remote_name
from lossless.store.files import read_objects
from lossless.store.record import Record
from lossless.toolcalls.arguments import plain

NAME = "codex"
_ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_BOOKKEEPING = {"token_usage_record", "world_state", "additional_tools", "thread_settings_applied"}
_BOOKKEEPING |= {"token_count", "task_started", "task_complete", "item_started"}
# An `item_completed` of these kinds copies a `response_item`.
_COPIES = {"Reasoning", "CommandExecution", "FileChange", "McpToolCall", "DynamicToolCall"}
_COPIES |= {"WebSearch", "ImageView", "CollabAgentToolCall", "SubAgentActivity", "Plan"}
_COPIES |= {"ContextCompaction", "FunctionCallOutput", "HookPrompt"}
BOOKKEEPING = frozenset(
    {f"type={kind}" for kind in (*_BOOKKEEPING, *_COPIES, "turn_context")}
    | {"type", "record_type", "timestamp", "id", "call_id", "role", "status", "phase", "detail"}
    | {"session_id", "thread_id", "turn_id", "forked_from_id", "parent_thread_id", "git", "cwd"}
    | {"originator", "cli_version", "source", "thread_source", "model_provider", "history_mode"}
    | {"metadata", "internal_chat_message_metadata_passthrough", "encrypted_content"}
    | {"context_window", "window_id", "first_window_id", "previous_window_id", "resume_metadata"}
    | {"compaction_response_id", "latest_token_usage_record"}
    # Copies of other lines.
    | {"replacement_history", "images", "local_images", "text_elements"}
)


class Rollbacks:
    """`state` is plain JSON, which it keeps up to date for a cursor."""

    def __init__(self, sink: Sink, state: dict[str, Any]) -> None:
        self._state = state
        self._turns = Turns(sink, state.setdefault("turns", {}))
        self._prompted: list[int] = state.setdefault("prompted", [])

    def start_task(self, session: str) -> None:
        # A task starts ahead of its prompt, and may have none.
        self._state["unprompted"] = self._turns.begin(session)

    def prompt(self, session: str, offset: int) -> None:
        """Take in a prompt, or a further block of the one on the line at this offset."""
        if offset != self._state.get("offset"):
            if self._state.pop("unprompted", None) != self._turns.current:
                self._turns.begin(session)
            self._prompted.append(self._turns.current)
            self._state["offset"] = offset

    def roll_back(self, count: int) -> None:
        prompted = set(self._prompted)
        last = [turn for turn in self._turns.standing() if turn in prompted][: max(count, 0)]
        if last:
            self._turns.go_before(last[-1])


def recognises(source: Source) -> bool:
    return any(
        (entry.get("type") in _ENVELOPES and "payload" in entry)
        or entry == {"record_type": "state"}
        or {"id", "timestamp", "instructions"} <= entry.keys()
        for entry in json_stream.first_objects(source)
    )


class _Pending(NamedTuple):
    """A user item, or an assistant's event. A cursor keeps its place, and never its text."""

    role: str
    ts: str
    offset: int
    entry: dict[str, Any]


class Reader:
    def __init__(self, source: Source, sink: Sink, state: dict[str, Any]) -> None:
        self._source = source
        self._sink = sink
        self._session: str | None = state.get("session")
        self._project = state.get("project")
        self._ts: str = state.get("ts", "")
        self._model: str | None = state.get("model")
        self._is_subagent: bool = state.get("is_subagent", False)
        self._has_user_events: bool = state.get("has_user_events", False)
        self._is_reviewer: bool = state.get("is_reviewer", False)
        self._has_usage_records: bool = state.get("has_usage_records", False)
        self._parts: dict[str, Any] = state.get("parts", {})  # the states of these two
        self._tools = Tools(source, sink, self._parts.setdefault("tools", {}))
        self._rollbacks = Rollbacks(sink, self._parts.setdefault("rollbacks", {}))
        self._replay = Replay(state.get("replay", {}))
        # Digests of what one channel has said in this turn and the other has yet to repeat.
        self._unpaired: list[list[str]] = state.get("unpaired", [])
        self._entry: dict[str, Any] = {}
        self._offset = 0
        self._has_guessed = False  # at the end, what a held line was. A later line may tell better.
        self._pending: _Pending | None = None
        if state.get("held"):
            role, ts, offset = state["held"]
            self._pending = _Pending(role, ts, offset, source.entry_at(offset))
        sink.folder, sink.remote = state.get("folder"), state.get("remote")
        sink.require_allowed(self._project)

    def state(self) -> dict[str, Any] | None:
        if self._has_guessed:
            return None
        return {
            "session": self._session,
            "project": self._project,
            "folder": self._sink.folder,
            "remote": self._sink.remote,
            "ts": self._ts,
            "model": self._model,
            "is_subagent": self._is_subagent,
            "has_user_events": self._has_user_events,
            "is_reviewer": self._is_reviewer,
            "has_usage_records": self._has_usage_records,
            "parts": self._parts,
            "replay": vars(self._replay),
            "unpaired": self._unpaired,
            "held": self._pending and self._pending[:3],
        }

    def take(self, entry: dict[str, Any], line: SourceLine) -> None:
        self._entry, self._offset = entry, line.start
        if entry.get("timestamp"):
            self._ts = tool_ts(entry["timestamp"])
        kind, payload = entry.get("type"), entry.get("payload")
        if "record_type" in entry:
            return self._sink.skip()
        if payload is None:
            return self._item(entry) if kind else self._start(entry)
        self._follow_replay(entry, payload)
        match kind:
            case "session_meta":
                self._start(payload)
            case "turn_context":
                self._model = payload.get("model") or self._model
                self._enter(payload.get("cwd"))
                self._sink.skip()
            case "response_item":
                self._item(payload)
            case "event_msg":
                self._event(payload)
            case "compacted":
                self._compacted(payload)
            case "token_usage_record":
                self._has_usage_records = True
                self._count(payload.get("response_id"), payload.get("usage"), payload.get("model"))
                self._sink.skip()
            case _ if kind in _BOOKKEEPING:
                self._sink.skip()
            case _:
                self._add_pieces([kept_whole(entry, self._sink)])

    def finish(self, *, is_over: bool) -> None:
        if self._pending and (self._source.may_grow or not is_over):
            self._sink.wait()
        elif self._pending:
            self._release(at_end=True)
            self._has_guessed = True
        # Names lie in the folder above `sessions`, of which a rollout is four levels down.
        for folder in self._source.path.parents[:5] if self._source.path else ():
            for entry in read_objects(folder / "session_index.jsonl"):
                if self._session and entry.get("id") == self._session:
                    self._name(
                        entry.get("thread_name"), tool_ts(entry.get("updated_at") or self._ts)
                    )

    def _name(self, name: Any, ts: str, raw: Record | None = None) -> None:
        if not self._sink.is_repeat(f"name {ts} {name}"):
            self._sink.describe(ts, self._session or NAME, name=name, part_of=raw)

    def _follow_replay(self, entry: dict[str, Any], payload: dict[str, Any]) -> None:
        after = Replay(vars(self._replay))
        after.follow(entry, payload, self._ts)
        is_a_new_turn = payload.get("type") == "task_started"
        if is_a_new_turn or after.is_replaying != self._replay.is_replaying:
            self._release()
        self._replay = after

    def _enter(self, folder: Any) -> None:
        if not isinstance(folder, str):
            return
        if not self._replay.is_replaying:
            if folder != (self._sink.folder or self._project or folder):
                self._sink.move(self._ts, self._session or NAME, folder)
            self._sink.folder = folder
        elif not self._sink.allows(folder):
            self._replay.known_until = self._replay.born

    def _start(self, header: dict[str, Any]) -> None:
        if self._session is not None:
            if header.get("id") != self._session:
                self._replay.meet_ancestor(header, self._sink)
            return self._sink.skip()
        file_name = PureWindowsPath(self._source.name).name.partition(".")[0]
        self._session = str(header.get("id") or header.get("session_id") or file_name)
        self._project = header.get("cwd")
        self._replay.begin(header, self._ts)
        self._is_subagent = "subagent" in str(header.get("source")).lower()
        # It is shown its parent's history, again and again, to judge whether an action is safe.
        self._is_reviewer = self._is_subagent and "guardian" in str(header.get("source"))
        git, parent = header.get("git") or {}, parent_in(header)
        self._sink.remote = remote_name(git.get("repository_url") or "") or None
        facts: dict[str, Any] = {
            "source": NAME,
            "project": self._project,
            "branch": git.get("branch"),
        }
        stated = self._sink.describe(self._ts, self._session, **facts)
        relation = "reviews" if self._is_reviewer else "parent"
        self._sink.describe(self._ts, self._session, part_of=stated, **{relation: parent})
        self._replay.meet_parent(parent, self._sink)
        self._parts["parent"] = parent
        for key in ("instructions", "base_instructions"):
            self._add("system", "meta", plain(header.get(key)))

    def _count(self, reply: Any, usage: Any, model: Any = None) -> None:
        if isinstance(usage, dict) and not (self._replay.is_replaying or self._replay.is_importing):
            cached = usage.get("cached_input_tokens"), usage.get("cache_write_input_tokens")
            tokens = Tokens(
                without(usage.get("input_tokens"), *cached), usage.get("output_tokens"), *cached
            )
            self._sink.count_tokens(
                self._ts, self._session or NAME, model or self._model, reply, tokens
            )

    def _record(self, role: str, kind: str, text: str, *, ts: str = "", actor: str = "") -> Record:
        if self._replay.is_replaying:
            kind, ts = "meta", self._replay.turn_ts or ts
        elif kind == "text" and self._is_subagent:
            kind, actor = "action", "subagent"
        model = self._model if role == "assistant" else None
        session = self._session or NAME
        return self._sink.record(
            ts or self._ts, role, kind, text, session, actor=actor, model=model
        )

    def _add(self, role: str, kind: str, text: str, *, ts: str = "", actor: str = "") -> None:
        self._store(self._record(role, kind, text, ts=ts, actor=actor))

    def _add_pieces(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            self._store(self._record(*piece[:3], actor=piece.actor or ""), piece=piece)

    def _store(
        self,
        record: Record,
        parts: list[Segment] | None = None,
        pending: _Pending | None = None,
        piece: Piece | None = None,
    ) -> None:
        if self._replay.repeats_what_is_known:
            return self._sink.skip()
        if self._replay.is_importing:
            copy = record._replace(type="meta", ts=self._replay.imported_ts or record.ts)
            if self._sink.history.has_original(record._replace(ts=copy.ts)):
                return self._sink.skip()
            return self._sink.put(copy, Earlier(same_as=(record,)))
        if self._is_reviewer and record.type != "meta":
            return self._sink.put(record._replace(type="meta"), old_readings.misread(record), piece)
        if record.type != "text" and parts is None:
            return self._sink.put(record, piece=piece)
        lines = [(self._ts, self._entry), *([(pending.ts, pending.entry)] if pending else [])]
        earlier = old_readings.codex_by_the_hook(self._source.name, lines)
        self._sink.put_parts(record, parts or [Segment("text", record.text)], earlier, piece)

    def _say(self, role: str, text: str, ts: str = "", pending: _Pending | None = None) -> None:
        record = self._record(role, "text", text, ts=ts)
        # A spawned agent is handed its parent's prompt, with nothing to mark it as a copy.
        parent = self._is_subagent and role == "user" and self._parts.get("parent")
        if parent and self._sink.history.has_prompt(str(parent), text):
            return self._sink.skip()
        parts = texts.parts_of_prompt(text) if role == "user" else texts.parts_of_answer(text)
        if role == "user" and any(part.kind != "meta" for part in parts):
            self._rollbacks.prompt(record.session, pending.offset if pending else self._offset)
        self._store(record, parts if record.type == "text" else None, pending)

    def _is_first_copy(self, channel: str, role: str, text: str) -> bool:
        # If it is, the other channel's copy will not be.
        digest = self._sink.digest(texts.gist(text) or text).hex()
        twin = ["item" if channel == "event" else "event", role, digest]
        if twin in self._unpaired:
            self._unpaired.remove(twin)
            self._sink.skip()
            return False
        self._unpaired = [*self._unpaired[-20:], [channel, role, digest]]
        return True

    def _texts(self, blocks: Any, role: str) -> list[str]:
        """Return the text blocks. Any other block becomes a record at once."""
        for block in _blocks(blocks):
            if not isinstance(block.get("text"), str):
                self._add(role, "action", content_as_text(block, self._sink))
        return _text_blocks(blocks)

    def _item(self, item: dict[str, Any]) -> None:
        kind = str(item.get("type") or ("message" if "role" in item else None))
        if kind == "message" and not item.get("content"):
            self._release()
            return self._sink.keep_whole(item, self._ts, self._session or NAME)
        if kind == "message" and role_of(item.get("role")) == "assistant":
            return self._answer("".join(self._texts(item.get("content"), "assistant")))
        self._release()
        if kind == "message" and role_of(item.get("role")) == "user":
            self._texts(item.get("content"), "user")
            self._pending = _Pending("user", self._ts, self._offset, self._entry)
        elif kind == "message":
            self._add("system", "meta", "\n".join(self._texts(item.get("content"), "system")))
        elif kind == "reasoning":
            blocks = (item.get("summary") or []) + (item.get("content") or [])
            for text in self._texts(blocks, "assistant"):
                if self._is_first_copy("item", "assistant", text):
                    self._add("assistant", "meta", text)
        elif kind.endswith("_output"):
            self._output(item)
        elif kind.endswith("_call"):
            self._add_pieces(self._tools.call(item))
        elif kind in _BOOKKEEPING:
            self._sink.skip()
        else:
            self._add_pieces([kept_whole(item, self._sink)])

    def _output(self, item: dict[str, Any]) -> None:
        piece, *further = self._tools.result(item)
        record = self._record(*piece[:3], actor=piece.actor or "")
        answers = (
            texts.answers_in(item.get("output")) if "request_user_input" in record.actor else []
        )
        is_speech = answers and record.type == "action" and not self._is_subagent
        parts = [
            Segment(record.type, record.text),
            *(Segment("text", answer) for answer in answers),
        ]
        self._store(record, parts if is_speech else None, piece=piece)
        self._add_pieces(further)

    def _answer(self, text: str) -> None:
        """Store an assistant's item. It may contain a plan that the event before it leaves out."""
        pending, ts = self._pending, ""
        shown = (
            _answer_in(pending.entry["payload"])
            if pending and pending.role == "assistant"
            else None
        )
        if pending and shown is not None and texts.gist(shown) == texts.gist(text):
            self._pending = None
            self._sink.skip()
            if texts.parts_of_answer(text)[0].text.strip() == shown.strip():
                citations = texts.parts_of_answer(text)[1:]
                if citations:
                    self._store(self._record("assistant", "text", text), citations)
                text, ts = shown, pending.ts
            else:  # format 1 stored both
                as_shown = self._record("assistant", "text", shown, ts=pending.ts)
                self._sink.statements.retire(as_shown, any_session=False)
        else:
            self._release()
            if not self._is_first_copy("item", "assistant", text):
                return
        metadata = self._entry.get("metadata") or self._entry.get("payload", {}).get("metadata")
        if isinstance(metadata, dict) and metadata.get("compaction_output"):
            self._add("assistant", "meta", text, ts=ts)
        else:
            self._say("assistant", text, ts, pending)

    def _release(self, *, at_end: bool = False, without: list[str] | None = None) -> None:
        """Store what was held back, now that no copy has claimed it. `without` is claimed."""
        pending, self._pending = self._pending, None
        if pending and pending.role == "assistant":
            text = _answer_in(pending.entry["payload"]) or ""
            if self._is_first_copy("event", "assistant", text):
                self._say("assistant", text, pending.ts, pending)
        elif pending:
            unclaimed = _prompt_in(pending) if without is None else without
            # At the end its event may yet come, and may join its blocks.
            may_be_joined = at_end and "payload" in pending.entry and len(unclaimed) > 1
            for text in unclaimed:
                self._unclaimed(text, pending, is_injected=self._has_user_events or may_be_joined)

    def _unclaimed(self, text: str, pending: _Pending, *, is_injected: bool) -> None:
        event = ["event", "user", self._sink.digest(texts.gist(text) or text).hex()]
        if event in self._unpaired or not (is_injected or texts.may_be_injected(text)):
            if self._is_first_copy("item", "user", text):
                self._say("user", text, pending.ts, pending)
        elif texts.is_persons_markup(text) and not (is_injected or self._is_subagent):
            if self._is_first_copy("item", "user", text):
                as_injected = self._record("system", "meta", text, ts=pending.ts)
                is_copy = self._replay.is_replaying
                self._store(as_injected, None if is_copy else [Segment("text", text)], pending)
        else:
            self._add("system", "meta", text, ts=pending.ts)

    def _user_event(self, typed: list[str]) -> None:
        if self._pending and self._pending.role != "user":
            self._release()
        self._has_user_events = True
        pending = self._pending
        blocks = _prompt_in(pending) if pending else []
        if len(blocks) > 1 and typed in (["".join(blocks)], ["\n".join(blocks)]):
            blocks = list(typed)
        self._unpaired = [item for item in self._unpaired[-2:] if item[:2] == ["item", "user"]]
        for text in typed:
            if pending and text in blocks:
                blocks.remove(text)
                self._say("user", text, pending.ts, pending)
                self._sink.skip()
            elif self._is_first_copy("event", "user", text):
                self._say("user", text)
        self._release(without=blocks)

    def _event(self, event: dict[str, Any]) -> None:
        kind = event.get("type")
        item = event["item"] if kind == "item_completed" else {}
        if kind == "user_message" or item.get("type") == "UserMessage":
            return self._user_event(_text_blocks(item.get("content")) or [event.get("message", "")])
        if item.get("type") in _COPIES or str(kind).endswith("_end"):
            self._tools.ended(event, self._offset)
        if kind in ("task_started", "task_complete", "turn_aborted"):
            self._release()
            self._add_pieces(self._tools.end_turn())
        if kind == "task_started":
            self._unpaired.clear()
            self._rollbacks.start_task(self._session or NAME)
        if kind == "token_count" and event.get("info") and not self._has_usage_records:
            # It is sent again whenever the limits change, and the total tells that it is no news.
            total = (event["info"].get("total_token_usage") or {}).get("total_tokens")
            if not total or total != self._parts.get("total"):
                reply = total and f"{self._session} {total}"
                self._count(reply, event["info"].get("last_token_usage"))
            self._parts["total"] = total
        if kind in _BOOKKEEPING or item.get("type") in _COPIES:
            return self._sink.skip()
        self._release()
        if _answer_in(event) is not None:
            self._pending = _Pending("assistant", self._ts, self._offset, self._entry)
        elif kind in ("agent_reasoning", "agent_reasoning_raw_content"):
            if self._is_first_copy("event", "assistant", event["text"]):
                self._add("assistant", "meta", event["text"])
        elif kind == "thread_name_updated" and event.get("thread_id") in (None, self._session):
            raw = self._record("system", "meta", raw_json(event))
            self._name(event.get("thread_name"), self._ts, raw)
        else:
            if kind == "thread_rolled_back":
                self._rollbacks.roll_back(int(event.get("num_turns", 0)))
            self._add_pieces([kept_whole(event, self._sink)])

    def _compacted(self, payload: dict[str, Any]) -> None:
        # `replacement_history` repeats earlier lines, and ends with the summary.
        self._release()
        self._sink.bookmark.compacted = self._ts
        last = (payload.get("replacement_history") or [{}])[-1]
        self._add(
            "system",
            "meta",
            payload.get("message") or content_as_text(last.get("content"), self._sink),
        )


def _blocks(content: Any) -> list[dict[str, Any]]:
    blocks = content if isinstance(content, list) else [content] if content else []
    return [{"text": block} if isinstance(block, str) else block for block in blocks]


def _text_blocks(content: Any) -> list[str]:
    return [block["text"] for block in _blocks(content) if isinstance(block.get("text"), str)]


def _prompt_in(pending: _Pending) -> list[str]:
    return _text_blocks(pending.entry.get("payload", pending.entry).get("content"))


def _answer_in(event: dict[str, Any]) -> str | None:
    if event.get("type") == "agent_message":
        return str(event.get("message") or "")
    item = event["item"] if event.get("type") == "item_completed" else {}
    if item.get("type") == "AgentMessage":
        return "".join(_text_blocks(item.get("content")))
    return None
