"""What is to be forgotten. It is written down first, so that any later command can finish it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from lossless.log.days import Log
from lossless.log.identity import key_of
from lossless.store import state
from lossless.store.files import (
    from_checksummed,
    read_bytes,
    replace_file,
    sync_folder,
    with_checksum,
)
from lossless.store.home import Home
from lossless.store.record import Record

# The steps, in order.
FILES, INDEX, OLD_PAGES = "files", "index", "old pages"


class Order(NamedTuple):
    # Each id with its record's key, in case the lines have moved when the order is carried out.
    records: tuple[tuple[int, str], ...] = ()
    sessions: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    # Likewise for records that only repeat those, each with the piece to take out. "" is all of it.
    copies: tuple[tuple[int, str, str], ...] = ()
    folders: tuple[str, ...] = ()  # whose markers go
    notes: tuple[str, ...] = ()  # on what it leaves
    step: str = FILES

    def save(self, log: Log) -> None:
        log.before_writing()
        replace_file(log.home.path(state.FORGET_ORDER), with_checksum(self._asdict()))

    def with_copies(self, pieces: Mapping[int, tuple[Record, str]]) -> "Order":
        copies = ((i, key_of(record).hex(), piece) for i, (record, piece) in pieces.items())
        return self._replace(copies=(*self.copies, *copies))

    @classmethod
    def unfinished(cls, home: Home) -> "Order | None":
        if not home.is_forgetting:
            return None
        # Of a damaged order, the part that needs no details can still be done.
        fields = from_checksummed(read_bytes(home.path(state.FORGET_ORDER))) or {"step": INDEX}
        if text := fields.pop("text", None):  # as format 2 wrote it
            fields["texts"] = [text]
        return cls(**fields)


def close(home: Home) -> None:
    with suppress(OSError):
        home.path_to_write(state.FORGET_STAMP).touch(0o600)
    home.path(state.FORGET_ORDER).unlink(missing_ok=True)
    sync_folder(home.root)
