"""Carrying out an order in every file but the index's databases. Doing it twice does no harm."""

import os
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from lossless.errors import BadInput, LosslessError
from lossless.forgetting.erasure import Erasure
from lossless.importers import cursors
from lossless.index.quick_decode import common_fields
from lossless.lll.events import MarkerEvent, event_on
from lossless.lll.markers import HOOK_DELAY, Markers, marker_in
from lossless.log import blobs, conflict_copies
from lossless.log.days import Log, parsed
from lossless.log.ledger import DayLedger
from lossless.log.origins import Origins
from lossless.log.redaction import FORGOTTEN
from lossless.log.rejected import CAUSES_FILE, INPUT_FILE
from lossless.store import failures
from lossless.store.files import (
    read_bytes,
    read_objects,
    read_state,
    remove,
    replace_file,
    write_state,
)
from lossless.store.home import Home
from lossless.store.record import Record, json_line, parse_ts, split_id


def erase(log: Log, erasure: Erasure) -> None:
    """Carry out the order in every file but the index's databases.

    The caller holds the log's lock and that of the markers.
    """
    home = log.home
    for folder in (
        home.root,
        home.log,
        home.blobs,
        home.rejected,
        home.ledger,
        *home.index.glob("*/"),
    ):
        for draft in folder.glob(".*.draft"):
            draft.unlink(missing_ok=True)
    for copy in conflict_copies.of_file(home.unfinished_forget):
        remove(copy)
    _erase_for_the_proxy(log, erasure)
    _erase_markers(home, erasure)
    rejected = [
        home.rejected / INPUT_FILE,
        home.rejected / CAUSES_FILE,
        *conflict_copies.of_rejected(home),
    ]
    log.rejected.mask(rejected, erasure.masked, erasure.of_message)
    _erase_notes_to_self(log, erasure)
    Origins(home).keep_only(
        lambda file, session: (
            session not in erasure.order.sessions
            and not any(text in file or text in session for text in erasure.order.texts)
        )
    )
    _erase_blobs(log, erasure)
    for copy in conflict_copies.of_days(home):
        # One that cannot be changed is named afterwards, and must not stop the rest.
        with suppress(LosslessError, OSError):
            _rewrite(copy, lambda line: _of_copied_line(line, erasure))
    _mask_damaged_lines(log, erasure)
    # The records come last: until then, a second run still knows what to look for.
    for day, ids in groupby(erasure.all_changes, lambda record_id: split_id(record_id)[0]):
        changes = {record_id: erasure.all_changes[record_id] for record_id in ids}
        after = (changes[i].after if i in changes else record for i, record in log.records(day))
        DayLedger(home, day).rewrite(after, outdated=[each.before for each in changes.values()])
        log.replace_lines(
            day, {split_id(i)[1]: each.after.to_line() for i, each in changes.items()}
        )
    cursors.drop_useless(log, check_log=True)


def _rewrite(path: Path, change: Callable[[bytes], bytes]) -> None:
    before = read_bytes(path)
    after = b"\n".join(map(change, before.split(b"\n")))
    if after != before:
        replace_file(path, after)


def _of_copied_line(line: bytes, erasure: Erasure) -> bytes:
    try:
        record = Record.from_line(line)
    except BadInput:
        return erasure.masked(line)
    after = erasure.of_copy(record)
    return line if after == record else after.to_line().removesuffix(b"\n")


def _mask_damaged_lines(log: Log, erasure: Erasure) -> None:
    for day in log.days():
        damaged = {
            number: line
            for number, line in log.lines(day)
            if not common_fields(line, day) and not any(parsed(day, [(number, line)]))
        }
        masked = {number: erasure.masked(line) for number, line in damaged.items()}
        if masked != damaged:
            log.replace_lines(day, masked)


def _erase_blobs(log: Log, erasure: Erasure) -> None:
    """Delete the blobs that only forgotten records refer to."""
    names = {name for record in erasure.forgotten for name in blobs.named_by(record)}
    if not names:
        return
    for record_id, record in log.records_containing(["[blobs/"]):
        if record_id not in erasure.changes:
            names.difference_update(blobs.named_by(record))
    digests = tuple(name.partition(".")[0] for name in names)
    for path in (*(log.home.blobs / name for name in names), *conflict_copies.of_blobs(log.home)):
        if path.name.startswith(digests):
            path.unlink(missing_ok=True)


def _erase_for_the_proxy(log: Log, erasure: Erasure) -> None:
    """Erase from the proxy's additions to earlier messages, and from its unsaved turns."""
    has_markers = count_changed_markers(log.home, erasure)
    for path in log.home.index.glob("additions/*"):
        kept = [
            json_line(each)
            for each in read_objects(path)
            if not any(line in erasure.changes for line in each.get("ids", ()))
            and each.get("session") not in erasure.order.sessions
            and erasure.of_message(each.get("text", "")) == each.get("text")
            and not (has_markers and each.get("has_topic"))
        ]
        replace_file(path, b"".join(kept)) if kept else remove(path)
    for path in log.home.index.glob("outbox/*"):
        if state := read_state(path):
            records = map(Record._make, state["records"])
            left = (each for each in records if each.session not in erasure.order.sessions)
            write_state(path, state | {"records": list(map(erasure.of_copy, left))})


def _erase_notes_to_self(log: Log, erasure: Erasure) -> None:
    # The hook notes the prompt in progress, markers that have to wait, and failures.
    failures.rewrite(log.home, erasure.of_message)
    texts = {record.text.strip() for record in erasure.forgotten}
    for path in (*log.home.index.glob("live/*"), *log.home.index.glob("waiting/*")):
        state = read_state(path)
        prompt = state.get("prompt") or ""
        is_forgotten = prompt.strip() in texts or state.get("session") in erasure.order.sessions
        if not state:
            remove(path)
        elif is_forgotten or erasure.of_message(prompt) != prompt:
            write_state(path, state | {"prompt": None})


def _erase_markers(home: Home, erasure: Erasure) -> None:
    """Rewrite the marker events that the order changes. The caller holds the markers' lock."""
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


def count_changed_markers(home: Home, erasure: Erasure) -> int:
    events = Markers(home).events()
    revised = _revised(events, erasure, _set_by_forgotten_prompts(events, erasure))
    return len({event.marker for event in revised})


def _set_by_forgotten_prompts(events: list[MarkerEvent], erasure: Erasure) -> dict[str, str]:
    """Return the key and text of each marker that a forgotten `lll:` prompt set."""
    found: dict[str, str] = {}
    for record in erasure.forgotten:
        marker = marker_in(record.text) if record.role == "user" else None
        if not marker:
            continue
        distances = {
            event: abs(parse_ts(event.ts) - parse_ts(record.ts))
            for event in events
            if event.event == "add" and event.marker not in found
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
    texts = {}
    for event in events:
        if event.text and event.text == set_by_prompts.get(event.marker):
            texts[event] = FORGOTTEN
        elif event.text and erasure.of_marker(event.text) != event.text:
            texts[event] = erasure.of_marker(event.text)
    # An imported marker's key is a hash of its text, and would confirm a guess.
    keys = {event.marker: os.urandom(8).hex() for event in texts if event.event == "add"}
    revised = {}
    for event in events:
        after = event._replace(
            text=texts.get(event, event.text),
            marker=keys.get(event.marker, event.marker),
            follows=event.follows and tuple(keys.get(key, key) for key in event.follows),
        )
        if after != event:
            revised[event] = after
    return revised
