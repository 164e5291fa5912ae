"""Putting one day's lines into the index, and taking them out."""

import json
from collections.abc import Sequence
from itertools import chain
from typing import Any

from lossless.errors import BadInput
from lossless.index.schema import FTS_TABLES
from lossless.index.tokens import indexable
from lossless.record import OWN_ACTOR, SESSION_FACTS_PREFIX, Record, id_bounds, well_formed
from lossless.sqlite import Connection

# ASCII, which has as many characters as bytes, needs no call into Python unless it has colours.
_IS_PLAIN = "length(text) = length(cast(text as blob)) and not instr(text, char(27))"
_WORDS = f"iif({_IS_PLAIN}, text, indexable(text))"
# An id, then a record's seven fields.
Row = tuple[Any, ...]
_ROWS_PER_STATEMENT = 100


def prepare(db: Connection) -> None:
    db.create_function("indexable", 1, indexable)


def storable(record: Record) -> Record:
    return Record._make(field and well_formed(field) for field in record)


def insert_rows(db: Connection, target: str, rows: Sequence[Sequence[Any]]) -> None:
    """Many rows to a statement, which takes two thirds of the time of one each."""
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        batch = rows[start : start + _ROWS_PER_STATEMENT]
        slots = ", ".join([f"({', '.join('?' * len(batch[0]))})"] * len(batch))
        db.execute(f"insert into {target} values {slots}", list(chain.from_iterable(batch)))


def insert(
    db: Connection, day: str, first_id: int, lines: list[bytes], left_out: set[int]
) -> tuple[list[Row], int]:
    """Returns the rows that the lines became, and how many lines were damaged."""
    from lossless.index.quick_decode import common_fields

    rows: list[Row] = []
    damaged = 0
    for record_id, line in enumerate(lines, first_id):
        if record_id in left_out:
            continue
        fields = common_fields(line, day)
        if not fields:
            try:
                exact = Record.on_day(day, line)
            except BadInput:
                damaged += bool(line.strip())
                continue
            fields = storable(exact)
            if fields != exact:
                db.execute("insert into exact_lines values (?, ?)", (record_id, line))
        rows.append((record_id, *fields))
    insert_rows(db, "records (id, ts, actor, role, type, text, model, session)", rows)
    facts = [
        (record_id, session, ts, text)
        for record_id, ts, actor, _, _, text, _, session in rows
        if actor == OWN_ACTOR and text.startswith(SESSION_FACTS_PREFIX)
    ]
    insert_rows(db, "session_facts", facts)
    return rows, damaged


def add_words(db: Connection, ranges: list[tuple[int, int]]) -> None:
    """For all new records at once: FTS5 writes a segment at the end of every statement."""
    for kind, table in FTS_TABLES.items():
        db.execute(
            f"insert into {table} (rowid, text) select records.id, {_WORDS} from json_each(?) span"
            " cross join records on records.id between json_extract(span.value, '$[0]')"
            " and json_extract(span.value, '$[1]') where records.type = ?",
            (json.dumps(ranges), kind),
        )


def remove_day(db: Connection, day: str) -> int:
    bounds = id_bounds(day)
    for kind, table in FTS_TABLES.items():
        # A contentless table must be told the very words that it was given.
        db.execute(
            f"insert into {table} ({table}, rowid, text) select 'delete', id, {_WORDS}"
            " from records where id between ? and ? and type = ?",
            (*bounds, kind),
        )
    for table in ("exact_lines", "session_facts"):
        db.execute(f"delete from {table} where id between ? and ?", bounds)
    return db.execute("delete from records where id between ? and ?", bounds).rowcount
