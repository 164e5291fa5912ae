"""Ridding the index's files of text that has left the log. SQLite only marks it as deleted."""

from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from lossless.errors import LosslessError
from lossless.index import schema, tokens
from lossless.index.store import Index
from lossless.meaning import vectors
from lossless.store import sqlite, state
from lossless.store.record import well_formed

# Removing a word in place costs far more than adding it, so past this share a rebuild is quicker.
_MAX_SHARE_IN_PLACE = 0.01
_ALWAYS_IN_PLACE_CHARS = 20_000


class Traces(NamedTuple):
    """What has left the log."""

    texts: tuple[str, ...]  # parts of these may still stand in other records
    secrets: tuple[str, ...]  # these stand in none


def remove_in_place(index: Index, traces: Traces) -> bool:
    """Update the index, and write its file anew. Return whether no trace was left."""
    path, size = index.home.database, sum(map(len, traces.texts))
    if not (path.is_file() and schema.DELETES_SECURELY):
        return False
    if size > max(_ALWAYS_IN_PLACE_CHARS, _MAX_SHARE_IN_PLACE * path.stat().st_size):
        return False
    if index.update().rebuilt:
        return False
    with suppress(sqlite.DatabaseError, ValueError), index.lock():
        # Deleted rows are overwritten, but SQLite leaves copies behind when it moves a row.
        _vacuum(path)
        return not _names_a_page_by_a_secret(path, traces.secrets)
    return False


def _names_a_page_by_a_secret(path: Path, secrets: tuple[str, ...]) -> bool:
    """Return whether FTS5 still has the start of a secret word, as the key of a page."""
    query = " union all ".join(f"select term from {t}_idx" for t in schema.WORD_TABLES)
    with closing(sqlite.connect(path, read_only=True)) as db:
        starts = {bytes(term)[1:] for (term,) in db.execute(query)}
    words = {word.encode() for text in secrets for word in tokens.words(well_formed(text))}
    return any(word[:n] in starts for word in words for n in range(12, len(word) + 1))


def rebuild_afresh(index: Index) -> None:
    vectors.drop_unsound(index.home)
    index.update(rebuild=True)
    with index.lock(), index.explaining():
        for path in _databases(index):
            _vacuum(path)


def _vacuum(path: Path) -> None:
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
    kinds = (kind for kind in state.TABLE if kind.erasing == "scrub")
    return [path for kind in kinds for path in index.home.files(kind) if path.is_file()]
