"""Admission's second step: writing companions, once their lines are in the log.

A reader cannot know where a line will stand, so it labels the lines and states things of a label.
Nothing is stated about a line that was forgotten, and nothing twice.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Mapping
from functools import cached_property, partial

from lossless.log import companions
from lossless.log.claims import Claims, DayMark, DayMatcher
from lossless.log.companions import About, Position
from lossless.log.days import Log
from lossless.log.history import History
from lossless.log.identity import KEY_BYTES, UTTERANCE_BYTES, session_digest
from lossless.log.keys import State, entry_for
from lossless.store.record import Record, make_id, split_id

_HELD = (State.WHOLE, State.PARTIAL)


class _Day:
    """The companions that one day gains. Use it under the log's lock, and only until a write."""

    def __init__(self, log: Log, day: str, claims: Claims, sessions: Mapping[bytes, str]) -> None:
        self.name = day
        self.matcher = DayMatcher(log, day, claims)
        self.keys = self.matcher.keys
        self.new: dict[bytes, Record] = {}  # by their entries
        self._log = log
        self._sessions = sessions
        self._states_by_session: dict[str, list[tuple[str, int]]] = {}

    def is_in(self, session: str, line: int) -> bool:
        return self.keys.session_digest(line) == session_digest(session)

    def place(self, line: int) -> Position:
        session = self._sessions.get(self.keys.session_digest(line))
        if session is None:
            session = self.matcher.record(line).session
        return Position(self.keys.ts(line), session, self.keys.lines_ahead(line))

    def add(self, record: Record, *, any_session: bool = False) -> None:
        entry = entry_for(record)
        if not self.keys.lines_with(entry[: UTTERANCE_BYTES if any_session else KEY_BYTES]):
            self.new[entry] = record

    def has_forgotten_a_companion(self, ts: str, session: str) -> bool:
        if not self.keys.has(State.FORGOTTEN_COMPANION):
            return False
        stand_in = companions.forgotten(companions.about_record(Position(ts, session), About()))
        return bool(self.keys.lines_with(entry_for(stand_in)[:KEY_BYTES]))

    def has_session_at(self, ts: str, session: str) -> bool:
        """Return whether the session's next line, or else its last, is there and not forgotten."""
        if session not in self._states_by_session:
            found = self.keys.times_and_states(session_digest(session))
            self._states_by_session[session] = sorted(found)
        states = self._states_by_session[session]
        return bool(states) and states[min(bisect_left(states, (ts,)), len(states) - 1)][1] in _HELD

    @cached_property
    def changes(self) -> Counter[Position]:
        if not self.keys.has(State.MARK):
            return Counter()
        marks = self._log.records(self.name, containing=companions.MARK_ON_LINE)
        return companions.changes_by_place(record for _, record in marks)


