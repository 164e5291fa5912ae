"""Bringing the index level with the log, touching only the days that changed."""

import io
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from xxhash import xxh3_64

from lossless.config import Config
from lossless.index import actions, companion_tables, loading, mention_table, rollups, secret_table
from lossless.index.faults import Faults
from lossless.lll.markers import Markers, by_project, stretches
from lossless.log.days import Log
from lossless.store.files import signature
from lossless.store.record import (
    QUEUED_ON_LINE,
    SENT_PREFIX,
    id_bounds,
    is_day,
    json_line,
    make_id,
    superseded,
    well_formed,
)
from lossless.store.sqlite import Connection, DatabaseError

if TYPE_CHECKING:
    from lossless.index.helper_process import Collect

_CHUNK_BYTES = 2 << 20
_WORTH_A_HELPER_BYTES = 4 << 20
_MARKERS = "lll"
_SENT = json_line(SENT_PREFIX)[:-2]


class FileState(NamedTuple):
    """What the index holds of a file. The checksum tells a longer file from a rewritten one."""

    signature: str = ""
    bytes: int = 0
    lines: int = 0
    checksum: str = xxh3_64().hexdigest()
    damaged: int = 0


class Changes(NamedTuple):
    days: int = 0
    added: int = 0
    removed: int = 0
    shortened: tuple[str, ...] = ()  # days that have fewer lines than they had


class _DayChange(NamedTuple):
    new_ids: list[tuple[int, int]]
    removed: int
    sessions: set[str]
    is_shorter: bool
    first_read: int  # an id


def _settled_signature(stat: os.stat_result) -> str:
    """Return a file's signature, or "" if it is so fresh that a write could leave it the same."""
    tick = 2.0 if stat.st_ctime_ns % 10**9 == 0 else 0.02
    return "" if abs(time.time() - stat.st_ctime) < tick else signature(stat)


def stale_files(db: Connection, log: Log) -> list[str]:
    """Return the days, and the marker file, that are new, gone or changed."""
    known = dict(db.execute("select name, signature from files"))
    if not all(isinstance(name, str) and (name == _MARKERS or is_day(name)) for name in known):
        raise DatabaseError("the table of files is malformed")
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


def apply(db: Connection, log: Log, config: Config | None, names: list[str]) -> Changes:
    """Bring the changed files into the index.

    The caller holds the index's lock and an open transaction.
    """
    if config is None or not _is_a_large_rebuild(db, log, names):
        return _apply(db, log, config, names, None)
    from lossless.index import helper_process

    with helper_process.started(log, config) as collect:
        return _apply(db, log, config, names, collect)


def _is_a_large_rebuild(db: Connection, log: Log, names: list[str]) -> bool:
    if (os.cpu_count() or 1) < 2 or db.execute("select 1 from files").fetchone():
        return False
    size = 0
    for name in names:
        with suppress(OSError):
            size += 0 if name == _MARKERS else log.path(name).stat().st_size
    return size > _WORTH_A_HELPER_BYTES


def _apply(
    db: Connection, log: Log, config: Config | None, names: list[str], collect: "Collect | None"
) -> Changes:
    faults = Faults()
    loading.prepare(db, faults)
    if _MARKERS in names:
        _load_markers(db, log)
    days = {name: _load_day(db, log, name, faults) for name in names if name != _MARKERS}
    new_ids = [span for day in days.values() for span in day.new_ids]
    if new_ids:
        loading.add_words(db, new_ids)
    companion_tables.apply(db, {name: day.first_read for name, day in days.items()}, faults)
    for name, day in days.items():
        rollups.update_exchanges(db, name, day.first_read)
    touched = {session for day in days.values() for session in day.sessions}
    rollups.update_sessions(db, touched)
    for session in touched:
        rollups.link_days(db, session)
    found = collect(faults) if collect else None
    mention_table.update(db, config, new_ids, faults, found.mentions if found else None)
    secret_table.update(db, new_ids, faults, found.secrets if found else None)
    faults.save(db)
    removed = sum(day.removed for day in days.values())
    if removed:
        rollups.drop_silent_speakers(db)
    return Changes(
        days=sum(bool(day.new_ids or day.removed) for day in days.values()),
        added=sum(last - first + 1 for first, last in new_ids),
        removed=removed,
        shortened=tuple(name for name, day in days.items() if day.is_shorter),
    )


def _remember(db: Connection, name: str, state: FileState | None) -> None:
    db.execute("delete from files where name = ?", (name,))
    if state:
        db.execute("insert into files values (?, ?, ?, ?, ?, ?)", (name, *state))


