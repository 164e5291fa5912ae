"""Adding up the tokens of a source's replies, each reply once.

A tally covers one turn, model and hour: a record for each reply would take too much room. A fork
copies whole turns, so its tallies are its parent's and are not counted again.
"""

from collections.abc import Iterator
from typing import Any

from lossless.log.companions import Tally, Tokens, about_usage, whole_number
from lossless.store.record import Record

# A reply is reported again with each of its blocks, which follow soon.
_REPLIES_KEPT = 50


class Usage:
    """Serves one source. `state` is plain JSON, which it keeps up to date for a cursor."""

    def __init__(self, state: dict[str, Any]) -> None:
        self._open: dict[str, str] = state.setdefault("open", {})  # each tally's first reply
        self._replies: dict[str, Any] = state.setdefault("replies", {})  # its tally and its tokens
        self._tallies: dict[str, Any] = state.setdefault("tallies", {})
        self._changed: dict[str, None] = {}
        self._last: tuple[Any, Tokens] | None = None

    def count(self, ts: str, session: str, model: Any, reply: Any, tokens: Tokens) -> None:
        """Count in a reply, or what it has grown by. `reply` is its id, if it has one."""
        if reply and (reply, tokens) == self._last:
            return
        self._last, tokens = (reply, tokens), Tokens(*map(whole_number, tokens))
        if not any(tokens):
            return
        reply, model = str(reply or f"{session} {ts}"), str(model) if model else None
        if reply not in self._replies:
            since = self._open.setdefault(f"{session} {model} {ts[:13]}", reply)
            self._tallies.setdefault(since, [ts, session, model, Tokens()])
            self._replies[reply] = since, Tokens()
        since, before = self._replies[reply]
        after = [
            new if (new or 0) > (old or 0) or old is None else old
            for old, new in zip(before, tokens, strict=True)
        ]
        self._replies[reply] = since, after
        self._tallies[since][3] = [
            total if new is None else (total or 0) + new - (old or 0)
            for total, old, new in zip(self._tallies[since][3], before, after, strict=True)
        ]
        self._changed[since] = None

    def begin_turn(self) -> None:
        self._open.clear()

    def take_records(self) -> Iterator[Record]:
        """Yield a record for each tally that has changed."""
        for since in self._changed:
            ts, session, model, tokens = self._tallies[since]
            yield about_usage(ts, session, Tally(since, model, Tokens(*tokens)))
        self._changed.clear()
        for reply in list(self._replies)[:-_REPLIES_KEPT]:
            del self._replies[reply]
        needed = {*self._open.values(), *(since for since, _ in self._replies.values())}
        for since in self._tallies.keys() - needed:
            del self._tallies[since]


def without(total: Any, *parts: Any) -> int | None:
    """Return a count less its parts, for a source whose input includes the cached tokens."""
    whole = whole_number(total)
    return None if whole is None else max(whole - sum(whole_number(x) or 0 for x in parts), 0)
