"""The one way into the log. It decides what is new, forgotten, excluded or past a limit.

A source's records wait in a spool, sorted into days. Each day is then compared and written in one
go, so time is linear and memory bounded in whatever order the source tells its story.
"""

import json
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lossless import limits
from lossless.config import Config
from lossless.errors import BadInput
from lossless.log import blobs, redaction
from lossless.log.claims import Claims, DayMark, DayMatcher
from lossless.log.days import Log, is_day
from lossless.log.identity import KEY_BYTES, UTTERANCE_BYTES
from lossless.log.keys import ENTRY_BYTES, State, entry_for, state_in
from lossless.log.restating import ForgottenFacts
from lossless.log.spool import Spool
from lossless.log.undated import EarlierTimes
from lossless.record import Record, exact_bytes, json_line, make_id

# The first byte of a candidate in the spool. Its entry, its line and its `Earlier` follow.
_ANY_SESSION, _FROM_A_LOG, _HAS_EARLIER = 1, 2, 4
_HEAD_BYTES = 1 + ENTRY_BYTES


class Earlier(NamedTuple):
    """Records that an earlier reading of the same source may have stored."""

    # This record under another time, role or cut. If the log has one of them, it has this one.
    same_as: tuple[Record, ...] = ()
    # Records whose text holds this one's. What was forgotten of them stays out of this.
    part_of: tuple[Record, ...] = ()
    # This record only corrects `part_of`, and is not needed unless the log holds that.
    is_correction: bool = False

    def with_more(
        self, same_as: Iterable[Record] = (), part_of: Iterable[Record] = ()
    ) -> "Earlier":
        return self._replace(same_as=(*self.same_as, *same_as), part_of=(*self.part_of, *part_of))


class Candidate(NamedTuple):
    """A record, and what its source knows about it."""

    record: Record
    project: str | None = None  # the folder in which it was said
    any_session: bool = False  # the same utterance in another session is this record
    is_undated: bool = False  # its time is only its file's, and says nothing about identity
    from_a_log: bool = False  # another home has accepted it already
    earlier: Earlier | None = None


class Outcome:
    """What became of a source's candidates."""

    def __init__(self) -> None:
        self.added = 0
        self.present = 0
        self.excluded: set[str] = set()  # projects
        self.redacted = 0  # how many of those present were known by the words around a gap
        self.forgotten_there: list[int] = []  # held here, and a tombstone in the source


