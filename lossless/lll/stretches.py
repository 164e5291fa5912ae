"""When each marker was the current topic."""

from bisect import bisect_left, insort
from collections.abc import Mapping
from typing import NamedTuple

from lossless.lll.events import Event
from lossless.lll.markers import Marker, changed


class Stretch(NamedTuple):
    """It lasts until the next one starts."""

    start: str
    marker: int | None  # None while there is no topic
    set_as: str | None  # the text as it was typed, if adding the marker began the stretch


def stretches(markers: Mapping[str, Marker], events: list[Event]) -> list[Stretch]:
    """In order of time. `markers` are by their keys; a removed one was never the topic."""
    found: list[Stretch] = []
    as_they_stand: dict[str, Marker] = {}
    open_ones: list[tuple[str, int]] = []  # the last is the topic

    def time_of(event: Event) -> tuple[str, bool]:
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
