"""What is to be forgotten. It is written down first, so that any later command can finish it."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from lossless.errors import BadInput, did_you_mean
from lossless.importers import formats
from lossless.log import redaction
from lossless.log.days import Log
from lossless.log.history import History
from lossless.log.identity import UTTERANCE_BYTES, key_of
from lossless.privacy import projects
from lossless.privacy.projects import Location
from lossless.store import state
from lossless.store.files import (
    from_checksummed,
    read_bytes,
    replace_file,
    sync_folder,
    with_checksum,
)
from lossless.store.home import Home, StrPath
from lossless.store.record import (
    QUEUED_ON_LINE,
    SENT_PREFIX,
    Record,
    facts_in,
    merged_facts,
    split_id,
    without_queue_prefix,
)

# The steps, in order.
FILES, INDEX, OLD_PAGES = "files", "index", "old pages"


class Order(NamedTuple):
    # Each id with its record's key, in case the lines have moved when the order is carried out.
    records: tuple[tuple[int, str], ...] = ()
    sessions: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    # Likewise for records that only repeat those, each with the piece to take out. "" is all of it.
    copies: tuple[tuple[int, str, str], ...] = ()
    notes: tuple[str, ...] = ()  # on what it leaves
    step: str = FILES

    def save(self, log: Log) -> None:
        log.before_writing()
        replace_file(log.home.path(state.FORGET_ORDER), with_checksum(self._asdict()))

    def with_copies(self, pieces: Mapping[int, tuple[Record, str]]) -> "Order":
        copies = ((i, key_of(record).hex(), piece) for i, (record, piece) in pieces.items())
        return self._replace(copies=(*self.copies, *copies))

    @classmethod
    def unfinished(cls, home: Home) -> "Order | None":
        if not home.is_forgetting:
            return None
        # Of a damaged order, the part that needs no details can still be done.
        fields = from_checksummed(read_bytes(home.path(state.FORGET_ORDER))) or {"step": INDEX}
        if text := fields.pop("text", None):  # as format 2 wrote it
            fields["texts"] = [text]
        return cls(**fields)


def close(home: Home) -> None:
    home.path(state.FORGET_ORDER).unlink(missing_ok=True)
    sync_folder(home.root)


def compose(
    log: Log,
    ids: Iterable[int],
    session: str | None,
    project: StrPath | None,
    text: str | Sequence[str] | None,
) -> Order:
    """Check a request against the log. Raises BadInput unless it names exactly what is there."""
    ids = list(ids)
    given = [value for value in (ids or None, session, project, text) if value is not None]
    if len(given) > 1:
        raise BadInput("Forget ids, a session, a project or a text: one kind at a time.")
    if session is not None:
        return _for_sessions(log, (_exact_session(log, session),))
    if project is not None:
        return _for_project(log, os.fspath(project))
    if text is not None:
        texts = text if isinstance(text, list | tuple) else [text]
        return Order(texts=tuple(map(_checked_text, texts)))
    records = log.by_id(ids)
    records |= _copies_from_the_queue(log, records)
    return Order(records=_with_keys(records))


def as_in_another_home(log: Log, ids: Iterable[int], texts: Iterable[str]) -> Order:
    """Return the order that forgets these records and strings here too."""
    records, history = log.by_id(ids), History(log)
    whole = tuple(
        session
        for session in sorted({record.session for record in records.values()})
        if all(
            record_id in records or record.is_tombstone or record.is_companion
            for day in history.days_of(session)
            for record_id, record in log.records(day)
            if record.session == session
        )
    )
    single = {i: record for i, record in records.items() if record.session not in whole}
    return _for_sessions(log, whole)._replace(records=_with_keys(single), texts=tuple(texts))


def _for_sessions(log: Log, sessions: tuple[str, ...]) -> Order:
    # A reviewer of Codex's does nothing but quote its parent.
    for session, records in log.facts_by_session().items():
        if any(facts_in(record.text).get("reviews") in sessions for record in records.values()):
            sessions = tuple(dict.fromkeys((*sessions, session)))
    further = further_copies(log, set(sessions))
    return Order(sessions=sessions).with_copies({i: (each, "") for i, each in further.items()})


def _with_keys(records: dict[int, Record]) -> tuple[tuple[int, str], ...]:
    return tuple((record_id, key_of(record).hex()) for record_id, record in records.items())


def _checked_text(text: object) -> str:
    if not isinstance(text, str) or len(text.strip()) < redaction.SHORTEST_SECRET:
        raise BadInput(
            f"The text must have at least {redaction.SHORTEST_SECRET} characters, or it would be "
            "taken out of unrelated lines. Add the words beside it, or forget the records by id."
        )
    if text in redaction.FORGOTTEN:
        raise BadInput(f"{redaction.FORGOTTEN} is the placeholder for forgotten text.")
    return text


def _exact_session(log: Log, session: str) -> str:
    if not isinstance(session, str):
        raise BadInput(f"session must be text, not {session!r:.80}.")
    longer = None
    for _, record in log.records_containing(redaction.spellings(session)):
        if record.session == session:
            return session
        if record.session.startswith(session):
            longer = record.session
    hint = f' Did you mean "{longer}"?' if longer and session else ""
    raise BadInput(f'No session has the id "{session}". Forgetting takes a whole id.{hint}')


def _for_project(log: Log, project: str) -> Order:
    """Take the sessions that began in this very folder, and name those in the folders inside it."""
    wanted = projects.named(project)
    spellings = {projects.tidy(wanted)}
    if os.path.isabs(wanted):
        spellings.add(projects.tidy(os.path.realpath(wanted)))
    locations = {
        session: Location.of(merged_facts((each.ts, each.text) for each in stated.values()))
        for session, stated in log.facts_by_session().items()
    }
    own, others, its_parts = [], dict[str, list[str]](), projects.Project(wanted)
    for session, location in sorted(locations.items()):
        folder = projects.tidy(location.folder or "")
        if location.folder and folder in spellings:
            own.append(session)
        elif spellings.intersection(projects.parents(folder)) or its_parts.contains(location):
            others.setdefault(folder, []).append(session)
    notes = tuple(
        f"Not forgotten, since they began in {folder}: {' '.join(sessions)}. "
        "Give that folder to --project too."
        for folder, sessions in sorted(others.items())
    )
    if not own:
        hint = did_you_mean(project, filter(None, (each.folder for each in locations.values())))
        raise BadInput(f'No session began in "{project}". Forgetting takes one exact folder.{hint}')
    return _for_sessions(log, tuple(own))._replace(notes=notes)


def _copies_from_the_queue(log: Log, records: dict[int, Record]) -> dict[int, Record]:
    # A prompt that was read while it was queued is in the log again as `meta`.
    prompts = {(r.session, without_queue_prefix(r.text).strip()) for r in records.values()}
    days = {record.day for record in records.values() if record.role == "user"}
    days |= {str(date.fromisoformat(day) - timedelta(days=1)) for day in days}
    copies = {}
    for day in days:
        queued = dict(log.records(day, containing=QUEUED_ON_LINE))
        sent = {
            (record.ts, record.session, without_queue_prefix(record.text).strip())
            for record in queued.values()
            if record.text.startswith(SENT_PREFIX)
        }
        for record_id, record in queued.items():
            prompt = record.session, without_queue_prefix(record.text).strip()
            if record.type == "meta" and prompt in prompts and (record.ts, *prompt) in sent:
                copies[record_id] = record
    return copies


def further_copies(log: Log, sessions: Collection[str]) -> dict[int, Record]:
    """Return repeats of these sessions' lines that a fork brought in, and that lie under its id.

    Had they come after the `forget`, admission would have kept them out.
    """
    wanted = [form for session in sessions for form in redaction.spellings(session)]
    first_ids: dict[bytes, int] = {}
    for record_id, record in log.records_containing(wanted):
        if record.session in sessions and _is_conversation(record):
            first_ids.setdefault(key_of(record)[:UTTERANCE_BYTES], record_id)
    copies = {}
    for day in {split_id(record_id)[0] for record_id in first_ids.values()}:
        for record_id, record in log.records(day):
            if record.session not in sessions and _is_conversation(record):
                first_id = first_ids.get(key_of(record)[:UTTERANCE_BYTES])
                if first_id and first_id < record_id:
                    copies[record_id] = record
    if not copies:
        return {}
    # In other tools, two sessions can say the same thing at the same time.
    copying = _sessions_that_copy(log)
    return {i: record for i, record in copies.items() if record.session in copying}


def sessions_with_same_opening(log: Log, forgotten: list[Record]) -> list[str]:
    """Return the sessions under which the first lines of a forgotten one lie.

    A session's source is stated at the time of its first line, whichever session holds that.
    """
    spoken = {(record.session, record.ts) for record in forgotten if _is_conversation(record)}
    openings = [r for r in forgotten if _opens_a_copier(r) and (r.session, r.ts) not in spoken]
    matches = {
        record.session
        for opening in openings
        for _, record in log.records(opening.day, containing=opening.ts.encode())
        if record.ts == opening.ts and _is_conversation(record)
    }
    return sorted(matches)


def _is_conversation(record: Record) -> bool:
    return not record.is_bookkeeping


def _sessions_that_copy(log: Log) -> set[str]:
    return {
        record.session
        for day in log.days()
        for _, record in log.session_facts(day)
        if _opens_a_copier(record)
    }


def _opens_a_copier(record: Record) -> bool:
    """Return whether the record says that its session's tool copies history into forks."""
    if not record.is_session_facts:
        return False
    return facts_in(record.text).get("source") in formats.copying_history()
