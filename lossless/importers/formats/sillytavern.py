"""A SillyTavern chat, with every swipe."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import PureWindowsPath
from typing import Any

from lossless.errors import BadInput
from lossless.importers import json_stream, old_readings
from lossless.importers.formats.content import raw_json
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source
from lossless.log.chats.said import Said
from lossless.store.record import session_facts
from lossless.toolcalls.arguments import plain

# Such as 2024-6-5 @14h 56m 50s 682ms
_OWN_TIME = re.compile(r"(\d{4})-(\d+)-(\d+) ?@(\d+)h ?(\d+)m ?(\d+)s(?: ?(\d+)ms)?")
# What /sys and /comment write. The person typed it, though `is_user` is false.
_TYPED_BY_COMMAND = ("narrator", "comment")
_BOOKKEEPING = frozenset(
    {"user_name", "character_name", "create_date", "chat_metadata", "name", "is_user", "type"}
    | {
        "send_date",
        "gen_started",
        "gen_finished",
        "force_avatar",
        "original_avatar",
        "api",
        "model",
    }
    | {"reasoning_type", "reasoning_signature", "bias", "title"}
    # A translation of the message, and an extension's summary of the chat.
    | {"display_text", "memory"}
)


def recognises(source: Source) -> bool:
    return any(
        {"mes", "is_user"} <= entry.keys() or {"character_name", "chat_metadata"} <= entry.keys()
        for entry in json_stream.first_objects(source)
    )


def read(source: Source, sink: Sink) -> None:
    if source.may_grow:
        return sink.wait()  # the whole file is rewritten at each message
    path = PureWindowsPath(source.name)
    session = path.name.removesuffix(".jsonl")
    character = _character(json_stream.first_objects(source), path)
    sink.require_allowed(character)
    proxied = sink.as_proxied(list(_speech(source)))
    session = proxied or session
    # The proxy has it in the project that its address named.
    reader = _Reader(session, None if proxied else character, sink)
    # Another character's chat may have a file of the same name.
    is_the_same_chat = sink.history.facts_of(session).get("project", character) == character
    with closing(json_stream.lines_of(source)) as lines:
        for line in lines:
            sink.take_line(line, reader.take)
    sink.end_conversation(session, reader.latest, is_whole=is_the_same_chat)


def _speech(source: Source) -> Iterator[Said]:
    with closing(json_stream.lines_of(source)) as lines:
        for line in lines:
            with suppress(BadInput):  # which the reading proper reports
                for entry in line.objects():
                    if isinstance(entry.get("mes"), str):
                        yield Said("user" if _is_user(entry) else "assistant", entry["mes"])


def _character(entries: list[dict[str, Any]], path: PureWindowsPath) -> str:
    """Return whose chat it is. A group's chat is a project of its own, which no member shares."""
    answers = [e for e in entries if "mes" in e and not (e.get("is_system") or _is_user(e))]
    if path.parent.name == "group chats" or any(
        e.get("original_avatar") and "gen_id" in (e.get("extra") or ()) for e in answers
    ):
        return f"Group {path.stem}"
    # Newer versions write "unused" into the header.
    names = [
        e["character_name"] for e in entries if e.get("character_name") not in (None, "unused")
    ]
    names += (answer.get("name") for answer in answers)
    return str(next(filter(None, names), path.stem.partition(" - ")[0]))


def _is_user(entry: dict[str, Any]) -> bool:
    return entry.get("is_user") in (True, "true")


class _Reader:
    def __init__(self, session: str, character: str | None, sink: Sink) -> None:
        self._times = sink.times()
        self._session = session
        self._character = character
        self._sink = sink
        self._time: Any = None
        self._is_first = True
        self._before = ""  # the time of the message before the one in hand
        self.latest = ""

    def take(self, entry: dict[str, Any]) -> None:
        if "chat_metadata" in entry or "character_name" in entry:
            self._time = entry.get("create_date")
            return self._sink.skip()
        self._time = entry.get("send_date") or entry.get("gen_started") or self._time
        ts = self._ts(self._time)
        if "mes" not in entry:
            return self._sink.add(ts, "system", "meta", raw_json(entry), self._session)
        if self._is_first:
            self._sink.describe(ts, self._session, source="sillytavern")
            stated = session_facts(ts, self._session, {"source": "sillytavern"})
            self._sink.describe(ts, self._session, project=self._character, part_of=stated)
        with self._sink.message(entry, ts, self._session):
            self._swipes(entry, ts)
        self._is_first, self._before = False, ts

    def _swipes(self, entry: dict[str, Any], ts: str) -> None:
        sink, session = self._sink, self._session
        swipes, details = entry.get("swipes") or [], entry.get("swipe_info") or []
        chosen = min(int(entry.get("swipe_id") or 0), max(len(swipes) - 1, 0))
        for number in range(max(len(swipes), 1)):
            detail = (details[number] if number < len(details) else None) or {}
            its_ts = self._ts(detail["send_date"]) if detail.get("send_date") else ts
            self.latest = max(self.latest, its_ts)
            sink.stands(session, number == chosen)
            if number == chosen:
                self._say(its_ts, entry, entry["mes"], entry.get("extra") or {})
            elif self._is_first:  # greetings that the character's card offers
                sink.add(its_ts, "assistant", "meta", swipes[number], session)
            else:
                self._say(its_ts, entry, swipes[number], detail.get("extra") or {})

    def _say(self, ts: str, entry: dict[str, Any], text: str, extra: dict[str, Any]) -> None:
        sink, session, name = self._sink, self._session, entry.get("name")
        # `is_system` also marks a turn that the person hid from the model, which is still speech.
        is_programs = extra.get("type") or extra.get("tool_invocations") or extra.get("isSmallSys")
        role = "user" if _is_user(entry) else "assistant"
        if entry.get("is_system") and (is_programs or "System" in str(name)):
            role = "system"
        model = extra.get("model") if role == "assistant" else None
        kind = "meta" if role == "system" else "text"
        record = sink.record(ts, role, kind, text, session, actor=name, model=model)
        if role != "user" and extra.get("type") in _TYPED_BY_COMMAND:
            typed = sink.record(ts, "user", "text", text, session)
            return sink.put(typed, old_readings.misread(record))
        if role == "system":
            return sink.put(record)
        sink.add(ts, role, "meta", plain(extra.get("reasoning")), session, actor=name, model=model)
        sink.put(record)
        files = {key: extra[key] for key in ("file", "files", "image", "media") if extra.get(key)}
        sink.add(ts, role, "action", plain(files or None), session, actor=name)

    def _ts(self, value: Any) -> str:
        own = _OWN_TIME.fullmatch(value) if isinstance(value, str) else None
        if own:
            numbers = (int(part or 0) for part in own.groups())
            value = "{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}".format(*numbers)
        return self._times.read(value, after=self._before)


FORMAT = Format(
    "sillytavern",
    "SillyTavern",
    recognises,
    read,
    copies_history=True,
    is_in_order=True,
    bookkeeping=_BOOKKEEPING,
)
