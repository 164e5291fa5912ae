"""Adding one source's records to the log, each exactly once.

Records wait in a spool, sorted into days. Each day is then compared and written in one go, so
time is linear and memory bounded in whatever order the source tells its story.
"""

import io
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import IO

from lossless.files import cannot_write
from lossless.log import blobs
from lossless.log.days import Log
from lossless.log.keys import KEY_BYTES, UTTERANCE_BYTES, key_of
from lossless.record import Record

_IN_MEMORY_BYTES = 16 << 20
_FEW_RECORDS = 30


class Batch:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._spool: IO[bytes] = io.BytesIO()
        self._size = 0
        self._offsets: dict[str, array[int]] = defaultdict(lambda: array("Q"))
        self._blobs: dict[str, tuple[int, int]] = {}
        self._blobs_at: dict[int, list[str]] = {}

    def close(self) -> None:
        self._spool.close()

    def add(self, record: Record, *, any_session: bool = False) -> None:
        """With `any_session`, the same utterance in another session counts as this record."""
        width = UTTERANCE_BYTES if any_session else KEY_BYTES
        offset = self._hold(bytes([width]) + key_of(record) + record.to_line())
        self._offsets[record.day].append(offset)
        if self._blobs and (names := blobs.named_by(record)):
            self._blobs_at[offset] = [name for name in names if name in self._blobs]

    def add_blob(self, name: str, content: bytes) -> None:
        """Held back until a record needs it, so that a forgotten image does not return."""
        if name not in self._blobs:
            self._blobs[name] = self._hold(content), len(content)

    def commit(self) -> tuple[int, int]:
        """Write what the log lacks. Returns how many records were added and already present."""
        added = sum(self._commit_day(day) for day in sorted(self._offsets))
        return added, sum(map(len, self._offsets.values())) - added

    def _hold(self, content: bytes) -> int:
        offset = self._size
        self._size += len(content)
        try:
            if self._size > _IN_MEMORY_BYTES and isinstance(self._spool, io.BytesIO):
                from tempfile import TemporaryFile

                held = self._spool.getvalue()
                self._spool = TemporaryFile(dir=self._log.home.root)  # noqa: SIM115
                self._spool.write(held)
            self._spool.write(content)
        except OSError as error:
            raise cannot_write(self._log.home.root, error) from error
        return offset

    def _read(self, offset: int, size: int) -> bytes:
        self._spool.seek(offset)
        return self._spool.read(size)

    def _lines(self, offsets: list[int]) -> Iterator[bytes]:
        for offset in offsets:
            self._spool.seek(offset + 1 + KEY_BYTES)
            yield self._spool.readline()

    def _commit_day(self, day: str) -> int:
        offsets = self._offsets[day]
        with self._log.lock():
            known = self._log.keys(day)
            unclaimed = _Unclaimed(known, few=len(offsets) <= _FEW_RECORDS)
            new, new_keys = [], bytearray()
            for offset in offsets:
                head = self._read(offset, 1 + KEY_BYTES)
                is_new = not unclaimed.claim(head[1 : 1 + head[0]])
                if is_new:
                    new.append(offset)
                    new_keys += head[1:]
                for name in self._blobs_at.get(offset, ()):
                    if is_new or self._went_missing(day, name):
                        blobs.store(self._log.home, name, self._read(*self._blobs[name]))
            if new:
                self._log.write(day, known, bytes(new_keys), self._lines(new))
        return len(new)

    def _went_missing(self, day: str, name: str) -> bool:
        sound = blobs.is_sound(self._log.home, name)
        return not sound and any(self._log.records(day, holding=name.encode()))


class _Unclaimed:
    """The day's records as a multiset: a source's second "yes" needs a second one in the log."""

    def __init__(self, known: bytes, *, few: bool) -> None:
        self._known = known
        self._few = few
        self._claimed: Counter[bytes] = Counter()
        self._counts: dict[int, Counter[bytes]] = {}

    def claim(self, key: bytes) -> bool:
        if self._claimed[key] >= self._count(key):
            return False
        self._claimed[key] += 1
        return True

    def _count(self, key: bytes) -> int:
        known, width = self._known, len(key)
        if self._few:
            return known.count(key)
        if width not in self._counts:
            starts = range(0, len(known), KEY_BYTES)
            self._counts[width] = Counter(known[start : start + width] for start in starts)
        return self._counts[width][key]
