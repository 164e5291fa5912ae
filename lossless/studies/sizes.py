"""What each part of an index costs on disk, measured by building it alone or taking it away."""

from collections.abc import Iterable
from contextlib import closing
from os.path import getsize
from typing import Any

import pandas as pd

from lossless.index import schema, tokens
from lossless.memory import Memory
from lossless.store import sqlite
from lossless.store.sqlite import Connection
from lossless.studies import subject
from lossless.studies.day_files import log_of


def _used_bytes(db: Connection) -> int:
    size, pages, free = (
        db.execute(f"pragma {name}").fetchone()[0]
        for name in ("page_size", "page_count", "freelist_count")
    )
    return int(size * (pages - free))


def growing_bytes_by_table(copy: Memory) -> tuple[pd.Series, int]:
    """Return what the tables hold beyond their size when empty, and that fixed size in all."""
    empty = bytes_by_table(subject.scratch())
    return bytes_by_table(copy) - empty, int(empty.sum())


def bytes_by_table(copy: Memory) -> pd.Series:
    """Return each table's size, by dropping it and rolling back. Not every SQLite has dbstat."""
    copy.index()
    named = ["records", "turns", "passages", *schema.FTS_TABLES.values()]
    sizes = {}
    with closing(sqlite.connect(copy.database())) as db:
        db.execute("begin")
        for table in named:
            before = _used_bytes(db)
            db.execute(f"drop table {table}")
            sizes[table] = before - _used_bytes(db)
        sizes["all others"] = _used_bytes(db)
        db.execute("rollback")
    return pd.Series(sizes)


def _cost(create: str, rows: Iterable[Any]) -> int:
    with closing(sqlite.in_memory()) as db:
        db.execute("pragma page_size = 4096")
        db.execute(create)
        before = _used_bytes(db)
        db.executemany("insert into t (rowid, value) values (?, ?)", enumerate(rows))
        db.commit()
        return _used_bytes(db) - before


def _word_index_bytes(texts: list[str]) -> int:
    # Counted in bytes, since a few lines fill no page.
    with closing(sqlite.in_memory()) as db:
        db.execute(f"create virtual table t using fts5(text, {schema.FTS_OPTIONS})")
        rows = enumerate(map(tokens.indexable, texts))
        db.executemany("insert into t (rowid, text) values (?, ?)", rows)
        db.execute("insert into t (t) values ('optimize')")
        db.commit()
        return int(db.execute("select total(length(block)) from t_data").fetchone()[0])


def word_index_costs(copy: Memory) -> pd.DataFrame:
    """Return bytes of text and of FTS5 index, for each kind of text that the memory holds."""
    kinds: dict[str, list[str]] = {}
    for day in log_of(copy).days():
        for _, record in log_of(copy).records(day):
            kind = {"action": "tool output", "meta": "thinking and context"}.get(record.type)
            unspaced = any("\u3040" <= char <= "\ud7a3" for char in record.text[:200])
            kinds.setdefault(kind or ("CJK speech" if unspaced else "other speech"), []).append(
                record.text
            )
    return pd.DataFrame.from_dict(
        {
            kind: {
                "text bytes": sum(len(text.encode("utf-8", "replace")) for text in texts),
                "index bytes": _word_index_bytes(texts),
            }
            for kind, texts in kinds.items()
        },
        orient="index",
    )


def vector_costs(dimensions: int = 384, count: int = 5000) -> pd.Series:
    """Return bytes on disk for one vector in each encoding, before its key's index."""
    widths = {"float32": 4 * dimensions, "int8": dimensions, "bit": dimensions // 8}
    create = "create table t (value blob)"
    return pd.Series(
        {name: _cost(create, [bytes(w)] * count) / count for name, w in widths.items()}
    )


def passage_counts(copy: Memory) -> tuple[int, int]:
    """Return how many passages there are, and how many vectors they need."""
    with closing(sqlite.connect(copy.database())) as db:
        count, distinct = db.execute(
            "select count(*), count(distinct digest) from passages"
        ).fetchone()
    return count, distinct


def compaction(copy: Memory) -> pd.Series:
    """Return the index's size as half of the days go, and after a rebuild. `copy` is changed."""

    def size() -> int:
        with closing(sqlite.connect(copy.database())) as db:
            db.execute("pragma wal_checkpoint(truncate)")
        return copy.database().stat().st_size

    copy.index()
    sizes = {"whole": size()}
    largest_first = sorted(map(log_of(copy).path, log_of(copy).days()), key=getsize, reverse=True)
    for path in largest_first[::2]:
        path.unlink()
    copy.index()
    sizes["half the days deleted"] = size()
    copy.index(rebuild=True)
    return pd.Series(sizes | {"then rebuilt": size()})
