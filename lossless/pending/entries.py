"""The files under pending/. Each is one line of JSON behind its checksum."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from lossless.errors import LosslessError
from lossless.log.days import Log
from lossless.log.rejected import Problem
from lossless.store.files import (
    from_checksummed,
    locked,
    read_bytes,
    remove,
    replace_file,
    with_checksum,
)
from lossless.store.home import Home
from lossless.store.state import TABLE, Kind

Entry = dict[str, Any]
DAMAGED = "It was waiting to be saved, and is damaged."


def lock(log: Log) -> AbstractContextManager[None]:
    """Keep a `forget` and the saving of entries apart. Take it before the log's lock."""
    return locked(log.home.lock_file("pending"), log.lock_wait)


def files(home: Home) -> list[Path]:
    """Return all that waits to be saved."""
    return [path for kind in TABLE if kind.is_pending for path in home.files(kind)]


def add(log: Log, kind: Kind, name: str, entry: Entry) -> None:
    """Put an entry on disk. It waits for no lock."""
    write(log.home.path_to_write(kind, name), entry)
    with suppress(LosslessError):
        log.before_writing()  # an earlier release would not look here


def write(path: Path, entry: Entry) -> None:
    replace_file(path, with_checksum(entry))


def read(path: Path) -> Entry:
    """Return an entry, or nothing if it is gone or damaged."""
    return from_checksummed(read_bytes(path))


def is_damaged(path: Path) -> bool:
    content = read_bytes(path)
    return bool(content.strip()) and not from_checksummed(content)


def set_aside(log: Log, path: Path) -> None:
    """Move a damaged entry to rejected/."""
    with log.lock():
        log.rejected.keep([(Problem(str(path), None, DAMAGED), read_bytes(path))])
    remove(path)


def save_all(log: Log, kind: Kind, save: Callable[[Path, Entry], bool]) -> None:
    """Give each entry of a kind to `save`, the oldest first. Delete it if that returns true."""
    if not log.home.files(kind):
        return
    with lock(log):
        log.before_writing()  # first, since it may move them
        for path in log.home.files(kind):
            if entry := read(path):
                if not save(path, entry):
                    continue
            elif is_damaged(path):
                set_aside(log, path)
            remove(path)
