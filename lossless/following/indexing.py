"""Keeping the index current from a hook, which must not wait for it."""

import os
import sys
from contextlib import closing, suppress

from lossless import sqlite
from lossless.config import Config
from lossless.errors import Busy
from lossless.files import locked
from lossless.index import mentions, schema, sync
from lossless.index.store import Index
from lossless.log.days import Log

# About a twentieth of a second's work.
_SMALL_BACKLOG_BYTES = 400_000


def keep_up(log: Log, config: Config) -> None:
    """Index a small backlog at once. Leave a larger one, or a rebuild, to a process of its own."""
    backlog = _backlog(log, config)
    if backlog is None or log.home.unfinished_forget.exists():
        return
    with suppress(Busy):
        if backlog <= _SMALL_BACKLOG_BYTES:
            Index(log, config, lock_wait=0).update(record_idle=False, replaces_damage=False)
            return
        with locked(log.home.lock_file("index"), wait=0):
            pass  # nobody is at it already
        _index_in_the_background(log)


def _backlog(log: Log, config: Config) -> int | None:
    """The bytes of log that the index lacks. None if it is current."""
    read: dict[str, int] = {}
    stale = log.days()
    with (
        suppress(sqlite.DatabaseError),
        closing(sqlite.connect(log.home.database, read_only=True)) as db,
    ):
        db.execute("pragma busy_timeout = 100")
        if schema.can_be_written(db) and mentions.are_current(db, config):
            stale = sync.stale_files(db, log)
            read = dict(db.execute("select name, bytes from files"))
    if not stale:
        return None
    sizes = {day: log.path(day).stat().st_size for day in set(stale) & set(log.days())}
    # A file that has not grown was changed in another way, and is read again.
    return sum(
        size - read.get(day, 0) if size > read.get(day, 0) else size for day, size in sizes.items()
    )


def _index_in_the_background(log: Log) -> None:
    import subprocess

    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "lossless", "--home", str(log.home.root), "index"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    with suppress(AttributeError, OSError):
        os.setpriority(os.PRIO_PROCESS, process.pid, 10)
