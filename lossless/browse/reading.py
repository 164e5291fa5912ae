"""The records that pass some filters, in order of time."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from functools import partial

from lossless.index.store import Index
from lossless.recall.question import require_count
from lossless.record import Line, id_bounds
from lossless.scope import listing, timeline
from lossless.scope.sql import Scope, fetch
from lossless.sqlite import Connection

# A tool's result can be large, so few are held at a time.
_LINES_PER_READ = 200


class Lines(Iterator[Line]):
    """Iterating streams them all. The methods read a part, or count, without moving on."""

    def __init__(
        self, index: Index, scope: Scope, kind: str | None, zone: tzinfo, notes: list[str]
    ) -> None:
        self.notes = notes
        self._index = index
        self._scope = scope
        self._kind = kind
        self._zone = zone
        self._stream = self._all()

    def __next__(self) -> Line:
        return next(self._stream)

    def count(self) -> int:
        return self._index.read(lambda db: listing.count(db, self._scope, self._kind))

    def page(self, offset: int, limit: int) -> list[Line]:
        require_count("offset", offset)
        require_count("limit", limit)

        def read(db: Connection) -> list[Line]:
            return _in_order(db, listing.page(db, self._scope, self._kind, offset, limit)[0])

        return self._index.read(read)

    def position(self, line: Line) -> int:
        """How many of the records come before this one."""
        condition, values = self._scope.on_records()

        def read(db: Connection) -> int:
            earlier = listing.count(db, self._scope.between(self._scope.start, line.ts), self._kind)
            (tied,) = db.execute(
                "select count(*) from records where id between ? and ? and ts = ?"
                f" and type = coalesce(?, type) and {condition}",
                (id_bounds(line.ts)[0], line.id - 1, line.ts, self._kind, *values),
            ).fetchone()
            return earlier + int(tied)

        return self._index.read(read)

    def over_time(self) -> dict[datetime, int]:
        """How many fall into each local quarter of an hour."""
        return self._index.read(
            lambda db: timeline.of_scope(db, self._scope, self._kind, self._zone)
        )

    def _all(self) -> Iterator[Line]:
        """No snapshot is held between reads, or a slow consumer would hold up a `forget`."""
        scope, kind, read = self._scope, self._kind, self._index.read
        for day, count in read(lambda db: list(listing.counts_by_day(db, scope, kind))):
            ids = (
                read(partial(listing.ids_on_day, scope=scope, kind=kind, day=day)) if count else []
            )
            for start in range(0, len(ids), _LINES_PER_READ):
                yield from read(partial(_in_order, ids=ids[start : start + _LINES_PER_READ]))


def _in_order(db: Connection, ids: list[int]) -> list[Line]:
    lines = fetch(db, ids)
    return [lines[record_id] for record_id in ids if record_id in lines]
