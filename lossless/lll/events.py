"""The lines of lll.jsonl. Each says that a marker was added, or how it changed."""

import json
from typing import Any, NamedTuple

from lossless.store.record import is_real_timestamp, json_line

# Most urgent first.
PRIORITIES = ("critical", "high", "normal", "parked")
_KINDS = ("add", "edit", "priority", "done", "reopen", "remove")


class MarkerEvent(NamedTuple):
    ts: str
    marker: str  # random, so that two machines' markers can merge
    event: str
    text: str | None = None
    priority: str | None = None
    # On an `add`: markers that were there already, though a fast clock stamped them later.
    follows: tuple[str, ...] | None = None

    def to_line(self) -> bytes:
        return json_line({key: value for key, value in self._asdict().items() if value is not None})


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
    if not (text_fits and priority_fits):
        return None
    earlier = tuple(map(str, follows)) if isinstance(follows, list) else None
    return MarkerEvent(ts, marker, str(kind), text, priority, earlier)


def event_on(line: bytes) -> MarkerEvent | None:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return parse_event(fields) if isinstance(fields, dict) else None
