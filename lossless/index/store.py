"""memory.db as a whole: opening it, keeping it current, and rebuilding it when it is unusable."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from copy import copy
from typing import Any, NamedTuple, TypeVar

from lossless.config import Config
from lossless.errors import Busy, LosslessError
from lossless.index import mention_table, passes, schema, sync
from lossless.log.days import Log
from lossless.store import failures, sqlite, state
from lossless.store.files import locked
from lossless.store.sqlite import Connection, DatabaseError

T = TypeVar("T")
# How long a reader may miss a day file that was edited in place by another program.
_TRUST_SECONDS = 5
# After so long, a reader says that it waits for another process, or does without.
_PATIENCE_SECONDS = 2
# A flipped bit can also turn a stored value into one of another type, or of a huge size.
_SIGNS_OF_DAMAGE = (DatabaseError, TypeError, ValueError, MemoryError, OverflowError)


class IndexReport(NamedTuple):
    rebuilt: bool
    days: int
    added: int
    removed: int
    records: int
    seconds: float
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


class Index:
    def __init__(self, log: Log, config: Config | None, lock_wait: float = 3600) -> None:
        """The settings say how mentions are read."""
        self._config = config
        self._lock_wait = lock_wait
        self.log = log
        self.home = log.home
        self._seen: tuple[object, float] = (None, 0.0)
        self.waits = True
        self.is_behind = False  # it was read as it stood, without the newest lines

    def without_waiting(self) -> "Index":
        """Return one for a single request, which is read as it stands while another updates it."""
        index = copy(self)
        index.waits = False
        return index

    def lock(self, wait: float = math.inf) -> AbstractContextManager[None]:
        return locked(self.home.lock_file("index"), wait=min(wait, self._lock_wait))

    def update(
        self,
        *,
        rebuild: bool = False,
        record_idle: bool = True,
        replaces_damage: bool = True,
        wait: float = math.inf,
    ) -> IndexReport:
        started = time.perf_counter()
        is_first = not self.home.lock_file("index").exists()
        with self.lock(wait), self.explaining():
            try:
                report = self._update(rebuild, "", is_first=is_first)
            except _SIGNS_OF_DAMAGE as error:
                if not replaces_damage or sqlite.is_passing(error, self.home.database):
                    raise
                report = self._replace_damaged()
        report = report._replace(seconds=time.perf_counter() - started)
        if record_idle or report.days:
            kind = "rebuild" if report.rebuilt else "incremental" if report.days else "idle"
            passes.record(self.home, kind, report.seconds, report.added, report.records)
        return report

    def update_if_behind_by(self, max_bytes: int) -> None:
        """Index what is new, unless that is more than so much of the log."""
        read: dict[str, int] = {}
        stale = None
        with (
            suppress(DatabaseError),
            closing(sqlite.connect(self.home.database, read_only=True)) as db,
        ):
            db.execute("pragma busy_timeout = 100")
            if schema.can_be_written(db) and self._has_its_mentions(db):
                stale = sync.stale_files(db, self.log)
                read = dict(db.execute("select name, bytes from files"))
        if stale == [] or self.home.is_forgetting:
            return
        days = set(self.log.days())
        sizes = {day: self.log.path(day).stat().st_size for day in days.intersection(stale or days)}
        # A file that has not grown was changed in another way, and is read again.
        new = (
            size - read[day] if size > read.get(day, size) else size for day, size in sizes.items()
        )
        if sum(new) <= max_bytes:
            self.update(record_idle=False, replaces_damage=False)

    def _replace_damaged(self) -> IndexReport:
        # In place if SQLite allows it, so that a running Datasette keeps its file.
        with suppress(*_SIGNS_OF_DAMAGE):
            return self._update(True, "damaged")
        sqlite.delete_database(self.home.database)
        return self._update(True, "damaged")

    def _update(self, rebuild: bool, fault: str, *, is_first: bool = False) -> IndexReport:
        existed = self.home.database.is_file()
        if not existed:
            sqlite.delete_database(
                self.home.path_to_write(state.DATABASE)
            )  # its write-ahead log may be left
        with closing(sqlite.connect(self.home.path_to_write(state.DATABASE))) as db:
            if not (fault or schema.can_be_written(db)):
                fault = "outdated" if existed else "missing"
            if rebuild := rebuild or bool(fault):
                db.execute("pragma page_size = 8192")
                db.execute("pragma journal_mode = wal")
            db.execute("pragma synchronous = normal")
            # Always, so that a later `forget` has no older copy of a page to hunt for.
            db.execute("pragma secure_delete = on")
            # One transaction: a reader sees the old index or the new, and a kill leaves the old.
            db.execute("begin immediate")
            if rebuild:
                schema.recreate(db)
            changes = sync.apply(db, self.log, self._config, sync.stale_files(db, self.log))
            if rebuild:
                schema.optimize(db)
            db.execute("commit")
            records, damaged = db.execute(
                "select (select total(records) from days), (select total(damaged) from files)"
            ).fetchone()
            if rebuild:
                _compact(db)
            if rebuild or changes.removed:
                self._drop_orphan_vectors(db)
        notes = []
        if fault and not is_first:
            notes.append(f"The index was {fault}, and was rebuilt from the log.")
        for day in changes.shortened:
            notes.append(
                f"{self.log.path(day)} has fewer lines than it had. If an older copy was put "
                "back, import the newer one or a backup."
            )
            failures.record(self.home, "index", notes[-1])
        if damaged:
            notes.append(
                f"Unreadable lines in the log: {damaged:.0f}. `lossless verify` names them."
            )
        return IndexReport(
            rebuild, changes.days, changes.added, changes.removed, int(records), 0, notes
        )

    def _drop_orphan_vectors(self, db: Connection) -> None:
        if self.home.files(state.VECTORS):
            from lossless.meaning import vectors

            vectors.drop_orphans(self.home, db)

    def read(self, reader: Callable[[Connection], T]) -> T:
        """Run `reader` on one snapshot of a current index."""
        if not self.home.exists():
            return _read_nothing(reader)
        with self.explaining():
            try:
                return self._read(reader)
            except (DatabaseError, UnicodeDecodeError) as error:
                # Only a writer can roll back the journal that a killed one left.
                is_ours = not sqlite.is_passing(error, self.home.database)
                if not (sqlite.is_damage(error) or (is_ours and "readonly" in str(error))):
                    raise
            with self.lock():
                _announce(self._replace_damaged())
            return self._read(reader)

    def _read(self, reader: Callable[[Connection], T]) -> T:
        if not (self.home.database.is_file() or self._catch_up(record_idle=True)):
            return _read_nothing(reader)
        # A connection for each call. One kept open would lose its locks as soon as the program
        # read the file with the standard library's SQLite, which notebooks are apt to do.
        with closing(sqlite.connect(self.home.database, read_only=True)) as db:
            state, now = self._log_state(), time.monotonic()
            db.execute("begin")
            if schema.is_current(db) and self._has_its_mentions(db):
                if state == self._seen[0] and now - self._seen[1] <= _TRUST_SECONDS:
                    return reader(db)
                if not sync.stale_files(db, self.log):
                    self._seen = state, now
                    return reader(db)
        # With no reader open, the writer folds its WAL in. Otherwise every later call replays it.
        if self._catch_up(record_idle=False):
            self._seen = state, now
        with closing(sqlite.connect(self.home.database, read_only=True)) as db:
            db.execute("begin")
            return reader(db) if schema.is_current(db) else _read_nothing(reader)

    def _catch_up(self, *, record_idle: bool) -> bool:
        """Update the index for a reader. Returns False if that is left to another process."""
        if self.is_behind:
            return False
        try:
            _announce(self.update(record_idle=record_idle, wait=_PATIENCE_SECONDS))
        except Busy:
            if not self.waits:
                self.is_behind = True
                return False
            _warn("Another Lossless process is updating the index. Waiting for it.")
            _announce(self.update(record_idle=record_idle))
        return True

    def _has_its_mentions(self, db: Connection) -> bool:
        return self._config is None or mention_table.are_current(db, self._config)

    def _log_state(self) -> object:
        # Costs the same however many days there are, which a look at each of them does not.
        times = []
        for path in (self.home.log, self.home.markers):
            with suppress(FileNotFoundError):
                stat = os.stat(path)
                times.append((stat.st_mtime_ns, stat.st_size))
        return self.log.change_stamp(), times

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except DatabaseError as error:
            raise LosslessError(
                f"The index in {self.home.index} failed: {error}. The log is unharmed. "
                "Check for free space, then run `lossless index`."
            ) from error


def _read_nothing(reader: Callable[[Connection], T]) -> T:
    with closing(sqlite.in_memory()) as empty:
        schema.recreate(empty)
        return reader(empty)


def _announce(report: IndexReport) -> None:
    # On standard error, not in an answer, which must not depend on the state of the index.
    if report.rebuilt and report.notes:
        _warn(" ".join(report.notes))


def _warn(message: str) -> None:
    import logging

    logging.getLogger("lossless").warning(message)


def _compact(db: Connection) -> None:
    (free,), (pages,) = (
        db.execute(f"pragma {p}").fetchone() for p in ("freelist_count", "page_count")
    )
    if free > pages / 10:
        db.execute("vacuum")
    db.execute("pragma busy_timeout = 1000")
    db.execute("pragma wal_checkpoint(truncate)")
