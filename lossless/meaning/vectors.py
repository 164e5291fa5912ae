"""Stored vectors: a file for each model, keyed by text, so that they outlive any rebuild.

They take hours to make. What follows from them in seconds, the sign bits and the counts of
coverage, lies in a second file of "aids", which is dropped whenever it is in doubt.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from lossless.errors import LosslessError
from lossless.meaning.model import ModelSpec
from lossless.store import sqlite, state
from lossless.store.files import locked
from lossless.store.home import Home
from lossless.store.record import PASSAGE_BITS, id_bounds
from lossless.store.sqlite import Connection, DatabaseError, OperationalError

HAS_VECTOR = "exists (select 1 from meaning.vectors v where v.digest = passages.digest)"
LINE = f"(key >> {PASSAGE_BITS})"  # of a passage
# Those of version 1 were of whole lines.
_VERSION = 2
# sqlite-utils cannot make tables in an attached file.
_AIDS = (
    "basis (id integer, digest integer)",
    "coverage (day text primary key, checksum text, newest_vector integer, lines integer,"
    " speech integer)",
    "signs_state (mean blob, sample blob, last_id integer, mean_as_of integer)",
)
# A whole day stays whole until its file changes, since removing any vector drops these counts.
_COUNTED = """
    select days.day, files.checksum, counted.lines, counted.speech
    from days join files on files.name = days.day left join aids.coverage counted
    on counted.day = days.day and counted.checksum = files.checksum
    and (counted.lines = 0 or newest_vector = ?) where days.day between ? and ?
"""


class Missing(NamedTuple):
    """How many lines have a passage without a vector."""

    lines: int
    speech: int  # of those


class Newest(NamedTuple):
    """The last vector that was stored. With none, the id is 0."""

    id: int
    digest: int


def path_for(home: Home, spec: ModelSpec) -> Path:
    return home.path(state.VECTORS, f"vectors-{spec.fingerprint}.db")


def _aids_of(path: Path) -> Path:
    return path.with_name(path.name.replace("vectors-", "aids-"))


@contextmanager
def attached(home: Home, spec: ModelSpec) -> Iterator[Connection]:
    """Yield the index, with the model's vectors beside it as `meaning`, and their `aids`."""
    path = path_for(home, spec)
    if not _is_ready(path):
        with locked(home.lock_file("vectors")):
            if not _is_ready(path):
                _create(path)
    with closing(sqlite.connect(home.database)) as db:
        db.execute("attach database ? as meaning", (str(path),))
        db.execute("pragma meaning.synchronous = normal")
        try:
            _attach_aids(db, _aids_of(path))
            yield db
        except DatabaseError as error:
            if sqlite.is_damage(error):
                db.close()
                sqlite.delete_database(_aids_of(path))
                if not is_sound(path):
                    sqlite.delete_database(path)
            raise


def _attach_aids(db: Connection, path: Path) -> None:
    # If the file is damaged, or was made from other vectors, it is begun again.
    for _ in range(2):
        try:
            sqlite.connect(path).close()  # creates it as private
            _attach_as_aids(db, str(path))
            stale = (
                "select 1 from aids.basis where not exists (select 1 from meaning.vectors v"
                " where v.id = basis.id and v.digest = basis.digest)"
            )
            if not db.execute(stale).fetchall():
                return
        except (DatabaseError, OSError, UnicodeDecodeError):
            pass
        with suppress(DatabaseError):
            db.execute("detach database aids")
        with suppress(LosslessError, OSError):
            sqlite.delete_database(path)
    _attach_as_aids(db, ":memory:")


def _attach_as_aids(db: Connection, name: str) -> None:
    db.execute("attach database ? as aids", (name,))
    for table in _AIDS:
        db.execute(f"create table if not exists aids.{table}")


def newest(db: Connection) -> Newest:
    row = db.execute("select id, digest from meaning.vectors order by id desc limit 1").fetchone()
    return Newest(*row or (0, 0))


@contextmanager
def writing_aids(db: Connection, made_from: Newest) -> Iterator[None]:
    """Yield a transaction that locks the aids alone."""
    db.execute("begin")
    try:
        db.execute("delete from aids.basis")
        db.execute("insert into aids.basis values (?, ?)", made_from)
        yield
        db.execute("commit")
    finally:
        db.rollback()


