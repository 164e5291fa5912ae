"""Exchanges: a prompt, and all that its session says and does until the next prompt."""

from collections.abc import Iterator
from typing import NamedTuple

from lossless.index.actions import Kind
from lossless.record import LINE_BITS
from lossless.sqlite import Connection

# No exchange is followed further than into the day before, or the day after.
_A_DAY = 1 << LINE_BITS
_NEAREST_PROMPT = (
    "select id from turns where id between ? and ? and session = ? and is_prompt"
    " order by id {} limit 1"
)
_STEPS = """
    select id, null from turns where id between ?1 and ?2 and session = ?3
    union all
    select id, kind from actions where id between ?1 and ?2 and session = ?3
    order by id
"""


class Exchange(NamedTuple):
    ids: list[int]  # in order
    kinds: dict[int, int | None]  # None for speech
    speech: list[int]

    def beside(self, action: int) -> list[int]:
        """The speech that leads to an action and that follows it, and a call's output."""
        before = [i for i in self.speech if i < action][-1:]
        after = [i for i in self.speech if i > action][:1]
        following = self.ids[self.ids.index(action) + 1 :][:1]
        is_call = self.kinds[action] != Kind.OUTPUT
        return before + after + [i for i in following if is_call and self.kinds[i] == Kind.OUTPUT]

    def commands_near(self, line: int) -> Iterator[int]:
        """The nearest first."""
        place = self.ids.index(line)
        for _, other in sorted((abs(at - place), i) for at, i in enumerate(self.ids)):
            if self.kinds[other] == Kind.COMMAND:
                yield other


class Exchanges:
    """Loads each exchange once."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._by_line: dict[int, Exchange] = {}

    def of(self, line: int, session: int) -> Exchange:
        if line not in self._by_line:
            earliest, latest = line - _A_DAY, line + _A_DAY
            start = self._prompt(earliest, line, session, "desc") or earliest
            end = self._prompt(line + 1, latest, session, "asc") or latest
            kinds = dict(self._db.execute(_STEPS, (start, end - 1, session)))
            exchange = Exchange(list(kinds), kinds, [i for i in kinds if kinds[i] is None])
            self._by_line |= dict.fromkeys(kinds, exchange)
        return self._by_line[line]

    def _prompt(self, low: int, high: int, session: int, direction: str) -> int | None:
        found = self._db.execute(_NEAREST_PROMPT.format(direction), (low, high, session)).fetchone()
        return found[0] if found else None
