"""The editor's state.vscdb. A chat is a "composer", and each of its messages a "bubble"."""

import json
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache, partial
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from lossless.importers.call_results import Piece
from lossless.importers.formats import databases
from lossless.importers.formats.content import unwrapped
from lossless.importers.formats.cursor import EDITOR
from lossless.importers.formats.databases import Database
from lossless.importers.formats.writer import Writer
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source
from lossless.importers.timestamps import tool_ts
from lossless.log.companions import Tokens
from lossless.store.record import exact_bytes
from lossless.store.sqlite import DatabaseError, connect
from lossless.toolcalls.arguments import plain

_PERSON = 1
_OUTCOMES = {"completed": False, "error": True, "cancelled": True}
_ABANDONED_SECONDS = 6 * 3600
# Nothing says for sure that an answer is complete, but Cursor soon writes a growing one again.
_SETTLED_SECONDS = 120


def recognises(source: Source) -> bool:
    return databases.has_tables(source, "cursorDiskKV")


def read(source: Source, sink: Sink) -> None:
    with databases.opened(source) as db:
        databases.note_unknown_tables(db, sink)
        folders = cache(partial(_folders_of_chats, source, db))
        for key, text in _values(db, "composerData:"):
            with sink.reading(None, partial(exact_bytes, text)):
                chat = json.loads(text)
                changed = (chat.get("lastUpdatedAt") or chat.get("createdAt") or 0) / 1000
                if sink.has_changed(key, changed, sink.digest(text).hex()):
                    parent = (chat.get("subagentInfo") or {}).get("parentComposerId")
                    folder = _folder_in(chat) or folders().get(key) or folders().get(parent)
                    _read_chat(db, sink, key, chat | {"folder": folder}, time.time() - changed)


def _folder_in(chat: dict[str, Any]) -> Any:
    return ((chat.get("workspaceIdentifier") or {}).get("uri") or {}).get("fsPath")


def _folders_of_chats(source: Source, db: Database) -> dict[Any, Any]:
    """Return the folders that the lists of chats name: each workspace's, and the editor's own."""
    assert source.path
    folders: dict[Any, Any] = {}
    for settings in sorted(source.path.parent.parent.glob("workspaceStorage/*/workspace.json")):
        with suppress(OSError, ValueError, LookupError, DatabaseError):
            folder = url2pathname(urlsplit(json.loads(settings.read_bytes())["folder"]).path)
            with closing(connect(settings.with_name("state.vscdb"), read_only=True)) as its_own:
                listed = _listed(Database(its_own), "composer.composerData")
            folders |= {chat.get("composerId"): folder for chat in listed}
    listed = _listed(db, "composer.composerHeaders")
    return folders | {x.get("composerId"): _folder_in(x) for x in listed if _folder_in(x)}


def _listed(db: Database, key: str) -> list[dict[str, Any]]:
    return list(
        json.loads(db.get("ItemTable", "key", key).get("value") or "{}").get("allComposers", ())
    )


def _values(db: Database, prefix: str) -> Iterator[tuple[str, str]]:
    """Yield the rest of each key that starts so, with its value, in the order of writing."""
    keys = "select key from cursorDiskKV where key > ?1 and key < ?1 || x'ff' order by rowid"
    for row in db.query(keys, prefix):
        value = "select cast(value as text) as text from cursorDiskKV where key = ?"
        for found in db.query(value, row["key"]):
            if found["text"]:
                yield row["key"].removeprefix(prefix), found["text"]


def _read_chat(db: Database, sink: Sink, session: str, chat: dict[str, Any], age: float) -> None:
    if not sink.allows(chat["folder"]):
        sink.bookmark.left_out = True
        return sink.note(f"What was said in {chat['folder']} was left out by `exclude`.")
    bubbles = _bubbles(db, sink, session, chat)
    if not bubbles:
        return
    is_running = chat.get("status") == "generating" or chat.get("generatingBubbleIds")
    if age < (_ABANDONED_SECONDS if is_running else _SETTLED_SECONDS):
        sink.wait(session)
        while bubbles and bubbles[-1][0].get("type") != _PERSON:
            bubbles.pop()
    parent = (chat.get("subagentInfo") or {}).get("parentComposerId")
    out = Writer(sink, EDITOR)
    out.at(tool_ts(chat["createdAt"]), parent or session)
    out.is_a_subagents = bool(parent)
    out.locate(chat["folder"], chat.get("createdOnBranch"))
    if not parent:
        out.describe(title=chat.get("name"))
    for bubble, stands in bubbles:
        with sink.reading(None, partial(exact_bytes, json.dumps(bubble))):
            if not parent:
                sink.stands(session, stands)
            _read_bubble(out, sink, bubble)
    as_of = max(out.ts, tool_ts(chat.get("lastUpdatedAt") or chat["createdAt"]))
    sink.end_conversation(session, as_of, is_whole=age >= _SETTLED_SECONDS and not is_running)


def _bubbles(
    db: Database, sink: Sink, session: str, chat: dict[str, Any]
) -> list[tuple[dict[str, Any], bool]]:
    """Return each bubble, and whether it stands. An edit leaves the old ones out of the list."""
    stored = {}
    for key, text in _values(db, f"bubbleId:{session}:"):
        with sink.reading(None, partial(exact_bytes, text)):
            bubble = json.loads(text)
            stored[bubble.get("bubbleId", key)] = bubble
    headers = chat.get("fullConversationHeadersOnly") or ()
    listed = [stored.pop(x["bubbleId"]) for x in headers if x["bubbleId"] in stored]
    listed = listed or chat.get("conversation") or []  # where older versions kept them
    return [*((x, not listed) for x in stored.values()), *((x, True) for x in listed)]


def _read_bubble(out: Writer, sink: Sink, bubble: dict[str, Any]) -> None:
    if stated := bubble.get("createdAt") or (bubble.get("timingInfo") or {}).get("clientEndTime"):
        out.at(tool_ts(stated))
    else:
        sink.note("Messages without a time take that of the one before, or of their chat's start.")
    out.model = (bubble.get("modelInfo") or {}).get("modelName")
    out.think((bubble.get("thinking") or {}).get("text"))
    out.say("user" if bubble["type"] == _PERSON else "assistant", bubble.get("text") or "")
    for selection in (bubble.get("context") or {}).get("selections") or ():
        out.add(Piece("user", "action", selection.get("text") or ""))
    call = bubble.get("toolFormerData") or {}
    if call.get("name"):
        call_id = call.get("toolCallId") or bubble.get("bubbleId")
        out.call(call_id, call["name"], unwrapped(call.get("rawArgs") or call.get("params")))
        result = unwrapped(call.get("result") or call.get("error"))
        if result is not None or call.get("status") in _OUTCOMES:
            fields = result if isinstance(result, dict) else {}
            code = fields.get("exitCodeV2", fields.get("exitCode"))
            failed = _OUTCOMES.get(call.get("status", ""))
            out.result(call_id or call["name"], plain(result), failed, code)
    if tokens := bubble.get("tokenCount"):
        out.count(bubble.get("bubbleId"), Tokens(*map(tokens.get, ("inputTokens", "outputTokens"))))


FORMAT = Format(EDITOR, "Cursor", recognises, read)
