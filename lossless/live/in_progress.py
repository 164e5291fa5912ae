"""What the hook knows of conversations in progress, kept for itself and for the MCP server."""

import time
from contextlib import suppress
from hashlib import sha256
from typing import Any

from lossless.store import state
from lossless.store.files import read_state, write_state
from lossless.store.home import Home
from lossless.store.record import exact_bytes

# A session that was killed never says that it ended.
_IN_PROGRESS_SECONDS = 6 * 3600
_KEPT_SECONDS = 30 * 86400


class LiveSession:
    def __init__(self, home: Home, session: str) -> None:
        self._path = home.path_to_write(
            state.LIVE_SESSIONS, sha256(exact_bytes(session)).hexdigest()[:32]
        )
        self.state: dict[str, Any] = read_state(self._path) | {"session": session}

    def save(self) -> None:
        write_state(self._path, self.state)

    def end(self) -> None:
        self._path.unlink(missing_ok=True)
        for other in self._path.parent.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - other.stat().st_mtime > _KEPT_SECONDS:
                    other.unlink()


def in_progress(home: Home, folder: str | None, session: str | None = None) -> dict[str, Any]:
    """Return this session's state, or else that of the one prompted last, best in this folder."""
    states = [read_state(path) for path in home.files(state.LIVE_SESSIONS)]
    recent = [each for each in states if time.time() - each.get("at", 0) < _IN_PROGRESS_SECONDS]
    named = [each for each in states if session and "at" in each and each["session"] == session]
    return max(
        named or recent, key=lambda each: (each.get("cwd") == folder, each["at"]), default={}
    )
