"""origins.jsonl: which files each session was read from, and in which time zones.

The first lets `exclude` name a file that was imported earlier. The second lets an import know a
time without a zone again, after `timezone` has changed.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from lossless.store.files import append_lines, read_objects, replace_file
from lossless.store.record import json_line


class Origins:
    """Every method that writes expects the log's lock to be held."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @property
    def sessions_by_file(self) -> dict[str, set[str]]:
        return self._stored[0]

    @property
    def zones(self) -> set[str]:
        return self._stored[1]

    def note_sessions(self, file: str, sessions: Iterable[str]) -> None:
        new = set(sessions) - self.sessions_by_file.get(file, set())
        if new:
            append_lines(self._path, [json_line({"file": file, "sessions": sorted(new)})])
            self.sessions_by_file.setdefault(file, set()).update(new)

    def note_zone(self, zone: str) -> None:
        if zone not in self.zones:
            append_lines(self._path, [json_line({"zone": zone})])
            self.zones.add(zone)

    def keep_only(self, is_kept: Callable[[str, str], bool]) -> None:
        """Rewrite the file with only the pairs of a file and a session that pass, for `forget`."""
        entries: list[dict[str, Any]] = [{"zone": zone} for zone in sorted(self.zones)]
        for file, sessions in self.sessions_by_file.items():
            if kept := sorted(session for session in sessions if is_kept(file, session)):
                entries.append({"file": file, "sessions": kept})
        if self._path.exists():
            replace_file(self._path, b"".join(map(json_line, entries)))

    @cached_property
    def _stored(self) -> tuple[dict[str, set[str]], set[str]]:
        files: dict[str, set[str]] = {}
        zones = set()
        for entry in read_objects(self._path):
            if isinstance(entry.get("file"), str) and isinstance(entry.get("sessions"), list):
                files.setdefault(entry["file"], set()).update(map(str, entry["sessions"]))
            elif isinstance(entry.get("zone"), str):
                zones.add(entry["zone"])
        return files, zones
