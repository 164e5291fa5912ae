"""The turns of a transcript that only grows, and which of them a rewind has taken back.

Where each line names its parent, a rewind is a prompt that goes on from an earlier turn. Only a
prompt counts, since parallel calls, local commands and compactions branch the chain too.
"""

from typing import Any

from lossless.importers.sink import Sink

START = -1  # stands for what comes before the first turn
# A prompt goes on from the end of a turn, so the ids of its last few lines will do.
_IDS_FOR_EACH_TURN = 8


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


class Chain:
    """`state` is plain JSON, which it keeps up to date for a cursor."""

    def __init__(self, sink: Sink, state: dict[str, Any]) -> None:
        self._state = state
        self._turns = Turns(sink, state.setdefault("turns", {}))
        self._ids: dict[str, list[str]] = state.setdefault("ids", {})
        self._turn_of = {each: int(turn) for turn, ids in self._ids.items() for each in ids}

    def follow(self, entry: dict[str, Any], session: str, *, is_prompt: bool) -> None:
        """Count the records of this line to its turn."""
        turns, parent = self._turns, entry.get("parentUuid")
        turn = self._turn_of.get(str(parent), turns.current)
        if is_prompt:
            # Without a parent it is the first prompt again, unless the file names no parents.
            is_first = parent is None and "parentUuid" in entry and self._state.get("has_links")
            if is_first and turns.session_of(turns.current) == session:
                turn = turns.current if self._state.get("is_compacted") else START
            turns.go_to(turn)
            turn = turns.begin(session)
        turns.enter(turn)
        if parent:
            self._state["has_links"] = True
        if entry.get("isCompactSummary") or entry.get("subtype") == "compact_boundary":
            self._state["is_compacted"] = True
        if isinstance(entry.get("uuid"), str):
            ids = self._ids.setdefault(str(turn), [])
            ids.append(entry["uuid"])
            self._turn_of[entry["uuid"]] = turn
            if len(ids) > _IDS_FOR_EACH_TURN:
                self._turn_of.pop(ids.pop(0), None)
