"""Bringing a home of an earlier format up to date. No record changes."""

from collections.abc import Iterable

from lossless.log.ledger import DayLedger
from lossless.store.home import Home
from lossless.store.record import Record


def upgrade(home: Home, days_with_forgotten: Iterable[tuple[str, Iterable[Record]]]) -> None:
    """Write the ledger that formats 1 and 2 lacked, and then state the current format."""
    for day, records in days_with_forgotten:
        DayLedger(home, day).rewrite(records)
    home.state_format()
