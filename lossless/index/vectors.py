"""Stored vectors: a file for each model, keyed by text, so that they outlive any rebuild.

A plain table serves a time range far better than vec0, which filters after it has searched.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from lossless import sqlite
from lossless.files import locked
from lossless.home import Home
from lossless.index.model import ModelSpec
from lossless.sqlite import Connection, DatabaseError

_SCAN_ROWS = 8192
HAS_VECTOR = "exists (select 1 from meaning.vectors v where v.digest = turns.digest)"


def path_for(home: Home, spec: ModelSpec) -> Path:
    return home.index / f"vectors-{spec.fingerprint}.db"


@contextmanager
def attached(home: Home, spec: ModelSpec) -> Iterator[Connection]:
    """The index, with the model's vectors beside it as `meaning`."""
    path = path_for(home, spec)
    if not _is_ready(path):
        with locked(home.lock_file("vectors")):
            if not _is_ready(path):
                _create(path)
    with closing(sqlite.connect(home.database)) as db:
        db.execute("attach database ? as meaning", (str(path),))
        db.execute("pragma meaning.synchronous = normal")
        try:
            yield db
        except DatabaseError as error:
            if sqlite.is_damage(error) and not is_sound(path):
                sqlite.delete_database(path)
            raise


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
    return sorted(home.index.glob("vectors-*.db"))


def is_sound(path: Path) -> bool:
    """An empty file is: `embed` was stopped before it had made its table."""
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
    for path in files(home):
        if not (is_sound(path) and _is_ready(path)):
            sqlite.delete_database(path)


def _create(path: Path) -> None:
    from sqlite_utils import Database

    sqlite.delete_database(path)
    with closing(sqlite.connect(path)) as db:
        database = Database(db, execute_plugins=False)
        database.enable_wal()
        # Rows in order of arrival fill their pages; rows in order of digest would not.
        table = database.table("vectors").create(
            {"id": int, "digest": int, "vector": bytes}, pk="id"
        )
        table.create_index(["digest"])
        db.execute("pragma user_version = 1")


def store(db: Connection, vectors: Iterable[tuple[int, list[bytes]]]) -> None:
    """All the parts of a text or none, and never twice."""
    db.execute("begin")
    # A write that changes nothing takes this file's lock first, and leaves memory.db's alone.
    db.execute("delete from meaning.vectors where id is null")
    for digest, parts in vectors:
        if not db.execute("select 1 from meaning.vectors where digest = ?", (digest,)).fetchone():
            rows = [(digest, part) for part in parts]
            db.executemany("insert into meaning.vectors (digest, vector) values (?, ?)", rows)
    db.execute("commit")


def orphans(path: Path, index: Connection) -> set[int]:
    if not _is_ready(path):
        return set()
    with closing(sqlite.connect(path)) as db:
        digests = {digest for (digest,) in db.execute("select distinct digest from vectors")}
    digests.difference_update(digest for (digest,) in index.execute("select digest from turns"))
    return digests


def drop_orphans(home: Home, index: Connection) -> None:
    for path in filter(_is_ready, files(home)):
        try:
            gone = orphans(path, index)
            with closing(sqlite.connect(path)) as db:
                db.execute("begin immediate")
                db.executemany("delete from vectors where digest = ?", zip(gone))
                db.execute("commit")
        except DatabaseError as error:
            if sqlite.is_passing(error, path):
                raise
            sqlite.delete_database(path)


def _load_extension(db: Connection) -> bool:
    try:
        import sqlite_vec

        db.enable_load_extension(True)
        try:
            sqlite_vec.load(db)
        finally:
            db.enable_load_extension(False)
    except (ImportError, AttributeError, DatabaseError):
        return False
    return True


def nearest(
    db: Connection, query: bytes, where: str, values: Sequence[Any], count: int
) -> list[tuple[int, float]]:
    """The ids and similarities of the closest turns that meet `where`, best first."""
    # The cross join makes the range drive the search, so that its cost follows the range.
    joined = f"from turns cross join meaning.vectors v on v.digest = turns.digest where {where}"
    if _load_extension(db):
        return db.execute(
            "select turns.id, max(1 - vec_distance_cosine(vec_int8(v.vector), vec_int8(?))) as s"
            f" {joined} group by turns.id having s is not null order by s desc, turns.id limit ?",
            (query, *values, count),
        ).fetchall()
    import numpy as np

    wanted = np.frombuffer(query, np.int8).astype(np.float32)
    best: dict[int, float] = {}
    cursor = db.execute(f"select turns.id, v.vector {joined}", values)
    while rows := cursor.fetchmany(_SCAN_ROWS):
        stored = np.frombuffer(b"".join(row[1] for row in rows), np.int8).reshape(len(rows), -1)
        norms = np.linalg.norm(stored.astype(np.float32), axis=1) * np.linalg.norm(wanted)
        for (record_id, _), cosine in zip(
            rows, stored @ wanted / np.maximum(norms, 1), strict=True
        ):
            best[record_id] = max(float(cosine), best.get(record_id, -1))
    return sorted(best.items(), key=lambda item: (-item[1], item[0]))[:count]
