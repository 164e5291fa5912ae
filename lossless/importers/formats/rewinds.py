"""The turns of a transcript that only grows, and which of them a rewind has taken back."""

from typing import Any

from lossless.importers.sink import Sink

START = -1  # stands for what comes before the first turn


class Turns:
    """A tree of numbered turns. Those on the way to the current one stand.

    `state` is plain JSON, which it keeps up to date for a cursor.
    """

    def __init__(self, sink: Sink, state: dict[str, Any]) -> None:
        self._sink = sink
        self._state = state
        self._parents: list[int] = state.setdefault("parents", [])
        self._sessions: dict[str, str] = state.setdefault("sessions", {})  # where they change
        self._changes: dict[str, int] = state.setdefault("changes", {})
        self.enter(self.current)

    @property
    def current(self) -> int:
        return int(self._state.get("current", START))

    def session_of(self, turn: int) -> str | None:
        first = max((int(first) for first in self._sessions if int(first) <= turn), default=None)
        return self._sessions.get(str(first))

    def enter(self, turn: int) -> None:
        """Count the records that follow to this turn."""
        self._sink.turn = None if turn == START else f"turn {turn}"

    def begin(self, session: str) -> int:
        """Begin a turn after the current one, and return its number."""
        turn = len(self._parents)
        if self.session_of(turn) != session:
            self._sessions[str(turn)] = session
        self._parents.append(self.current)
        self._state["current"] = turn
        self.enter(turn)
        return turn

    def go_to(self, turn: int) -> None:
        """Withdraw the turns that are not on the way to this one, and put back those that are."""
        if turn == self.current:
            return
        for each in sorted(set(self.standing()) ^ set(self.standing(turn))):
            changes = self._changes[str(each)] = self._changes.get(str(each), 0) + 1
            self._sink.statements.count_changes(
                f"turn {each}", self.session_of(each) or "", changes
            )
        self._state["current"] = turn
        self.enter(turn)

    def go_before(self, turn: int) -> None:
        self.go_to(self._parents[turn])

    def standing(self, last: int | None = None) -> list[int]:
        """Return the turns on the way to the current one, or to `last`: the latest first."""
        turns, turn = [], self.current if last is None else last
        while turn != START:
            turns.append(turn)
            turn = self._parents[turn]
        return turns
