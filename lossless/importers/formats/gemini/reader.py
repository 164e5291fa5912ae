"""Reading a Gemini session. It can stop at any line and resume from a saved state.

The journal is not replayed: Gemini's own replay drops rewound and compressed speech.
"""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from lossless.importers import json_stream, old_readings
from lossless.importers.call_results import Piece
from lossless.importers.formats import typed_text
from lossless.importers.formats.content import oversized_output, raw_json, role_of
from lossless.importers.formats.gemini_parts import OUTCOMES, keep_original, parts_in, structured
from lossless.importers.formats.rewinds import Turns
from lossless.importers.formats.typed_text import FILES_FOLLOW, Segment
from lossless.importers.sink import Sink
from lossless.importers.source import HEAD_BYTES, Source, SourceLine, json_bytes
from lossless.importers.timestamps import tool_ts
from lossless.importers.usage import without
from lossless.log.admission import Earlier
from lossless.log.companions import Tokens
from lossless.store.files import read_bytes
from lossless.store.record import Record, parse_ts
from lossless.toolcalls.arguments import plain

NAME = "gemini"
_HEADER_CHARS = 2000
# A compression writes the turns that it keeps once more, in one burst.
_BURST = timedelta(seconds=1)
BOOKKEEPING = frozenset(
    {"sessionId", "projectHash", "startTime", "lastUpdated", "kind", "directories"}
    | {"id", "timestamp", "type", "role", "model", "status", "mimeType", "thoughtSignature"}
    # A call's name, purpose and result once more, as the terminal showed them.
    | {"displayName", "description", "resultDisplay"}
)
_INJECTED = re.compile(r"\s*<(session_context|hook_context|state_snapshot)>|This is the Gemini CLI")
_PROGRAMS_WORDS = re.compile(
    r"System: (?:Please continue|Potential loop detected|The previous)"
    r"|Here is (?:a summary of changes in )?the user's editor context"
    r"|I ran the following shell command:\n```"
)
_CANNED_THANKS = re.compile(r"Got it\. Thanks for the (?:additional )?context!\s*\Z")
_FEEDBACK = re.compile(r"(?:Plan rejected\. User feedback|User hint): (.+)", re.DOTALL)


def recognises(source: Source) -> bool:
    for entry in json_stream.first_objects(source):
        is_an_answer = entry.get("type") == "gemini" and {"id", "content"} <= entry.keys()
        is_a_header = "sessionId" in entry and entry.keys() & {"projectHash", "startTime"}
        if is_an_answer or (is_a_header and "type" not in entry):
            return True
    # An object that is damaged, or too large to sample, is still known by its fields.
    ends = source.head[:_HEADER_CHARS]
    if not ends.lstrip().startswith("{"):
        return False
    if re.search(r'"messages"\s*:', ends):
        ends += _ending(source)  # the header's fields may as well follow the messages
    return all(re.search(rf'"{key}"\s*:', ends) for key in ("sessionId", "projectHash"))


def _ending(source: Source) -> str:
    ending = b""
    with source.open() as file:
        if file.seekable():
            file.seek(max(file.seek(0, io.SEEK_END) - _HEADER_CHARS, 0))
        while chunk := file.read(HEAD_BYTES):
            ending = (ending + chunk)[-_HEADER_CHARS:]
    return ending.decode("utf-8", "replace")


