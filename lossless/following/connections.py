"""Where a connected assistant keeps its transcripts, and since when they are to be saved."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from lossless import assistants
from lossless.assistants.base import HookedAssistant, TranscriptLayout
from lossless.store import state
from lossless.store.files import append_lines, read_objects
from lossless.store.home import Home
from lossless.store.record import format_ts, is_real_timestamp, json_line, parse_ts

_FLAT = TranscriptLayout("")
# Formats 1 and 2 did not name a connection's assistant, and knew only these.
_BY_FOLDER = {"projects": "claude-code", "sessions": "codex", "tmp": "gemini"}
# How far back a hook that finds no connection takes it to reach: as far as its own transcript
# needs, or as far as an earlier hook that could not write it down.
_FIRST_HOOK_SECONDS = 3600


class Transcript(NamedTuple):
    written: float
    changed: float  # in any way, so that a file restored with its old time counts too
    path: str


class Connection(NamedTuple):
    folder: Path
    since: float | None  # None once the person has disconnected
    assistant: str | None

    def transcripts(self, changed_after: float = 0) -> Iterator[Transcript]:
        """Yield those that were written to while the assistant was connected."""
        if self.since is None:
            return
        layout = _FLAT
        if self.assistant and self.assistant in assistants.HOOKED:
            layout = assistants.hooked(self.assistant).layout
        folders = level = [str(self.folder)]
        for pattern in layout.levels:
            entries = (entry for folder in level for entry in _entries(folder))
            level = [x.path for x in entries if re.fullmatch(pattern, x.name) and x.is_dir()]
            folders = folders + level
        is_a_transcript = re.compile(layout.files).fullmatch
        for entry in (entry for folder in folders for entry in _entries(folder)):
            if not is_a_transcript(entry.name):
                continue
            with suppress(OSError):
                has_a_log = entry.name.endswith(".db") and os.path.exists(f"{entry.path}-wal")
                stat = os.stat(f"{entry.path}-wal") if has_a_log else entry.stat()
                if stat.st_mtime >= self.since and stat.st_ctime >= changed_after:
                    yield Transcript(stat.st_mtime, stat.st_ctime, entry.path)


def subagent_transcripts(transcript: str, changed_after: float = 0) -> list[Path]:
    paths = []
    for parent, _, names in os.walk(os.path.join(os.path.splitext(transcript)[0], "subagents")):
        for path in (os.path.join(parent, name) for name in names if name.endswith(".jsonl")):
            with suppress(OSError):
                if os.path.getctime(path) >= changed_after:
                    paths.append(Path(path))
    return sorted(paths)


def load(home: Home) -> dict[Path, Connection]:
    """Return the latest entry for each folder."""
    connections = {}
    for entry in read_objects(home.path(state.CONNECTIONS)):
        if isinstance(entry.get("folder"), str):
            is_connected = is_real_timestamp(entry.get("since"))
            since = parse_ts(entry["since"]).timestamp() if is_connected else None
            folder = Path(entry["folder"])
            is_any_tmp = folder.name == "tmp" and folder.parent.name != ".gemini"
            assistant = entry.get("assistant", None if is_any_tmp else _BY_FOLDER.get(folder.name))
            connections[folder] = Connection(folder, since, assistant)
    return connections


def save(home: Home, connection: Connection) -> None:
    since = connection.since and format_ts(datetime.fromtimestamp(connection.since, UTC))
    entry = connection._asdict() | {"folder": str(connection.folder), "since": since}
    append_lines(home.path(state.CONNECTIONS), [json_line(entry)])


def shown_by(home: Home, assistant: HookedAssistant, transcript: Path) -> Connection | None:
    """Return the connection that a hook for this transcript proves, unless the home knows it."""
    history = assistant.layout.folder_of(transcript)
    folder = history or transcript.parent
    known = load(home)
    if folder in known:
        # A session that was open when the person disconnected still runs its hooks.
        return None
    since = time.time()
    with suppress(OSError):
        since = max(os.path.getmtime(transcript) - 0.001, since - _FIRST_HOOK_SECONDS)
    with suppress(OSError):
        if not known:  # a full disk still lets an empty file be made
            since = min(since, os.path.getmtime(home.path(state.CONNECTIONS)) - _FIRST_HOOK_SECONDS)
    return Connection(folder, since, assistant.name if history else None)


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
