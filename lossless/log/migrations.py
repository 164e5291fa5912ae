"""Bringing a home of an earlier format up to date. No record changes."""

from collections.abc import Iterable
from contextlib import suppress

from lossless.log.ledger import DayLedger
from lossless.store import state
from lossless.store.files import cannot_write, sync_folder
from lossless.store.home import Home
from lossless.store.record import Record

_FIRST_WITH_A_LEDGER = 3


def upgrade(home: Home, days_with_forgotten: Iterable[tuple[str, Iterable[Record]]]) -> None:
    """Take each step that the home lacks, and then state the current format."""
    if (home.format_version() or 1) < _FIRST_WITH_A_LEDGER:
        for day, records in days_with_forgotten:
            DayLedger(home, day).rewrite(records)
    for kind in state.TABLE:
        if kind.former_place:
            _move_from_former_place(home, kind)
    home.state_format()


def _move_from_former_place(home: Home, kind: state.Kind) -> None:
    for path in home.files(kind):
        if path.parent == home.path(kind):
            continue
        try:
            target = home.path_to_write(kind, path.name)
            with suppress(FileNotFoundError):  # another process has moved it, or saved it
                path.replace(target)
            sync_folder(target.parent)
        except OSError as error:
            raise cannot_write(home.path(kind), error) from error
