"""The one way into the log. It decides what is new, forgotten, excluded or past a limit.

A source's records wait in a spool, sorted into days. Each day is then compared and written in one
go, so time is linear and no text stays in memory, in whatever order the source has its records.
"""

import json
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from lossless import limits
from lossless.config import Config
from lossless.errors import BadInput
from lossless.log import blobs, identity, redaction
from lossless.log.claims import Claims, DayMark, DayMatcher
from lossless.log.days import Log
from lossless.log.history import History
from lossless.log.identity import KEY_BYTES, UTTERANCE_BYTES
from lossless.log.keys import ENTRY_BYTES, State, entry_for, state_in
from lossless.log.ledger import DayLedger
from lossless.log.quotations import without_quotations
from lossless.log.restating import ForgottenFacts
from lossless.log.statements import Statements
from lossless.privacy.projects import Location, repository_of
from lossless.store.files import cannot_write
from lossless.store.record import (
    FORGOTTEN,
    MOVED_FROM,
    Record,
    exact_bytes,
    facts_in,
    facts_stated_by,
    first_project,
    is_day,
    json_line,
    make_id,
    session_facts,
)

# The first byte of a candidate in the spool. Its entry, its line and its `Earlier` follow.
_ANY_SESSION, _FROM_A_LOG, _HAS_EARLIER = 1, 2, 4
_SPOOL_MEMORY_BYTES = 16 << 20
_HEAD_BYTES = 1 + ENTRY_BYTES


class Earlier(NamedTuple):
    """Records that an earlier reading of the same source may have stored."""

    # This record under another time, role or cut. If the log has one of them, it has this one.
    same_as: tuple[Record, ...] = ()
    # Records whose text holds this one's. What was forgotten of them stays out of this.
    part_of: tuple[Record, ...] = ()
    # This record only corrects `part_of`, and is not needed unless the log holds that.
    is_correction: bool = False
    # Wrong readings of what this record is, or is a part of. They are withdrawn.
    retires: tuple[Record, ...] = ()

    def with_more(
        self,
        same_as: Iterable[Record] = (),
        part_of: Iterable[Record] = (),
        retires: Iterable[Record] = (),
    ) -> "Earlier":
        return self._replace(
            same_as=(*self.same_as, *same_as),
            part_of=(*self.part_of, *part_of),
            retires=(*self.retires, *retires),
        )


class Candidate(NamedTuple):
    """A record, and what its source knows about it."""

    record: Record
    location: Location | None = None  # where it was said
    any_session: bool = False  # the same utterance in another session is this record
    is_undated: bool = False  # its time is only its file's, and says nothing about identity
    from_a_log: bool = False  # another home has accepted it already
    earlier: Earlier | None = None
    labels: tuple[str, ...] = ()  # by which `Statements` can refer to its line


class Outcome:
    """What became of a source's candidates."""

    def __init__(self) -> None:
        self.added = 0
        self.present = 0
        self.excluded: set[str] = set()  # projects
        self.redacted = 0  # how many of those present were known by the words around a gap
        self.sessions: set[str] = set()  # those of which the log now holds something whole
        # Held here, but forgotten in the source: ids, and for a redaction the strings it took out.
        self.forgotten_there: dict[int, list[str]] = {}
        # The other way round: strings of the source that the log has forgotten, by session.
        self.forgotten_here: dict[str, set[str]] = defaultdict(set)


def append(log: Log, record: Record, project: str | None = None) -> int:
    """Admit a record that is new by the caller's word, and return its id."""
    _check(record, any_size=False)
    with log.lock():
        records = [*(_statement_of_project(log, record, project) if project else ()), record]
        DayLedger(log.home, record.day).spare(record)
        entries = b"".join(map(entry_for, records))
        first = log.write(record.day, entries, [each.to_line() for each in records])
    return make_id(record.day, first + len(records) - 1)


