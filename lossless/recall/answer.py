"""What a question's lines are, before they are fetched and shown."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from lossless.recall.rank.order import Ranked
from lossless.scope.sql import Range, Scope


class Answer(NamedTuple):
    page: list[Ranked]
    total: int
    notes: tuple[str, ...] = ()
    matching: Set[int] = frozenset()  # on any page
    listed: Scope | None = None  # set if the lines were chosen by time alone
    about: Mapping[int, Range] = {}  # for lines that speak of the question's time
