"""The keys of a day's lines, cached so that no writer has to read a large day file.

The cache holds one entry for each line: its key, its time of day and its state. It is believed
only while its checksum holds and the day file's size, times and inode are as they were.
"""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from hashlib import blake2b
from pathlib import Path
from struct import iter_unpack

from lossless.errors import BadInput, LosslessError
from lossless.log.companions import MARK_PREFIX
from lossless.log.identity import KEY_BYTES, UTTERANCE_BYTES, is_partial, key_of
from lossless.store.files import private, read_cache, replace_file, signature_of
from lossless.store.record import Record

_CLOCK_BYTES = 6
_STATE_AT = KEY_BYTES + _CLOCK_BYTES
ENTRY_BYTES = _STATE_AT + 1
_HEADER_BYTES = 16
_CHECKPOINT_BYTES = 1 << 14
# Up to this many look-ups, searching the bytes is quicker than building a dictionary.
_FEW_LOOKUPS = 64


class State(IntEnum):
    BLANK = 0
    DAMAGED = 1
    WHOLE = 2
    FORGOTTEN = 3
    PARTIAL = 4  # redacted, or forgotten after it was redacted
    COMPANION = 5
    MARK = 6  # the companion that says whether its line is withdrawn
    FORGOTTEN_COMPANION = 7


def entry_for(record: Record) -> bytes:
    if record.is_companion:
        state = State.MARK if record.text.startswith(MARK_PREFIX) else State.COMPANION
        state = State.FORGOTTEN_COMPANION if record.is_tombstone else state
    elif is_partial(record):
        state = State.PARTIAL
    elif record.is_tombstone:
        state = State.FORGOTTEN
    else:
        state = State.WHOLE
    return key_of(record) + _clock(record.ts) + bytes([state])


def state_in(entry: bytes) -> int:
    return entry[_STATE_AT]


def _clock(ts: str) -> bytes:
    return bytes.fromhex(ts[11:13] + ts[14:16] + ts[17:19] + ts[20:26])


