"""Reading records in order: all that pass some filters, or one among its neighbours."""

from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from functools import partial

from lossless.index.store import Index
from lossless.notes import Note
from lossless.recall.question import require_count
from lossless.recall.scope import listing
from lossless.recall.scope.sql import Scope, fetch
from lossless.store.record import FIRST_TS, LAST_TS, Line, id_bounds, just_after, split_id
from lossless.store.sqlite import Connection

# A tool's result can be large, so few are held at a time.
_LINES_PER_READ = 200


class Lines(Iterator[Line]):
    """Iterating streams them all. The methods read a part, or count, without moving on."""

    def __init__(
        self, index: Index, scope: Scope, kind: str | None, zone: tzinfo, notes: list[Note]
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
        """Return how many of the records come before this one."""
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
        """Return how many fall into each local quarter of an hour."""
        return self._index.read(
            lambda db: listing.scope_over_time(db, self._scope, self._kind, self._zone)
        )

    def _all(self) -> Iterator[Line]:
        # No snapshot is held between reads, or a slow consumer would hold up a `forget`.
        scope, kind, read = self._scope, self._kind, self._index.read
        for day, count in read(lambda db: list(listing.counts_by_day(db, scope, kind))):
            ids = (
                read(partial(listing.ids_on_day, scope=scope, kind=kind, day=day)) if count else []
            )
            yield from streamed(self._index, ids)


def streamed(index: Index, ids: Sequence[int]) -> Iterator[Line]:
    """Yield these lines in the order given, reading a few at a time."""
    for start in range(0, len(ids), _LINES_PER_READ):
        yield from index.read(partial(_in_order, ids=ids[start : start + _LINES_PER_READ]))


def _in_order(db: Connection, ids: Sequence[int]) -> list[Line]:
    lines = fetch(db, ids)
    return [lines[record_id] for record_id in ids if record_id in lines]


def around(db: Connection, record_id: int, count: int, *, actions: bool) -> list[Line]:
    """Return the line, with up to `count` on each side from its session: speech, if it is speech.

    With `actions`, also the tool calls and results among them. Nothing, if there is no such line.
    """
    split_id(record_id)  # refuses what cannot be an id
    line = fetch(db, [record_id]).get(record_id)
    if line is None:
        return []
    before, after = _beside(db, line, count, "<"), _beside(db, line, count, ">")
    lines = sorted(fetch(db, [*before, record_id, *after]).values(), key=_place)
    if not (actions and count and line.type == "text"):
        return lines
    # Where the session has no more speech, what it did first or last belongs here too.
    first = _place(lines[0]) if len(before) == count else (FIRST_TS, 0)
    last = _place(lines[-1]) if len(after) == count else (LAST_TS, 0)
    scope = Scope(first[0], min(just_after(last[0]), LAST_TS), sessions=(line.session,))
    ids, _ = listing.page(db, scope, "action", 0, None)
    between = [each for each in fetch(db, ids).values() if first < _place(each) < last]
    return sorted([*lines, *between], key=_place)


def _place(line: Line) -> tuple[str, int]:
    return line.ts, line.id


def _beside(db: Connection, line: Line, count: int, side: str) -> list[int]:
    """Return the ids of the nearest lines before ("<") or after (">") this one."""
    direction = "desc" if side == "<" else "asc"
    (session,) = db.execute("select session from records where id = ?", (line.id,)).fetchone()
    days = db.execute(
        f"select distinct day from activity where session = ? and day {side}= ?"
        f" order by day {direction}",
        (session, line.ts[:10]),
    )
    ids: list[int] = []
    for (day,) in days.fetchall():
        if len(ids) >= count:
            break
        rows = db.execute(
            "select id from records where id between ? and ? and session = ?"
            f" and (type = 'text' or ? != 'text') and (ts, id) {side} (?, ?)"
            f" order by ts {direction}, id {direction} limit ?",
            (*id_bounds(day), session, line.type, line.ts, line.id, count - len(ids)),
        )
        ids += (neighbour for (neighbour,) in rows)
    return ids
