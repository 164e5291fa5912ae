"""Which days have speech without vectors. A day is counted again only if that may differ."""

from contextlib import suppress

from lossless.index import vectors
from lossless.index.vectors import HAS_VECTOR
from lossless.record import id_bounds
from lossless.sqlite import Connection, OperationalError

# A whole day stays whole until its file changes, since removing any vector drops these counts.
_COUNTED = """
    select days.day, speech, checksum, (
        select missing from aids.coverage counted
        where counted.day = days.day and counted.checksum = files.checksum
        and (missing = 0 or newest_vector = ?)
    )
    from days join files on files.name = days.day where days.day between ? and ? and speech
"""


def missing_by_day(db: Connection, first_day: str = "0", last_day: str = "9") -> dict[str, int]:
    """How many lines lack a vector, for each UTC day on which any do."""
    missing, recounted = {}, []
    db.execute("begin")
    try:
        newest = vectors.newest(db)
        days = db.execute(_COUNTED, (newest.id, first_day, last_day)).fetchall()
        for day, speech, checksum, count in days:
            if not newest.id:
                count = speech
            elif count is None:
                query = f"select count(*) from turns where id between ? and ? and not {HAS_VECTOR}"
                (count,) = db.execute(query, id_bounds(day)).fetchone()
                recounted.append((day, checksum, newest.id, count))
            if count:
                missing[day] = count
    finally:
        db.rollback()
    if recounted:
        with suppress(OperationalError), vectors.writing_aids(db, newest):
            db.executemany("insert or replace into aids.coverage values (?, ?, ?, ?)", recounted)
    return missing


def covered_of_all(db: Connection) -> tuple[int, int]:
    """How many lines of speech have vectors, and how many there are."""
    missing = sum(missing_by_day(db).values())
    speech = int(db.execute("select total(speech) from days").fetchone()[0])
    return max(speech - missing, 0), speech
