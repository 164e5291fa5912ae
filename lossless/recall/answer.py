"""What a question's lines are, before they are fetched and shown."""

from collections.abc import Callable
from typing import NamedTuple

from lossless.recall.rank.order import Ranked
from lossless.scope.sql import Scope
from lossless.sqlite import Connection


class Answer(NamedTuple):
    page: list[Ranked]
    total: int
    notes: tuple[str, ...] = ()
    matched: int = 0  # on any page
    all_matching: Callable[[Connection], set[int]] = lambda db: set()  # their ids
    listed: Scope | None = None  # set if the lines were chosen by time alone


class Part(NamedTuple):
    """One stretch of the whole answer."""

    lines: list[Ranked]  # as many of its first as the page can reach
    total: int
    notes: tuple[str, ...] = ()
