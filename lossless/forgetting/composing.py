"""Turning what a person asks to forget into an order, checked against the memory."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby

from lossless.display import counted, some_of
from lossless.errors import BadInput, did_you_mean
from lossless.forgetting.order import Order
from lossless.importers import formats
from lossless.index import project_table
from lossless.index.store import Index
from lossless.lll.markers import Markers
from lossless.log import redaction
from lossless.log.days import Log, parsed
from lossless.log.history import History
from lossless.log.identity import UTTERANCE_BYTES, key_of
from lossless.privacy import projects
from lossless.privacy.projects import Location
from lossless.store.home import StrPath
from lossless.store.record import (
    FORGOTTEN,
    QUEUED_ON_LINE,
    SENT_PREFIX,
    SESSION_NAME_CHARS,
    SHORT_ID_CHARS,
    Record,
    facts_in,
    split_id,
    well_formed,
    without_queue_prefix,
)
from lossless.store.sqlite import Connection


def compose(
    index: Index,
    ids: Iterable[int],
    session: str | None,
    project: StrPath | None,
    text: str | Sequence[str] | None,
) -> Order:
    """Check a request against the log. Raises BadInput unless it names exactly what is there."""
    ids, log = list(ids), index.log
    given = [value for value in (ids or None, session, project, text) if value is not None]
    if len(given) > 1:
        raise BadInput("Forget ids, a session, a project or a text: one kind at a time.")
    if session is not None:
        return _for_sessions(log, (index.read(lambda db: _one_session(db, session)),))
    if project is not None:
        return index.read(lambda db: _for_project(db, log, os.fspath(project)))
    if text is not None:
        texts = text if isinstance(text, list | tuple) else [text]
        checked = tuple(map(_checked_text, texts))
        return Order(texts=checked, notes=tuple(_notes_on_case(log, checked)))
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
    chosen = dict.fromkeys(sessions)
    for session, records in log.facts_by_session().items():
        if any(facts_in(record.text).get("reviews") in chosen for record in records.values()):
            chosen[session] = None
    further = further_copies(log, chosen)
    return Order(sessions=tuple(chosen)).with_copies({i: (each, "") for i, each in further.items()})


def _with_keys(records: dict[int, Record]) -> tuple[tuple[int, str], ...]:
    return tuple((record_id, key_of(record).hex()) for record_id, record in records.items())


def _checked_text(text: object) -> str:
    if not isinstance(text, str) or len(text.strip()) < redaction.SHORTEST_WORD:
        raise BadInput(
            f"The text must have at least {redaction.SHORTEST_WORD} characters, or it would be "
            "taken out of unrelated lines. Add the words beside it, or forget the records by id."
        )
    if redaction.Redactor([text]).spans(FORGOTTEN):
        raise BadInput(f"{FORGOTTEN} is the placeholder for forgotten text.")
    return text if len(text.strip()) >= redaction.SHORTEST_SECRET else text.strip()


def _notes_on_case(log: Log, texts: Sequence[str]) -> Iterator[str]:
    """Tell of a name in another case, which is left: "will" is not "Will"."""
    for text in (each for each in texts if len(each) < redaction.SHORTEST_SECRET):
        others = {text.lower(), text.upper(), text.title()}.difference(texts)
        as_words = redaction.Redactor(others)
        records = log.records_containing(others)
        if ids := [i for i, x in records if not x.is_bookkeeping and as_words.spans(x.text)]:
            yield (
                f"Left, with the word in another case: {counted(len(ids), 'record')}, "
                f"{some_of(ids)}. Give that spelling to --text too."
            )


def _one_session(db: Connection, session: str) -> str:
    """Return the session with this id, or with the short one that `recall` prints."""
    if not isinstance(session, str):
        raise BadInput(f"session must be text, not {session!r:.80}.")
    wanted = well_formed(session)
    query = "select session from sessions where session >= ? order by session limit 6"
    fitting = [x for (x,) in db.execute(query, (wanted,)) if wanted and x.startswith(wanted)]
    if wanted in fitting:
        return session
    if len(fitting) > 1:
        raise BadInput(f'Several sessions start with "{session}": {some_of(fitting)}. Give more.')
    if fitting and len(wanted) >= SHORT_ID_CHARS and len(fitting[0]) > SESSION_NAME_CHARS:
        return str(fitting[0])
    hint = f' Did you mean "{fitting[0]}"?' if fitting else ""
    raise BadInput(f'No session has the id "{session}". Give it as `recall` prints it.{hint}')


def _for_project(db: Connection, log: Log, wanted: str) -> Order:
    """Take a project's sessions and markers, and name the other projects inside its folder."""
    rows = db.execute(
        "select session, project, folder, repository, remote from sessions"
        " where folder not null order by session"
    ).fetchall()
    markers = [each for each in Markers(log.home).all() if each.project]
    project_of = {each.location: str(each.project) for each in markers}
    project_of |= {Location(*place): project for _, project, *place in rows}
    folders = _folders_meant(project_of, wanted)
    own, inside = [], dict[str, list[str]]()
    roots = set(map(projects.tidy, folders))
    for session, _, folder, *_ in rows:
        if folder in folders:
            own.append(session)
        elif roots.intersection(projects.parents(projects.tidy(folder))):
            inside.setdefault(folder, []).append(session)
    notes = tuple(
        f"Not forgotten, since they belong to {folder}: {' '.join(sessions)}. "
        "Give that folder to --project too."
        for folder, sessions in sorted(inside.items())
    )
    return _for_sessions(log, tuple(own))._replace(notes=notes, folders=tuple(sorted(folders)))


def _folders_meant(project_of: dict[Location, str], wanted: str) -> set[str]:
    """Return the folders that the filter would take. Raises BadInput rather than guess."""
    name = well_formed(projects.named(wanted))
    rows = [(str(location.folder), project) for location, project in project_of.items()]
    folders = set(project_table.folders_called(rows, name, or_around=os.path.isdir(name)))
    fitting = sorted({project for folder, project in rows if folder in folders})
    if not (name and fitting):
        hint = did_you_mean(wanted, project_of.values())
        raise BadInput(f'No project is called "{wanted}".{hint}')
    if len(fitting) > 1:
        raise BadInput(f'"{wanted}" fits {some_of(fitting)}. Give the whole path.')
    (project,) = fitting
    root = projects.repository_of(project)
    is_whole = folders.issuperset(folder for folder, its in rows if its == project)
    if not (is_whole and root == project):
        return folders
    # The disk knows more than the index: a worktree elsewhere, or another repository inside.
    contains = projects.Project(root).contains
    on_disk = (x for x in project_of if x.folder and projects.repository_of(x.folder))
    known = {str(location.folder): contains(location) for location in on_disk}
    return {folder for folder in folders | known.keys() if known.get(folder, True)}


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
    times = {opening.ts for opening in openings}
    matches = {
        record.session
        for day, on_day in groupby(sorted(times), lambda ts: ts[:10])
        for _, record in parsed(day, log.lines_containing(day, map(str.encode, on_day)))
        if record.ts in times and _is_conversation(record)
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
