"""What is to be forgotten. It is written down first, so that any later command can finish it."""

import os
from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from lossless.errors import BadInput, did_you_mean
from lossless.files import read_bytes, replace_file, sealed, sync_folder, unsealed
from lossless.forgetting import forks
from lossless.home import Home, StrPath
from lossless.log import redaction
from lossless.log.days import Log
from lossless.log.identity import key_of
from lossless.record import (
    QUEUED_ON_LINE,
    SENT_PREFIX,
    SESSION_FACTS_ON_LINE,
    Record,
    facts_in,
    without_queue_prefix,
)

# The steps, in order.
FILES, INDEX, OLD_PAGES = "files", "index", "old pages"


class Order(NamedTuple):
    # Each id with its record's key, in case the lines have moved when the order is carried out.
    records: tuple[tuple[int, str], ...] = ()
    sessions: tuple[str, ...] = ()
    text: str | None = None
    step: str = FILES

    def save(self, home: Home) -> None:
        home.migrate()
        replace_file(home.unfinished_forget, sealed(self._asdict()))

    @classmethod
    def unfinished(cls, home: Home) -> "Order | None":
        if not home.unfinished_forget.exists():
            return None
        # Of a damaged order, the part that needs no details can still be done.
        fields = unsealed(read_bytes(home.unfinished_forget)) or {"step": INDEX}
        records = tuple((record_id, key) for record_id, key in fields.get("records", ()))
        return cls(records, tuple(fields.get("sessions", ())), fields.get("text"), fields["step"])


def close(home: Home) -> None:
    home.unfinished_forget.unlink(missing_ok=True)
    sync_folder(home.root)


def compose(
    log: Log, ids: Iterable[int], session: str | None, project: StrPath | None, text: str | None
) -> Order:
    """Check a request against the log. Raises BadInput unless it names exactly what is there."""
    ids = list(ids)
    given = [value for value in (ids or None, session, project, text) if value is not None]
    if len(given) > 1:
        raise BadInput("Forget ids, a session, a project or a text: one kind at a time.")
    if session is not None:
        return _for_sessions(log, (_exact_session(log, session),))
    if project is not None:
        return _for_sessions(log, _sessions_of(log, os.fspath(project)))
    if text is not None:
        return Order(text=_checked_text(text))
    records = log.by_id(ids)
    records |= _copies_from_the_queue(log, records)
    return Order(records=_with_keys(records))


def _for_sessions(log: Log, sessions: tuple[str, ...]) -> Order:
    return Order(records=_with_keys(forks.further_copies(log, set(sessions))), sessions=sessions)


def _with_keys(records: dict[int, Record]) -> tuple[tuple[int, str], ...]:
    return tuple((record_id, key_of(record).hex()) for record_id, record in records.items())


def _checked_text(text: str) -> str:
    if not isinstance(text, str) or len(text.strip()) < redaction.SHORTEST_SECRET:
        raise BadInput(
            f"The text must have at least {redaction.SHORTEST_SECRET} characters, or it would be "
            "taken out of unrelated lines. Add the words beside it, or forget the records by id."
        )
    if text in redaction.FORGOTTEN:
        raise BadInput(f"{redaction.FORGOTTEN} is what stands in place of forgotten text.")
    return text


def _exact_session(log: Log, session: str) -> str:
    if not isinstance(session, str):
        raise BadInput(f"session must be text, not {session!r:.80}.")
    longer = None
    for _, record in log.records_holding(redaction.spellings(session)):
        if record.session == session:
            return session
        if record.session.startswith(session):
            longer = record.session
    hint = f' Did you mean "{longer}"?' if longer and session else ""
    raise BadInput(f'No session has the id "{session}". Forgetting takes a whole id.{hint}')


def _sessions_of(log: Log, folder: str) -> tuple[str, ...]:
    """The sessions that began in this very folder."""
    sessions: dict[str, set[str]] = {}
    for day in log.days():
        for _, record in log.records(day, holding=SESSION_FACTS_ON_LINE):
            project = facts_in(record.text).get("project") if record.is_session_facts else None
            if project:
                sessions.setdefault(_without_last_slash(project), set()).add(record.session)
    wanted = os.path.expanduser(folder)
    if wanted.startswith("."):
        wanted = os.path.abspath(wanted)
    spellings = {_without_last_slash(wanted)}
    if os.path.isabs(wanted):
        spellings.add(os.path.realpath(wanted))
    found = {session for spelling in spellings for session in sessions.get(spelling, ())}
    if not found:
        raise BadInput(
            f'No session began in "{folder}". Forgetting takes one exact folder.'
            + did_you_mean(folder, sessions)
        )
    return tuple(sorted(found))


def _without_last_slash(folder: str) -> str:
    return folder.rstrip("/\\") or folder


def _copies_from_the_queue(log: Log, records: dict[int, Record]) -> dict[int, Record]:
    """A prompt that was read while it was queued is in the log again as `meta`."""
    prompts = {(r.session, without_queue_prefix(r.text).strip()) for r in records.values()}
    days = {record.day for record in records.values() if record.role == "user"}
    days |= {str(date.fromisoformat(day) - timedelta(days=1)) for day in days}
    copies = {}
    for day in days:
        queued = dict(log.records(day, holding=QUEUED_ON_LINE))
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
