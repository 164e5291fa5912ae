"""Putting a day's lines into the index, and taking them out."""

import json
import re
import zlib
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import Any

from lossless.errors import BadInput
from lossless.index import passage_table, tokens
from lossless.index.faults import Faults
from lossless.index.schema import FTS_TABLES, PLACE_BITS, TABLES_BY_ID
from lossless.store.record import (
    COMPANION_PREFIXES,
    FILE_TEXT_PREFIX,
    OWN_ACTOR,
    PLAN_PREFIXES,
    SESSION_FACTS_PREFIX,
    Record,
    well_formed,
)
from lossless.store.sqlite import Connection

COLUMNS = "id, ts, actor, role, type, text, model, session"
# An id, then a record's seven fields.
Row = tuple[Any, ...]
_IS_SEARCHED = "(records.type != 'meta' or records.id not in (select id from originals))"
_ROWS_PER_STATEMENT = 100
_COMMAND = re.compile(r"\s*<command-(?:name|message)>")
_HEADING = re.compile(r"(?:^|: )#{1,3} +(.*\S)[ \r]*$", re.MULTILINE)


def prepare(db: Connection, faults: Faults) -> None:
    """Give the connection the functions that make a text's tokens."""

    def tokens_of(faults: Faults, record_id: int, content: bytes) -> str:
        text = content.decode()
        return faults.attempt("word forms", record_id, tokens.indexable, text) or tokens.plain(text)

    db.create_function("tokens_to_add", 2, partial(tokens_of, faults))
    db.create_function("tokens_to_remove", 2, partial(tokens_of, Faults()))


def _tokens(function: str) -> str:
    # ASCII, which has as many characters as bytes, needs no call into Python unless it has colours
    # or a capital inside a word.
    is_plain = (
        "length(text) = length(cast(text as blob)) and not instr(text, char(27))"
        " and text not glob '*[A-Za-z0-9][A-Z]*'"
    )
    # As bytes, because pysqlite3 would end a text at its first NUL.
    return f"iif({is_plain}, text, {function}(records.id, cast(text as blob)))"


def storable(record: Record) -> Record:
    return Record._make(field and well_formed(field) for field in record)


def insert_rows(db: Connection, target: str, rows: Sequence[Sequence[Any]]) -> None:
    """Insert many rows in each statement, which takes two thirds of the time of one each."""
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        batch = rows[start : start + _ROWS_PER_STATEMENT]
        slots = ", ".join([f"({', '.join('?' * len(batch[0]))})"] * len(batch))
        db.execute(f"insert into {target} values {slots}", list(chain.from_iterable(batch)))


class Batch:
    """Consecutive lines of a day file, as rows."""

    def __init__(self, day: str, first_id: int, lines: list[bytes], left_out: set[int]) -> None:
        from lossless.index.quick_decode import common_fields

        self.bounds = first_id, first_id + len(lines) - 1
        self.rows: list[Row] = []
        self.exact_lines: list[tuple[int, bytes]] = []
        self.companions: list[tuple[int, str, str, str]] = []
        self.superseded: list[tuple[int, str, str]] = []
        self.damaged = 0
        for record_id, line in enumerate(lines, first_id):
            fields = common_fields(line, day)
            if not fields:
                try:
                    exact = Record.on_day(day, line)
                except BadInput:
                    self.damaged += bool(line.strip())
                    continue
                fields = storable(exact)
                if fields != exact:
                    self.exact_lines.append((record_id, line))
            ts, actor, _, _, text, _, session = fields
            if actor == OWN_ACTOR and text.startswith(COMPANION_PREFIXES):
                self.companions.append((record_id, ts, session, text))
            elif record_id in left_out:
                self.superseded.append((record_id, ts, session))
            else:
                self.rows.append((record_id, *fields))


