"""Which lines of a rollout only repeat another conversation, under a new time.

A fork or a subagent replays its parent, and `/import` copies Claude Code's chats. The original's
own file has those lines as speech, with their true times, so a copy is stored only for want of it.
"""

import re
from contextlib import suppress
from typing import Any

from lossless.importers.sink import Sink
from lossless.importers.timestamps import tool_ts
from lossless.store.record import REPLAY_BURST, parse_ts


class Replay:
    """Its attributes are plain JSON, so that a cursor can keep them."""

    def __init__(self, state: dict[str, Any]) -> None:
        self.born = ""
        self.burst_end = ""
        self.own_start: int | None = None
        self.names_a_parent = False
        self.has_parents_header = False
        self.is_replaying = False
        self.turn_ts: str | None = None  # the true time of the turn that is replayed
        self.is_importing = False
        self.child_born = ""  # when the session began that forked from the next ancestor
        self.known_until = ""  # the log has the originals of the turns before this, or must not
        self.imported_ts: str | None = None
        vars(self).update(state)

    def begin(self, header: dict[str, Any], ts: str) -> None:
        self.born = self.child_born = _time_inside(header.get("id")) or ts
        self.burst_end = tool_ts(parse_ts(ts) + REPLAY_BURST)
        self.own_start = header.get("subagent_history_start_ordinal")
        self.names_a_parent = bool(parent_in(header))

    def meet_ancestor(self, header: dict[str, Any], sink: Sink) -> None:
        """Take in a replayed header. The parent's comes first, then the grandparent's."""
        self.meet_parent(header.get("id"), sink)
        if not sink.allows(header.get("cwd")):
            self.known_until = max(self.known_until, self.child_born)
        self.child_born = _time_inside(header.get("id")) or self.child_born
        self.has_parents_header = True

    def meet_parent(self, session: Any, sink: Sink) -> None:
        times = sink.history.times_of(str(session)) if session else []
        if times:
            self.known_until = max(self.known_until, min(times[-1], self.child_born))

    @property
    def repeats_what_is_known(self) -> bool:
        """Whether the line in hand is a copy of one that is held, forgotten or excluded."""
        is_known = bool(self.known_until) and (self.turn_ts or "") <= self.known_until
        return self.is_replaying and is_known

    def follow(self, entry: dict[str, Any], payload: dict[str, Any], ts: str) -> None:
        turn = payload.get("turn_id")
        turn_ts = _time_inside(turn)
        if self.own_start is not None and "ordinal" in entry:
            self.is_replaying = entry["ordinal"] < self.own_start
        elif turn_ts and (self.has_parents_header or self.names_a_parent):
            self.is_replaying, self.burst_end = turn_ts < self.born, ""
        elif self.burst_end:
            self.is_replaying = self.has_parents_header and ts <= self.burst_end
        self.turn_ts = (turn_ts or self.turn_ts) if self.is_replaying else None
        if isinstance(turn, str):
            self.is_importing = turn.startswith("external-import-turn")
            if payload.get("type") == "task_started":
                self.imported_ts = None
                with suppress(ValueError):
                    self.imported_ts = tool_ts(payload.get("started_at"))


def parent_in(header: dict[str, Any]) -> Any:
    """Return the id of the session that this one was forked or spawned from."""
    spawned = re.search(r"'parent_thread_id': '([^']+)'", str(header.get("source")))
    return (
        header.get("forked_from_id") or header.get("parent_thread_id") or (spawned and spawned[1])
    )


def _time_inside(identifier: Any) -> str | None:
    """Return when a version 7 UUID was made."""
    if isinstance(identifier, str) and re.match(r"[0-9a-f]{8}-[0-9a-f]{4}-7", identifier):
        with suppress(ValueError):
            return tool_ts(int(identifier[:13].replace("-", ""), 16))
    return None