class Reader:
    def __init__(self, source: Source, sink: Sink, state: dict[str, Any]) -> None:
        self._sink = sink
        self._folder = _folder_of(source)
        self._project = self._folder and _project_of(self._folder)
        self._session: str = state.get("session", NAME)
        self._ts: str = state.get("ts", "")
        self._is_subagent: bool = state.get("is_subagent", False)
        self._has_messages: bool = state.get("has_messages", False)
        self._follows_snapshot: bool = state.get("follows_snapshot", False)
        self._compresses_until: str = state.get("compresses_until", "")
        # Each message is a turn. They are known by digests: of its id, and of what it said.
        self._turns_state: dict[str, Any] = state.get("turns", {})
        self._turns = Turns(sink, self._turns_state)
        self._turn_of: dict[str, int] = state.get("turn_of", {})
        sink.require_allowed(self._project)

    def state(self) -> dict[str, Any] | None:
        return {
            "session": self._session,
            "ts": self._ts,
            "is_subagent": self._is_subagent,
            "has_messages": self._has_messages,
            "follows_snapshot": self._follows_snapshot,
            "compresses_until": self._compresses_until,
            "turns": self._turns_state,
            "turn_of": self._turn_of,
        }

    def take(self, entry: dict[str, Any], line: SourceLine) -> None:
        if "sessionId" in entry and "type" not in entry:
            self._start(entry)
        elif "$set" in entry:
            self._update(entry["$set"])
        elif entry.keys() & {"type", "role"} and entry.keys() & {"id", "content"}:
            self._message(entry)
        else:
            if "$patch" in entry:
                self._compresses_until = ""
            if "$rewindTo" in entry:
                self._rewind(self._turn_of.get(self._sink.digest(str(entry["$rewindTo"])).hex()))
            self._sink.add(self._ts, "system", "meta", raw_json(entry), self._session)

    def finish(self, *, is_over: bool) -> None:
        """Do nothing, since no line is buffered."""

    def _rewind(self, turn: int | None) -> None:
        if turn is not None:
            self._turns.go_before(turn)

    def _start(self, header: dict[str, Any]) -> None:
        first = (header.get("messages") or [{}])[0]
        time = header.get("startTime") or first.get("timestamp") or header.get("lastUpdated")
        self._session, self._ts = str(header["sessionId"]), tool_ts(time) if time else ""
        self._is_subagent = header.get("kind") == "subagent"
        self._describe()
        self._update(header)

    def _describe(self) -> None:
        if self._ts:
            self._sink.describe(self._ts, self._session, source=NAME, project=self._project)

    def _update(self, fields: dict[str, Any]) -> None:
        is_rewrite = self._has_messages
        for message in fields.get("messages") or []:
            with self._sink.reading(None, partial(json_bytes, message)):
                self._message(message, is_rewrite=is_rewrite)
        if fields.get("messages"):
            self._compresses_until = ""
        if fields.get("summary"):
            self._sink.describe(self._ts, self._session, title=fields["summary"])
        elif not fields.get("messages"):
            self._sink.skip()

    def _message(self, message: dict[str, Any], *, is_rewrite: bool = False) -> None:
        ts = tool_ts(message.get("timestamp") or self._ts or None)
        if not self._ts:
            self._ts = ts
            self._describe()
        self._ts, self._has_messages = max(self._ts, ts), True
        is_canned, self._follows_snapshot = self._follows_snapshot, _is_snapshot(message)
        is_rewrite = is_rewrite or (not self._follows_snapshot and ts <= self._compresses_until)
        if self._follows_snapshot:
            self._sink.bookmark.compacted = ts
            self._compresses_until = tool_ts(parse_ts(ts) + _BURST)
        owner = str(message.get("id") or ts)
        pieces = list(_message_pieces(message, self._sink))
        # A kept turn may come in other parts than it first did.
        parts = dict.fromkeys(part for _, piece in pieces for part in _parts_of(piece))
        spoken = "".join(part.text for part in parts if part.kind == "text")
        is_kept_turn = self._sink.is_repeat(f"said {spoken}") and is_rewrite and bool(spoken)
        self._enter(owner, spoken, is_kept_turn=is_kept_turn)
        if not any(piece.text for _, piece in pieces) and not self._sink.is_repeat(
            raw_json(message)
        ):
            self._sink.keep_whole(message, ts, self._session)
        for call_id, piece in pieces:
            # A message is written again as it grows, and with a new id after a compression.
            text = piece.former_text or piece.text
            was_stored = self._sink.is_repeat(f"{call_id or owner} {text}")
            was_said = self._sink.is_repeat(text) or (is_kept_turn and piece.kind == "text")
            if not (was_stored or (is_rewrite and was_said)):
                is_thanks = is_canned and (piece.role, piece.kind) == ("assistant", "text")
                stored = self._store(
                    piece._replace(kind="meta") if is_thanks else piece, ts, message
                )
                for call in message.get("toolCalls") or () if piece.role == "system" else ():
                    if call_id and call.get("id") == call_id and call.get("status") == "success":
                        keep_original(self._sink, stored, call.get("resultDisplay"))
        if isinstance(message.get("tokens"), dict) and not is_kept_turn:
            self._count(message["tokens"], ts, message)

    def _enter(self, owner: str, spoken: str, *, is_kept_turn: bool) -> None:
        # A rewind to a turn that a compression kept goes back to where it was first said.
        by_id, by_words = (self._sink.digest(each).hex() for each in (owner, f"said {spoken}"))
        if by_id not in self._turn_of:
            original = self._turn_of.get(by_words) if is_kept_turn else None
            self._turn_of[by_id] = (
                self._turns.begin(self._session) if original is None else original
            )
        if spoken:
            self._turn_of[by_words] = self._turn_of[by_id]
        self._turns.enter(self._turn_of[by_id])

    def _count(self, counts: dict[str, Any], ts: str, message: dict[str, Any]) -> None:
        written = [
            counts[key] for key in ("output", "thoughts") if isinstance(counts.get(key), int)
        ]
        cached = counts.get("cached")
        tokens = Tokens(without(counts.get("input"), cached), sum(written), cached)
        # A rewrite of the history has each reply's tokens again.
        if not self._sink.is_repeat(f"{message.get('id') or ts} {tokens}"):
            self._sink.count_tokens(
                ts, self._session, message.get("model"), message.get("id"), tokens
            )

    def _store(self, piece: Piece, ts: str, message: dict[str, Any]) -> Record:
        is_subagents = piece.kind == "text" and self._is_subagent
        kind, actor = ("action", "subagent") if is_subagents else (piece.kind, piece.actor)
        model = message.get("model") if piece.role == "assistant" else None
        record = self._sink.record(
            ts, piece.role, kind, piece.text, self._session, actor=actor, model=model
        )
        parts = [Segment(record.type, record.text)]
        if not self._is_subagent:
            parts = _parts_of(piece._replace(kind=record.type))
        self._sink.put_parts(record, parts, old_readings.gemini_message(record, message), piece)
        whole = self._oversized_output(piece.text) if piece.role == "system" else None
        if whole:
            self._sink.put(record._replace(text=whole), Earlier(part_of=(record,)), piece)
        return record

    def _oversized_output(self, preview: str) -> str | None:
        # Only names are taken from the transcript: it must not point us at other files.
        named = re.search(r"tool-outputs[/\\](?:([\w-]+)[/\\])?([\w-]+\.txt)", preview[:1000])
        if not (named and self._folder):
            return None
        file = self._folder / "tool-outputs" / (named[1] or "") / named[2]
        if not file.is_file():
            self._sink.note("An oversized tool result's file is gone; its preview was kept.")
            return None
        return None if self._sink.is_repeat(str(file)) else oversized_output(file, self._sink)


