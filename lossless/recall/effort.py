"""A bound on the processor time that one question may spend on finding and scoring words.

Hundreds of phrases made of the commonest words would take minutes.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from lossless.errors import BadInput
from lossless.sqlite import Connection

# A million lines of conversation hold about this much.
_BYTES_A_SECOND = 150_000_000
_LEAST_SECONDS = 1.0


class TooCostly(BadInput):
    pass


class _Budget:
    def __init__(self, db: Connection) -> None:
        self.db = db
        self.spent = 0.0
        self.allowed: float | None = None

    def share_spent(self) -> float:
        if self.spent < _LEAST_SECONDS / 4:
            return 0
        if self.allowed is None:
            (size,) = self.db.execute("select total(bytes) from days").fetchone()
            self.allowed = max(size / _BYTES_A_SECOND, _LEAST_SECONDS)
        return self.spent / self.allowed


_budget: ContextVar[_Budget | None] = ContextVar("budget", default=None)


@contextmanager
def limited(db: Connection) -> Iterator[None]:
    token = _budget.set(_Budget(db))
    try:
        yield
    finally:
        _budget.reset(token)


@contextmanager
def counted() -> Iterator[None]:
    """Waiting for a disk, a lock or a busy processor costs nothing."""
    budget = _budget.get()
    if is_spent():
        raise TooCostly(
            "This question would take too long to search. Keep its most telling words, "
            "or add a time."
        )
    started = time.thread_time()
    try:
        yield
    finally:
        if budget:
            budget.spent += time.thread_time() - started


def is_running_low() -> bool:
    budget = _budget.get()
    return bool(budget and budget.share_spent() > 1 / 3)


def is_spent() -> bool:
    budget = _budget.get()
    return bool(budget and budget.share_spent() > 1)
