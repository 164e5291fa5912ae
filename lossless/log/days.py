"""Reading and appending to the day files."""

import json
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from lossless.errors import BadInput, LosslessError
from lossless.log.keys import ENTRY_BYTES, DayKeys
from lossless.log.rejected import Rejected
from lossless.privacy.needles import Needles
from lossless.store import state
from lossless.store.files import (
    append_lines,
    locked,
    private,
    read_cache,
    replace_file,
    signature_of,
)
from lossless.store.home import FORMAT_VERSION, Home
from lossless.store.record import (
    LAST_LINE,
    SESSION_FACTS_ON_LINE,
    Record,
    is_day,
    json_line,
    make_id,
    no_such_record,
    split_id,
)

_WRITE_BYTES = 1 << 20
_BLOCK_BYTES = 8 << 20
# The keys of the days used last stay in memory, so that many small sources do not each read them.
_KEPT_KEYS = 50_000
_MIN_KEPT_DAYS = 3


class Log:
    def __init__(self, home: Home, lock_wait: float = 600) -> None:
        self.home = home
        self.lock_wait = lock_wait
        self._keys: dict[str, DayKeys] = {}
        self._keys_in_use = threading.Lock()

    @cached_property
    def rejected(self) -> Rejected:
        return Rejected(self.home.rejected)

    def path(self, day: str) -> Path:
        return self.home.log / f"{day}.jsonl"

    def signature(self, day: str) -> str:
        return signature_of(self.path(day))

    def days(self) -> list[str]:
        if not (self.home.exists() and self.home.log.is_dir()):
            return []
        names = (name for name in os.listdir(self.home.log) if name.endswith(".jsonl"))
        return sorted(filter(is_day, (name.removesuffix(".jsonl") for name in names)))

    def lines(self, day: str) -> Iterator[tuple[int, bytes]]:
        """Yield each line of a day with its number, counted from 1."""
        with suppress(FileNotFoundError), self.path(day).open("rb") as file:
            yield from enumerate(file, 1)

    def records(self, day: str, containing: bytes = b"") -> Iterator[tuple[int, Record]]:
        """Yield each id and record of a day.

        `containing` skips other lines without parsing them.
        """
        return parsed(
            day, self.lines_containing(day, [containing]) if containing else self.lines(day)
        )

    def session_facts(self, day: str) -> Iterator[tuple[int, Record]]:
        found = self.records(day, containing=SESSION_FACTS_ON_LINE)
        return ((record_id, record) for record_id, record in found if record.is_session_facts)

    def facts_by_session(self) -> dict[str, dict[int, Record]]:
        """Return the records that state each session's facts, by their ids."""
        stated: dict[str, dict[int, Record]] = {}
        for day in self.days():
            for record_id, record in self.session_facts(day):
                stated.setdefault(record.session, {})[record_id] = record
        return stated

    def records_containing(self, texts: Iterable[str]) -> Iterator[tuple[int, Record]]:
        """Yield each id and record whose line holds one of these texts, in any field."""
        needles = set()
        for text in texts:
            # As Lossless writes it, and as a program that escapes all but ASCII would.
            needles |= {json_line(text)[1:-2], json.dumps(text).encode()[1:-1]}
        wanted = Needles.of_bytes(needles)
        for day in self.days() if wanted else ():
            yield from parsed(day, self.lines_containing(day, wanted))

    def lines_containing(
        self, day: str, needles: Iterable[bytes] | Needles
    ) -> Iterator[tuple[int, bytes]]:
        """Yield the numbered lines that hold any of these, at the speed of a search for bytes."""
        wanted = needles if isinstance(needles, Needles) else Needles.of_bytes(needles)
        number = 1
        with suppress(FileNotFoundError), self.path(day).open("rb") as file:
            while block := file.read(_BLOCK_BYTES) + file.readline():
                done = 0
                for start, end in wanted.lines_in(block):
                    number, done = number + block.count(b"\n", done, start), start
                    yield number, block[start:end]
                if file.peek(1):
                    number += block.count(b"\n", done)

    def by_id(self, ids: Iterable[int]) -> dict[int, Record]:
        """Return these records from the day files. Raise BadInput if one does not exist."""
        wanted = set(ids)
        found: dict[int, Record] = {}
        for day in {split_id(record_id)[0] for record_id in wanted}.intersection(self.days()):
            found |= {i: record for i, record in self.records(day) if i in wanted}
        if missing := wanted - found.keys():
            raise no_such_record(min(missing))
        return found

    def lock(self) -> AbstractContextManager[None]:
        return locked(self.home.lock_file("log"), self.lock_wait)

    def keys(self, day: str) -> DayKeys:
        """Return the day's keys as they stand now. Only under the lock do they stay so."""
        with self._keys_in_use:
            keys = self._keys.pop(day, None)
            if keys is None or not keys.is_current():
                keys = DayKeys(self.path(day), self.home.path_to_write(state.KEYS, day))
                self._drop_oldest_keys()
            self._keys[day] = keys
            return keys

    def write(self, day: str, entries: bytes, lines: Iterable[bytes]) -> int:
        """Append admitted lines, under the lock. Returns the number of the first."""
        keys = self.keys(day)
        first = len(keys) + 1
        if len(keys) + len(entries) // ENTRY_BYTES > LAST_LINE:
            raise LosslessError(
                f"{self.path(day)} would pass {LAST_LINE:,} lines, the most that a day can have. "
                "Check the times in the input."
            )
        with self._changing():
            append_lines(self.path(day), _in_chunks(lines))
        with self._keys_in_use:
            keys.extend(entries)
        return first

    def replace_lines(self, day: str, replacements: dict[int, bytes]) -> None:
        """Rewrite lines, for forget and repair alone. The caller holds the lock."""
        lines = dict(self.lines(day)) | replacements
        with self._changing():
            # First, because the cache has a digest of each line that is going.
            self.home.path_to_write(state.KEYS, day).unlink(missing_ok=True)
            replace_file(self.path(day).resolve(), b"".join(lines.values()))
        with self._keys_in_use:
            self._keys.pop(day, None)

    def change_stamp(self) -> bytes:
        """Return a value that differs after any write, so that a reader can skip a scan."""
        return read_cache(self._stamp)

    @cached_property
    def _stamp(self) -> Path:
        return self.home.path_to_write(state.CHANGE_STAMP)

    def _drop_oldest_keys(self) -> None:
        kept = sum(map(len, self._keys.values()))
        while kept > _KEPT_KEYS and len(self._keys) > _MIN_KEPT_DAYS:
            kept -= len(self._keys.pop(next(iter(self._keys))))

    def before_writing(self) -> None:
        """Make the home private and current, so that a release that would misread it stays out."""
        self.home.make_private()
        if self.home.format_version() != FORMAT_VERSION:
            from lossless.log import migrations

            days = (day for day in self.days() if any(self.lines_containing(day, [b"[forgotten"])))
            migrations.upgrade(self.home, ((x, (r for _, r in self.records(x))) for x in days))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        self.before_writing()
        # Before, in case the writer is killed; after, in case a reader looked in between.
        self._renew_stamp()
        yield
        self._renew_stamp()

    def _renew_stamp(self) -> None:
        # Overwritten in place, which works on a full disk and spares a file system flush.
        with suppress(OSError):
            descriptor = private(self._stamp, os.O_WRONLY | os.O_CREAT)
            with open(descriptor, "wb") as file:
                file.write(os.urandom(8).hex().encode())


def parsed(day: str, lines: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, Record]]:
    """Yield the id and record of each of a day's numbered lines that can be read."""
    midnight = make_id(day, 0)
    for number, line in lines:
        with suppress(BadInput):
            yield midnight | number, Record.on_day(day, line)


def _in_chunks(lines: Iterable[bytes]) -> Iterator[bytes]:
    chunk = bytearray()
    for line in lines:
        chunk += line
        if len(chunk) >= _WRITE_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)
