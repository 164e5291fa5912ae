"""Following `parentUuid`, to see a rewind: a prompt that goes on from an earlier turn.

Only a prompt counts. Parallel calls, local commands and compactions branch the chain too.
"""

from typing import Any

from lossless.importers.formats.rewinds import START, Turns
from lossless.importers.sink import Sink

# A prompt goes on from the end of a turn, so the ids of its last few lines will do.
_IDS_FOR_EACH_TURN = 8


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