def append(log: Log, record: Record) -> int:
    """Admit a record that is new by the caller's word, and return its id."""
    _check(record, any_size=False)
    with log.lock():
        line = log.write(record.day, entry_for(record), [record.to_line()])
    return make_id(record.day, line)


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
        times: EarlierTimes,
    ) -> None:
        """`claims` and `forgotten_facts` come from the source's earlier pieces, and grow here."""
        self._log = log
        self._config = config
        self._claims = claims
        self._forgotten_facts = forgotten_facts
        self._earlier_times = times
        self._spool = Spool(log.home.root)
        self._offsets: dict[str, array[int]] = defaultdict(lambda: array("Q"))
        self._blobs: dict[str, tuple[int, int]] = {}
        self._blobs_at: dict[int, list[str]] = {}
        self._facts_at: set[int] = set()  # the offsets of the records that describe a session
        self._allowed: dict[str, bool] = {}
        self._session_times: dict[str, list[str]] = {}
        self._matchers: dict[str, DayMatcher] = {}
        self.outcome = Outcome()

    def close(self) -> None:
        self._spool.close()

    def allows(self, project: str | None) -> bool:
        """Whether `exclude` lets in what was said in this folder."""
        if not project:
            return True
        if project not in self._allowed:
            self._allowed[project] = not self._config.excludes(project)
            if not self._allowed[project]:
                self.outcome.excluded.add(project)
        return self._allowed[project]

    def offer(self, candidate: Candidate) -> None:
        """Raises BadInput for a record that the log cannot take."""
        record = candidate.record
        _check(record, any_size=candidate.from_a_log)
        if not self.allows(candidate.project):
            return
        if candidate.is_undated:
            record = self._backdated(record)
        flags, earlier = 0, b""
        if candidate.any_session:
            flags |= _ANY_SESSION
        if candidate.from_a_log:
            flags |= _FROM_A_LOG
        if candidate.earlier and any(candidate.earlier):
            flags |= _HAS_EARLIER
            earlier = json_line(candidate.earlier)
        offset = self._spool.hold(bytes([flags]) + entry_for(record) + record.to_line() + earlier)
        self._offsets[record.day].append(offset)
        if record.is_session_facts:
            self._facts_at.add(offset)
        if self._blobs:
            names = [name for name in blobs.named_by(record) if name in self._blobs]
            if names:
                self._blobs_at[offset] = names

    def offer_blob(self, name: str, content: bytes) -> None:
        """Held back until a record needs it, so that a forgotten image does not return."""
        if name not in self._blobs:
            self._blobs[name] = self._spool.hold(content), len(content)

    def commit(self) -> Outcome:
        """Write what the log lacks."""
        for day in sorted(self._offsets):
            with self._log.lock():
                self._commit_day(day)
                for consulted in self._matchers:
                    self._claims.marks[consulted] = DayMark.of(self._log, consulted)
                self._matchers.clear()
        return self.outcome

    def _backdated(self, record: Record) -> Record:
        if record.session not in self._session_times:
            self._session_times[record.session] = self._earlier_times.of_session(record.session)
        return self._earlier_times.backdated(record, self._session_times[record.session])

    def _matcher(self, day: str) -> DayMatcher:
        if day not in self._matchers:
            self._matchers[day] = DayMatcher(self._log, day, self._claims)
        return self._matchers[day]

    def _commit_day(self, day: str) -> None:
        # Exact keys claim their lines first, so that a looser match cannot take one of theirs.
        unmatched = [at for at in self._offsets[day] if not self._claims_by_key(day, at)]
        new: list[int | bytes] = []  # each an offset in the spool, or a line that is not there
        entries = bytearray()
        for offset in unmatched:
            head = self._spool.read(offset, _HEAD_BYTES)
            entry = head[1:]
            line: int | bytes = offset
            is_plain = state_in(entry) == State.WHOLE and not head[0] & _HAS_EARLIER
            if not is_plain or self._matcher(day).has_forgotten_text:
                record = self._look_closer(offset, head)
                if record is None:
                    continue
                entry = entry_for(record)
                if entry != head[1:]:
                    line = record.to_line()
            if facts := self._restated_facts(offset, entry):
                new.append(facts.to_line())
                entries += entry_for(facts)
            new.append(line)
            entries += entry
            self._store_blobs(offset)
        if new:
            first = self._log.write(day, bytes(entries), self._lines(new))
            for number in range(first, first + len(new)):
                self._claims.add(day, number)
        self.outcome.added += len(new)

    def _claims_by_key(self, day: str, offset: int) -> bool:
        head, matcher = self._spool.read(offset, _HEAD_BYTES), self._matcher(day)
        width = UTTERANCE_BYTES if head[0] & _ANY_SESSION else KEY_BYTES
        line = matcher.claim_by_key(head[1 : 1 + width])
        if line is None:
            return False
        self.outcome.present += 1
        self._note_what_is_held(offset, matcher, line)
        if matcher.keys.state(line) == State.WHOLE:
            self._store_blobs(offset)  # in case they have gone missing
            if state_in(head[1:]) == State.FORGOTTEN:
                self.outcome.forgotten_there.append(make_id(day, line))
        return True

    def _note_what_is_held(self, offset: int, matcher: DayMatcher, line: int) -> None:
        """The candidate at this offset has claimed this line."""
        state = matcher.keys.state(line)
        if offset in self._facts_at and state == State.FORGOTTEN:
            self._forgotten_facts.note(self._spooled(offset))
        elif self._forgotten_facts.by_session and state == State.WHOLE:
            self._forgotten_facts.drop(matcher.keys.session_digest(line))

    def _restated_facts(self, offset: int, entry: bytes) -> Record | None:
        """What has to go ahead of this new record, if its session was forgotten."""
        if not self._forgotten_facts.waits_for(entry[UTTERANCE_BYTES:KEY_BYTES]):
            return None
        record = self._spooled(offset)
        if record.is_tombstone:
            return None
        facts = self._forgotten_facts.restated_for(record)
        # A writer that was killed may have got this far.
        return None if self._matcher(record.day).find(facts, any_session=False) else facts

    def _spooled(self, offset: int) -> Record:
        return Record.from_line(self._spool.read_line(offset + _HEAD_BYTES))

    def _look_closer(self, offset: int, head: bytes) -> Record | None:
        """The record to add, or None if the log has it in another form or has no need of it."""
        line = self._spool.read_line(offset + _HEAD_BYTES)
        record, any_session = Record.from_line(line), bool(head[0] & _ANY_SESSION)
        earlier = Earlier()
        if head[0] & _HAS_EARLIER:
            earlier = _parse_earlier(self._spool.read_line(offset + _HEAD_BYTES + len(line)))
        is_known = self._has_version(record, head) or any(
            self._matcher(former.day).has_unclaimed(former, any_session=any_session)
            for former in earlier.same_as
        )
        if is_known:
            self.outcome.present += 1
            return None
        left: Record | None = record
        for whole in earlier.part_of:
            left = left and self._without_forgotten_words(left, whole, earlier, any_session)
        return left

    def _has_version(self, record: Record, head: bytes) -> bool:
        matcher, any_session = self._matcher(record.day), bool(head[0] & _ANY_SESSION)
        line = matcher.claim_version(record, any_session=any_session)
        if line:
            if matcher.keys.state(line) == State.PARTIAL:
                self.outcome.redacted += 1
            return True
        # A further copy of a forgotten record stays out, under whichever session a log filed it.
        from_a_log = head[0] & _FROM_A_LOG and not record.is_session_facts
        width = UTTERANCE_BYTES if any_session or from_a_log else KEY_BYTES
        return not record.is_tombstone and matcher.is_only_forgotten(head[1 : 1 + width])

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
            blobs.store(self._log.home, name, self._spool.read(*self._blobs[name]))

    def _lines(self, new: list[int | bytes]) -> Iterator[bytes]:
        for each in new:
            yield each if isinstance(each, bytes) else self._spool.read_line(each + _HEAD_BYTES)


def _parse_earlier(line: bytes) -> Earlier:
    same_as, part_of, is_correction = json.loads(line)
    return Earlier(
        same_as=tuple(map(Record._make, same_as)),
        part_of=tuple(map(Record._make, part_of)),
        is_correction=is_correction,
    )
