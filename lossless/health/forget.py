"""Forgetting, through every part of the home that may hold the text."""

import shutil
from collections.abc import Iterable
from contextlib import closing
from typing import Any, NamedTuple

from lossless import sqlite
from lossless.errors import Busy
from lossless.files import locked
from lossless.health import failures
from lossless.index.store import Index
from lossless.lll.markers import Markers, marker_in
from lossless.log import forget as log_forget
from lossless.record import Record

SOURCES_NOTE = (
    "The source transcript, and any backup, still has the text. If it was a secret, change it."
)


class ForgetReport(NamedTuple):
    forgotten: int
    also_in: list[int]  # other records that hold the same text, or a key from it
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


def forget(index: Index, ids: Iterable[int]) -> ForgetReport:
    log, home = index.log, index.home
    secrets: set[str] = set()

    def blank_out_markers(records: list[Record]) -> None:
        secrets.update(
            secret for record in records for secret in log_forget.secrets_in(record.text)
        )
        markers = filter(None, (marker_in(record.text) for record in records))
        Markers(home).blank_out(secrets | {text for text, _ in markers})

    records = log_forget.forget(log, ids, blank_out_markers)
    notes = [SOURCES_NOTE]
    # These hold prompts: the one in progress, and those waiting in a queue.
    for folder in ("cursors", "live"):
        shutil.rmtree(home.index / folder, ignore_errors=True)
    failures.clear(home)
    # FTS5 only marks words as deleted; a rebuild is the sure way to be rid of them.
    index.update(rebuild=True)
    with locked(home.lock_file("index"), wait=3600), index.explaining():
        for path in (home.database, *home.index.glob("vectors-*.db")):
            with closing(sqlite.connect(path)) as db:
                db.execute("vacuum")
                if db.execute("pragma wal_checkpoint(truncate)").fetchone()[0]:
                    raise Busy(
                        f"The text is out of the log, but a reader keeps old pages of {path} "
                        "alive. Close it, and run the same `lossless forget` again."
                    )
    if also_in := log_forget.ids_holding(log, secrets):
        listed = " ".join(map(str, also_in[:20])) + " …" * (len(also_in) > 20)
        notes.append(f"Other records hold the same text, or a key from it: {listed}")
    return ForgetReport(len(records), also_in, notes)
