"""One bit for each dimension of each vector, in a sqlite-vec table: a quick first sieve.

A bit says whether the vector lies above the mean of them all. Plain signs would be nearly the
same for every text in the dimensions where a model leans one way.
"""

from typing import Any

import numpy as np

from lossless.index import vectors
from lossless.sqlite import Connection

_ROWS_PER_COMMIT = 8192
_SAMPLE = 2048
_LEAST_IN_SAMPLE = 6


def closest(db: Connection, query: bytes, count: int) -> list[int]:
    """The ids of so many vectors, among which the nearest are very likely to be."""
    catch_up(db)
    mean, sample = db.execute("select mean, sample from aids.signs_state").fetchone()
    # Measured: a question moved by half of the mean keeps more of the nearest than by all or none.
    above = unit_rows([query])[0] > np.frombuffer(mean, np.float32) / 2
    wanted = np.packbits(above)
    sampled = np.frombuffer(sample, np.uint8).reshape(-1, len(wanted))
    distances = np.sort(np.unpackbits(sampled ^ wanted, axis=1).sum(axis=1))
    # vec0 makes a pass for each result, but only over rows within the bound, so a bound is quick.
    place = max(_LEAST_IN_SAMPLE, 2 * count * len(distances) // vectors.newest(db).id)
    rows = []
    for bound in (distances[min(place, len(distances) - 1)], 8 * len(wanted)):
        rows = db.execute(
            "select rowid from aids.signs where bits match vec_bit(?) and k = ? and distance <= ?",
            (wanted.tobytes(), count, int(bound)),
        ).fetchall()
        if len(rows) >= count / 2:
            break
    return [vector_id for (vector_id,) in rows]


def catch_up(db: Connection) -> None:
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
    """Stored vectors as rows of floats, each of length one."""
    rows = np.frombuffer(b"".join(stored), np.int8).reshape(len(stored), -1).astype(np.float32)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1))
