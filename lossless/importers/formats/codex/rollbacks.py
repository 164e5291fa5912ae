"""A rollout's turns, as Codex counts them when it rolls some back: one for each prompt."""

from typing import Any

from lossless.importers.formats.rewinds import Turns
from lossless.importers.sink import Sink


class Rollbacks:
    """`state` is plain JSON, which it keeps up to date for a cursor."""

    def __init__(self, sink: Sink, state: dict[str, Any]) -> None:
        self._state = state
        self._turns = Turns(sink, state.setdefault("turns", {}))
        self._prompted: list[int] = state.setdefault("prompted", [])

    def start_task(self, session: str) -> None:
        """A task starts ahead of its prompt, and may have none."""
        self._state["unprompted"] = self._turns.begin(session)

    def prompt(self, session: str, offset: int) -> None:
        """Take in a prompt, or a further block of the one on the line at this offset."""
        if offset != self._state.get("offset"):
            if self._state.pop("unprompted", None) != self._turns.current:
                self._turns.begin(session)
            self._prompted.append(self._turns.current)
            self._state["offset"] = offset

    def roll_back(self, count: int) -> None:
        prompted = set(self._prompted)
        last = [turn for turn in self._turns.standing() if turn in prompted][: max(count, 0)]
        if last:
            self._turns.go_before(last[-1])
