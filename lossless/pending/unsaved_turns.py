"""The proxy's turns that could not be saved at once. No transcript holds them meanwhile."""

import binascii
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
from lossless.privacy.projects import Location
from lossless.store.files import read_state, remove, write_state
from lossless.store.home import Home
from lossless.store.record import Record


class UnsavedRecords(NamedTuple):
    project: str | None
    records: list[Record]
    blobs: dict[str, str]  # in base64, by their names

    def save(self, log: Log, config: Config) -> None:
        """Write the records to the log. Doing so twice adds nothing."""
        with closing(Admission(log, config, Claims(), ForgottenFacts(), History(log))) as admission:
            for name, content in self.blobs.items():
                admission.offer_blob(name, binascii.a2b_base64(content))
            for record in self.records:
                admission.offer(Candidate(record, Location(self.project)))
            admission.commit()

    def keep(self, home: Home) -> bool:
        """Write it to the outbox, and return whether that could be done."""
        with suppress(LosslessError, OSError):
            path = home.cache(
                "outbox",
                max(record.ts for record in self.records).replace(":", "")
                + f"-{len(self.records)}",
            )
            path.touch(0o600)  # which a full disk allows, so that `status` can tell
            write_state(path, self._asdict())
            return True
        return False


def waiting(home: Home) -> list[Path]:
    return sorted(home.index.glob("outbox/[!.]*"))


def load(path: Path) -> UnsavedRecords | None:
    state = read_state(path)
    records = list(map(Record._make, state.get("records", ())))
    return UnsavedRecords(state["project"], records, state["blobs"]) if records else None


def save_all(log: Log, config: Config) -> None:
    for path in waiting(log.home):
        if batch := load(path):
            batch.save(log, config)
        remove(path)
