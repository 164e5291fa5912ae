"""Reading another program's SQLite database, which may be in use."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from lossless.errors import BadInput
from lossless.importers.sink import Sink
from lossless.importers.source import Source
from lossless.store.sqlite import Connection, DatabaseError, connect

Row = dict[str, Any]


class Database:
    def __init__(self, db: Connection) -> None:
        self._db = db
        db.text_factory = lambda raw: raw.decode("utf-8", "surrogateescape")
        self.tables = {name for (name,) in db.execute("select name from sqlite_master")}

    def query(self, sql: str, *values: Any) -> list[Row]:
        """Return all rows at once, so that no lock is held while they are stored."""
        cursor = self._db.execute(sql, values)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def rows(self, table: str, clause: str, *values: Any) -> list[Row]:
        """Return nothing if this version of the program has no such table."""
        is_there = table in self.tables
        return self.query(f"select * from {table} {clause}", *values) if is_there else []

    def get(self, table: str, key: str, value: Any) -> Row:
        return next(iter(self.rows(table, f"where {key} = ?", value)), {})


def note_unknown_tables(db: Database, sink: Sink, *known: str) -> None:
    """Name the tables that may hold messages, and that the reader does not know."""
    for row in db.query("select name, sql from sqlite_master where type = 'table'"):
        name = row["name"]
        is_likely = re.search(
            r"(?i)message|(?<![a-z])(?:turn|part|bubble|response)s?(?![a-z])", name
        )
        is_unknown = name not in known and not re.search("_fts|VIRTUAL", name + row["sql"])
        if (
            is_likely
            and is_unknown
            and db.query(f"select 1 from [{name.replace(']', '')}] limit 1")
        ):
            sink.note(f"Its table {name} may hold messages, and was not read. Please report this.")


@contextmanager
def opened(source: Source) -> Iterator[Database]:
    """Open the source read-only. SQLite's errors become BadInput."""
    assert source.path
    try:
        with closing(connect(source.path, read_only=True)) as db:
            yield Database(db)
    except (DatabaseError, UnicodeError) as error:
        raise BadInput(f"SQLite cannot read it: {error}. Import a sound copy.") from error


def has_tables(source: Source, *names: str) -> bool:
    if not (source.path and source.raw_head.startswith(b"SQLite format 3\0")):
        return False
    with opened(source) as db:
        return db.tables.issuperset(names)
