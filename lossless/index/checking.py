"""Where the index differs from the log. An index that is only behind is not at fault."""

from collections.abc import Iterator
from contextlib import closing
from itertools import zip_longest

from lossless.index import faults, loading, schema, sync
from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import words
from lossless.log.days import Log
from lossless.meaning import vectors
from lossless.store import sqlite
from lossless.store.record import id_bounds, split_id, superseded
from lossless.store.sqlite import Connection


def problems(log: Log) -> list[str]:
    """Return where the index differs from the log. The caller holds the index's lock."""
    path = log.home.database
    if not path.exists():
        return []
    try:
        with closing(sqlite.connect(path)) as db:
            return [*_of_tables(db, log), *_of_vectors(db, log)]
    except Exception as error:  # a flipped bit can turn any value into any other
        return [f"{path} cannot be read: {error}."]


def notes(log: Log) -> list[str]:
    """Name the lines from which something could not be derived, in an index without problems."""
    if not log.home.database.exists():
        return []
    with closing(sqlite.connect(log.home.database)) as db:
        return list(faults.described(db)) if schema.is_current(db) else []


def _of_tables(db: Connection, log: Log) -> Iterator[str]:
    if not schema.is_current(db):
        # One from an earlier release is replaced at its next use.
        if schema.version(db) > schema.VERSION:
            yield "The index is of another version."
        return
    # This writes nothing, but fails if a damaged header makes the file read-only.
    db.execute("begin immediate")
    db.execute("rollback")
    for (message,) in db.execute("pragma quick_check(3)"):
        if message != "ok":
            yield f"The index is damaged: {message}."
    files = {name: sync.FileState(*state) for name, *state in db.execute("select * from files")}
    indexed_days = {day for (day,) in db.execute("select distinct substr(ts, 1, 10) from records")}
    for day in sorted({*log.days(), *indexed_days}):
        line = _first_difference(db, log, day, files.get(day, sync.FileState()).lines)
        if line:
            yield (
                f"The index differs from {log.path(day)}, first at line {line}. "
                "If an older copy of that file was put back, import the newer one or a backup."
            )
        elif not _is_searchable(db, day):
            yield f"The index's words or counts for {day} do not agree with its records."


def _first_difference(db: Connection, log: Log, day: str, indexed_lines: int) -> int | None:
    records = {i: r for i, r in log.records(day) if split_id(i)[1] <= indexed_lines}
    left_out = superseded(records.items()) | {i for i, r in records.items() if r.is_companion}
    logged = ((i, *loading.storable(r)) for i, r in records.items() if i not in left_out)
    rows = db.execute(
        f"select {loading.COLUMNS} from records where id between ? and ? order by id",
        id_bounds(day),
    )
    for in_log, in_index in zip_longest(logged, rows):
        if in_log != in_index:
            return split_id((in_log or in_index)[0])[1]
    return None


def _is_searchable(db: Connection, day: str) -> bool:
    """Return whether the day's counts are right, and its last line can be found."""
    bounds = id_bounds(day)
    in_day = "where id between ? and ?"
    counted = db.execute(
        f"select count(*), total(type = 'text') from records {in_day}", bounds
    ).fetchone()
    stated = db.execute("select records, speech from days where day = ?", (day,)).fetchone()
    (turns,) = db.execute(f"select count(*) from turns {in_day}", bounds).fetchone()
    if counted != (stated or (0, 0)) or turns != counted[1]:
        return False
    for record_id, kind, text in db.execute(
        f"select id, type, text from records {in_day}"
        " and id not in (select id from originals) order by id desc",
        bounds,
    ):
        if found := words(text[:200])[:-1]:
            query = f"select 1 from {FTS_TABLES[kind]}(?) where rowid = ?"
            return bool(db.execute(query, (f'"{found[0]}"', record_id)).fetchone())
    return True


def _of_vectors(db: Connection, log: Log) -> Iterator[str]:
    for path in vectors.files(log.home):
        if not vectors.is_sound(path):
            yield f"{path} is damaged."
        elif schema.is_current(db) and (orphans := vectors.orphans(path, db)):
            yield f"{path} holds vectors of {len(orphans)} texts that are not in the log."