def _is_ready(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with closing(sqlite.connect(path)) as db:
            return bool(db.execute("pragma user_version").fetchone()[0])
    except DatabaseError as error:
        if not sqlite.is_damage(error):
            raise
        return False


def files(home: Home) -> list[Path]:
    return home.files(state.VECTORS)


def is_sound(path: Path) -> bool:
    """Return whether the file is undamaged. An empty one is: `embed` was stopped early."""
    if not path.is_file():
        return False
    with suppress(DatabaseError, ValueError, MemoryError), closing(sqlite.connect(path)) as db:
        if not db.execute("select 1 from sqlite_master").fetchone():
            return not db.execute("pragma user_version").fetchone()[0]
        db.execute("begin immediate")  # fails if a damaged header makes the file read-only
        shapes = "select distinct typeof(digest), typeof(vector), length(vector) from vectors"
        is_uniform = len(db.execute(shapes).fetchall()) <= 1
        return is_uniform and db.execute("pragma integrity_check(1)").fetchall() == [("ok",)]
    return False


def drop_unsound(home: Home) -> None:
    for path in home.files(state.VECTOR_AIDS):
        sqlite.delete_database(path)
    for path in files(home):
        if not (is_sound(path) and _is_ready(path)):
            sqlite.delete_database(path)


def _create(path: Path) -> None:
    from sqlite_utils import Database

    sqlite.delete_database(_aids_of(path))
    sqlite.delete_database(path)
    with closing(sqlite.connect(path)) as db:
        database = Database(db, execute_plugins=False)
        database.enable_wal()
        # Rows in order of arrival fill their pages; rows in order of digest would not.
        table = database.table("vectors").create(
            {"id": int, "digest": int, "vector": bytes}, pk="id"
        )
        table.create_index(["digest"], unique=True)
        db.execute(f"pragma user_version = {_VERSION}")


def store(db: Connection, vectors: Iterable[tuple[int, bytes]]) -> None:
    """Store each digest's vector, unless it has one."""
    # A plain `begin` takes this file's lock alone, and leaves memory.db's to its writers.
    db.execute("begin")
    db.executemany("insert or ignore into meaning.vectors (digest, vector) values (?, ?)", vectors)
    db.execute("commit")


def exist(home: Home, spec: ModelSpec) -> bool:
    return bool(files(home)) and path_for(home, spec).is_file()


def drop_outdated(home: Home) -> None:
    """Delete the vectors that an earlier release made, which no search can use."""
    for path in filter(_is_ready, files(home)):
        with closing(sqlite.connect(path)) as db:
            (version,) = db.execute("pragma user_version").fetchone()
        if version < _VERSION:
            sqlite.delete_database(_aids_of(path))
            sqlite.delete_database(path)


def orphans(path: Path, index: Connection) -> set[int]:
    if not _is_ready(path):
        return set()
    with closing(sqlite.connect(path)) as db:
        digests = {digest for (digest,) in db.execute("select digest from vectors")}
    digests.difference_update(digest for (digest,) in index.execute("select digest from passages"))
    return digests


def drop_orphans(home: Home, index: Connection) -> None:
    for path in filter(_is_ready, files(home)):
        try:
            gone = orphans(path, index)
            with closing(sqlite.connect(path)) as db:
                db.execute("pragma secure_delete = on")
                db.execute("begin immediate")
                db.executemany("delete from vectors where digest = ?", zip(gone))
                if gone:
                    sqlite.delete_database(_aids_of(path))
                db.execute("commit")
        except DatabaseError as error:
            if sqlite.is_passing(error, path):
                raise
            sqlite.delete_database(_aids_of(path))
            sqlite.delete_database(path)


def key_bounds(first_day: str, last_day: str) -> tuple[int, int]:
    """Return the lowest and highest key that a passage of these days can have."""
    return id_bounds(first_day)[0] << PASSAGE_BITS, (id_bounds(last_day)[1] + 1 << PASSAGE_BITS) - 1


def count_missing(
    db: Connection, day: str, where: str = "1", values: Sequence[Any] = ()
) -> Missing:
    """Count a day's lines that have a passage which meets `where`, and lacks a vector."""
    lacking = (
        f"select distinct {LINE} as line from passages"
        f" where key between ? and ? and {where} and not {HAS_VECTOR}"
    )
    query = f"select count(*), count(turns.id) from ({lacking}) left join turns on turns.id = line"
    return Missing(*db.execute(query, (*key_bounds(day, day), *values)).fetchone())


def missing_by_day(db: Connection, first_day: str = "0", last_day: str = "9") -> dict[str, Missing]:
    """Return what lacks vectors, for each UTC day on which anything does."""
    missing, recounted = {}, []
    db.execute("begin")
    try:
        latest = newest(db)
        days = db.execute(_COUNTED, (latest.id, first_day, last_day)).fetchall()
        for day, checksum, lines, speech in days:
            if lines is None:
                lines, speech = count_missing(db, day)
                recounted.append((day, checksum, latest.id, lines, speech))
            if lines:
                missing[day] = Missing(lines, speech)
    finally:
        db.rollback()
    if recounted and latest.id:
        with suppress(OperationalError), writing_aids(db, latest):
            db.executemany("insert or replace into aids.coverage values (?, ?, ?, ?, ?)", recounted)
    return missing


def covered_of_all(db: Connection) -> tuple[int, int]:
    """Return how many lines of speech have vectors, and how many there are."""
    missing = sum(each.speech for each in missing_by_day(db).values())
    speech = int(db.execute("select total(speech) from days").fetchone()[0])
    return max(speech - missing, 0), speech