class DayKeys:
    """The entries of one day file. Lines are counted from 1."""

    def __init__(self, day_file: Path, cache: Path) -> None:
        self._day_file = day_file
        self._cache = cache
        self.signature = signature_of(day_file)
        self._entries = bytearray()
        self._checksum = 0
        self._checkpoints = [0]
        self._lookups = 0
        # For a field of the entries, as (offset, width): the lines that have each value.
        self._tables: dict[tuple[int, int], dict[bytes, list[int]]] = {}
        if self.signature and not self._read_cache():
            self._read_day_file()
        self._states = set(self._entries[_STATE_AT::ENTRY_BYTES])

    def __len__(self) -> int:
        return len(self._entries) // ENTRY_BYTES

    def is_current(self) -> bool:
        return self.signature == signature_of(self._day_file)

    def checksum(self, lines: int) -> int:
        """Return a checksum of the day's first so many lines."""
        if lines == len(self):
            return self._checksum
        # Many cursors ask about one day, so the sums at every so many lines are kept.
        end = lines * ENTRY_BYTES
        while len(self._checkpoints) <= end // _CHECKPOINT_BYTES:
            start = (len(self._checkpoints) - 1) * _CHECKPOINT_BYTES
            part = self._entries[start : start + _CHECKPOINT_BYTES]
            self._checkpoints.append(zlib.crc32(part, self._checkpoints[-1]))
        rest = self._entries[end - end % _CHECKPOINT_BYTES : end]
        return zlib.crc32(rest, self._checkpoints[end // _CHECKPOINT_BYTES])

    def has(self, state: State) -> bool:
        return state in self._states

    def state(self, line: int) -> int:
        return self._entries[(line - 1) * ENTRY_BYTES + _STATE_AT]

    def session_digest(self, line: int) -> bytes:
        return self._entry(line)[UTTERANCE_BYTES:KEY_BYTES]

    def lines_with(self, key: bytes) -> list[int]:
        """Return the lines with this key, or with this utterance if only that part is given."""
        return self._lines_where(0, key)

    def lines_at(self, ts: str) -> list[int]:
        return self._lines_where(KEY_BYTES, _clock(ts))

    def lines_of(self, session_digest: bytes) -> list[int]:
        """Return a session's lines, without their companions."""
        lines = self._lines_where(UTTERANCE_BYTES, session_digest)
        return [line for line in lines if State.WHOLE <= self.state(line) < State.COMPANION]

    def lines_ahead(self, line: int) -> int:
        """Count the earlier lines with this one's session and time, without their companions."""
        lines = self._lines_where(UTTERANCE_BYTES, self._entry(line)[UTTERANCE_BYTES:_STATE_AT])
        if lines[0] == line:
            return 0
        return sum(self.state(each) < State.COMPANION for each in lines[: lines.index(line)])

    def ts(self, line: int) -> str:
        clock = self._entry(line)[KEY_BYTES:_STATE_AT].hex()
        return f"{self._day_file.stem}T{clock[:2]}:{clock[2:4]}:{clock[4:6]}.{clock[6:]}Z"

    def times_and_states(self, session_digest: bytes) -> set[tuple[str, int]]:
        """Return the time and the state of each of a session's lines."""
        return {(self.ts(line), self.state(line)) for line in self.lines_of(session_digest)}

    def session_digests(self) -> set[bytes]:
        layout = f"{UTTERANCE_BYTES}x{KEY_BYTES - UTTERANCE_BYTES}s{ENTRY_BYTES - KEY_BYTES}x"
        return {digest for (digest,) in set(iter_unpack(layout, bytes(self._entries)))}

    def extend(self, entries: bytes) -> None:
        """Follow a day file that has just grown by these lines, under the log's lock."""
        known_bytes, first_new = len(self._entries), len(self) + 1
        self._entries += entries
        self._checksum = zlib.crc32(entries, self._checksum)
        self._states.update(entries[_STATE_AT::ENTRY_BYTES])
        for offset, width in self._tables:
            self._fill_table(offset, width, first_new)
        self.signature = signature_of(self._day_file)
        # A cache that cannot be written, or is cut short here, only makes the next writer slower.
        mode = "r+b" if known_bytes else "wb"
        with suppress(OSError), open(self._cache, mode, opener=private) as file:
            file.seek(_HEADER_BYTES + known_bytes)
            file.write(entries)
            file.seek(0)
            file.write(self._header(self._checksum))

    def _entry(self, line: int) -> bytes:
        return bytes(self._entries[(line - 1) * ENTRY_BYTES : line * ENTRY_BYTES])

    def _values(self, offset: int, width: int, first_line: int) -> Iterator[bytes]:
        entries = bytes(self._entries[(first_line - 1) * ENTRY_BYTES :])
        for start in range(offset, len(entries), ENTRY_BYTES):
            yield entries[start : start + width]

    def _fill_table(self, offset: int, width: int, first_line: int) -> None:
        table = self._tables.setdefault((offset, width), {})
        for line, value in enumerate(self._values(offset, width, first_line), first_line):
            table.setdefault(value, []).append(line)

    def _lines_where(self, offset: int, value: bytes) -> list[int]:
        self._lookups += 1
        if self._lookups > _FEW_LOOKUPS:
            if (offset, len(value)) not in self._tables:
                self._fill_table(offset, len(value), 1)
            return self._tables[offset, len(value)].get(value, [])
        lines = []
        position = self._entries.find(value)
        while position >= 0:
            if position % ENTRY_BYTES == offset:
                lines.append(position // ENTRY_BYTES + 1)
            position = self._entries.find(value, position + 1)
        return lines

    def _header(self, checksum: int) -> bytes:
        state = f"{ENTRY_BYTES}:{self.signature}:{checksum}"
        return blake2b(state.encode(), digest_size=_HEADER_BYTES).digest()

    def _read_cache(self) -> bool:
        cached = read_cache(self._cache)
        checksum = zlib.crc32(cached[_HEADER_BYTES:])
        if cached[:_HEADER_BYTES] != self._header(checksum):
            return False
        self._entries, self._checksum = bytearray(cached[_HEADER_BYTES:]), checksum
        return True

    def _read_day_file(self) -> None:
        with self._day_file.open("rb") as file:
            for line in file:
                try:
                    self._entries += entry_for(Record.on_day(self._day_file.stem, line))
                except BadInput:
                    state = State.DAMAGED if line.strip() else State.BLANK
                    self._entries += bytes(_STATE_AT) + bytes([state])
        self._checksum = zlib.crc32(self._entries)
        with suppress(LosslessError):
            replace_file(self._cache, self._header(self._checksum) + self._entries, durable=False)
