"""`lll:` prompts whose marker could not be set at the time. No import would set it later."""

import os
from collections.abc import Container
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from lossless.config import Config
from lossless.lll.events import MarkerEvent
from lossless.lll.markers import Markers
from lossless.lll.prompts import marker_in, place_in, prompt_digest
from lossless.log.days import Log
from lossless.pending import entries
from lossless.store.record import now_ts
from lossless.store.state import WAITING_MARKERS


def add(log: Log, prompt: str, session: str, folders: list[str]) -> None:
    """Keep a marker to set later.

    `folders` start with its project. They are to be checked against `exclude`, which may be
    unreadable just now.
    """
    entry = {"prompt": prompt, "session": session, "folders": folders, "ts": now_ts()}
    name = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}-{os.getpid()}"
    entries.add(log, WAITING_MARKERS, name, entry)


def set_one(log: Log, config: Config, path: Path, entry: entries.Entry) -> None:
    """Set an entry's marker, unless `exclude` covers the place where it was typed."""
    marker = marker_in(entry["prompt"] or "")
    if marker and not config.excludes_any(entry["folders"]):
        # A merge, or a run that was killed, may have set it. With the same key, it is added once.
        key = sha256(path.name.encode()).hexdigest()[:16]
        place = place_in(log, next(iter(entry["folders"]), ""), entry["session"] or None)
        event = MarkerEvent(entry["ts"], key, "add", *marker, place=place)
        Markers(log.home, log.lock_wait).merge([event])


def set_all(log: Log, config: Config, model_prompts: Container[str] = ()) -> None:
    """Set the waiting markers, except those of prompts that a model proves to have scheduled."""

    def set_if_typed(path: Path, entry: entries.Entry) -> None:
        if prompt_digest(entry["prompt"] or "") not in model_prompts:
            set_one(log, config, path, entry)

    entries.save_all(log, WAITING_MARKERS, set_if_typed)
    Markers(log.home, log.lock_wait).settle()