def _statement_of_project(log: Log, line: Record, project: str) -> list[Record]:
    """Return the record that puts the line's session into the project, unless it is there."""
    today = (each for _, each in log.session_facts(line.day) if each.session == line.session)
    if facts_stated_by(today).get("project") == project:
        return []
    stated = History(log).facts_of(line.session)
    require_same_project(line.session, stated, project)
    if MOVED_FROM in stated:
        return []
    # On each of the session's days, so that only a day's first line has to search the log.
    facts = {"project": project}
    if root := repository_of(project):
        facts["repository"] = root
    return [session_facts(line.ts, line.session, facts)]


def require_same_project(session: str, facts: Mapping[str, str], project: str) -> None:
    """Raise BadInput if the session has a project, and neither is nor began in this one."""
    stated = facts.get("project")
    if stated and project not in (stated, first_project(facts)) and FORGOTTEN not in stated:
        raise BadInput(
            f'The session "{session}" belongs to the project "{stated}", not to "{project}". '
            "Give this line a session of its own."
        )


def _check(record: Record, *, any_size: bool) -> None:
    record.checked()
    if not is_day(record.day):
        raise BadInput(f"{record.ts} is not a time in the years 1970 to 2999. Correct it.")
    fields = (record.text, record.session, record.actor, record.model or "")
    if any_size or 4 * max(map(len, fields)) <= limits.LINE_BYTES:
        return
    if any(len(exact_bytes(field)) > limits.LINE_BYTES for field in fields):
        raise BadInput(
            f"The text is longer than the limit of {limits.LINE_BYTES >> 20} MB. Split it."
        )


