"""The passages whose vectors are closest to a question's.

A narrow range is scanned exactly. A wide one is first filtered by a sqlite-vec table with one bit
for each dimension. vec0 applies a range only after it has searched, so it suits no narrow one.

A bit says whether the vector lies above the mean of them all. Plain signs would be nearly the
same for every text in the dimensions where a model leans one way.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from lossless.meaning import vectors
from lossless.store.sqlite import Connection, DatabaseError, OperationalError

_SCAN_ROWS = 8192
_MIN_LINES_TO_PREFILTER = 10_000
_MIN_SHARE_TO_PREFILTER = 0.35
_SIEVED = 800
_ROWS_PER_COMMIT = 8192
_SAMPLE = 2048
_MIN_IN_SAMPLE = 6


def nearest(
    db: Connection, query: bytes, where: str, values: Sequence[Any], *, lines: int, count: int
) -> list[int]:
    """Return the keys of the closest passages that meet `where`, of which there are about `lines`.

    Of passages with one text, it is the latest. The mean must have been taken from the `query`.
    """
    distinct = f"select max(key) as key, digest from passages not indexed where {where} group by 2"
    # The cross join makes the range drive the search, so that its cost follows the range.
    scan = f"from ({distinct}) cross join meaning.vectors using (digest)"
    if not _load_extension(db):
        return _closest(db.execute(f"select key, vector {scan}", values), query)[:count]
    if lines >= _MIN_LINES_TO_PREFILTER:
        share = lines / max(db.execute("select total(speech) from days").fetchone()[0], lines)
        if share >= _MIN_SHARE_TO_PREFILTER:
            with suppress(OperationalError):  # a full disk has no room for new bits
                found = _prefiltered(db, query, where, values, int(_SIEVED / share), count)
                if len(found) >= min(count, vectors.newest(db).id / 2):
                    return found
    order = "vec_distance_cosine(vec_int8(vector), vec_int8(?)) nulls last, key"
    rows = db.execute(f"select key {scan} order by {order} limit {count}", (*values, query))
    return [key for (key,) in rows]


def prepare(db: Connection) -> None:
    """Make now the sign bits that the next wide search would have to wait for."""
    if vectors.newest(db).id >= _MIN_LINES_TO_PREFILTER and _load_extension(db):
        _update_signs(db)


def _closest(cursor: Any, query: bytes) -> list[int]:
    """Return the keys from a cursor that gives a key and a vector, the closest first."""
    wanted = unit_rows([query])[0]
    found: list[tuple[float, int]] = []
    while rows := cursor.fetchmany(_SCAN_ROWS):
        distances = -(unit_rows([vector for _, vector in rows]) @ wanted)
        found += zip(distances.tolist(), (key for key, _ in rows), strict=True)
    return [key for _, key in sorted(found)]


def _prefiltered(
    db: Connection, query: bytes, where: str, values: Sequence[Any], sieved: int, count: int
) -> list[int]:
    ids = ", ".join(map(str, _closest_by_signs(db, query, sieved)))
    of_these = db.execute(f"select digest, vector from meaning.vectors where id in ({ids})")
    latest = (
        "select key from passages indexed by passages_by_digest"
        f" where digest = value and {where} order by key desc limit 1"
    )
    rows = db.execute(
        f"select ({latest}) as found from (select value from json_each(?))"
        f" where found not null limit {count}",
        (*values, str(_closest(of_these, query))),
    )
    return [key for (key,) in rows]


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


def _closest_by_signs(db: Connection, query: bytes, count: int) -> list[int]:
    """Return the ids of so many vectors, among which the nearest are very likely to be."""
    _update_signs(db)
    (sample,) = db.execute("select sample from aids.signs_state").fetchone()
    wanted = np.packbits(unit_rows([query])[0] > 0)
    sampled = np.frombuffer(sample, np.uint8).reshape(-1, len(wanted))
    distances = np.sort(np.unpackbits(sampled ^ wanted, axis=1).sum(axis=1))
    # vec0 makes a pass for each result, but only over rows within the bound, so a bound is quick.
    place = max(_MIN_IN_SAMPLE, 2 * count * len(distances) // vectors.newest(db).id)
    rows = []
    for bound in (distances[min(place, len(distances) - 1)], 8 * len(wanted)):
        rows = db.execute(
            "select rowid from aids.signs where bits match vec_bit(?) and k = ? and distance <= ?",
            (wanted.tobytes(), count, int(bound)),
        ).fetchall()
        if len(rows) >= count / 2:
            break
    return [vector_id for (vector_id,) in rows]


def _update_signs(db: Connection) -> None:
    """Give the newest vectors their bits. sqlite-vec must be loaded."""
    newest = vectors.newest(db)
    while _state(db)[1] < newest.id:
        with vectors.writing_aids(db, newest):
            mean, last_id, mean_as_of = _state(db)
            if newest.id > 4 * mean_as_of:  # a mean from a quarter of the history is out of date
                mean, last_id = _start_afresh(db, newest.id), 0
            up_to = max(min(last_id + _ROWS_PER_COMMIT, newest.id), last_id)
            query = "select id, vector from meaning.vectors where id > ? and id <= ?"
            rows = dict(db.execute(query, (last_id, up_to)))
            if rows:
                db.executemany(
                    "insert into aids.signs (rowid, bits) values (?, vec_bit(?))",
                    zip(rows, _bits(list(rows.values()), mean), strict=True),
                )
            db.execute("update aids.signs_state set last_id = ?", (up_to,))


def _state(db: Connection) -> tuple[bytes, int, int]:
    query = "select mean, last_id, mean_as_of from aids.signs_state"
    return db.execute(query).fetchone() or (b"", 0, 0)


def _start_afresh(db: Connection, newest_id: int) -> bytes:
    query = "select vector from meaning.vectors where (? - id) % ? = 0"
    sample = [vector for (vector,) in db.execute(query, (newest_id, newest_id // _SAMPLE + 1))]
    mean: bytes = unit_rows(sample).mean(axis=0).tobytes()
    sampled = _bits(sample, mean)
    db.execute("drop table if exists aids.signs")
    db.execute(f"create virtual table aids.signs using vec0(bits bit[{8 * len(sampled[0])}])")
    db.execute("delete from aids.signs_state")
    state = mean, b"".join(sampled), newest_id
    db.execute("insert into aids.signs_state values (?, ?, 0, ?)", state)
    return mean


def _bits(stored: list[bytes], mean: bytes) -> list[bytes]:
    above = unit_rows(stored) > np.frombuffer(mean, np.float32)
    return [row.tobytes() for row in np.packbits(above, axis=1)]


def unit_rows(stored: list[bytes]) -> Any:
    """Return stored vectors as rows of floats, each of length one."""
    rows = np.frombuffer(b"".join(stored), np.int8).reshape(len(stored), -1).astype(np.float32)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1))
