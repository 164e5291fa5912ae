"""A chat as a tree of turns. A request is a path through it.

A turn follows the one before it in time, unless a companion names another. So time runs forward
along every path, and a correction takes the time of the turn that it corrects.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from operator import attrgetter

from lossless.log import companions, identity, redaction
from lossless.log.chats.forgotten import Trace
from lossless.log.chats.said import Said
from lossless.log.companions import About, Position
from lossless.store.record import Record, merged_facts

SOURCE = "proxy"
_SOURCES = (SOURCE, "sillytavern", "open-webui")
_PLACE, _TIME = attrgetter("place"), attrgetter("place.ts")


class Turn:
    """A stored line. One that was forgotten has no text and, without a trace, no key or role."""

    __slots__ = ("after", "changes", "is_relayed", "key", "place", "record", "role", "type")

    def __init__(self, record: Record, place: Position, trace: Trace | None) -> None:
        self.record = record
        self.place = place
        self.role = trace.role if trace else None
        self.type = trace.type if trace else "text"
        self.key = trace.key if trace else None
        self.is_relayed = bool(trace and trace.is_relayed)
        self.changes = trace.changes if trace else 0  # how often it was withdrawn or put back
        self.after = trace.after if trace else None  # the time of its parent. "" is the start.

    @property
    def stands(self) -> bool:
        return self.changes % 2 == 0

    @property
    def said(self) -> Said:
        return Said(self.record.role, self.record.text)

    @property
    def is_erased(self) -> bool:
        return self.record.is_tombstone or identity.is_partial(self.record)

    def was(self, said: Said) -> bool:
        """Return whether this forgotten or redacted line had these words."""
        if not self.record.is_tombstone:
            return said.role == self.role and redaction.may_be_same(self.said.plain, said.plain)
        whole = self.record._replace(actor=said.role, role=said.role, type="text")
        return any(
            identity.are_versions(self.record, whole._replace(text=text), any_session=True)
            for text in {said.text, said.text.strip()}
        )


class Chat:
    def __init__(self, session: str) -> None:
        self.session = session
        self.facts: dict[str, str] = {}
        self.turns: list[Turn] = []  # speech, in order of time
        self.by_key: dict[int, list[Turn]] = {}  # also thinking, calls and the app's own turns
        self.open_calls: dict[Position, str] = {}  # with the model's ids
        self.call_ids: set[str] = set()
        self.has_erased_lines = False
        self.latest = ""  # the time of its last record
        self.last_action = ""  # and that of its last call, result or file
        self._statements: list[tuple[str, str]] = []
        self._lines_at: dict[str, list[Turn]] = {}

    @staticmethod
    def is_one(session: str, facts: dict[str, str]) -> bool:
        return session.startswith(f"{SOURCE}-") or facts.get("source") in _SOURCES

    @property
    def is_proxied(self) -> bool:
        return self.session.startswith(f"{SOURCE}-") or "proxied" in self.facts

    def take_line(self, record: Record, trace: Trace | None) -> Turn | None:
        """Take in a record, and return its turn. None means that the chat had it already."""
        alongside = self._lines_at.setdefault(record.ts, [])
        if any(turn.record == record for turn in alongside):
            return None
        turn = Turn(record, Position(record.ts, record.session, len(alongside)), trace)
        alongside.append(turn)
        self.latest = max(self.latest, record.ts)
        self.has_erased_lines |= turn.is_erased
        if record.is_session_facts:
            self._statements.append((record.ts, record.text))
            self.facts = merged_facts(self._statements)
        if turn.type == "text":
            insort(self.turns, turn, key=_PLACE)
        elif turn.type == "action":
            self.last_action = max(self.last_action, record.ts)
        if turn.key is not None:
            self.by_key.setdefault(turn.key, []).append(turn)
        return turn

    def take_companion(self, record: Record) -> About | None:
        """Take in what a companion states of a line, and return that."""
        found = companions.parse(record.ts, record.session, record.text)
        turn = found and self.at(found[0])
        if not (found and turn):
            return None
        place, about = found
        turn.changes = max(turn.changes, about.change or 0)
        turn.after = turn.after if about.after is None else about.after
        if about.results is not None:
            self.open_calls.pop(place, None)
        elif about.call and about.call not in self.call_ids:
            self.open_calls[place] = about.call
        self.call_ids.update(filter(None, [about.call]))
        return about

    def at(self, place: Position) -> Turn | None:
        lines = self._lines_at.get(place.ts, [])
        return lines[place.n] if 0 <= place.n < len(lines) else None

    def turn_of(self, record: Record) -> Turn:
        return next(turn for turn in self._lines_at[record.ts] if turn.record == record)

    def position(self, turn: Turn) -> int:
        return bisect_left(self.turns, turn.place, key=_PLACE)

    def latest_by(self, ts: str) -> Turn | None:
        """Return the last turn that is no later than this."""
        at = bisect_right(self.turns, ts, key=_TIME)
        return self.turns[at - 1] if at else None

    def parent(self, turn: Turn) -> Turn | None:
        if turn.after is not None and turn.after < turn.place.ts:
            return self.latest_by(turn.after)
        at = self.position(turn)
        return self.turns[at - 1] if at else None

    def ancestors(self, turn: Turn | None) -> Iterator[Turn]:
        """Yield the turns that lead up to this one, the nearest first."""
        while turn and (turn := self.parent(turn)):
            yield turn

    def descendants(self, turn: Turn | None) -> Iterator[Turn]:
        """Yield all that went on from a turn, in order."""
        reached = {turn}
        for at in range(self.position(turn) + 1 if turn else 0, len(self.turns)):
            if self.parent(later := self.turns[at]) in reached:
                reached.add(later)
                yield later

    def follows(self, turn: Turn, earlier: Turn | None) -> bool:
        """Return whether nothing that stands lies between the two."""
        for ancestor in self.ancestors(turn):
            if ancestor is earlier or (ancestor.stands and ancestor.role):
                return ancestor is earlier
        return earlier is None

    def speech_with(self, key: int) -> list[Turn]:
        return [turn for turn in self.by_key.get(key, ()) if turn.type == "text"]

    def is_an_answer(self, turn: Turn) -> bool:
        """Return whether a model wrote it here. Greetings and examples open many chats."""
        if turn.role != "assistant" or turn.is_relayed:
            return turn.is_relayed
        is_imported = not self.session.startswith(f"{SOURCE}-")
        return is_imported and any(each.role == "user" for each in self.ancestors(turn))