class Admission:
    """Adds one source's records to the log, each exactly once."""

    def __init__(
        self,
        log: Log,
        config: Config,
        claims: Claims,
        forgotten_facts: ForgottenFacts,
        history: History,
    ) -> None:
        """`claims` and `forgotten_facts` come from the source's earlier pieces, and grow here."""
        self._log = log
        self._config = config
        self._claims = claims
        self._forgotten_facts = forgotten_facts
        self._history = history
        self._spool = SpooledTemporaryFile(_SPOOL_MEMORY_BYTES, dir=str(log.home.root))  # noqa: SIM115
        self._offsets: dict[str, array[int]] = defaultdict(lambda: array("Q"))
        self._blobs: dict[str, tuple[int, int]] = {}
        self._blobs_at: dict[int, list[str]] = {}
        self._facts_at: set[int] = set()  # the offsets of the records that describe a session
        self._allowed: dict[Location, bool] = {}
        self._sessions: dict[bytes, str] = {}  # by their digests
        self._ledger: DayLedger
        self._session_times: dict[str, list[str]] = {}
        self._matchers: dict[str, DayMatcher] = {}
        # The candidates that have labels: their offsets, their ids or 0, and each label's places.
        self._labelled_offsets, self._labelled_ids = array("Q"), array("Q")
        self._labelled: dict[str, array[int]] = defaultdict(lambda: array("I"))
        self._retracted: set[int | None] = set()
        self._first_new: dict[str, int] = {}
        self._loosely_matched: set[int] = set()
        self.statements = Statements(log, claims, history, self._sessions)
        self.outcome = Outcome()

    def close(self) -> None:
        self._spool.close()

    def allows(self, location: Location | None) -> bool:
        """Return whether `exclude` lets in what was said there."""
        if not (location and location.folder and self._config.exclude):
            return True
        if location not in self._allowed:
            self._allowed[location] = not self._config.excludes_project(location)
            if not self._allowed[location]:
                self.outcome.excluded.add(location.folder)
        return self._allowed[location]

    def offer(self, candidate: Candidate) -> int | None:
        """Queue a record, and return its number in the queue, or None if `exclude` covers it.

        Raises BadInput if the log cannot take it.
        """
        record = candidate.record
        _check(record, any_size=candidate.from_a_log)
        if not self.allows(candidate.location):
            return None
        if (stored := without_quotations(record)) != record:
            # Formats 1 and 2 kept the quotations.
            earlier = (candidate.earlier or Earlier()).with_more(same_as=[record])
            record, candidate = stored, candidate._replace(earlier=earlier)
        if candidate.is_undated:
            record = self._backdated(record)
        flags, forms = 0, b""
        if candidate.any_session:
            flags |= _ANY_SESSION
        if candidate.from_a_log:
            flags |= _FROM_A_LOG
        if candidate.earlier and any(candidate.earlier):
            same_as, part_of, is_correction, retires = candidate.earlier
            flags |= _HAS_EARLIER
            forms = json_line([same_as, (*part_of, *retires), is_correction])
            for misread in retires:
                self.statements.retire(misread, any_session=candidate.any_session)
        entry = entry_for(record)
        self._sessions[entry[UTTERANCE_BYTES:KEY_BYTES]] = record.session
        offset = self._write_spool(bytes([flags]) + entry + record.to_line() + forms)
        self._offsets[record.day].append(offset)
        if record.is_session_facts:
            self._facts_at.add(offset)
        if candidate.labels:
            for label in candidate.labels:
                self._labelled[label].append(len(self._labelled_ids))
            self._labelled_offsets.append(offset)
            self._labelled_ids.append(0)
        if self._blobs:
            names = [name for name in blobs.named_by(record) if name in self._blobs]
            if names:
                self._blobs_at[offset] = names
        return offset

    def retract(self, offers: Iterable[int | None]) -> None:
        """Take records out of the queue again."""
        self._retracted.update(offers)

    def offer_blob(self, name: str, content: bytes) -> None:
        """Queue a blob until a record needs it, so that a forgotten image does not return."""
        if name not in self._blobs:
            self._blobs[name] = self._write_spool(content), len(content)

    def commit(self) -> Outcome:
        """Write what the log lacks."""
        for day in sorted(self._offsets):
            with self._log.lock():
                self._commit_day(day)
                for consulted in self._matchers:
                    self._claims.marks[consulted] = DayMark.of(self._log, consulted)
                self._matchers.clear()
        for label, places in self._labelled.items():
            self._claims.label(label, filter(None, map(self._labelled_ids.__getitem__, places)))
        self.statements.write(self._first_new, self._loosely_matched)
        return self.outcome

    def _backdated(self, record: Record) -> Record:
        if record.session not in self._session_times:
            self._session_times[record.session] = self._history.times_of(record.session)
        return self._history.backdated(record, self._session_times[record.session])

    def _matcher(self, day: str) -> DayMatcher:
        if day not in self._matchers:
            self._matchers[day] = DayMatcher(self._log, day, self._claims)
        return self._matchers[day]

    def _commit_day(self, day: str) -> None:
        self._ledger = DayLedger(self._log.home, day)
        # Exact keys claim their lines first, so that a looser match cannot take one of theirs.
        offered = (at for at in self._offsets[day] if at not in self._retracted)
        unmatched = [at for at in offered if not self._claims_by_key(day, at)]
        new: list[int | bytes] = []  # each an offset in the spool, or a line that is not there
        entries, brings_forgotten = bytearray(), False
        for offset in unmatched:
            head = self._read_spool(offset, _HEAD_BYTES)
            entry = head[1:]
            line: int | bytes = offset
            is_plain = state_in(entry) == State.WHOLE and not head[0] & _HAS_EARLIER
            if not is_plain or self._matcher(day).has_forgotten_text or self._ledger:
                record = self._look_closer(offset, head)
                if record is None:
                    continue
                record = _as_the_ledger_has_it(record, self._ledger, self._matcher(day))
                entry = entry_for(record)
                if entry != head[1:]:
                    line = record.to_line()
            if facts := self._restated_facts(offset, entry):
                new.append(facts.to_line())
                entries += entry_for(facts)
            self._note_line(offset, day, len(self._matcher(day).keys) + len(new) + 1)
            new.append(line)
            entries += entry
            brings_forgotten |= bool(head[0] & _FROM_A_LOG) and state_in(entry) != State.WHOLE
            if state_in(entry) != State.FORGOTTEN:
                self._store_blobs(offset)
                self._note_session(entry[UTTERANCE_BYTES:KEY_BYTES])
        if new:
            first = self._first_new[day] = self._log.write(day, bytes(entries), self._lines(new))
            for number in range(first, first + len(new)):
                self._claims.add(day, number)
            self._history.note_change(day)
            if brings_forgotten:
                self._ledger.rewrite(record for _, record in self._log.records(day))
        self.outcome.added += len(new)

    def _note_line(self, offset: int, day: str, line: int) -> None:
        at = bisect_left(self._labelled_offsets, offset)
        if at < len(self._labelled_offsets) and self._labelled_offsets[at] == offset:
            self._labelled_ids[at] = make_id(day, line)

    def _note_session(self, digest: bytes) -> None:
        if digest in self._sessions:
            self.outcome.sessions.add(self._sessions[digest])

    def _claims_by_key(self, day: str, offset: int) -> bool:
        head, matcher = self._read_spool(offset, _HEAD_BYTES), self._matcher(day)
        key = head[1 : 1 + KEY_BYTES]
        line = matcher.claim_by_key(key, any_session=bool(head[0] & _ANY_SESSION))
        if line is None:
            return False
        self._note_line(offset, day, line)
        self.outcome.present += 1
        self._note_existing(offset, matcher, line)
        if matcher.keys.state(line) == State.WHOLE:
            self._store_blobs(offset)  # in case they have gone missing
            if state_in(head[1:]) == State.FORGOTTEN:
                self.outcome.forgotten_there[make_id(day, line)] = []
            self._note_session(matcher.keys.session_digest(line))
        return True

    def _note_existing(self, offset: int, matcher: DayMatcher, line: int) -> None:
        """Record that the candidate at this offset matches this existing line."""
        state = matcher.keys.state(line)
        if offset in self._facts_at and state == State.FORGOTTEN:
            self._forgotten_facts.note(record := self._spooled(offset))
            stated = (value for key, value in facts_in(record.text).items() if key != "source")
            self.outcome.forgotten_here[record.session].update(stated)
        elif self._forgotten_facts.by_session and state == State.WHOLE:
            self._forgotten_facts.drop(matcher.keys.session_digest(line))

    def _restated_facts(self, offset: int, entry: bytes) -> Record | None:
        """Return what has to go ahead of this new record, if its session was forgotten."""
        if not self._forgotten_facts.waits_for(entry[UTTERANCE_BYTES:KEY_BYTES]):
            return None
        record = self._spooled(offset)
        if record.is_tombstone:
            return None
        facts = self._forgotten_facts.restated_for(record)
        # A writer that was killed may have got this far.
        return None if self._matcher(record.day).find(facts, any_session=False) else facts

    def _write_spool(self, content: bytes) -> int:
        """Add bytes to the spool, and return their offset. All writing comes before any reading."""
        offset = self._spool.tell()
        try:
            self._spool.write(content)
        except OSError as error:
            raise cannot_write(self._log.home.root, error) from error
        return offset

    def _read_spool(self, offset: int, size: int | None = None) -> bytes:
        """Return `size` bytes of the spool, or else one line."""
        self._spool.seek(offset)
        return self._spool.readline() if size is None else self._spool.read(size)

    def _spooled(self, offset: int) -> Record:
        return Record.from_line(self._read_spool(offset + _HEAD_BYTES))

    def _look_closer(self, offset: int, head: bytes) -> Record | None:
        """Return the record to add, or None if it is a duplicate or not needed."""
        line = self._read_spool(offset + _HEAD_BYTES)
        record, any_session = Record.from_line(line), bool(head[0] & _ANY_SESSION)
        earlier = Earlier()
        if head[0] & _HAS_EARLIER:
            earlier = _parse_earlier(self._read_spool(offset + _HEAD_BYTES + len(line)))
        if self._has_version(offset, record, head) or any(
            self._has_former(offset, former, any_session) for former in earlier.same_as
        ):
            self.outcome.present += 1
            return None
        left: Record | None = record
        for whole in earlier.part_of:
            left = left and self._without_forgotten_words(left, whole, earlier, any_session)
        return left

    def _has_former(self, offset: int, former: Record, any_session: bool) -> bool:
        lines = self._matcher(former.day).unclaimed(former, any_session=any_session)
        if lines:
            # Several parts may match one whole, but identical records take a line each.
            free = (n for n in lines if make_id(former.day, n) not in self._loosely_matched)
            line = next(free, lines[0])
            self._loosely_matched.add(make_id(former.day, line))
            self._note_line(offset, former.day, line)
        return bool(lines)

    def _has_version(self, offset: int, record: Record, head: bytes) -> bool:
        matcher, any_session = self._matcher(record.day), bool(head[0] & _ANY_SESSION)
        line = matcher.claim_version(record, any_session=any_session)
        if line:
            self._note_line(offset, record.day, line)
            if matcher.keys.state(line) == State.PARTIAL:
                self.outcome.redacted += 1
                stored = matcher.record(line)
                for pair in ((stored.text, record.text), (stored.session, record.session)):
                    self.outcome.forgotten_here[record.session].update(
                        redaction.taken_out(*pair) or ()
                    )
            if head[0] & _FROM_A_LOG:
                self._note_if_forgotten_there(record, line)
            return True
        # A further copy of a forgotten record stays out, under whichever session a log filed it.
        from_a_log = head[0] & _FROM_A_LOG and not record.is_session_facts
        width = UTTERANCE_BYTES if any_session or from_a_log else KEY_BYTES
        return not record.is_tombstone and matcher.is_only_forgotten(head[1 : 1 + width])

    def _note_if_forgotten_there(self, there: Record, line: int) -> None:
        here, record_id = self._matcher(there.day).record(line), make_id(there.day, line)
        if here.is_tombstone:
            return
        if there.is_tombstone:
            if identity.stands_exactly_for(there, here) or not identity.is_partial(here):
                self.outcome.forgotten_there[record_id] = []
        elif taken := set(redaction.taken_out(there.text, here.text) or ()):
            strings = [text for text in taken if FORGOTTEN not in text]
            if strings:
                self.outcome.forgotten_there[record_id] = sorted(strings)

    def _without_forgotten_words(
        self, record: Record, whole: Record, earlier: Earlier, any_session: bool
    ) -> Record | None:
        matcher = self._matcher(whole.day)
        line = matcher.find(whole, any_session=any_session)
        if line is None:
            return None if earlier.is_correction else record
        if matcher.keys.state(line) == State.WHOLE:
            return record
        stored = matcher.record(line)
        secrets = None if stored.is_tombstone else redaction.taken_out(stored.text, whole.text)
        if secrets is None:
            self.outcome.present += 1
            return None
        return record._replace(text=redaction.redact(record.text, secrets))

    def _store_blobs(self, offset: int) -> None:
        for name in self._blobs_at.get(offset, ()):
            blobs.store(self._log.home, name, self._read_spool(*self._blobs[name]))

    def _lines(self, new: list[int | bytes]) -> Iterator[bytes]:
        for each in new:
            yield each if isinstance(each, bytes) else self._read_spool(each + _HEAD_BYTES)


def _as_the_ledger_has_it(record: Record, ledger: DayLedger, matcher: DayMatcher) -> Record:
    """Apply the ledger to a new record, whose day may have lost its tombstones to a sync tool."""
    forgotten = ledger.applied_to(record)
    if forgotten != record and not matcher.keys.lines_with(identity.key_of(forgotten)):
        return forgotten
    ledger.spare(record)
    return record


def _parse_earlier(line: bytes) -> Earlier:
    same_as, part_of, is_correction = json.loads(line)
    return Earlier(
        same_as=tuple(map(Record._make, same_as)),
        part_of=tuple(map(Record._make, part_of)),
        is_correction=is_correction,
    )
