"""Keeping out of the log what a transcript has after `off the record:`.

The times at which a session went off the record, and came back, are noted in the home. So a
transcript that is read in pieces, and a subagent's own file, are held to them too.
"""

from collections import defaultdict

from lossless.lll.commands import Command, command_in
from lossless.log.days import Log
from lossless.log.identity import session_digest
from lossless.store import state
from lossless.store.files import append_lines, read_objects
from lossless.store.record import OWN_TAG, PLAN_PREFIXES, Record, json_line, without_queue_prefix

_OFF, _OFF_FOR_GOOD, _BACK = "off", "off for good", "back"


class OffTheRecord:
    """Serves one reading of a source."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._changes: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for entry in read_objects(log.home.path(state.OFF_THE_RECORD)):
            if entry.keys() >= {"session", "ts", "change"}:
                self._changes[str(entry["session"])].add((str(entry["ts"]), str(entry["change"])))
        # As of each session's last prompt in this reading, since some sources have no true times.
        self._latest: dict[str, str] = {}

    def covers(self, record: Record) -> bool:
        """Return whether to leave a record out. Give it a source's records in their order."""
        if not isinstance(record.text, str):
            return False
        is_said = record.type != "action" and record.role != "assistant"
        command = command_in(without_queue_prefix(record.text)) if is_said else None
        if command and command.is_off_the_record:
            if record.role == "user" and without_queue_prefix(record.text) == record.text:
                self._note(record, _OFF if command is Command.OFF_THE_RECORD else _OFF_FOR_GOOD)
            return True
        if not self.has_been(record.session, record.ts):
            return False
        if _is_a_prompt(record):
            self._note(record, _BACK)
        if self._state(record) != _BACK:
            return True
        # A summary may tell again what was said.
        return record.type == "meta" and record.role != "assistant" and OWN_TAG not in record.text

    def has_been(self, session: str, until: str) -> bool:
        """Return whether the session has gone off the record by this time."""
        return bool(self._changes) and any(ts <= until for ts, _ in self._of(session))

    def went_off_after(self, session: str, ts: str) -> bool:
        return any(at > ts and change != _BACK for at, change in self._of(session))

    def is_off_for_good(self, session: str) -> bool:
        return any(change == _OFF_FOR_GOOD for _, change in self._of(session))

    def _of(self, session: str) -> set[tuple[str, str]]:
        return self._changes.get(session_digest(session).hex(), set())

    def _state(self, record: Record) -> str:
        if record.session in self._latest:
            return self._latest[record.session]
        earlier = sorted(each for each in self._of(record.session) if each[0] <= record.ts)
        if any(change == _OFF_FOR_GOOD for _, change in earlier):
            return _OFF_FOR_GOOD
        return earlier[-1][1] if earlier else _BACK

    def _note(self, prompt: Record, change: str) -> None:
        before = self._state(prompt)
        self._latest[prompt.session] = before if before == _OFF_FOR_GOOD else change
        if before in (change, _OFF_FOR_GOOD) or (prompt.ts, change) in self._of(prompt.session):
            return
        digest = session_digest(prompt.session).hex()
        self._changes[digest].add((prompt.ts, change))
        with self._log.lock():
            self._log.before_writing()
            line = json_line({"session": digest, "ts": prompt.ts, "change": change})
            append_lines(self._log.home.path(state.OFF_THE_RECORD), [line])


def _is_a_prompt(record: Record) -> bool:
    if record.type == "action":  # a plan, or a command such as /review
        return record.text.startswith(
            (*PLAN_PREFIXES, "/") if record.role == "user" else PLAN_PREFIXES
        )
    return (record.role, record.type) == ("user", "text")
