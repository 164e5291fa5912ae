"""Markers, folded from the append-only events in lll.jsonl, and when each was the current topic."""

import os
from bisect import bisect_left, insort
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from lossless import limits
from lossless.errors import BadInput, require_choice
from lossless.lll.events import FOR_ALL, PRIORITIES, MarkerEvent, Place, event_on
from lossless.lll.prompts import lacking_places
from lossless.log import redaction
from lossless.log.days import Log
from lossless.privacy.projects import Location
from lossless.store.files import append_lines, locked, read_bytes
from lossless.store.home import Home
from lossless.store.record import FORGOTTEN, format_ts, parse_ts, storable_ts

if TYPE_CHECKING:
    from lossless.privacy.audience import Audience

# Until then, the prompt that set a marker may have yet to be imported.
_TIME_TO_IMPORT = timedelta(days=1)


class Marker(NamedTuple):
    """`id` counts markers in the order they reached this home."""

    id: int
    ts: str
    text: str
    priority: str
    done: bool = False
    until: str | None = None  # the `ts` of the next one that its project is told of
    project: str | None = None  # None if it is for all, and "" for the chats in no project
    folder: str | None = None  # in that project, where it was set
    session: str | None = None  # whose prompt set it

    @property
    def location(self) -> Location:
        return Location(self.folder or None, None if self.project == self.folder else self.project)

    @property
    def urgency(self) -> int:
        """The rank of its priority, with 0 for the most urgent."""
        return PRIORITIES.index(self.priority)

    @property
    def may_be_the_topic(self) -> bool:
        return not self.done and self.priority != "parked" and self.text != FORGOTTEN

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


def current_topic(markers: list[Marker]) -> Marker | None:
    """Return the latest marker that is neither done nor parked."""
    return next((marker for marker in reversed(markers) if marker.may_be_the_topic), None)


def for_audience(markers: list[Marker], audience: "Audience") -> list[Marker]:
    """Return the markers of a model's own project and those for all, with secrets masked."""
    return [
        audience.masker.mask_fields(each)
        for each in markers
        if each.text != FORGOTTEN
        if each.project is None
        or (audience.is_own(each.location) and audience.may_see(each.session or "", each.location))
    ]


def by_project(markers: Mapping[str, Marker]) -> dict[str | None, dict[str, Marker]]:
    """Return the markers that each project is told of. Under None are those for all alone."""
    projects = dict.fromkeys(marker.project for marker in markers.values())
    return {
        project: {key: each for key, each in markers.items() if each.project in (project, None)}
        for project in projects
    }


