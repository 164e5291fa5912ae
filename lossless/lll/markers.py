"""Markers, folded from the append-only events in lll.jsonl."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from lossless import limits
from lossless.errors import BadInput, require_choice
from lossless.files import append_lines, locked, read_bytes, read_objects, replace_file
from lossless.home import Home
from lossless.record import json_line, parse_ts, storable_ts

# Most urgent first.
COLOURS = {"critical": "red", "high": "yellow", "normal": "green", "parked": "blue"}
PRIORITIES = tuple(COLOURS)
FORGOTTEN = "[forgotten]"
_CHANGES = ("add", "edit", "priority", "done", "reopen")


class Event(NamedTuple):
    ts: str
    marker: str  # random, so that two machines' markers can merge
    event: str
    text: str | None = None
    priority: str | None = None


class Marker(NamedTuple):
    """`id` counts markers in the order they reached this home. `until` is the next one's `ts`."""

    id: int
    ts: str
    text: str
    priority: str
    done: bool = False
    until: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


def parse_event(fields: dict[str, Any]) -> Event | None:
    event = Event(*(fields.get(name) for name in Event._fields))  # type: ignore[arg-type]
    try:
        sound = storable_ts(parse_ts(event.ts)) == event.ts and isinstance(event.marker, str)
    except (TypeError, ValueError, OverflowError):
        return None
    sound &= event.event in _CHANGES
    sound &= isinstance(event.text, str) if event.event in ("add", "edit") else event.text is None
    sound &= event.priority in (PRIORITIES if event.event in ("add", "priority") else (None,))
    return event if sound else None


def _line(event: Event) -> bytes:
    return json_line({key: value for key, value in event._asdict().items() if value is not None})


def marker_in(prompt: str) -> tuple[str, str] | None:
    """The text and priority that a prompt such as "lll: !high kiln budget" sets."""
    prefix, rest = prompt.lstrip()[:4], prompt.lstrip()[4:].strip()
    if prefix.lower() not in ("lll:", "lll：") or not rest:
        return None
    text, priority = rest.partition("\n")[0], "normal"
    word, _, after = text.partition(" ")
    if word.startswith("!") and word[1:].lower() in PRIORITIES and after.strip():
        text, priority = after, word[1:].lower()
    return text.strip()[: limits.MARKER_CHARS], priority


def current_topic(markers: list[Marker]) -> Marker | None:
    """The latest marker that is neither done nor parked."""
    return next((m for m in reversed(markers) if not m.done and m.priority != "parked"), None)


def by_priority(markers: Iterable[Marker]) -> list[Marker]:
    newest_first = sorted(markers, key=lambda marker: (marker.ts, marker.id), reverse=True)
    return sorted(newest_first, key=lambda marker: PRIORITIES.index(marker.priority))


def _checked_text(text: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise BadInput('A marker needs some text, such as "kiln budget".')
    if len(text) > limits.MARKER_CHARS:
        raise BadInput(f"A marker holds at most {limits.MARKER_CHARS} characters. Shorten it.")
    return text.strip()


class Markers:
    def __init__(self, home: Home, lock_wait: float = 600) -> None:
        self._home = home
        self._lock_wait = lock_wait

    def all(self) -> list[Marker]:
        """In order of time."""
        return list(self._fold().values())

    def add(self, text: str, priority: str = "normal", at: datetime | None = None) -> Marker:
        require_choice("priority", priority, PRIORITIES)
        key, ts = os.urandom(8).hex(), storable_ts(at or datetime.now(UTC))
        self.merge([Event(ts, key, "add", _checked_text(text), priority)])
        return self._fold()[key]

    def change(
        self, marker_id: int, change: str, *, text: str | None = None, priority: str | None = None
    ) -> Marker:
        if change == "priority":
            require_choice("priority", priority, PRIORITIES)
        if change == "edit":
            text = _checked_text(text or "")
        key = next((key for key, marker in self._fold().items() if marker.id == marker_id), None)
        if key is None:
            raise BadInput(f"No marker has the id {marker_id}. `lossless lll list` shows the ids.")
        # Later than its last event, even if the clock has stepped back or stood still.
        last = max(parse_ts(event.ts) for event in self._events() if event.marker == key)
        ts = storable_ts(max(datetime.now(UTC), last + datetime.resolution))
        self.merge([Event(ts, key, change, text, priority)])
        return self._fold()[key]

    def merge(self, events: Iterable[Event]) -> int:
        """Append the events that the file lacks. Returns how many."""
        with locked(self._home.lock_file("lll"), self._lock_wait):
            # Known by time, marker and kind alone, so that forgotten text does not return.
            known = {event[:3] for event in self._events()}
            lines = [_line(event) for event in dict.fromkeys(events) if event[:3] not in known]
            if lines:
                append_lines(self._home.markers, [b"".join(lines)])
        return len(lines)

    def blank_out(self, secrets: set[str]) -> None:
        """For `forget`, the one case in which an event's text is rewritten."""
        with locked(self._home.lock_file("lll"), self._lock_wait):
            before = after = read_bytes(self._home.markers)
            for event in self._events():
                text = event.text or ""
                for secret in sorted(secrets, key=len, reverse=True):
                    text = text.replace(secret, FORGOTTEN)
                if event.text and text != event.text:
                    after = after.replace(_line(event), _line(event._replace(text=text)))
            if after != before:
                replace_file(self._home.markers, after)

    def drop_lines(self, numbers: set[int]) -> None:
        """For a repair, which holds the lock and has kept the lines elsewhere."""
        with self._home.markers.open("rb") as file:
            kept = [line for number, line in enumerate(file, 1) if number not in numbers]
        replace_file(self._home.markers, b"".join(kept))

    def _events(self) -> list[Event]:
        return list(filter(None, map(parse_event, read_objects(self._home.markers))))

    def _fold(self) -> dict[str, Marker]:
        events = self._events()
        markers: dict[str, Marker] = {}
        for ts, key, change, text, priority in events:
            if change == "add" and key not in markers:
                markers[key] = Marker(len(markers) + 1, ts, text or "", priority or "normal")
        for _, key, change, text, priority in sorted(events, key=lambda event: event.ts):
            if change != "add" and (marker := markers.get(key)):
                markers[key] = marker._replace(
                    text=text or marker.text,
                    priority=priority or marker.priority,
                    done={"done": True, "reopen": False}.get(change, marker.done),
                )
        keys = sorted(markers, key=lambda key: markers[key].ts)
        ends = [*(markers[key].ts for key in keys[1:]), None]
        return {key: markers[key]._replace(until=end) for key, end in zip(keys, ends, strict=False)}
