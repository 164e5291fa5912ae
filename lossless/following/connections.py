"""Where a connected assistant keeps its transcripts, and since when they are to be saved."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from lossless.files import append_lines, read_objects
from lossless.home import Home
from lossless.record import format_ts, is_real_timestamp, json_line, parse_ts

# By the name of an assistant's folder: which it is, and where under it the transcripts lie.
_LAYOUTS = {
    "projects": ("claude-code", ["*"]),
    "sessions": ("codex", ["*", "*", "*"]),
    "tmp": ("gemini", ["*", "chats", "*"]),
}
ASSISTANTS = [assistant for assistant, _ in _LAYOUTS.values()]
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

    @property
    def assistant(self) -> str | None:
        return _layout_of(self.folder)[0]

    def transcripts(self, changed_after: float = 0) -> Iterator[Transcript]:
        """Those that were written to while the assistant was connected."""
        if self.since is None:
            return
        folders = level = [str(self.folder)]
        for name in _layout_of(self.folder)[1]:
            entries = (entry for folder in level for entry in _entries(folder))
            level = [
                entry.path for entry in entries if name in ("*", entry.name) and entry.is_dir()
            ]
            folders = folders + level
        for folder in folders:
            for entry in _entries(folder):
                if not entry.name.endswith(".jsonl"):
                    continue
                with suppress(OSError):
                    stat = entry.stat()
                    if stat.st_mtime >= self.since and stat.st_ctime >= changed_after:
                        yield Transcript(stat.st_mtime, stat.st_ctime, entry.path)


def _layout_of(folder: Path) -> tuple[str | None, list[str]]:
    is_any_tmp = folder.name == "tmp" and folder.parent.name != ".gemini"
    return (None, []) if is_any_tmp else _LAYOUTS.get(folder.name, (None, []))


def subagent_transcripts(transcript: str, changed_after: float = 0) -> list[Path]:
    paths = []
    for parent, _, names in os.walk(os.path.join(os.path.splitext(transcript)[0], "subagents")):
        for path in (os.path.join(parent, name) for name in names if name.endswith(".jsonl")):
            with suppress(OSError):
                if os.path.getctime(path) >= changed_after:
                    paths.append(Path(path))
    return sorted(paths)


def load(home: Home) -> dict[Path, Connection]:
    """The latest entry for each folder."""
    connections = {}
    for entry in read_objects(home.connections):
        if isinstance(entry.get("folder"), str):
            is_connected = is_real_timestamp(entry.get("since"))
            since = parse_ts(entry["since"]).timestamp() if is_connected else None
            connections[Path(entry["folder"])] = Connection(Path(entry["folder"]), since)
    return connections


def save(home: Home, connection: Connection) -> None:
    since = connection.since and format_ts(datetime.fromtimestamp(connection.since, UTC))
    append_lines(home.connections, [json_line({"folder": str(connection.folder), "since": since})])


def shown_by(home: Home, transcript: Path) -> Connection | None:
    """The connection that a hook for this transcript proves, unless the home knows of it."""
    parents = enumerate(transcript.parents[:4])
    roots = (parent for depth, parent in parents if 0 < depth <= len(_layout_of(parent)[1]))
    folder = next(roots, transcript.parent)
    known = load(home)
    if folder in known:
        # A session that was open when the person disconnected still runs its hooks.
        return None
    since = time.time()
    with suppress(OSError):
        since = max(os.path.getmtime(transcript) - 0.001, since - _FIRST_HOOK_SECONDS)
    with suppress(OSError):
        if not known:  # a full disk still lets an empty file be made
            since = min(since, os.path.getmtime(home.connections) - _FIRST_HOOK_SECONDS)
    return Connection(folder, since)


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
