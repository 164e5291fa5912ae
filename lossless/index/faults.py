"""Lines from which something could not be derived. Such a line must not stop an index pass."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from lossless.store.sqlite import Connection

T = TypeVar("T")
# These are not the line's fault, and would not recur when its words are removed again.
_NOT_OF_THE_LINE = (KeyboardInterrupt, SystemExit, MemoryError, ImportError, OSError)


class Faults:
    """Collects the failures of one pass, for the `faults` table."""

    def __init__(self) -> None:
        self.rows: list[tuple[int, str, str]] = []

    def attempt(self, step: str, record_id: int, derive: Callable[..., T], *given: Any) -> T | None:
        """Return `derive(*given)`, or note the failure and return None."""
        try:
            return derive(*given)
        except _NOT_OF_THE_LINE:
            raise
        except BaseException as error:  # a panic in a Rust library is no Exception
            self.rows.append((record_id, step, type(error).__name__))
            return None

    def save(self, db: Connection) -> None:
        db.executemany("insert or replace into faults values (?, ?, ?)", self.rows)


def described(db: Connection) -> Iterator[str]:
    """Yield a sentence for each failure."""
    for record_id, step, cause in db.execute("select * from faults order by id, step"):
        yield (
            f"Record {record_id}: its {step} could not be worked out ({cause}). It is stored "
            "whole, and can be found by its time and its plain words. Please report this as a bug."
        )
