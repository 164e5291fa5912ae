"""The `secrets` table: where each key or password stands. It holds no copy of any."""

import json
from collections.abc import Iterable, Iterator

from xxhash import xxh3_64_intdigest

from lossless.index.faults import Faults
from lossless.index.loading import Row, insert_rows
from lossless.privacy import recognising
from lossless.store.record import exact_bytes
from lossless.store.sqlite import Connection

_STEP = "secrets"


def update(
    db: Connection, new_ids: list[tuple[int, int]], faults: Faults, of_every_line: list[Row] | None
) -> None:
    """Find the secrets in the new lines, unless they are given."""
    if of_every_line is None:
        lines = db.execute(
            "select records.id, text from json_each(?) span cross join records on records.id"
            " between json_extract(span.value, '$[0]') and json_extract(span.value, '$[1]')",
            (json.dumps(new_ids),),
        )
        insert_rows(db, "secrets", rows_of(lines, faults))
    else:
        insert_rows(db, "secrets", of_every_line)
        db.execute("delete from secrets where id not in (select id from records)")


def rows_of(lines: Iterable[tuple[int, str]], faults: Faults) -> list[Row]:
    """Return the rows for lines given as their id and text."""
    return [
        (record_id, start, end, context, kind, _digest(text[start:end]))
        for record_id, text in lines
        for kind, start, end, context in faults.attempt(_STEP, record_id, recognising.find, text)
        or ()
    ]


def _digest(value: str) -> int | None:
    """Return what tells a secret from others, or None for one that is a plain word too."""
    if not recognising.is_distinctive(value):
        return None
    return xxh3_64_intdigest(exact_bytes(value)) >> 1


def distinctive(db: Connection) -> Iterator[tuple[str, str]]:
    """Yield the kind and the value of each secret that is no plain word, once."""
    rows = db.execute(
        "select kind, start, end, text from (select min(id) as id, kind, start, end from secrets"
        " where digest not null group by digest) cross join records using (id)"
    )
    return ((kind, text[start:end]) for kind, start, end, text in rows)
