"""A Lossless home: merging two machines, restoring a backup, or taking in conflict copies."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from lossless.errors import BadInput
from lossless.importers import formats
from lossless.importers.protocol import Format, Layout, Read, always
from lossless.importers.sink import Sink
from lossless.importers.source import Source
from lossless.lll.events import parse_event
from lossless.lll.markers import Markers
from lossless.lll.prompts import lacking_places
from lossless.log import blobs, companions, conflict_copies
from lossless.log.admission import Candidate
from lossless.log.chats.forgotten import keep_traces, traces_in
from lossless.log.companions import Position
from lossless.log.days import Log
from lossless.log.origins import Origins
from lossless.pending import entries, waiting_markers
from lossless.pending.unsaved_turns import UnsavedRecords
from lossless.privacy.projects import Location
from lossless.store import state
from lossless.store.files import read_bytes
from lossless.store.home import Home
from lossless.store.record import SESSION_FACTS_ON_LINE, Record, facts_stated_by, is_default_session


def _files(path: Path) -> list[tuple[Path, Format]] | None:
    """Return the parts of a home, or those at or under a path inside one."""
    for root in (path, *path.parents[:3]):
        if (root / state.FORMAT.place).is_file():
            parts = _OtherHome(Home(root)).parts()
            found = [(file, _as_format(read)) for file, read in parts if file.is_relative_to(path)]
            return found if found or root == path else None
    return None


def _as_format(read: Read) -> Format:
    return Format("lossless", "Lossless home", always, read, is_read_as_written=True)


class _OtherHome:
    def __init__(self, home: Home) -> None:
        home.format_version()  # refuses a newer one
        self._home = home
        self._log = Log(home)
        self._rejected_is_merged = False

    def parts(self) -> Iterator[tuple[Path, Read]]:
        """Yield each file that a merge takes in, with its reader."""
        readers: dict[state.Merging, Read] = {
            "records": self._read_records,
            "unsaved turns": _merge_unsaved_turns,
            "markers": partial(_merge_markers, self._log),
            "forgotten turns": _merge_forgotten_turns,
            "waiting markers": _merge_waiting_marker,
            "blobs": _restore_blob,
            "rejected": self._merge_rejected,
            "origins": _merge_origins,
        }
        kinds = [kind for kind in state.TABLE if kind.merging not in ("nothing", "by hand")]
        # The records go first, since the rest refers to them.
        for kind in sorted(kinds, key=lambda kind: list(readers).index(kind.merging)):
            for path in self._files_of(kind):
                yield path, readers[kind.merging]

    def _files_of(self, kind: state.Kind) -> list[Path]:
        # A home's own blobs come with the records that name them.
        own = [] if kind is state.BLOBS else self._home.files(kind)
        copies = conflict_copies.of_kind(self._home, kind)
        return [path for path in dict.fromkeys((*own, *copies)) if path.is_file()]

    @cached_property
    def _facts(self) -> dict[str, dict[str, str]]:
        """What is stated of each session, which may be on another day than its lines."""
        stated: dict[str, list[Record]] = {}
        for path in self._files_of(state.DAYS):
            for record in _records_containing(SESSION_FACTS_ON_LINE, path):
                if record.is_session_facts:
                    stated.setdefault(record.session, []).append(record)
        return {session: facts_stated_by(records) for session, records in stated.items()}

    def _read_records(self, source: Source, sink: Sink) -> None:
        # A companion names its line by a place, which is worked out anew for this home.
        assert source.path
        stated = companions.stated_by(_records_containing(b"about_record", source.path))
        labels: dict[Position, list[str]] = {}
        for number, (place, about) in enumerate(stated):
            label, results = f"about {number}", f"results {number}"
            labels.setdefault(place, []).append(label)
            for result in about.results or ():
                labels.setdefault(result, []).append(results)
            if about.change:
                sink.statements.count_changes(label, place.session, about.change)
            else:
                sink.statements.about_call(label, about, None if about.results is None else results)
        ahead: Counter[tuple[str, str]] = Counter()
        for line in source.lines(any_length=True):
            with sink.reading(line.number, partial(bytes, line.raw)):
                record = Record.from_line(line.raw)
                if not record.is_companion:
                    place = Position(record.ts, record.session, ahead[record.ts, record.session])
                    ahead[record.ts, record.session] += 1
                    self._offer(record, labels.pop(place, []), sink)
                elif companions.read_tally(record.text):
                    sink.statements.about_session(record)
        # What is left are results that came after midnight.
        for place, its_labels in labels.items():
            records = dict(self._log.records(place.ts[:10], containing=place.ts.encode()))
            if found := companions.ids_by_place(records).get(place):
                self._offer(records[found], its_labels, sink)

    def _offer(self, record: Record, labels: list[str], sink: Sink) -> None:
        self._offer_blobs(record, sink)
        facts = self._facts.get(record.session, {})
        # The same rule as when the record was first imported.
        any_session = facts.get("source") in formats.copying_history() or is_default_session(
            record.session
        )
        candidate = Candidate(
            record,
            location=Location.of(facts),
            any_session=any_session and not record.is_session_facts,
            from_a_log=True,
            labels=tuple(labels),
        )
        sink.offer(candidate)

    def _offer_blobs(self, record: Record, sink: Sink) -> None:
        for name in blobs.named_by(record):
            if blobs.is_sound(self._home, name):
                sink.named_blob(name, read_bytes(self._home.blobs / name))
            else:
                sink.note(f"blobs/{name} is missing or damaged there.")

    def _merge_rejected(self, source: Source, sink: Sink) -> None:
        # Input and causes only make sense together, so any of their files brings in all.
        if not self._rejected_is_merged:
            with sink.log.lock():
                sink.log.rejected.merge(self._files_of(state.REJECTED))
            self._rejected_is_merged = True


def _records_containing(needle: bytes, path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        for line in file:
            if needle in line:
                with suppress(BadInput):
                    yield Record.from_line(line)


def _merge_markers(theirs: Log, source: Source, sink: Sink) -> None:
    events = []
    for line in source.lines():
        with sink.reading(line.number, partial(bytes, line.raw)):
            event = parse_event(line.parse())
            if not event:
                raise BadInput("It is not a marker event. Fix it and import again.")
            events.append(event)
    events += lacking_places(theirs, events)
    left_out = {
        event.marker
        for event in events
        if event.place and not all(map(sink.allows, (event.place.project, event.place.repository)))
    }
    events = [event for event in events if event.marker not in left_out]
    sink.note(f"{Markers(sink.log.home).merge(events)} marker events added.")


def _merge_origins(source: Source, sink: Sink) -> None:
    assert source.path
    theirs = Origins(source.path)
    for file, sessions in theirs.sessions_by_file.items():
        existing = [session for session in sessions if sink.history.has_text(session)]
        with sink.log.lock():
            sink.origins.note_sessions(file, existing)
    with sink.log.lock():
        for zone in sorted(theirs.zones):
            sink.origins.note_zone(zone)


def _merge_forgotten_turns(source: Source, sink: Sink) -> None:
    assert source.path
    with sink.log.lock():
        keep_traces(sink.log.home, traces_in(source.path).items())


def _pending_entry(source: Source, sink: Sink) -> entries.Entry:
    """Return what waited there to be saved. A damaged entry is kept as rejected input."""
    assert source.path
    with sink.reading(None, source.path.read_bytes):
        if entries.is_damaged(source.path):
            raise BadInput(entries.DAMAGED)
    return entries.read(source.path)


def _merge_unsaved_turns(source: Source, sink: Sink) -> None:
    if entry := _pending_entry(source, sink):
        batch = UnsavedRecords.of(entry)
        for name, content in batch.decoded_blobs():
            sink.named_blob(name, content)
        for candidate in batch.candidates():
            sink.offer(candidate)


def _merge_waiting_marker(source: Source, sink: Sink) -> None:
    assert source.path
    if entry := _pending_entry(source, sink):
        waiting_markers.set_one(sink.log, sink.config, source.path, entry)


def _restore_blob(source: Source, sink: Sink) -> None:
    # A copy of a blob is kept under its true name, if a record still refers to that.
    assert source.path
    log, content = sink.log, source.path.read_bytes()
    digest = blobs.name_for(content, "").partition(".")[0]
    with log.lock():
        for day in log.days():
            for _, record in log.records(day, containing=digest.encode()):
                for name in blobs.named_by(record):
                    if name.startswith(digest):
                        blobs.store(log.home, name, content)


LAYOUT = Layout(_files, sign=state.FORMAT.place)
