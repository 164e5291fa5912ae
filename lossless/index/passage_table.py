"""The table `passages`: spans of speech, plans, notes and commands, to be ranked and embedded.

A line of several passages also has each of them in `words_passages`.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import islice

from lossless.index import passages, tokens
from lossless.index.faults import Faults
from lossless.index.schema import PASSAGE_WORDS
from lossless.store.record import NOTE_PREFIX, PASSAGE_BITS, PLAN_PREFIXES
from lossless.store.sqlite import Connection

# A record's id, its session's key and its text.
Source = tuple[int, int, str]
OF_THE_LINE = f"key >= value << {PASSAGE_BITS} and key < (value + 1) << {PASSAGE_BITS}"
# Any text this short is one passage.
_SHORT_CHARS = passages.MIN_BYTES // 4


def is_prose(kind: str, role: str, session: str, text: str) -> bool:
    """Return whether a record is speech, a note or a plan. Which are commands is known later."""
    if kind != "action":
        return kind == "text"
    return role != "assistant" and (
        session.startswith(NOTE_PREFIX) or text.startswith(PLAN_PREFIXES)
    )


def cut(db: Connection, sources: Iterable[Source], faults: Faults) -> list[tuple[int, ...]]:
    """Return the rows of these records' passages, and index the words of the long records."""
    rows: list[tuple[int, ...]] = []
    words: list[tuple[int, str]] = []
    for record_id, session, text in sources:
        spans = _spans(text)
        for key, (start, end) in enumerate(spans, record_id << PASSAGE_BITS):
            digest = passages.digest(passages.as_embedded(text[start:end]))
            rows.append((key, start, end, session, digest))
        if len(spans) > 1:
            words += _words(record_id, text, spans, faults)
    if words:
        # In one statement, since FTS5 writes a segment after each.
        db.execute(
            f"insert into {PASSAGE_WORDS} (rowid, text)"
            " select value->>0, value->>1 from json_each(?)",
            (json.dumps(sorted(words), ensure_ascii=False),),
        )
    return rows


def remove(db: Connection, ids: list[int]) -> None:
    """Remove the passages of these records, which `records` must still hold."""
    listed = json.dumps(ids)
    long = db.execute(
        "select id, text from (select value from json_each(?)) cross join records on id = value"
        f" where exists (select 1 from passages where key = (value << {PASSAGE_BITS}) + 1)",
        (listed,),
    )
    words = [x for i, text in long.fetchall() for x in _words(i, text, _spans(text), Faults())]
    # A contentless table must be told the very words that it was given.
    db.execute(
        f"insert into {PASSAGE_WORDS} ({PASSAGE_WORDS}, rowid, text)"
        " select 'delete', value->>0, value->>1 from json_each(?)",
        (json.dumps(sorted(words), ensure_ascii=False),),
    )
    db.execute(
        "delete from passages where key in (select key from (select value from json_each(?))"
        f" cross join passages on {OF_THE_LINE})",
        (listed,),
    )


def _spans(text: str) -> list[tuple[int, int]]:
    if len(text) <= (passages.MIN_BYTES if text.isascii() else _SHORT_CHARS):
        return [(0, len(text))]
    return list(islice(passages.spans(text), 1 << PASSAGE_BITS))


def _words(
    record_id: int, text: str, spans: list[tuple[int, int]], faults: Faults
) -> Iterator[tuple[int, str]]:
    for key, (start, end) in enumerate(spans, record_id << PASSAGE_BITS):
        passage = text[start:end]
        found = faults.attempt("word forms", record_id, tokens.indexable, passage)
        yield key, found or tokens.plain(passage)
