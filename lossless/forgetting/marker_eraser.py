"""Carrying out an order in lll.jsonl."""

import os

from lossless.forgetting.erasure import Erasure
from lossless.lll.events import MarkerEvent, Place, event_on
from lossless.lll.markers import Markers
from lossless.lll.prompts import HOOK_DELAY, marker_in
from lossless.log import conflict_copies
from lossless.log.days import Log
from lossless.store.files import read_bytes, replace_file
from lossless.store.home import Home
from lossless.store.record import FORGOTTEN, parse_ts


def erase(log: Log, erasure: Erasure) -> None:
    """Rewrite the marker events that the order changes. The caller holds the markers' lock."""
    home = log.home
    set_by_prompts = _set_by_forgotten_prompts(Markers(home).events(), erasure)
    # The copies go first, since it is the home's own file that tells which markers those are.
    for path in (*conflict_copies.of_file(home.markers), home.markers):
        before = read_bytes(path) if path.is_file() else b""
        lines = before.split(b"\n")
        events = list(map(event_on, lines))
        revised = _revised(list(filter(None, events)), erasure, set_by_prompts)
        for at, event in enumerate(events):
            if event is None:
                lines[at] = erasure.masked(lines[at])
            elif event in revised:
                lines[at] = revised[event].to_line().removesuffix(b"\n")
        if b"\n".join(lines) != before:
            replace_file(path.resolve(), b"\n".join(lines))


def count_changed(home: Home, erasure: Erasure) -> int:
    events = Markers(home).events()
    revised = _revised(events, erasure, _set_by_forgotten_prompts(events, erasure))
    return len({event.marker for event in revised})


def _set_by_forgotten_prompts(events: list[MarkerEvent], erasure: Erasure) -> dict[str, str]:
    """Return the key and text of each marker that a forgotten `lll:` prompt set."""
    typed_there = {x.marker for x in events if x.place and x.place.session in erasure.sessions}
    found = {x.marker: x.text or "" for x in events if x.event == "add" and x.marker in typed_there}
    for record in erasure.forgotten:
        marker = marker_in(record.text) if record.role == "user" else None
        if not marker:
            continue
        distances = {
            event: abs(parse_ts(event.ts) - parse_ts(record.ts))
            for event in events
            if event.event == "add" and (event.marker not in found or event.marker in typed_there)
        }
        # A run that was cut short may have done it already, and must not go on to a namesake.
        if any(e.text == FORGOTTEN and distances[e] < HOOK_DELAY for e in distances):
            distances = {e: distance for e, distance in distances.items() if distance < HOOK_DELAY}
        namesakes = [event for event in distances if event.text == marker[0]]
        if namesakes:
            found[min(namesakes, key=distances.__getitem__).marker] = marker[0]
    return found


def _revised(
    events: list[MarkerEvent], erasure: Erasure, set_by_prompts: dict[str, str]
) -> dict[MarkerEvent, MarkerEvent]:
    """Return the events that change, each with what it becomes."""
    in_a_project = {
        x.marker for x in events if x.place and x.place.project in erasure.order.folders
    }
    texts = {}
    for event in events:
        is_forgotten = event.marker in in_a_project or event.text == set_by_prompts.get(
            event.marker
        )
        if event.text not in (None, FORGOTTEN) and is_forgotten:
            texts[event] = FORGOTTEN
        elif event.text and erasure.of_marker(event.text) != event.text:
            texts[event] = erasure.of_marker(event.text)
    # An imported marker's key is a hash of its text, and would confirm a guess.
    keys = {event.marker: os.urandom(8).hex() for event in texts if event.event == "add"}
    revised = {}
    for event in events:
        place = event.place and Place._make(x and erasure.texts.redact(x) for x in event.place)
        after = event._replace(
            place=Place(FORGOTTEN) if place and event.marker in in_a_project else place,
            text=texts.get(event, event.text),
            marker=keys.get(event.marker, event.marker),
            follows=event.follows and tuple(keys.get(key, key) for key in event.follows),
        )
        if after != event:
            revised[event] = after
    return revised