def store(db: Connection, batch: Batch, faults: Faults) -> tuple[list[Row], int]:
    """Make `records` agree with the batch. Returns the rows added, and how many were removed.

    Rows that are there already stay, so that a forgotten line costs one row and not its day.
    """
    existing = set(
        db.execute(f"select {COLUMNS} from records where id between ? and ?", batch.bounds)
    )
    new = [row for row in batch.rows if row not in existing] if existing else batch.rows
    removed = remove(db, [row[0] for row in existing.difference(batch.rows)] if existing else [])
    db.execute("delete from exact_lines where id between ? and ?", batch.bounds)
    insert_rows(db, "exact_lines", batch.exact_lines)
    insert_rows(db, f"records ({COLUMNS})", new)
    insert_rows(db, "companions (id, ts, session, text)", batch.companions)
    insert_rows(db, "superseded", batch.superseded)
    facts = [
        (record_id, session, ts, text)
        for record_id, ts, actor, _, _, text, _, session in new
        if actor == OWN_ACTOR and text.startswith(SESSION_FACTS_PREFIX)
    ]
    insert_rows(db, "session_facts", facts)
    plans = [
        (record_id, session, ts, (heading := _HEADING.search(text[:1000])) and heading[1])
        for record_id, ts, _, role, kind, text, _, session in new
        if text.startswith(PLAN_PREFIXES) and role != "assistant" and kind != "meta"
    ]
    insert_rows(db, "plans", plans)
    others = [row for row in new if row[3] == "system"]
    commands = [
        (record_id, session, ts, text.lstrip().startswith("<command-message>"))
        for record_id, ts, actor, _, kind, text, _, session in others
        if kind == "action" and _COMMAND.match(text)
    ]
    insert_rows(db, "commands", commands)
    originals = [
        (record_id, session, ts)
        for record_id, ts, _, _, kind, text, _, session in others
        if kind == "meta" and text.startswith(FILE_TEXT_PREFIX)
    ]
    insert_rows(db, "originals", originals)
    prose = (
        (record_id, name_key(session), text)
        for record_id, _, _, role, kind, text, _, session in new
        if passage_table.is_prose(kind, role, session, text)
    )
    insert_rows(db, "passages", passage_table.cut(db, prose, faults))
    return new, removed


def add_words(db: Connection, ranges: list[tuple[int, int]]) -> None:
    """Index all new records at once, since FTS5 writes a segment after every statement."""
    for kind, table in FTS_TABLES.items():
        db.execute(
            f"insert into {table} (rowid, text) select records.id, {_tokens('tokens_to_add')}"
            " from json_each(?) span"
            " cross join records on records.id between json_extract(span.value, '$[0]')"
            f" and json_extract(span.value, '$[1]') where records.type = ? and {_IS_SEARCHED}",
            (json.dumps(ranges), kind),
        )


def remove(db: Connection, ids: list[int]) -> int:
    """Remove these records and all that was derived from each. Returns how many."""
    if not ids:
        return 0
    listed, chosen = json.dumps(sorted(ids)), "in (select value from json_each(?))"
    for kind, table in FTS_TABLES.items():
        # A contentless table must be told the very words that it was given.
        db.execute(
            f"insert into {table} ({table}, rowid, text)"
            f" select 'delete', id, {_tokens('tokens_to_remove')} from records"
            f" where id {chosen} and type = ? and {_IS_SEARCHED}",
            (listed, kind),
        )
    passage_table.remove(db, ids)
    for table in TABLES_BY_ID:
        db.execute(f"delete from {table} where id {chosen}", (listed,))
    keys = [(record_id << PLACE_BITS, (record_id + 1) << PLACE_BITS) for record_id in ids]
    db.executemany("delete from mentions where key >= ? and key < ?", keys)
    return len(ids)


@lru_cache(maxsize=1024)
def name_key(name: str) -> int:
    """Return the number that stands for a session or an actor in `turns`."""
    return zlib.crc32(name.encode()) >> 1
