"""All the chats of a home, read from the log itself and kept level with it.

It takes neither a lock nor the index, and whatever another process has saved is seen here too.
"""

import os
from contextlib import suppress
from functools import cache, partial
from heapq import nlargest
from operator import attrgetter

from lossless.errors import BadInput
from lossless.log.chats.forgotten import Gaps, Trace, traces_in
from lossless.log.chats.tree import Chat, Turn
from lossless.log.companions import Position
from lossless.log.days import Log
from lossless.store import state
from lossless.store.files import signature_of
from lossless.store.record import (
    FORGOTTEN,
    SESSION_FACTS_ON_LINE,
    TOMBSTONE_PREFIX,
    Record,
    facts_in,
)

_TOMBSTONE_ON_LINE = f'"text": "{TOMBSTONE_PREFIX}'.encode()
_CHUNK_BYTES = 4 << 20


def folded(project: str | None) -> str:
    """Return what is the same for every spelling of a character's name."""
    return (project or "").casefold()


class KnownChats:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._start_again()

    def _start_again(self) -> None:
        self.by_session: dict[str, Chat] = {}
        self.by_speech: dict[int, list[Chat]] = {}  # by the keys of their turns
        self.by_name: dict[str, Chat] = {}  # by the apps' own ids
        self.by_response: dict[str, Position] = {}  # by the ids that servers gave their replies
        self.without_traces: set[Chat] = set()  # an earlier release forgot lines of these
        self.forgotten_keys: dict[int, str] = {}  # with their roles
        self.gaps = Gaps()
        self.last_talks: dict[str, str] = {}  # by the projects' folded names
        self._spellings: dict[str, str] = {}
        self._apps_own: dict[str, dict[int, str]] = {}
        self._passed_over: set[bytes] = set()  # the ends of other sessions' lines
        self._read: dict[str, tuple[int, int]] = {}  # each day's inode, and how many of its bytes
        self._as_of = self._state_of_forgetting()
        self._traces = cache(partial(traces_in, self._log.home.path(state.FORGOTTEN_TURNS)))

    def spelling_of(self, project: str | None) -> str | None:
        """Return a character's name as it was first written."""
        return project and self._spellings.get(folded(project), project)

    def apps_own(self, project: str | None) -> dict[int, str]:
        """Return the role of each text that an app has sent as no speech, by its key."""
        return self._apps_own.setdefault(folded(project), {})

    def latest_chats(self, count: int) -> list[Chat]:
        return nlargest(count, self.by_session.values(), key=attrgetter("latest"))

    def _is_outdated(self) -> bool:
        """Return whether something was forgotten since it was read."""
        return self._log.home.is_forgetting or self._as_of != self._state_of_forgetting()

    def _state_of_forgetting(self) -> str | None:
        home = self._log.home
        kinds = state.FORGET_STAMP, state.FORGOTTEN_TURNS, state.LEDGER
        return None if home.is_forgetting else str([signature_of(home.path(x)) for x in kinds])

    def unread_days(self) -> list[str]:
        return [day for day in self._log.days() if self._read.get(day) != self._extent(day)]

    def _extent(self, day: str) -> tuple[int, int] | None:
        with suppress(FileNotFoundError):
            stat = os.stat(f"{self._log.home.log}/{day}.jsonl")
            return stat.st_ino, stat.st_size
        return None

    def catch_up(self, days: list[str] | None = None) -> None:
        """Read what is new on these days, or else on all. After a rewrite, read all again."""
        days = self.unread_days() if days is None else days
        if not self._is_outdated() and all(map(self._read_on, days)):
            return
        self._start_again()
        for day in self._log.days():
            self._read_on(day, is_in_order=True)

    def _read_on(self, day: str, *, is_in_order: bool = False) -> bool:
        """Read the day's new lines. Returns False if what was read before no longer holds."""
        with suppress(FileNotFoundError), self._log.path(day).open("rb") as file:
            stat = os.fstat(file.fileno())
            inode, done = self._read.get(day, (stat.st_ino, 0))
            if inode != stat.st_ino or done > stat.st_size:
                return False
            file.seek(done)
            while lines := file.readlines(_CHUNK_BYTES):
                is_cut = not lines[-1].endswith(b"\n")  # its writer is still at work
                del lines[len(lines) - is_cut :]
                if not self._take_lines(day, lines) and not is_in_order:
                    return False
                done += sum(map(len, lines))
                if is_cut:
                    break
            self._read[day] = inode, done
        return True

    def _take_lines(self, day: str, lines: list[bytes]) -> bool:
        """Returns False if a session that was passed over proves to be a chat."""
        is_whole = True
        for line in lines:
            end = line.rpartition(b'"session": ')[2].rstrip()
            may_tell = SESSION_FACTS_ON_LINE in line[:200] or _TOMBSTONE_ON_LINE in line[:200]
            if end in self._passed_over and not may_tell:
                continue
            try:
                record = Record.on_day(day, line)
            except BadInput:
                continue
            if self._is_of_a_chat(record):
                is_whole &= end not in self._passed_over or record.is_tombstone
                self._passed_over.discard(end)
                self.take(record)
            else:
                self._passed_over.add(end)
        return is_whole

    def _is_of_a_chat(self, record: Record) -> bool:
        facts = facts_in(record.text) if record.is_session_facts else {}
        if "project" in facts:
            self._spellings.setdefault(folded(facts["project"]), facts["project"])
        # A conversation that was forgotten whole has lost its facts.
        is_known = record.session in self.by_session or record.is_tombstone
        return is_known or Chat.is_one(record.session, facts)

    def chat(self, session: str) -> Chat:
        """Return a session's chat, which may be empty."""
        if session not in self.by_session:
            self.by_session[session] = Chat(session)
        return self.by_session[session]

    def take(self, record: Record) -> None:
        """Take in a record of a chat. Doing so twice adds nothing."""
        chat = self.chat(record.session)
        if record.is_companion:
            about = chat.take_companion(record)
            if about and about.response:
                self.by_response[about.response] = Position(record.ts, record.session)
            return
        trace = self._traces().get(record.text) if record.is_tombstone else Trace.of(record)
        if turn := chat.take_line(record, trace):
            self._note(chat, turn)

    def _note(self, chat: Chat, turn: Turn) -> None:
        record = turn.record
        if turn.key is None:
            self.without_traces.add(chat)
            return
        if turn.type == "text" and len(chat.speech_with(turn.key)) == 1:
            self.by_speech.setdefault(turn.key, []).append(chat)
        if record.is_tombstone:
            self.forgotten_keys[turn.key] = str(turn.role)
        elif record.is_session_facts:
            if "chat" in chat.facts:
                self.by_name[chat.facts["chat"]] = chat
        elif record.type == "text":
            project = folded(chat.facts.get("project"))
            self.last_talks[project] = max(self.last_talks.get(project, ""), record.ts)
        elif record.type == "meta":
            self.apps_own(chat.facts.get("project")).setdefault(turn.key, record.role)
        if FORGOTTEN in record.text and not record.is_session_facts:
            self.gaps.note(record.text)
