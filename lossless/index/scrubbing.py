"""Ridding the index's files of text that has left the log. SQLite only marks it as deleted."""

import re
from contextlib import closing
from pathlib import Path

from lossless import sqlite
from lossless.errors import LosslessError
from lossless.files import remove
from lossless.index import vectors
from lossless.index.store import Index
from lossless.log.days import is_day

_OWN_FILE = re.compile(
    r"(memory|vectors-[0-9a-f]+)\.db(-wal|-shm)?|(failures|passes)\.jsonl|swept|told"
    r"|keys|cursors|live|waiting"
)


def rebuild_afresh(index: Index) -> None:
    home = index.home
    # All else here is a copy that a sync tool left, and as disposable as its original.
    for path in home.index.glob("*"):
        if not _OWN_FILE.fullmatch(path.name):
            remove(path)
    for path in home.index.glob("keys/*"):
        if not is_day(path.name):
            remove(path)
    vectors.drop_unsound(home)
    index.update(rebuild=True)
    with index.lock(), index.explaining():
        for path in _databases(index):
            with closing(sqlite.connect(path)) as db:
                db.execute("vacuum")


def drop_old_pages(index: Index, reader_wait: float) -> None:
    with index.lock(), index.explaining():
        for path in _databases(index):
            try:
                with closing(sqlite.connect(path)) as db:
                    db.execute(f"pragma busy_timeout = {int(reader_wait * 1000)}")
                    is_blocked = db.execute("pragma wal_checkpoint(truncate)").fetchone()[0]
            except sqlite.DatabaseError as error:
                if not sqlite.is_damage(error):
                    raise
                sqlite.delete_database(path)
                continue
            if is_blocked:
                raise LosslessError(f"A reader keeps old pages of {path} alive. Close it.")


def _databases(index: Index) -> list[Path]:
    return [path for path in index.home.index.glob("*.db") if path.is_file()]
