"""Saving transcripts: the hook's own, and any other that an earlier hook could not save.

Nothing notes that a transcript is unsaved, since a full disk could not keep that either. The
transcripts are compared with their cursors instead.
"""

import os
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lossless import assistants
from lossless.config import Config
from lossless.errors import LosslessError
from lossless.following import connections
from lossless.following.connections import Connection
from lossless.importers import file_age, formats
from lossless.importers.cursors import Cursor
from lossless.importers.source import Source
from lossless.importers.storing import Storer
from lossless.log.claims import DayMark
from lossless.log.days import Log
from lossless.store import state
from lossless.store.files import read_state, signature, write_state

# File times are coarser than the clock.
_CLOCK_SLACK_SECONDS = 2
_SUBAGENT_SECONDS = 86400


class CatchUp:
    def __init__(self, log: Log, config: Config, deadline: float | None = None) -> None:
        """Work stops at the monotonic deadline, and the rest is left for the next time."""
        self._log = log
        self._config = config
        self._deadline = deadline
        self._storer = Storer(log, config)
        self._handled: set[Path] = set()
        self._incomplete: set[Path] = set()
        self._days: set[str] = set()
        self._cursors_at_first = _state_of_cursors(log)
        self.report = self._storer.report
        self.has_backlog = False
        self.model_prompts: set[str] = set()
        self.compacted = ""  # when the hook's own session last was

    def save_session(self, transcript: Path, *, is_over: bool) -> None:
        """Save the transcript that a hook was given, and those of its subagents."""
        if transcript.is_file():  # a new session has none until its first line
            self._save(transcript, is_over=is_over, is_named=True)
        for path in connections.subagent_transcripts(str(transcript)):
            self._save(path, is_over=is_over)

    def save_the_rest(
        self, *, thorough: bool, unsaved: Connection | None = None, trusts_cursors: bool = False
    ) -> None:
        """Look at what has changed since the last look or, if `thorough`, at everything.

        `unsaved` is a connection that the home could not write down. A caller that is thorough
        now and then `trusts_cursors` in between, or each busy session would cost it a full look.
        """
        home, started = self._log.home, time.time()
        known = [*connections.load(home).values(), *filter(None, [unsaved])]
        last_look = {} if thorough else read_state(home.path(state.LAST_SWEEP))
        if trusts_cursors:
            last_look["cursors"] = self._cursors_at_first
        if not self._is_still_valid(last_look, known):
            last_look = {"at": 0, "incomplete": [], "days": {}}
        changed = transcripts(known, last_look["at"] - _CLOCK_SLACK_SECONDS)
        waiting = {*map(Path, last_look["incomplete"]), *changed} - self._handled
        # The oldest are deleted first, and a fork should not be read before its original.
        for path in file_age.oldest_first(filter(Path.is_file, waiting)):
            with self._storer.reporting(str(path)):
                self._save(path, is_over=True)
        marks = {day: DayMark(*mark) for day, mark in last_look["days"].items()}
        for day in self._days | marks.keys():
            if day not in marks or marks[day].signature != self._log.signature(day):
                marks[day] = DayMark.of(self._log, day)
        incomplete = sorted(map(str, self._incomplete))
        look = {"at": started, "connections": repr(known), "incomplete": incomplete, "days": marks}
        look["cursors"] = _state_of_cursors(self._log)
        with suppress(LosslessError):
            write_state(home.path_to_write(state.LAST_SWEEP), look)

    def _is_still_valid(self, look: dict[str, Any], known: list[Connection]) -> bool:
        """Return whether what was saved at the time of this look is saved still."""
        if look.get("connections") != repr(known) or look["at"] > time.time():
            return False
        if look.get("cursors") != self._cursors_at_first:
            return False
        return all(DayMark(*mark).is_valid(self._log, day) for day, mark in look["days"].items())

    def _save(self, path: Path, *, is_over: bool, is_named: bool = False) -> None:
        self._handled.add(path)
        if self._config.excludes(str(path)):
            return
        self._incomplete.add(path)
        cursor = Cursor(self._log, self._config, path)
        self.model_prompts |= cursor.model_prompts
        self._days |= cursor.days
        if is_named:
            self.compacted = cursor.compacted
        if _has_nothing_new(cursor):
            self._incomplete.remove(path)
            return
        if self._deadline and time.monotonic() > self._deadline:
            self.has_backlog = True
            return
        source = Source.of_file(path, followed=True)
        known = formats.detect(source, assistants.transcript_formats(path))
        if known is None:
            if is_named and "\n" in source.head.lstrip():
                self._storer.add_problem(source.name, "It is not a transcript in a known format.")
            cursor.mark_no_transcript()
            self._incomplete.remove(path)
            return
        bookmark = cursor.bookmark()
        if known.read:  # a database, which also holds what was said before the connection
            connection = connections.load(self._log.home).get(path.parent)
            bookmark.since = (connection and connection.since) or time.time()
        try:
            reached_end = self._storer.store(
                source, known, bookmark, cursor, is_over=is_over, deadline=self._deadline
            )
        finally:
            self.model_prompts |= bookmark.model_prompts
        self._days.update(bookmark.claims.marks)
        if is_named:
            self.compacted = bookmark.compacted
        if not reached_end:
            self.has_backlog = True
        elif not bookmark.is_waiting:
            self._incomplete.remove(path)


def transcripts(known: Iterable[Connection], changed_after: float = 0) -> list[Path]:
    """Return those that have changed since then, with their subagents', in the order of writing."""
    # A subagent can go on for a while after its session's last line.
    earliest = changed_after - _SUBAGENT_SECONDS
    paths = []
    for _, changed, name in sorted(found for each in known for found in each.transcripts(earliest)):
        if changed >= changed_after:
            paths.append(Path(name))
        paths += connections.subagent_transcripts(name, changed_after)
    return paths


def unsaved(log: Log, config: Config) -> list[Path]:
    """Return the transcripts of connected assistants that have changed since they were saved."""
    return [
        path
        for path in transcripts(connections.load(log.home).values())
        if not config.excludes(str(path)) and not _has_nothing_new(Cursor(log, config, path))
    ]


def _has_nothing_new(cursor: Cursor) -> bool:
    return cursor.is_current or cursor.is_no_transcript


def _state_of_cursors(log: Log) -> int:
    """Return a number that changes when any cursor is written, damaged or removed."""
    checksum = 0
    with suppress(OSError), os.scandir(log.home.path(state.CURSORS)) as files:
        for file in files:
            checksum ^= zlib.crc32(f"{file.name} {signature(file.stat())}".encode())
    return checksum
