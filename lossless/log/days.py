"""Reading and appending to the day files."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import date
from pathlib import Path

from lossless.errors import BadInput, LosslessError
from lossless.files import append_lines, locked, private, read_bytes, replace_file
from lossless.home import Home
from lossless.log import keys
from lossless.record import LAST_LINE, Record, make_id

_is_day_file = re.compile(r"(?:19[7-9]|2\d\d)\d-\d\d-\d\d\.jsonl", re.ASCII).fullmatch
_WRITE_BYTES = 1 << 20


def record_on(day: str, line: bytes) -> Record:
    record = Record.from_line(line)
    if not record.ts.startswith(day):
        raise BadInput(f"Its time, {record.ts}, belongs to another day's file.")
    return record


class Log:
    def __init__(self, home: Home, lock_wait: float = 600) -> None:
        self.home = home
        self.lock_wait = lock_wait
        self._stamp = home.lock_file("stamp")

    def path(self, day: str) -> Path:
        return self.home.log / f"{day}.jsonl"

    def days(self) -> list[str]:
        days = []
        with suppress(FileNotFoundError):
            for name in filter(_is_day_file, os.listdir(self.home.log)):
                try:
                    date.fromisoformat(name[:10])
                except ValueError:
                    continue
                days.append(name[:10])
        return sorted(days)

    def lines(self, day: str) -> Iterator[tuple[int, bytes]]:
        with suppress(FileNotFoundError), self.path(day).open("rb") as file:
            yield from enumerate(file, 1)

    def records(self, day: str, holding: bytes = b"") -> Iterator[tuple[int, Record]]:
        """Each id and record of a day; `holding` passes over other lines without parsing them."""
        midnight = make_id(day, 0)
        for number, line in self.lines(day):
            if holding in line:
                with suppress(BadInput):
                    yield midnight | number, record_on(day, line)

    def lock(self) -> AbstractContextManager[None]:
        return locked(self.home.lock_file("log"), self.lock_wait)

    def keys(self, day: str) -> bytes:
        return keys.load(self.path(day), self.home.cache("keys", day))

    def append(self, record: Record) -> int:
        with self.lock():
            known = self.keys(record.day)
            self.write(record.day, known, keys.key_of(record), [record.to_line()])
        return make_id(record.day, len(known) // keys.KEY_BYTES + 1)

    def write(self, day: str, known: bytes, added: bytes, lines: Iterable[bytes]) -> None:
        """Append lines whose keys are `added` to a day whose keys are `known`, under the lock."""
        if len(known) + len(added) > LAST_LINE * keys.KEY_BYTES:
            raise LosslessError(
                f"{self.path(day)} would pass {LAST_LINE:,} lines, the most that a day holds. "
                "Check the times in the input."
            )
        with self._changing():
            append_lines(self.path(day), _in_chunks(lines))
        keys.extend(self.path(day), self.home.cache("keys", day), known, added)

    def replace_lines(self, day: str, replacements: dict[int, bytes]) -> None:
        """For forget and repair, the two exceptions to append-only. The caller holds the lock."""
        content = b"".join(replacements.get(number, line) for number, line in self.lines(day))
        with self._changing():
            replace_file(self.path(day), content)

    def change_stamp(self) -> bytes:
        """Differs after any write, so a reader can see in one call that nothing is new."""
        return read_bytes(self._stamp)

    @contextmanager
    def _changing(self) -> Iterator[None]:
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


def _in_chunks(lines: Iterable[bytes]) -> Iterator[bytes]:
    chunk = bytearray()
    for line in lines:
        chunk += line
        if len(chunk) >= _WRITE_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)
