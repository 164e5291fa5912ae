"""Ridding the index's files of text that has left the log. SQLite only marks it as deleted."""

from collections.abc import Iterator
from contextlib import closing, suppress
from mmap import ACCESS_READ, mmap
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
_PIECE_BYTES = 16
_MAX_SECRETS_SEARCHED = 8
# The size of a b-tree page's header, by the page's first byte.
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}


class Traces(NamedTuple):
    """What has left the log."""

    texts: tuple[str, ...]  # parts of these may still stand in other records
    secrets: tuple[str, ...]  # these stand in none


def remove_in_place(index: Index, traces: Traces) -> bool:
    """Update the index, which overwrites what it deletes. Return whether no trace was left."""
    path, size = index.home.database, sum(map(len, traces.texts))
    if not (path.is_file() and schema.DELETES_SECURELY):
        return False
    if size > max(_ALWAYS_IN_PLACE_CHARS, _MAX_SHARE_IN_PLACE * path.stat().st_size):
        return False
    if index.update().rebuilt:
        return False
    with suppress(LosslessError, sqlite.DatabaseError, ValueError):
        drop_old_pages(index, reader_wait=1)
        with index.lock():
            if _are_in_unused_bytes(path, traces):
                _vacuum(path)
        drop_old_pages(index, reader_wait=1)
        with index.lock():
            return not _contains_secrets(path, traces.secrets)
    return False


def _words_of(secrets: tuple[str, ...]) -> set[bytes]:
    return {word.encode() for text in secrets for word in tokens.words(well_formed(text))}


def _are_in_unused_bytes(path: Path, traces: Traces) -> bool:
    # When SQLite moves rows between pages, it can leave their bytes in a page's unused middle.
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        unused = b"\0".join(_unused_bytes(content))
    texts = (well_formed(text).encode() for text in traces.texts)
    step = _PIECE_BYTES // 2
    pieces = {
        x[at : at + _PIECE_BYTES] for x in texts for at in range(0, max(len(x) - step, 1), step)
    }
    # The word index drops a word's ending, and the start that it shares with the word before it.
    pieces |= {word[3:-3] for word in _words_of(traces.secrets)}
    return any(piece in unused for piece in pieces if len(piece) >= 6)


def _contains_secrets(path: Path, secrets: tuple[str, ...]) -> bool:
    # It does only if it is damaged, or if FTS5 names a page by the start of such a word.
    query = " union all ".join(f"select term from {t}_idx" for t in schema.FTS_TABLES.values())
    with closing(sqlite.connect(path, read_only=True)) as db:
        starts = {bytes(term)[1:] for (term,) in db.execute(query)}
    if any(word[:n] in starts for word in _words_of(secrets) for n in range(12, len(word) + 1)):
        return True
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        wanted = sorted(secrets, key=len)[:_MAX_SECRETS_SEARCHED]
        return any(content.find(well_formed(secret).encode()) >= 0 for secret in wanted)


def _unused_bytes(content: mmap) -> Iterator[bytes]:
    """Yield what lies between each page's cell pointers and its cells, if that is not zeros."""
    page_bytes = int.from_bytes(content[16:18])
    for start in range(page_bytes, len(content), page_bytes):
        header = content[start : start + 8]
        if header[0] in _HEADER_BYTES:
            pointers_end = _HEADER_BYTES[header[0]] + 2 * int.from_bytes(header[3:5])
            cells_start = int.from_bytes(header[5:7]) or page_bytes
            if unused := content[start + pointers_end : start + cells_start].strip(b"\0"):
                yield unused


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
