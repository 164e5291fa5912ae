"""Conversations of chat apps, known by their words: a request to a model has no ids or times."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from lossless.log import companions, identity
from lossless.log.companions import Position
from lossless.log.days import Log, parsed
from lossless.store.record import (
    SESSION_FACTS_ON_LINE,
    TOMBSTONE_PREFIX,
    Record,
    json_line,
    merged_facts,
)

SOURCE = "proxy"
_SOURCES = (SOURCE, "sillytavern", "open-webui")
THINKING = re.compile(r"\A\s*<think(?:ing)?>.*?</think(?:ing)?>\n*", re.DOTALL)
# A shorter reply, such as "OK.", may stand in any conversation.
_TELLING_BYTES = 24
_LAST_TURNS = 8

Key = tuple[str, str]


class Said(NamedTuple):
    role: str
    text: str

    @property
    def key(self) -> Key:
        return self.role, _without_layout(self.text)


@lru_cache(maxsize=20_000)
def _without_layout(text: str) -> str:
    # Apps trim replies, and may leave their thinking out.
    return " ".join(THINKING.sub("", text).split())


class Turn:
    """A stored line. One that was forgotten has no key until a request shows its words again."""

    __slots__ = ("changes", "key", "place", "record")

    def __init__(self, record: Record, changes: int = 0, place: Position | None = None) -> None:
        self.record = record
        self.place = place or Position(record.ts, record.session)
        self.changes = changes  # how often it was withdrawn or put back
        is_erased = record.is_tombstone or identity.is_partial(record)
        self.key = None if is_erased else Said(record.role, record.text).key

    @property
    def stands(self) -> bool:
        return self.changes % 2 == 0

    def was(self, said: Said) -> bool:
        """Return whether this forgotten or redacted line had these words."""
        forms = {said.text, said.text.strip(), THINKING.sub("", said.text)}
        whole = self.record._replace(actor=said.role, role=said.role, type="text")
        return any(
            identity.are_versions(self.record, whole._replace(text=text), any_session=True)
            for text in forms
        )


class Chat:
    def __init__(self, session: str, facts: dict[str, str]) -> None:
        self.session, self.facts = session, facts
        self.turns: list[Turn] = []  # speech, in the conversation's order
        self.others: list[Turn] = []  # thinking, calls, and the app's own turns
        self.latest = ""  # the time of its last record
        self.open_calls: dict[str, Position] = {}  # by the model's ids

    def add(self, turn: Turn) -> None:
        is_speech = turn.record.type == "text" or turn.record.is_tombstone
        (self.turns if is_speech else self.others).append(turn)
        self.latest = max(self.latest, turn.record.ts)

    def recognise(self, messages: Sequence[Said], last_turns: int = 0) -> None:
        """Give forgotten lines their keys, so that what the app still holds is not stored again."""
        lines = self.turns[-last_turns:] if last_turns else [*self.others, *self.turns]
        erased = [turn for turn in reversed(lines) if turn.key is None]
        known = {turn.key for turn in lines} if erased else set()
        for said in reversed(messages) if erased else ():
            turn = None if said.key in known else next((x for x in erased if x.was(said)), None)
            if turn:
                turn.key = said.key
                erased.remove(turn)

    def shares(self, messages: Sequence[Said], keys: Sequence[Key], asked: set[Key]) -> int:
        """Return how many of the messages it holds, or 0 if they do not show it to be their chat.

        It takes a reply that a model wrote here. Greetings and examples open many conversations.
        `keys` and `asked` are the messages' keys, which all chats are compared with.
        """
        self.recognise(messages[-_LAST_TURNS:], last_turns=3 * _LAST_TURNS)
        existing = {turn.key for turn in self.turns}
        if existing.isdisjoint(asked):
            return 0
        replies, is_answering = set(), False
        for turn in self.turns:
            is_imported = is_answering and not self.session.startswith(f"{SOURCE}-")
            if turn.record.model is not None or turn.record.is_tombstone or is_imported:
                replies.add(turn.key)
            is_answering |= turn.record.role == "user"
        for at, key in enumerate(keys):
            if key in replies and key[0] == "assistant":
                beside = {*keys[max(at - 1, 0) : at], *keys[at + 1 : at + 2]}
                follows = not existing.isdisjoint(beside) or (not at and key == self.turns[-1].key)
                if follows or len(key[1].encode(errors="replace")) >= _TELLING_BYTES:
                    return sum(map(existing.__contains__, keys))
        return 0


def best(chats: Iterable[Chat], messages: Sequence[Said]) -> Chat | None:
    """Return the chat that these messages are of, if any."""
    keys = [said.key for said in messages]
    asked = set(keys)
    found = [(x.shares(messages, keys, asked), x.latest, at, x) for at, x in enumerate(chats)]
    shared, _, _, chat = max(found, default=(0, "", 0, None))
    return chat if shared else None


def load(log: Log, *, proxied_only: bool = False, waiting: Sequence[Record] = ()) -> list[Chat]:
    """Read the chats from the log itself, which takes neither a lock nor an index.

    `waiting` are records that are on their way into it.
    """
    facts = _sessions(log, waiting)
    chats = {
        session: Chat(session, stated)
        for session, stated in facts.items()
        # A conversation that was forgotten whole has lost its facts.
        if (stated.get("source") in _SOURCES or not stated)
        and (not proxied_only or stated.get("proxied") or session.startswith(f"{SOURCE}-"))
    }
    ends = {json_line(session)[:-1] + b"}" for session in chats}
    records: dict[int, Record] = {}
    for day in log.days() if chats else ():
        lines = (x for x in log.lines(day) if x[1].rpartition(b'"session": ')[2].rstrip() in ends)
        records.update(parsed(day, lines))
    unsaved = set(waiting).difference(records.values()) if waiting else ()
    records.update(enumerate((x for x in unsaved if x.session in chats), 1 << 62))
    changes = companions.changes_by_place(records.values())
    for place, line in sorted(companions.ids_by_place(records).items()):
        if not records[line].is_session_facts:
            chats[place.session].add(Turn(records[line], changes[place], place))
    return [chat for chat in chats.values() if chat.turns]


def _sessions(log: Log, waiting: Sequence[Record]) -> dict[str, dict[str, str]]:
    """Return the facts of each session that has facts or tombstones."""
    stated: dict[str, list[tuple[str, str]]] = defaultdict(list)
    needles = [SESSION_FACTS_ON_LINE, f'"text": "{TOMBSTONE_PREFIX}'.encode()]
    found = (x for day in log.days() for _, x in parsed(day, log.lines_containing(day, needles)))
    for record in chain(found, waiting):
        stated[record.session] += [(record.ts, record.text)] * record.is_session_facts
    return {session: merged_facts(each) for session, each in stated.items()}