def _checked_text(text: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise BadInput('A marker needs some text, such as "kiln budget".')
    if len(text) > limits.MARKER_CHARS:
        raise BadInput(f"A marker can have at most {limits.MARKER_CHARS} characters. Shorten it.")
    return text.strip()


class Markers:
    def __init__(self, home: Home, lock_wait: float = 600) -> None:
        self._home = home
        self._lock_wait = lock_wait

    def all(self) -> list[Marker]:
        """Return all markers in order of time."""
        return list(self.by_key().values())

    def add(
        self,
        text: str,
        priority: str = "normal",
        at: datetime | None = None,
        place: Place = FOR_ALL,
    ) -> Marker:
        require_choice("priority", priority, PRIORITIES)
        key, ts = os.urandom(8).hex(), storable_ts(at or datetime.now(UTC))
        follows = None
        if at is None:
            follows = tuple(other for other, marker in self.by_key().items() if marker.ts > ts)
        text = _checked_text(text)
        self.merge([MarkerEvent(ts, key, "add", text, priority, follows or None, place)])
        return self.by_key()[key]

    def change(
        self, marker_id: int, change: str, *, text: str | None = None, priority: str | None = None
    ) -> Marker:
        if change == "priority":
            require_choice("priority", priority, PRIORITIES)
        if change == "edit":
            text = _checked_text(text or "")
        before = self.by_key()
        key = next((key for key, marker in before.items() if marker.id == marker_id), None)
        if key is None:
            raise BadInput(f"No marker has the id {marker_id}. `lossless lll list` shows the ids.")
        # Later than its last event, even if the clock has stepped back or stood still.
        last = max(parse_ts(event.ts) for event in self.events() if event.marker == key)
        ts = storable_ts(max(datetime.now(UTC), last + datetime.resolution))
        self.merge([MarkerEvent(ts, key, change, text, priority)])
        return self.by_key().get(key, before[key])

    def merge(self, events: Iterable[MarkerEvent]) -> int:
        """Append the events that the file lacks. Returns how many."""
        with self.lock():
            existing = self.events()
            # Known by time, marker and kind alone, so that forgotten text does not return.
            known = set(map(_identity, existing))
            offered = _under_existing_keys(list(dict.fromkeys(events)), existing)
            lines = [event.to_line() for event in offered if _identity(event) not in known]
            if lines:
                Log(self._home).before_writing()
                append_lines(self._home.markers, [b"".join(lines)])
        return len(lines)

    def settle(self) -> None:
        """Write down the places that format 3 did not, so that they need not be sought again."""
        certain_before = format_ts(datetime.now(UTC) - _TIME_TO_IMPORT)
        found = lacking_places(Log(self._home), self.events())
        if certain := [x for x in found if x.place != FOR_ALL or x.ts < certain_before]:
            self.merge(certain)

    def lock(self) -> AbstractContextManager[None]:
        return locked(self._home.lock_file("lll"), self._lock_wait)

    def events(self) -> list[MarkerEvent]:
        content = read_bytes(self._home.markers) if self._home.exists() else b""
        return list(filter(None, map(event_on, content.split(b"\n"))))

    def by_key(self) -> dict[str, Marker]:
        events = self.events()
        markers: dict[str, Marker] = {}
        for event in events:
            if event.event == "add" and event.marker not in markers:
                text, priority = event.text or "", event.priority or "normal"
                markers[event.marker] = Marker(len(markers) + 1, event.ts, text, priority)
        for event in sorted(events, key=lambda event: event.ts):
            for key in markers.keys() & set(event.follows or ()):
                just_before = format_ts(parse_ts(event.ts) - datetime.resolution)
                markers[key] = markers[key]._replace(ts=min(markers[key].ts, just_before))
            if event.event != "add" and event.marker in markers:
                markers[event.marker] = changed(markers[event.marker], event)
        for event in (*events, *lacking_places(Log(self._home), events)):
            # A machine that lacked the prompt may have taken the marker to be for all.
            if event.place and event.place.project is not None and event.marker in markers:
                folder, repository, session = event.place
                markers[event.marker] = markers[event.marker]._replace(
                    project=repository or folder, folder=folder, session=session
                )
        removed = {event.marker for event in events if event.event == "remove"}
        keys = sorted(
            (key for key in markers if key not in removed), key=lambda key: markers[key].ts
        )
        following: dict[str | None, str] = {}  # by project
        for key in reversed(keys):
            marker = markers[key]
            ends = filter(None, map(following.get, (marker.project, None)))
            markers[key] = marker._replace(until=min(ends, default=None))
            following[marker.project] = marker.ts
        return {key: markers[key] for key in keys}


def _identity(event: MarkerEvent) -> tuple[str, str, str, bool]:
    return event.ts, event.marker, event.event, event.event == "place" and event.place == FOR_ALL


def changed(marker: Marker, event: MarkerEvent) -> Marker:
    return marker._replace(
        text=event.text or marker.text,
        priority=event.priority or marker.priority,
        done={"done": True, "reopen": False}.get(event.event, marker.done),
    )


def _under_existing_keys(
    events: list[MarkerEvent], existing: list[MarkerEvent]
) -> list[MarkerEvent]:
    # `forget` gives a marker a new key, so one redacted on either side is known by its time.
    existing_keys = {event.marker for event in existing}
    added_at = {event.ts: event for event in existing if event.event == "add"}
    keys = {}
    for event in events:
        twin = added_at.get(event.ts)
        if twin and event.event == "add" and event.marker not in existing_keys:
            texts = twin.text or "", event.text or ""
            if any(FORGOTTEN in text for text in texts) and _may_be_same(*texts):
                keys[event.marker] = twin.marker
    return [event._replace(marker=keys.get(event.marker, event.marker)) for event in events]


def _may_be_same(one: str, other: str) -> bool:
    # A marker that was forgotten whole may have been shorter than any secret.
    return FORGOTTEN in (one, other) or redaction.may_be_same(one, other)


class Stretch(NamedTuple):
    """It lasts until the next one starts."""

    start: str
    marker: int | None  # None while there is no topic
    set_as: str | None  # the text as it was typed, if adding the marker began the stretch


def stretches(markers: Mapping[str, Marker], events: list[MarkerEvent]) -> list[Stretch]:
    """Return when each marker was the topic, in order. A removed one never was."""
    found: list[Stretch] = []
    as_they_stand: dict[str, Marker] = {}
    open_ones: list[tuple[str, int]] = []  # the last is the topic

    def time_of(event: MarkerEvent) -> tuple[str, bool]:
        began = markers[event.marker].ts
        return (began, False) if event.event == "add" else (max(event.ts, began), True)

    for event in sorted((e for e in events if e.marker in markers), key=time_of):
        marker = as_they_stand.get(event.marker, markers[event.marker]._replace(done=False))
        marker = as_they_stand[event.marker] = changed(marker, event)
        entry = marker.ts, marker.id
        at = bisect_left(open_ones, entry)
        if open_ones[at : at + 1] == [entry]:
            del open_ones[at]
        if marker.may_be_the_topic:
            insort(open_ones, entry)
        topic = open_ones[-1][1] if open_ones else None
        if topic != (found[-1].marker if found else None):
            found.append(Stretch(time_of(event)[0], topic, event.text))
    return found
