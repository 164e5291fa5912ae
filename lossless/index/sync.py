"""Bringing the index level with the log, touching only the days that changed."""

import os
import time
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from lossless.files import signature
from lossless.index import loading, rollups
from lossless.lll.markers import Markers
from lossless.log.days import Log
from lossless.record import id_bounds, make_id, well_formed
from lossless.sqlite import Connection

_CHUNK_BYTES = 2 << 20
_MARKERS = "lll"


class FileState(NamedTuple):
    """What the index holds of a file. The checksum tells a longer file from a rewritten one."""

    signature: str = ""
    bytes: int = 0
    lines: int = 0
    crc: int = 0
    damaged: int = 0


class Changes(NamedTuple):
    days: int = 0
    added: int = 0
    removed: int = 0


class _DayChange(NamedTuple):
    added: int
    removed: int
    new_ids: tuple[int, int]
    sessions: set[str]


def _settled_signature(stat: os.stat_result) -> str:
    """Empty for a file so fresh that another write could leave its times as they are."""
    tick = 2.0 if stat.st_ctime_ns % 10**9 == 0 else 0.02
    return "" if abs(time.time() - stat.st_ctime) < tick else signature(stat)


def stale_files(db: Connection, log: Log) -> list[str]:
    """The days, and the marker file, that are new, gone or not as the index last saw them."""
    known = dict(db.execute("select name, signature from files"))
    folder = str(log.home.log)
    paths = {day: f"{folder}/{day}.jsonl" for day in log.days()} | {_MARKERS: str(log.home.markers)}
    stale = []
    for name, path in paths.items():
        try:
            current = signature(os.stat(path))
        except FileNotFoundError:
            continue
        if known.pop(name, None) != current:
            stale.append(name)
    return sorted([*stale, *known])


def apply(db: Connection, log: Log, names: list[str]) -> Changes:
    """The caller holds the index's lock and an open transaction."""
    loading.prepare(db)
    if _MARKERS in names:
        _load_markers(db, log)
    days = [_load_day(db, log, name) for name in names if name != _MARKERS]
    if days := [day for day in days if day.added or day.removed]:
        loading.add_words(db, [day.new_ids for day in days if day.added])
        rollups.summarise_sessions(db, set().union(*(day.sessions for day in days)))
    return Changes(len(days), sum(day.added for day in days), sum(day.removed for day in days))


def _remember(db: Connection, name: str, state: FileState | None) -> None:
    db.execute("delete from files where name = ?", (name,))
    if state:
        db.execute("insert into files values (?, ?, ?, ?, ?, ?)", (name, *state))


def _load_markers(db: Connection, log: Log) -> None:
    path = log.home.markers
    _remember(db, _MARKERS, FileState(_settled_signature(path.stat())) if path.exists() else None)
    markers = [m._replace(text=well_formed(m.text)) for m in Markers(log.home).all()]
    db.execute("delete from markers")
    db.executemany("insert into markers values (?, ?, ?, ?, ?, ?)", markers)


def _load_day(db: Connection, log: Log, day: str) -> _DayChange:
    row = db.execute("select * from files where name = ?", (day,)).fetchone()
    old, added, removed, all_rows = FileState(*row[1:]) if row else FileState(), 0, 0, None
    try:
        file = log.path(day).open("rb")
    except FileNotFoundError:
        _remember(db, day, None)
        removed = loading.remove_day(db, day)
    else:
        with file:
            current = _settled_signature(os.fstat(file.fileno()))
            if not _only_grew(file, old):
                old, removed = FileState(), loading.remove_day(db, day)
                file.seek(0)
            new = old
            for state, rows in _load_lines(db, day, file, old):
                new = state
                all_rows = rows if not (old.lines or added) else None
                added += len(rows)
        _remember(db, day, new._replace(signature=current))
    sessions = rollups.summarise_day(db, day, all_rows) if added or removed else set()
    return _DayChange(added, removed, (make_id(day, old.lines + 1), id_bounds(day)[1]), sessions)


def _only_grew(file: IO[bytes], state: FileState) -> bool:
    crc, left, chunk = 0, state.bytes, b"\n"
    while left and (chunk := file.read(min(left, _CHUNK_BYTES))):
        crc, left = zlib.crc32(chunk, crc), left - len(chunk)
    # A last line that had no ending may have been completed since.
    return not left and crc == state.crc and (chunk.endswith(b"\n") or not file.read(1))


def _load_lines(
    db: Connection, day: str, file: IO[bytes], state: FileState
) -> Iterator[tuple[FileState, list[loading.Row]]]:
    """A chunk at a time, so that memory is bounded however long the day."""
    _, size, number, crc, damaged = state
    while lines := file.readlines(_CHUNK_BYTES):
        rows, unsound = loading.insert(db, day, make_id(day, number + 1), lines)
        chunk = b"".join(lines)
        size, number, damaged = size + len(chunk), number + len(lines), damaged + unsound
        crc = zlib.crc32(chunk, crc)
        yield FileState("", size, number, crc, damaged), rows
        if not chunk.endswith(b"\n"):
            return  # a writer is in the middle of this line