def _folder_of(source: Source) -> Path | None:
    # Sessions lie in tmp/<name>/chats/.
    parents = source.path.parents if source.path else ()
    return next((p.parent for p in parents if p.name == "chats" and len(p.parents) > 2), None)


def _project_of(folder: Path) -> str:
    try:
        projects = json.loads(read_bytes(folder.parents[1] / "projects.json"))["projects"]
        return next(str(path) for path in projects if projects[path] == folder.name)
    except (ValueError, LookupError, TypeError, StopIteration):
        return (
            read_bytes(folder / ".project_root").decode("utf-8", "replace").strip() or folder.name
        )


def _role_in(message: dict[str, Any]) -> str:
    return role_of(message.get("type") or message.get("role"))


def _is_snapshot(message: dict[str, Any]) -> bool:
    """Return whether it is the summary with which a compression begins."""
    texts = (str(part.get("text")).lstrip() for part in parts_in(message.get("content")))
    return _role_in(message) == "user" and any(t.startswith("<state_snapshot>") for t in texts)


def _message_pieces(message: dict[str, Any], sink: Sink) -> Iterator[tuple[Any, Piece]]:
    """Yield each piece, with the id of the call that it belongs to, if any."""
    role = _role_in(message)
    for each in message.get("thoughts") or []:
        yield None, Piece(role, "meta", f"{each.get('subject', '')}\n{each.get('description', '')}")
    typed = [part["text"] for part in parts_in(message.get("displayContent")) if "text" in part]
    yield from ((None, Piece(role, "text", text)) for text in typed)
    is_expanded = bool(typed)
    parts = parts_in(message.get("content") or message.get("parts"))
    for call in message.get("toolCalls") or []:
        results = [
            {"functionResponse": call | {"response": part["text"]}} if "text" in part else part
            for part in parts_in(call.get("result") or plain(call.get("resultDisplay")))
        ]
        if not results and call.get("status") in OUTCOMES:
            results = [{"functionResponse": call}]
        parts = [
            *parts,
            {"functionCall": call},
            *(x | {"call": call} if "functionResponse" in x else x for x in results),
        ]
    for part in parts:
        if "text" not in part:
            yield structured(part, role, sink)
            continue
        text = part["text"]
        is_expanded |= text.strip() == FILES_FOLLOW
        if role == "system" or part.get("thought"):
            yield None, Piece(role, "meta", text)
        elif role == "user" and _INJECTED.match(text):
            yield None, Piece("system", "meta", text)
        else:
            yield None, Piece(role, "action" if is_expanded else "text", text)


def _parts_of(piece: Piece) -> list[Segment]:
    # A piece may hold both a program's words and the person's.
    whole = Segment(piece.kind, piece.text)
    if piece.role == "assistant":
        return [Segment("meta", piece.text) if _CANNED_THANKS.match(piece.text) else whole]
    if piece.actor in ("ask_user", "exit_plan_mode"):
        return [whole, *(Segment("text", words) for words in _persons_words(piece.text))]
    if piece.kind == "text" and _PROGRAMS_WORDS.match(piece.text):
        return [Segment("meta", piece.text)]
    # Under `gemini -p`, a hook's context and the prompt are one text.
    follows_a_hook = piece.text.startswith("<hook_context>") and "</hook_context>" in piece.text
    if piece.kind == "text" or (follows_a_hook and not piece.actor):
        return typed_text.split(piece.text)
    return [whole]


def _persons_words(result: str) -> list[str]:
    output = re.sub(
        r"\A(?:output: )?(?:<untrusted_context>\n)?|\n</untrusted_context>\Z", "", result
    )
    feedback = _FEEDBACK.match(output)
    if feedback:
        return [feedback[1]]
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return [text for text in json.loads(output)["answers"].values() if isinstance(text, str)]
    return []
