"""The transcripts of Cursor's agent, which have no ids or results, and a time only in a prompt."""

import os
import re
from datetime import datetime, timedelta, timezone
from pathlib import Path, PurePath
from typing import Any

from lossless.importers import json_stream
from lossless.importers.formats.content import blocks_of
from lossless.importers.formats.cursor import AGENT, EDITOR
from lossless.importers.formats.writer import Writer
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, SourceLine
from lossless.importers.timestamps import tool_ts

_TIME = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d+, \d{4}, \d+:\d\d [AP]M) \(UTC(?:([-+])(\d+)(?::(\d\d))?)?\)"
)
_QUERY = re.compile(r"(?s)(.*?)<user_query>\n?(.*?)\n?</user_query>(?!.*</user_query>)(.*)")
_HIDDEN_THINKING = "[REDACTED]"


def recognises(source: Source) -> bool:
    return any(
        entry.keys() == {"role", "message"} and "content" in entry["message"]
        for entry in json_stream.first_objects(source)
        if isinstance(entry.get("message"), dict)
    )


class Reader:
    def __init__(self, source: Source, sink: Sink, state: dict[str, Any]) -> None:
        self._source = source
        self._sink = sink
        self._state = state
        self._out = Writer(sink, AGENT, state.setdefault("writer", {}))
        path = PurePath(source.name)
        self._out.is_a_subagents = path.parent.name == "subagents"
        self._session = path.parents[1].name if self._out.is_a_subagents else path.stem
        self._is_the_editors = sink.history.facts_of(self._session).get("source") == EDITOR

    def take(self, entry: dict[str, Any], line: SourceLine) -> None:
        if self._is_the_editors:
            return self._sink.note("Cursor's database has given this chat already, with results.")
        out = self._out
        blocks = blocks_of(entry["message"]["content"]) if "message" in entry else []
        self._set_time("".join(x.get("text", "") for x in blocks if entry["role"] == "user"))
        if "message" not in entry:
            is_routine = entry == {"type": "turn_ended", "status": "success"}
            return self._sink.skip() if is_routine else out.unknown(entry)
        for block in blocks:
            if block["type"] == "tool_use":
                out.call(block.get("id"), block["name"], block.get("input"))
                self._sink.tools.end_conversation()  # no result will follow
            elif block["type"] != "text":
                out.unknown(block)
            elif entry["role"] != "user":
                said = block["text"].removesuffix(_HIDDEN_THINKING)
                out.say("assistant", said if said == block["text"] else said.rstrip())
                out.think(block["text"][len(said) :])
            elif query := "</user_query>" in block["text"] and _QUERY.fullmatch(block["text"]):
                out.notice(query[1].strip())
                out.say("user", query[2])
                out.notice(query[3].strip())
            else:
                out.say("user", block["text"])

    def _set_time(self, prompt: str) -> None:
        out, is_first = self._out, not self._state["writer"]
        if stated := _TIME.search(prompt):
            month, clock, sign, hours, minutes = stated.groups()
            offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
            zone = timezone(-offset if sign == "-" else offset)
            moment = datetime.strptime(f"{month} {clock}", "%b %d, %Y, %I:%M %p")
            out.at(tool_ts(moment.replace(tzinfo=zone)), self._session)
            self._sink.note("Only its prompts have a time, to the minute. Replies take the same.")
        elif is_first:
            # The file's time moves, so an earlier import's choice stands.
            stored, path = self._sink.history.times_of(self._session), self._source.path
            changed = os.path.getmtime(path) if path else datetime.now().timestamp()
            out.at(stored[0] if stored else tool_ts(changed), self._session)
            self._sink.note("It has no times, so its lines take the file's at its first import.")
        if is_first:
            out.locate(_project_of(PurePath(self._source.name)))

    def finish(self, *, is_over: bool) -> None:
        """Do nothing, since no line is buffered."""

    def state(self) -> dict[str, Any]:
        return self._state


def _project_of(transcript: PurePath) -> str | None:
    """Return the one folder on this machine that the transcript's own folder is named after."""
    names = [each.parent.name for each in transcript.parents if each.name == "agent-transcripts"]
    if not names:
        return None
    name = _slug(names[0])
    drive, _, rest = name.partition("-")
    found = _named(Path(f"{drive}:/"), rest) if os.name == "nt" else _named(Path("/"), name)
    return str(found[0]) if len(found) == 1 else None


def _named(folder: Path, slug: str) -> list[Path]:
    try:
        children = {child: _slug(child.name) for child in folder.iterdir() if child.is_dir()}
    except OSError:
        return []
    found = [child for child, name in children.items() if name == slug]
    for child, name in children.items():
        if slug.startswith(f"{name}-"):
            found += _named(child, slug[len(name) + 1 :])
    return found


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")


FORMAT = Format(
    AGENT,
    "Cursor",
    recognises,
    line_reader=Reader,
    bookkeeping=frozenset({"role", "type", "status"}),
)