class Statements:
    """What one source states about its lines."""

    def __init__(
        self, log: Log, claims: Claims, history: History, sessions: Mapping[bytes, str]
    ) -> None:
        """`sessions` has the source's own by their digests, which spares reading their lines."""
        self._sessions = sessions
        self._log = log
        self._claims = claims
        self._history = history
        self._of_labels: list[tuple[str, Callable[[_Day, int], None]]] = []
        self._of_days: dict[str, list[Callable[[_Day], None]]] = defaultdict(list)
        self._first_new: dict[str, int] = {}
        self._loosely_matched: Container[int] = ()
        self.added = 0  # records other than companions
        self.withdrawn = 0  # how many lines that the log had before are withdrawn now

    def about_call(self, label: str, about: About, results: str | None) -> None:
        """State this about the call with this label. `results` labels the lines of its result."""
        self._of_labels.append((label, partial(self._about_call, label, about, results)))

    def mark(self, label: str, session: str, *, withdrawn: bool, only_if_new: bool) -> None:
        """State whether the session's lines with this label are withdrawn."""

        def mark(day: _Day, line: int) -> None:
            if self._is_new(day, line) or not only_if_new:
                self._mark(session, withdrawn, day, line)

        self._of_labels.append((label, mark))

    def count_changes(self, label: str, session: str, changes: int) -> None:
        """Do as `mark` does, for a source that has seen every change in order."""
        self._of_labels.append((label, partial(self._raise_changes, session, changes)))

    def retire(self, misread: Record, *, any_session: bool) -> None:
        """Withdraw this record, if an earlier reader stored it."""

        def retire(day: _Day) -> None:
            for line in day.matcher.lines_that_are(misread, any_session=any_session):
                if (stored := day.matcher.record(line)).type == misread.type:
                    self._mark(stored.session, True, day, line)

        self._of_days[misread.day].append(retire)

    def withdraw_missing(self, session: str) -> None:
        """Withdraw the session's speech that the source no longer has."""
        for day in self._history.days_of(session):
            self._of_days[day].append(partial(self._withdraw_missing, session))

    def about_session(self, record: Record) -> None:
        """Add a record that belongs to a moment of its session, unless that was forgotten."""

        def add(day: _Day) -> None:
            if not day.has_session_at(record.ts, record.session):
                return
            if not record.is_companion:
                if not day.matcher.find(record, any_session=False):
                    day.add(record)
            elif not day.has_forgotten_a_companion(record.ts, record.session):
                day.add(record, any_session=True)  # a fork repeats its parent's tallies

        self._of_days[record.day].append(add)

    def write(self, first_new: dict[str, int], matched: Container[int]) -> None:
        """Add the companions that the log lacks.

        `first_new` has each day's first line that was just added, and `matched` the lines that are
        the source's under an earlier reading.
        """
        self._first_new, self._loosely_matched = first_new, matched
        for label, state in self._of_labels:
            for name, line in map(split_id, self._claims.labelled.get(label, ())):
                self._of_days[name].append(partial(_of_line, state, line))
        for name, steps in sorted(self._of_days.items()):
            with self._log.lock():
                day = self._day(name)
                for step in steps:
                    step(day)
                if day.new:
                    self._log.write(name, b"".join(day.new), map(Record.to_line, day.new.values()))
                    self.added += sum(not record.is_companion for record in day.new.values())
                    self._history.note_change(name)
                    self._claims.marks[name] = DayMark.of(self._log, name)

    def _about_call(
        self, label: str, about: About, results: str | None, day: _Day, line: int
    ) -> None:
        needed = _HELD if about.shape is None else (State.WHOLE,)
        # Where a source gives two open calls one id, it does not state whose result this is.
        if day.keys.state(line) not in needed or len(self._claims.labelled[label]) > 1:
            return
        if results is not None:
            ids = map(split_id, self._claims.labelled.get(results, ()))
            days = ((day if name == day.name else self._day(name), n) for name, n in ids)
            about = about._replace(results=[other.place(n) for other, n in days])
        place = day.place(line)
        if day.keys.state(line) == State.PARTIAL or not day.has_forgotten_a_companion(*place[:2]):
            day.add(companions.about_record(place, about))

    def _day(self, name: str) -> _Day:
        return _Day(self._log, name, self._claims, self._sessions)

    def _is_new(self, day: _Day, line: int) -> bool:
        return line >= self._first_new.get(day.name, line + 1)

    def _mark(self, session: str, withdrawn: bool, day: _Day, line: int) -> None:
        if (withdrawn or day.changes) and day.is_in(session, line):
            changes = day.changes[day.place(line)]
            self._raise_changes(session, changes + (changes % 2 != withdrawn), day, line)

    def _raise_changes(self, session: str, changes: int, day: _Day, line: int) -> None:
        # A line that a fork shares with another session still stands there.
        if day.keys.state(line) in _HELD and day.is_in(session, line):
            place = day.place(line)
            if changes > day.changes[place]:
                day.changes[place] = changes
                day.add(companions.about_record(place, About(change=changes)))
                self.withdrawn += changes % 2 and not self._is_new(day, line)

    def _withdraw_missing(self, session: str, day: _Day) -> None:
        for line in day.keys.lines_of(session_digest(session)):
            is_matched = make_id(day.name, line) in self._loosely_matched
            is_missing = not (is_matched or self._claims.has(day.name, line))
            if is_missing and day.matcher.record(line).type == "text":
                self._mark(session, True, day, line)


def _of_line(state: Callable[[_Day, int], None], line: int, day: _Day) -> None:
    if line <= len(day.keys):  # a sync tool may have put an older day back meanwhile
        state(day, line)
