"""The proxy's turns that could not be saved at once. No transcript holds them meanwhile."""

import binascii
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from lossless.config import Config
from lossless.errors import LosslessError
from lossless.log.admission import Admission, Candidate
from lossless.log.claims import Claims
from lossless.log.days import Log
from lossless.log.history import History
from lossless.log.restating import ForgottenFacts
from lossless.pending import entries
from lossless.privacy.projects import Location
from lossless.store.home import Home
from lossless.store.record import Record
from lossless.store.state import UNSAVED_TURNS


class UnsavedRecords(NamedTuple):
    """The records of one request or one reply."""

    project: str | None
    records: list[Record]
    blobs: dict[str, str]  # in base64, by their names

    @classmethod
    def of(cls, entry: entries.Entry) -> "UnsavedRecords":
        return cls(entry["project"], list(map(Record._make, entry["records"])), entry["blobs"])

    def decoded_blobs(self) -> Iterator[tuple[str, bytes]]:
        return ((name, binascii.a2b_base64(content)) for name, content in self.blobs.items())

    def candidates(self) -> Iterator[Candidate]:
        return (Candidate(record, Location(self.project)) for record in self.records)

    def save(self, log: Log, config: Config) -> None:
        """Write the records to the log. Doing so twice adds nothing."""
        with closing(Admission(log, config, Claims(), ForgottenFacts(), History(log))) as admission:
            for name, content in self.decoded_blobs():
                admission.offer_blob(name, content)
            for candidate in self.candidates():
                admission.offer(candidate)
            admission.commit()

    def keep(self, log: Log) -> bool:
        """Put the records in pending/, and return whether that could be done."""
        latest = max(record.ts for record in self.records)
        name = f"{latest.replace(':', '')}-{len(self.records)}"
        try:
            entries.add(log, UNSAVED_TURNS, name, self._asdict())
        except (LosslessError, OSError):
            # A full disk allows an empty file, by which `status` can tell that something waits.
            with suppress(LosslessError, OSError):
                log.home.path_to_write(UNSAVED_TURNS, f"{name}-in-memory").touch(0o600)
            return False
        return True


def waiting(home: Home) -> list[UnsavedRecords]:
    """Return what waits in pending/, the oldest first."""
    found = map(entries.read, home.files(UNSAVED_TURNS))
    return [UnsavedRecords.of(entry) for entry in found if entry]


def save_all(log: Log, config: Config) -> None:
    def save(path: Path, entry: entries.Entry) -> bool:
        UnsavedRecords.of(entry).save(log, config)
        return True

    entries.save_all(log, UNSAVED_TURNS, save)
