"""forgotten/: a note of each forgotten or redacted record, apart from the day files.

A sync tool can put back an older day, without its tombstones. The notes then still tell which of
its lines must not be there. They hold hashes and lengths, and nothing of what a redaction took out.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from lossless.log import conflict_copies, identity, redaction
from lossless.log.redaction import SHORTEST_SECRET, SHORTEST_WORD
from lossless.store import state
from lossless.store.files import append_lines, read_objects, remove, replace_file
from lossless.store.home import Home
from lossless.store.record import FORGOTTEN, OWN_ACTOR, Record, exact_bytes, json_line


class Note(NamedTuple):
    """Describes a tombstone or a redacted record well enough to make it again from the original."""

    ts: str
    tombstone: str = ""  # its text
    speaker: int = 0  # a CRC of the role and the session
    pieces: tuple[tuple[int, int], ...] = ()  # the length and CRC of the text around each gap

    @classmethod
    def of(cls, record: Record) -> "Note | None":
        if record.is_companion:
            return None
        if record.is_tombstone:
            return cls(record.ts, record.text)
        if FORGOTTEN not in record.text:
            return None
        pieces = tuple((len(piece), _crc(piece)) for piece in record.text.split(FORGOTTEN))
        return cls(record.ts, speaker=_crc(record.role + record.session), pieces=pieces)

    def applied_to(self, record: Record) -> Record:
        """Return what became of the record if this note fits it, and else the record itself."""
        if record.is_tombstone or record.is_companion:
            return record
        if self.tombstone:
            fields = OWN_ACTOR, "system", "meta", self.tombstone, None, record.session
            stone = Record(record.ts, *fields)
            return stone if identity.stands_exactly_for(stone, record) else record
        if self.speaker != _crc(record.role + record.session):
            return record
        text = record.text
        gaps = self._gaps_in(text, SHORTEST_SECRET) or self._gaps_in(text, SHORTEST_WORD)
        return record._replace(text=redaction.redact(text, gaps))

    def _gaps_in(self, text: str, shortest: int) -> list[str]:
        (position, head), *middles, (length, tail) = self.pieces
        end = len(text) - length
        if end - position < shortest:
            return []
        if (_crc(text[:position]), _crc(text[end:])) != (head, tail):
            return []
        gaps = []
        for length, crc in middles:
            starts = range(position + shortest, end - length - shortest + 1)
            found = next((at for at in starts if _crc(text[at : at + length]) == crc), None)
            if found is None:
                return []
            gaps.append(text[position:found])
            position = found + length
        return [*gaps, text[position:end]]


def _crc(text: str) -> int:
    return zlib.crc32(exact_bytes(text))


def _key(record: Record) -> str:
    return identity.key_of(record).hex()


class DayLedger:
    """The notes for one day. Every method that writes expects the log's lock to be held.

    A note may fit other records too, such as the second of two identical lines. Those are spared.
    """

    def __init__(self, home: Home, day: str) -> None:
        self._path = home.path(state.LEDGER, f"{day}.jsonl")
        self._notes: dict[str, set[Note]] = {}
        self._spared: Counter[str] = Counter()
        # A conflict copy counts too, and git's markers are passed over like any torn line.
        self._copies = conflict_copies.of_file(self._path)
        for path in filter(Path.is_file, (self._path, *self._copies)):
            entries = read_objects(path)
            self._spared |= Counter(str(each["spared"]) for each in entries if "spared" in each)
            for note in filter(None, map(_parse, entries)):
                self._notes.setdefault(note.ts, set()).add(note)

    def __bool__(self) -> bool:
        return bool(self._notes)

    def applied_to(self, record: Record) -> Record:
        """Return the record as it should stand."""
        after = self._fitted(record)
        return record if after != record and self._spared[_key(record)] else after

    def restored(self, records: Mapping[int, Record]) -> dict[int, Record]:
        """Return what those of the day's records should be that hold forgotten text again."""
        mended, spared = {}, self._spared.copy()
        for record_id, record in records.items():
            after = self._fitted(record)
            if after != record:
                spared[_key(record)] -= 1
                if spared[_key(record)] < 0:
                    mended[record_id] = after
        return mended

    def spare(self, record: Record) -> None:
        """Let a new record stand, though a note may fit it."""
        if self._fitted(record) != record:
            append_lines(self._path, [json_line({"spared": _key(record)})])
            self._spared[_key(record)] += 1

    def rewrite(self, records: Iterable[Record], outdated: Iterable[Record] = ()) -> None:
        """Take note of the whole day as it will stand, once the `outdated` records are replaced."""
        records = list(records)
        # An outdated note tells more of a text than the one that takes its place.
        kept = {note for each in self._notes.values() for note in each}
        kept.difference_update(map(Note.of, outdated))
        new = set(filter(None, map(Note.of, records))) - kept
        # What was restored earlier is not spared now.
        restored = self.restored(dict(enumerate(records)))
        self._notes = {}
        for note in kept | new:
            self._notes.setdefault(note.ts, set()).add(note)
        standing = (record for at, record in enumerate(records) if at not in restored)
        self._spared = Counter(_key(each) for each in standing if self._fitted(each) != each)
        entries = [*map(_as_json, sorted(kept | new))]
        entries += ({"spared": key} for key in self._spared.elements())
        if entries or self._path.exists():
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            replace_file(self._path, b"".join(map(json_line, entries)))
        for copy in self._copies:
            remove(copy)

    def _fitted(self, record: Record) -> Record:
        for note in sorted(self._notes.get(record.ts, ())):
            record = note.applied_to(record)
        return record


def _as_json(note: Note) -> dict[str, Any]:
    return {key: value for key, value in note._asdict().items() if value}


def _parse(fields: dict[str, Any]) -> Note | None:
    try:
        pieces = tuple((int(length), int(crc)) for length, crc in fields.get("pieces", ()))
        tombstone, speaker = str(fields.get("tombstone", "")), int(fields.get("speaker", 0))
        note = Note(str(fields["ts"]), tombstone, speaker, pieces)
    except (KeyError, TypeError, ValueError):
        return None
    return note if note.tombstone or len(pieces) > 1 else None