def _load_markers(db: Connection, log: Log) -> None:
    path = log.home.markers
    _remember(db, _MARKERS, FileState(_settled_signature(path.stat())) if path.exists() else None)
    stored = Markers(log.home)
    markers = stored.by_key()
    db.execute("delete from markers")
    loading.insert_rows(db, "markers", list(map(_storable, markers.values())))
    db.execute("delete from stretches")
    events = stored.events()
    rows = [
        _storable((project, *stretch))
        for project, its_markers in by_project(markers).items()
        for stretch in stretches(its_markers, events)
    ]
    loading.insert_rows(db, "stretches (project, start, marker, set_as)", rows)


def _storable(row: loading.Row) -> loading.Row:
    return tuple(well_formed(value) if isinstance(value, str) else value for value in row)


def _load_day(db: Connection, log: Log, day: str, faults: Faults) -> _DayChange:
    row = db.execute("select * from files where name = ?", (day,)).fetchone()
    old = FileState(*row[1:]) if row else FileState()
    new_ids: list[tuple[int, int]] = []
    removed, touched = 0, set()
    with _opened(log.path(day)) as (file, current):
        checksum = xxh3_64()
        state = old if _only_grew(file, old, checksum) else FileState()
        # A prompt that was sent after all takes an earlier line out, so its day starts again.
        corrects = _contains_corrections(file, state.bytes)
        if not state.lines or corrects:
            state, checksum = FileState(), xxh3_64()
            touched = rollups.remove_day(db, day)
            companion_tables.remove_day(db, day)
        first_read = make_id(day, state.lines + 1)
        left_out = superseded(log.records(day, containing=QUEUED_ON_LINE)) if corrects else set()
        file.seek(state.bytes)
        # A chunk at a time, so that memory is bounded however long the day.
        while lines := file.readlines(_CHUNK_BYTES):
            batch = loading.Batch(day, make_id(day, state.lines + 1), lines, left_out)
            new, gone = loading.store(db, batch, faults)
            touched |= rollups.add_rows(db, day, batch.rows)
            actions.add_rows(db, new)
            new_ids += _ranges_of(new)
            removed += gone
            chunk = b"".join(lines)
            checksum.update(chunk)
            state = FileState(
                bytes=state.bytes + len(chunk),
                lines=state.lines + len(lines),
                checksum=checksum.hexdigest(),
                damaged=state.damaged + batch.damaged,
            )
            if not chunk.endswith(b"\n"):
                break  # a writer is in the middle of this line
    past_the_end = make_id(day, state.lines) + 1, id_bounds(day)[1]
    rest = db.execute("select id from records where id between ? and ?", past_the_end)
    removed += loading.remove(db, [record_id for (record_id,) in rest])
    _remember(db, day, None if current is None else state._replace(signature=current))
    return _DayChange(new_ids, removed, touched, state.lines < old.lines, first_read)


def _ranges_of(rows: list[loading.Row]) -> list[tuple[int, int]]:
    """Return the first and last id of each run of consecutive rows."""
    if rows and rows[-1][0] - rows[0][0] == len(rows) - 1:
        return [(rows[0][0], rows[-1][0])]
    ids = {row[0] for row in rows}
    firsts, lasts = (sorted(i for i in ids if i + step not in ids) for step in (-1, 1))
    return list(zip(firsts, lasts, strict=True))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], str | None]]:
    """Yield a day file and its signature. One that is gone reads as empty, and has none."""
    try:
        file = path.open("rb")
    except FileNotFoundError:
        yield io.BytesIO(), None
        return
    with file:
        yield file, _settled_signature(os.fstat(file.fileno()))


def _only_grew(file: IO[bytes], state: FileState, checksum: xxh3_64) -> bool:
    """Return whether the file only grew. Feed `checksum` the part that the index has read."""
    left, chunk = state.bytes, b"\n"
    while left and (chunk := file.read(min(left, _CHUNK_BYTES))):
        checksum.update(chunk)
        left -= len(chunk)
    if left or checksum.hexdigest() != state.checksum:
        return False
    # A last line that had no ending may have been completed since.
    return chunk.endswith(b"\n") or not file.read(1)


def _contains_corrections(file: IO[bytes], start: int) -> bool:
    file.seek(start)
    window = b""
    while chunk := file.read(_CHUNK_BYTES):
        window = window[-len(_SENT) :] + chunk
        if _SENT in window:
            return True
    return False
