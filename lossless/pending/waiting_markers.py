"""`lll:` prompts whose marker the hook could not set at the time. No import would set it later."""

import os
from datetime import UTC, datetime
from hashlib import sha256

from lossless.config import Config
from lossless.lll.events import MarkerEvent
from lossless.lll.markers import Markers, marker_in, prompt_digest
from lossless.store.files import read_state, remove, write_state
from lossless.store.home import Home
from lossless.store.record import now_ts


def add(home: Home, prompt: str, session: str, folders: list[str]) -> None:
    """Keep a marker to set later.

    `folders` are to be checked against `exclude`, which may be unreadable just now.
    """
    state = {"prompt": prompt, "session": session, "folders": folders, "ts": now_ts()}
    name = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}-{os.getpid()}"
    write_state(home.cache("waiting", name), state)


def set_all(home: Home, config: Config, markers: Markers, model_prompts: set[str]) -> None:
    for path in sorted(home.index.glob("waiting/[!.]*")):
        state = read_state(path)
        marker = marker_in(state.get("prompt") or "")
        is_the_persons = marker and prompt_digest(state["prompt"]) not in model_prompts
        if marker and is_the_persons and not config.excludes_any(state["folders"]):
            # Other hooks may be setting it too. With the same key, it is added only once.
            key = sha256(path.name.encode()).hexdigest()[:16]
            markers.merge([MarkerEvent(state["ts"], key, "add", *marker)])
        remove(path)
