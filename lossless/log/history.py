"""Looking up a session in the log itself, for those who cannot wait for the index."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from lossless.log import identity
from lossless.log.claims import Claims, DayMatcher
from lossless.log.days import Log
from lossless.log.identity import session_digest
from lossless.log.keys import State
from lossless.store.record import Record, facts_stated_by, format_ts, parse_ts

if TYPE_CHECKING:
    from lossless.log.chats.known import KnownChats
    from lossless.log.chats.said import Said
    from lossless.log.chats.tree import Chat

_LONGEST_TURN = timedelta(hours=1)


class History:
    """Serves one import or one hook, and reads the keys of the whole log at most once for it."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._days_by_session: dict[bytes, set[str]] = {}
        self._unread: set[str] | None = None
        self._facts_by_day: dict[str, list[Record]] = {}
        self._one_day: tuple[tuple[str, str], set[int], list[Record]] | None = None

    def note_change(self, day: str) -> None:
        if self._unread is not None:
            self._unread.add(day)
        self._facts_by_day.pop(day, None)
        self._one_day = None

    def days_of(self, session: str) -> list[str]:
        for day in self._log.days() if self._unread is None else self._unread:
            for digest in self._log.keys(day).session_digests():
                self._days_by_session.setdefault(digest, set()).add(day)
        self._unread = set()
        return sorted(self._days_by_session.get(session_digest(session), ()))

    def times_of(self, session: str) -> list[str]:
        """Return the times of the session's records, forgotten ones too, earliest first."""
        return sorted({ts for ts, _ in self._entries(session)})

    def has_text(self, session: str) -> bool:
        return any(state != State.FORGOTTEN for _, state in self._entries(session))

    def has_forgotten_text(self, session: str) -> bool:
        return any(state != State.WHOLE for _, state in self._entries(session))

    def facts_of(self, session: str) -> dict[str, str]:
        """Return what the log states of a session, such as its `project`."""
        stated: list[Record] = []
        for day in self.days_of(session):
            if day not in self._facts_by_day:
                self._facts_by_day[day] = [record for _, record in self._log.session_facts(day)]
            stated += (record for record in self._facts_by_day[day] if record.session == session)
        return facts_stated_by(stated)

    def backdated(self, record: Record, times: list[str]) -> Record:
        """Return the record at the first of these times at which the log has it, else as it is."""
        with self._log.lock():
            for ts in times:
                earlier = record._replace(ts=ts)
                if DayMatcher(self._log, earlier.day, Claims()).find(earlier, any_session=False):
                    return earlier
        return record

    def proxied_chat(self, messages: "Sequence[Said]") -> "Chat | None":
        """Return the conversation as the proxy saved it, if these messages went through that."""
        from lossless.log.chats.finding import chat_of

        return chat_of(self._chats, messages, lambda chat: chat.is_proxied)

    @cached_property
    def _chats(self) -> "KnownChats":
        from lossless.log.chats.known import KnownChats

        known = KnownChats(self._log)
        # Most homes have never had a proxy, and are spared the reading.
        if any(self._log.records_containing(["proxy-", '"proxied"'])):
            known.catch_up()
        return known

    def has_original(self, copy: Record) -> bool:
        """Return whether another session said this that day, or just after and was forgotten."""
        if not self._one_day or self._one_day[0] != (copy.day, copy.session):
            others = [r for _, r in self._log.records(copy.day) if r.session != copy.session]
            erased = [r for r in others if r.is_tombstone or identity.is_partial(r)]
            self._one_day = (copy.day, copy.session), {hash(r.text) for r in others}, erased
        _, texts, erased = self._one_day
        end = format_ts(parse_ts(copy.ts) + _LONGEST_TURN)
        return hash(copy.text) in texts or any(
            identity.are_versions(stored, copy._replace(ts=stored.ts), any_session=True)
            for stored in erased
            if copy.ts <= stored.ts < end
        )

    def has_prompt(self, session: str, text: str) -> bool:
        """Return whether the person said this in a session, even if it is forgotten by now."""
        records = (x for day in self.days_of(session) for _, x in self._log.records(day))
        return any(
            identity.are_versions(
                x, Record(x.ts, "", "user", "text", text, None, session), any_session=True
            )
            if x.is_tombstone or identity.is_partial(x)
            else (x.role, x.type, x.text) == ("user", "text", text)
            for x in records
            if x.session == session
        )

    def _entries(self, session: str) -> Iterator[tuple[str, int]]:
        for day in self.days_of(session):
            with self._log.lock():
                entries = self._log.keys(day).times_and_states(session_digest(session))
            yield from entries
