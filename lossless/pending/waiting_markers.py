"""`lll:` and `pin:` prompts that could not be acted on at the time. No import would do it later.

A marker waits for a lock or for the settings, and a pin for its line to be saved.
"""

import os
from collections.abc import Container
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from lossless import limits
from lossless.config import Config
from lossless.lll import pinning
from lossless.lll.commands import Command, command_in
from lossless.lll.events import MarkerEvent
from lossless.lll.markers import Markers
from lossless.lll.prompts import marker_in, place_in, prompt_digest
from lossless.log.days import Log
from lossless.pending import entries
from lossless.store.record import now_ts
from lossless.store.state import WAITING_MARKERS


def add(log: Log, prompt: str, session: str, folders: list[str]) -> None:
    """Keep a marker or a pin to set later.

    `folders` start with its project. They are to be checked against `exclude`, which may be
    unreadable just now.
    """
    entry = {"prompt": prompt, "session": session, "folders": folders, "ts": now_ts()}
    name = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}-{os.getpid()}"
    entries.add(log, WAITING_MARKERS, name, entry)


def set_one(log: Log, config: Config, path: Path, entry: entries.Entry) -> bool:
    """Set its marker or pin, unless `exclude` covers its place. Return False if it must wait."""
    prompt = entry["prompt"] or ""
    if config.excludes_any(entry["folders"]):
        return True
    if command_in(prompt) is Command.PIN and len(prompt) <= limits.PINNED_CHARS:
        return pinning.pin_a_prompt(log, prompt, entry["session"], entry["ts"])
    if marker := marker_in(prompt):
        # A merge, or a run that was killed, may have set it. With the same key, it is added once.
        key = sha256(path.name.encode()).hexdigest()[:16]
        place = place_in(log, next(iter(entry["folders"]), ""), entry["session"] or None)
        event = MarkerEvent(entry["ts"], key, "add", *marker, place=place)
        Markers(log.home, log.lock_wait).merge([event])
    return True


def set_all(log: Log, config: Config, model_prompts: Container[str] = ()) -> None:
    """Set the waiting markers, except those of prompts that a model proves to have scheduled."""

    def set_if_typed(path: Path, entry: entries.Entry) -> bool:
        is_scheduled = prompt_digest(entry["prompt"] or "") in model_prompts
        return is_scheduled or set_one(log, config, path, entry)

    entries.save_all(log, WAITING_MARKERS, set_if_typed)
    Markers(log.home, log.lock_wait).settle()
