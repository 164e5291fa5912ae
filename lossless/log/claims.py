"""Pairing a source's records with the log's lines, one to one.

A source's second "yes" needs a second one in the log, so each line can be claimed once by a source.
"""

from array import array
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lossless.errors import BadInput
from lossless.log import identity
from lossless.log.days import Log
from lossless.log.identity import UTTERANCE_BYTES
from lossless.log.keys import State
from lossless.store.record import Record


class DayMark(NamedTuple):
    """A day file as it stood once a source's records were in it."""

    signature: str
    lines: int
    checksum: int

    @classmethod
    def of(cls, log: Log, day: str) -> "DayMark":
        keys = log.keys(day)
        return cls(keys.signature, len(keys), keys.checksum(len(keys)))

    def is_valid(self, log: Log, day: str) -> bool:
        """Return whether the day file still begins with those lines."""
        if log.signature(day) == self.signature:
            return True
        keys = log.keys(day)
        return len(keys) >= self.lines and keys.checksum(self.lines) == self.checksum


class Claims:
    """The lines that one source accounts for. A cursor keeps them between pieces of the source."""

    def __init__(self) -> None:
        self.marks: dict[str, DayMark] = {}
        self.labelled: dict[str, array[int]] = {}  # ids, for the labels that a reader gave
        self._lines: dict[str, array[int]] = {}
        self._as_sets: dict[str, set[int]] = {}

    def add(self, day: str, line: int) -> None:
        self._lines.setdefault(day, array("I")).append(line)
        if day in self._as_sets:
            self._as_sets[day].add(line)

    def has(self, day: str, line: int) -> bool:
        if day not in self._as_sets:
            # One day's at a time, since days are committed one after another.
            self._as_sets = {day: set(self._lines.get(day, ()))}
        return line in self._as_sets[day]

    def lines_as_json(self) -> dict[str, str]:
        return {day: b64encode(lines.tobytes()).decode() for day, lines in self._lines.items()}

    def label(self, label: str, ids: Iterable[int]) -> None:
        self.labelled.setdefault(label, array("Q")).extend(ids)

    def labelled_as_json(self) -> dict[str, str]:
        return {label: b64encode(ids.tobytes()).decode() for label, ids in self.labelled.items()}

    @classmethod
    def from_json(
        cls, marks: dict[str, DayMark], lines: dict[str, str], labelled: dict[str, str]
    ) -> "Claims":
        claims = cls()
        claims.marks = dict(marks)
        claims._lines = {day: array("I", b64decode(packed)) for day, packed in lines.items()}
        claims.labelled = {label: array("Q", b64decode(ids)) for label, ids in labelled.items()}
        return claims


class DayMatcher:
    """Finds records among one day's lines. Use it under the log's lock, and only until a write."""

    def __init__(self, log: Log, day: str, claims: Claims) -> None:
        self.keys = log.keys(day)
        self._log = log
        self._day = day
        self._claims = claims
        self._unvisited: dict[bytes, Iterator[int]] = {}
        self._offsets: list[int] = []

    @property
    def has_forgotten_text(self) -> bool:
        return self.keys.has(State.FORGOTTEN) or self.keys.has(State.PARTIAL)

    def claim_by_key(self, key: bytes, *, any_session: bool) -> int | None:
        """Claim the first free line with this key, and return its number."""
        if not any_session:
            return self._claim(key)
        utterance = key[:UTTERANCE_BYTES]
        lines = self.keys.lines_with(utterance)
        # Its own session's line first, since that is the one which the source may withdraw.
        return (len(lines) > 1 and self._claim(key)) or (self._claim(utterance) if lines else None)

    def _claim(self, key: bytes) -> int | None:
        lines = self.keys.lines_with(key)
        # Many identical lines would otherwise be walked again for each of them.
        candidates = self._unvisited.setdefault(key, iter(lines)) if len(lines) > 1 else lines
        for line in candidates:
            if not self._claims.has(self._day, line):
                self._claims.add(self._day, line)
                return line
        return None

    def claim_version(self, record: Record, *, any_session: bool) -> int | None:
        """Claim a free line that is this record in another state: whole, redacted or forgotten."""
        for line in self._versions(record, any_session):
            if not self._claims.has(self._day, line):
                self._claims.add(self._day, line)
                return line
        return None

    def find(self, record: Record, *, any_session: bool) -> int | None:
        """Return the line that is this record in any state, claimed or not."""
        return next(self.lines_that_are(record, any_session=any_session), None)

    def unclaimed(self, record: Record, *, any_session: bool) -> list[int]:
        """Return the lines that no other record of the source has matched."""
        lines = self.lines_that_are(record, any_session=any_session)
        return [line for line in lines if not self._claims.has(self._day, line)]

    def lines_that_are(self, record: Record, *, any_session: bool) -> Iterator[int]:
        key = identity.key_of(record)
        yield from self.keys.lines_with(key[:UTTERANCE_BYTES] if any_session else key)
        yield from self._versions(record, any_session)

    def is_only_forgotten(self, key: bytes) -> bool:
        """Return whether there are lines with this key, and each of them is a tombstone."""
        lines = self.keys.lines_with(key)
        return bool(lines) and all(self.keys.state(line) == State.FORGOTTEN for line in lines)

    def record(self, line: int) -> Record:
        if not self._offsets:
            self._offsets.append(0)
            for _, content in self._log.lines(self._day):
                self._offsets.append(self._offsets[-1] + len(content))
        with self._log.path(self._day).open("rb") as file:
            file.seek(self._offsets[line - 1])
            return Record.from_line(file.readline())

    def _versions(self, record: Record, any_session: bool) -> Iterator[int]:
        is_whole = not (record.is_tombstone or identity.is_partial(record))
        if is_whole and self.keys.has(State.FORGOTTEN):
            key = identity.verbatim_key(record)
            for line in self.keys.lines_with(key[:UTTERANCE_BYTES] if any_session else key):
                if self.keys.state(line) == State.FORGOTTEN:
                    yield line
        if is_whole and not self.keys.has(State.PARTIAL):
            return
        for line in self.keys.lines_at(record.ts):
            state = self.keys.state(line)
            if state >= State.COMPANION or (is_whole and state != State.PARTIAL):
                continue
            try:
                stored = self.record(line)
            except BadInput:
                continue
            if identity.are_versions(stored, record, any_session=any_session):
                yield line
