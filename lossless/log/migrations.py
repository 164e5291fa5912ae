"""Bringing a home of an earlier format up to date. No record changes."""

from typing import TYPE_CHECKING

from lossless.home import FORMAT_VERSION

if TYPE_CHECKING:
    from lossless.log.days import Log


def before_writing(log: "Log") -> None:
    """Call before storing anything, so that a release that would misread it stays out."""
    log.home.make_private()
    if log.home.format_version() != FORMAT_VERSION:
        _note_what_was_forgotten(log)
        log.home.state_format()


def _note_what_was_forgotten(log: "Log") -> None:
    # Formats 1 and 2 had no ledger.
    from lossless.log.ledger import DayLedger

    for day in log.days():
        if any(log.lines_containing(day, [b"[forgotten"])):
            DayLedger(log.home, day).rewrite(record for _, record in log.records(day))
