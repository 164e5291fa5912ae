"""The lines whose vectors are closest to a question's.

A narrow range is scanned exactly. vec0 filters only after it has searched, so it serves a range
that holds much of the history.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lossless.index import signs, vectors
from lossless.sqlite import Connection, DatabaseError, OperationalError

_SCAN_ROWS = 8192
_LEAST_LINES_TO_SIEVE = 10_000
_LEAST_SHARE_TO_SIEVE = 0.35
_SIEVED = 800


def nearest(
    db: Connection, query: bytes, where: str, values: Sequence[Any], *, lines: int, count: int
) -> list[tuple[int, float]]:
    """Ids and cosines, the closest first, among the `lines` of `turns` that meet `where`."""
    if not _load_extension(db):
        return _best(cosines(db, query, where, values), count)
    if lines >= _LEAST_LINES_TO_SIEVE:
        share = lines / max(db.execute("select total(speech) from days").fetchone()[0], lines)
        if share >= _LEAST_SHARE_TO_SIEVE:
            with suppress(OperationalError):  # a full disk has no room for new bits
                found = _sieved(db, query, where, values, int(_SIEVED / share))
                if len(found) >= count:
                    return _best(found, count)
    return db.execute(
        "select turns.id, max(1 - vec_distance_cosine(vec_int8(v.vector), vec_int8(?))) as s"
        f" {_with_vectors(where)} group by turns.id having s is not null"
        " order by s desc, turns.id limit ?",
        (query, *values, count),
    ).fetchall()


def prepare(db: Connection) -> None:
    """Make now the sign bits that the next wide search would have to wait for."""
    if vectors.newest(db).id >= _LEAST_LINES_TO_SIEVE and _load_extension(db):
        signs.catch_up(db)


def cosines(db: Connection, query: bytes, where: str, values: Sequence[Any]) -> dict[int, float]:
    """For each line that meets `where`, that of its closest part."""
    return _closest_parts(db, query, f"select turns.id, v.vector {_with_vectors(where)}", values)


def _with_vectors(where: str) -> str:
    # The cross join makes the range drive the search, so that its cost follows the range.
    return f"from turns cross join meaning.vectors v on v.digest = turns.digest where {where}"


def _closest_parts(
    db: Connection, query: bytes, sql: str, values: Sequence[Any]
) -> dict[int, float]:
    """`sql` gives a key and a vector."""
    wanted = signs.unit_rows([query])[0]
    best: dict[int, float] = {}
    cursor = db.execute(sql, values)
    while rows := cursor.fetchmany(_SCAN_ROWS):
        found = signs.unit_rows([vector for _, vector in rows]) @ wanted
        for (key, _), cosine in zip(rows, found.tolist(), strict=True):
            best[key] = max(cosine, best.get(key, -1))
    return best


def _sieved(
    db: Connection, query: bytes, where: str, values: Sequence[Any], count: int
) -> dict[int, float]:
    ids = ", ".join(map(str, signs.closest(db, query, count)))
    of_these = f"select digest, vector from meaning.vectors where id in ({ids})"
    by_digest = _closest_parts(db, query, of_these, ())
    # A scan of `turns` is quick enough. An index would add to every record's size.
    digests = ", ".join(map(str, by_digest))
    rows = db.execute(
        f"select id, digest from turns where digest in ({digests}) and {where}", values
    )
    return {line: by_digest[digest] for line, digest in rows}


def _best(cosine_of: dict[int, float], count: int) -> list[tuple[int, float]]:
    return sorted(cosine_of.items(), key=lambda item: (-item[1], item[0]))[:count]


def _load_extension(db: Connection) -> bool:
    try:
        import sqlite_vec

        db.enable_load_extension(True)
        try:
            sqlite_vec.load(db)
        finally:
            db.enable_load_extension(False)
    except (ImportError, AttributeError, DatabaseError):
        return False
    return True
