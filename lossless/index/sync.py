"""Bringing the index level with the log, touching only the days that changed."""

import os
import time
import zlib
from typing import IO, NamedTuple

from lossless.errors import BadInput
from lossless.files import signature
from lossless.index import loading
from lossless.lll.markers import Markers
from lossless.log.days import Log, record_on
from lossless.record import Record, make_id, well_formed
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
    days = added = removed = 0
    sessions: set[str] = set()
    for name in names:
        if name == _MARKERS:
            _load_markers(db, log)
            continue
        day_added, day_removed = _load_day(db, log, name)
        if day_added or day_removed:
            days, added, removed = days + 1, added + day_added, removed + day_removed
            sessions |= loading.summarise_day(db, name)
    if sessions:
        loading.summarise_sessions(db, sessions)
    return Changes(days, added, removed)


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


def _load_day(db: Connection, log: Log, day: str) -> tuple[int, int]:
    row = db.execute("select * from files where name = ?", (day,)).fetchone()
    state, removed = FileState(*row[1:]) if row else FileState(), 0
    try:
        file = log.path(day).open("rb")
    except FileNotFoundError:
        _remember(db, day, None)
        return 0, loading.remove_day(db, day)
    with file:
        current = _settled_signature(os.fstat(file.fileno()))
        if not _only_grew(file, state):
            state, removed = FileState(), loading.remove_day(db, day)
            file.seek(0)
        state, added = _load_lines(db, day, file, state)
    _remember(db, day, state._replace(signature=current))
    return added, removed


def _only_grew(file: IO[bytes], state: FileState) -> bool:
    crc, left, chunk = 0, state.bytes, b"\n"
    while left and (chunk := file.read(min(left, _CHUNK_BYTES))):
        crc, left = zlib.crc32(chunk, crc), left - len(chunk)
    # A last line that had no ending may have been completed since.
    return not left and crc == state.crc and (chunk.endswith(b"\n") or not file.read(1))


def _load_lines(
    db: Connection, day: str, file: IO[bytes], state: FileState
) -> tuple[FileState, int]:
    _, size, number, crc, damaged = state
    midnight, added = make_id(day, 0), 0
    while lines := file.readlines(_CHUNK_BYTES):
        sound: list[tuple[int, Record, bytes]] = []
        for line in lines:
            number += 1
            try:
                sound.append((midnight | number, record_on(day, line), line))
            except BadInput:
                damaged += bool(line.strip())
        loading.insert(db, sound)
        chunk = b"".join(lines)
        size, crc, added = size + len(chunk), zlib.crc32(chunk, crc), added + len(sound)
        if not chunk.endswith(b"\n"):
            break  # a writer is in the middle of this line
    return FileState("", size, number, crc, damaged), added
