"""The lines of lll.jsonl. Each says that a marker was added, or how it changed."""

import json
from typing import Any, NamedTuple

from lossless.store.record import is_real_timestamp, json_line

# Most urgent first.
PRIORITIES = ("critical", "high", "normal", "parked")
_KINDS = ("add", "edit", "priority", "done", "reopen", "remove", "place")


class Place(NamedTuple):
    """Where a marker was set, and so whose model is told of it."""

    project: str | None = None  # a folder or a name. "" is the chats in no project, and None all.
    repository: str | None = None
    session: str | None = None


FOR_ALL = Place()


class MarkerEvent(NamedTuple):
    ts: str
    marker: str  # random, so that two machines' markers can merge
    event: str
    text: str | None = None
    priority: str | None = None
    # On an `add`: markers that were there already, though a fast clock stamped them later.
    follows: tuple[str, ...] | None = None
    # On an `add`. Format 3 had none, and a `place` event then supplies it.
    place: Place | None = None

    def to_line(self) -> bytes:
        fields = self._asdict() | (self.place or FOR_ALL)._asdict() | {"place": None}
        stated = {key: value for key, value in fields.items() if value is not None}
        return json_line(stated | ({"project": self.place.project} if self.place else {}))


def parse_event(fields: dict[str, Any]) -> MarkerEvent | None:
    """Return the event that the fields make, or None if they are incomplete."""
    ts, marker, kind = fields.get("ts"), fields.get("marker"), fields.get("event")
    text, priority, follows = fields.get("text"), fields.get("priority"), fields.get("follows")
    if not (
        isinstance(ts, str) and is_real_timestamp(ts) and isinstance(marker, str) and kind in _KINDS
    ):
        return None
    text_fits = isinstance(text, str) if kind in ("add", "edit") else text is None
    priority_fits = priority in PRIORITIES if kind in ("add", "priority") else priority is None
    place = Place._make(map(fields.get, Place._fields)) if "project" in fields else None
    place_fits = all(isinstance(x, str | None) for x in place) if place else kind != "place"
    if not (text_fits and priority_fits and place_fits):
        return None
    earlier = tuple(map(str, follows)) if isinstance(follows, list) else None
    return MarkerEvent(ts, marker, str(kind), text, priority, earlier, place)


def event_on(line: bytes) -> MarkerEvent | None:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return parse_event(fields) if isinstance(fields, dict) else None
