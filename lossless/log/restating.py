"""Stating again where a session belongs, when it goes on after it was forgotten.

Its source and project were forgotten with it. Without them, its new lines would be in no project,
and beyond the reach of `exclude` and of the next `forget --project`.
"""

from lossless.log.identity import session_digest
from lossless.store.record import Record, facts_in, session_facts

# Never the title, which tells what was said.
_RESTATED = ("source", "project", "branch", "repository", "remote")


class ForgottenFacts:
    """For one source: the facts of those sessions of which the log holds only tombstones."""

    def __init__(self, by_session: dict[str, dict[str, str]] | None = None) -> None:
        self.by_session = by_session or {}
        self._sessions = {session_digest(session): session for session in self.by_session}

    def note(self, record: Record) -> None:
        """Record facts that the source states and for which the log has a tombstone."""
        facts = {key: value for key, value in facts_in(record.text).items() if key in _RESTATED}
        if facts:
            self.by_session.setdefault(record.session, {}).update(facts)
            self._sessions[session_digest(record.session)] = record.session

    def waits_for(self, digest: bytes) -> bool:
        return digest in self._sessions

    def drop(self, digest: bytes) -> None:
        """Drop the facts of a session of which the log has a line."""
        if digest in self._sessions:
            del self.by_session[self._sessions.pop(digest)]

    def restated_for(self, line: Record) -> Record:
        """Return the record to put ahead of a session's first new line."""
        facts = session_facts(line.ts, line.session, self.by_session[line.session])
        self.drop(session_digest(line.session))
        return facts
