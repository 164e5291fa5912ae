"""The secrets that a memory knows of, so that each is masked wherever it is repeated.

They are read from the index as it stands, and from the part of the log that it lacks.
"""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial

from lossless.index import schema, secret_table
from lossless.lll.markers import Markers
from lossless.log.days import Log, parsed
from lossless.privacy import recognising
from lossless.privacy.masking import Known, Masker
from lossless.store import sqlite

# The hook waits while these are read.
_MOST_UNINDEXED_BYTES = 2 << 20


def masker_for(log: Log) -> Masker:
    """Return a masker for one request. It reads the secrets when it first needs them."""
    return Masker(partial(_read, log))


def _read(log: Log) -> Known:
    values: set[str] = set()
    indexed: dict[str, int] = {}
    with (
        suppress(sqlite.DatabaseError, ValueError, TypeError),  # it is missing or damaged
        closing(sqlite.connect(log.home.database, read_only=True)) as db,
    ):
        db.execute("pragma busy_timeout = 100")
        db.execute("begin")
        if schema.is_current(db):
            for kind, value in secret_table.distinctive(db):
                values.update(_with_its_content(kind, value))
            indexed = dict(db.execute("select name, cast(bytes as int) from files"))
    texts = [event.text for event in Markers(log.home).events() if event.text]
    room = _MOST_UNINDEXED_BYTES
    for day in reversed(log.days()):
        start = indexed.get(day) or 0
        with suppress(FileNotFoundError):
            unread = os.stat(f"{log.home.log}/{day}.jsonl").st_size - start
            if unread > 0 and (room := room - unread) >= 0:
                with log.path(day).open("rb") as file:
                    file.seek(start)
                    texts += (record.text for _, record in parsed(day, enumerate(file)))
    for text in texts:
        values.update(_shown_in(text))
    return Known(frozenset(values), is_complete=room >= 0)


def _shown_in(text: str) -> Iterator[str]:
    for kind, start, end, _ in recognising.find(text):
        if recognising.is_distinctive(text[start:end]):
            yield from _with_its_content(kind, text[start:end])


def _with_its_content(kind: str, value: str) -> Iterator[str]:
    yield value
    if kind == recognising.IN_BASE64:
        yield from _shown_in(recognising.decoded(value))
