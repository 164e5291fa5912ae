"""Conversations, each with enough to know it again and to go on with it."""

import re
import shlex
from collections.abc import Iterable, Iterator
from os.path import isabs
from typing import Any, NamedTuple

from lossless import assistants
from lossless.display import one_line, visible
from lossless.index.rollups import branch_outside, opening_plan, stated_facts
from lossless.notes import Note
from lossless.privacy.audience import Audience
from lossless.recall.scope.sql import IN_LIST, Range, fetch, name_list
from lossless.recall.scope.visible import released
from lossless.store.record import SESSION_NAME_CHARS, SHORT_ID_CHARS, Line, well_formed
from lossless.store.sqlite import Connection

_EXCERPT_CHARS = 200
_HEADING_CHARS = 60


class Session(NamedTuple):
    session: str
    title: str | None
    source: str | None
    project: str | None
    branch: str | None
    first_ts: str
    last_ts: str
    speech: int
    opening: str | None  # how the first prompt begins
    closing: str | None  # how the last reply begins
    resume: str | None  # the command that reopens it in its assistant
    short_id: str  # the shortest start of `session` that the filter accepts, eight at least

    @property
    def heading(self) -> str:
        """Its title or, failing that, its first words, safe to show on one line."""
        return visible(one_line(self.title or self.opening or "", _HEADING_CHARS) or self.session)

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


class Sessions:
    """One page of conversations."""

    def __init__(
        self,
        query: str,
        range: Range | None,
        terms: list[str],
        notes: list[Note],
        total: int,
        sessions: list[Session],
    ) -> None:
        self.query = query
        self.range = range
        self.terms = terms
        self.notes = notes
        self.total = total
        self.sessions = sessions

    def __iter__(self) -> Iterator[Session]:
        return iter(self.sessions)

    def __len__(self) -> int:
        return len(self.sessions)

    def __repr__(self) -> str:
        return f"<Sessions: {len(self)} of {self.total} for {self.query!r}>"

    def to_dict(self) -> dict[str, Any]:
        return {
            "query": self.query,
            "range": self.range._asdict() if self.range else None,
            "terms": self.terms,
            "notes": self.notes,
            "total": self.total,
            "sessions": [session.to_dict() for session in self.sessions],
        }


def describe(
    db: Connection, names: Iterable[str], audience: Audience | None = None
) -> dict[str, Session]:
    """Return a Session for each name. For an audience, it holds only what that may have."""
    rows = db.execute(
        "select session, title, source, project, branch, first_ts, last_ts, speech, folder"
        f" from sessions where session {IN_LIST}",
        (name_list(names),),
    )
    described = {}
    for name, title, source, project, branch, first_ts, last_ts, speech, folder in rows.fetchall():
        first = _end(db, name, "first_id", "role = 'user' desc, first_ts, first_id")
        last = _end(db, name, "last_id", "last_ts desc, last_id desc", role="assistant")
        plan = opening_plan(db, name)
        first, last = (
            plan[0] if plan else _standing(db, first, "after"),
            _standing(db, last, "before"),
        )
        lines = list(fetch(db, filter(None, [first, last])).values())
        if audience and (closed := audience.closed_times(stated_facts(db, name))):
            # A title sums up the whole session, with what it did there.
            title, branch = None, branch_outside(db, name, closed)
        if title:
            lines.append(Line(0, first_ts, "", "system", "text", title, None, name))
        texts = {line.id: line.text for line in released(db, audience, lines)}
        opening, closing = (
            well_formed(texts[i][:_EXCERPT_CHARS]) if i in texts else None for i in (first, last)
        )
        described[name] = Session(
            session=name,
            title=texts.get(0),
            source=source,
            project=project,
            branch=branch,
            first_ts=first_ts,
            last_ts=last_ts,
            speech=speech,
            opening=opening,
            closing=closing,
            resume=_resume_command(name, source, folder),
            short_id=_short_id(db, name),
        )
        if audience:
            described[name] = audience.masker.mask_fields(described[name])
    return described


def _end(
    db: Connection, session: str, column: str, order: str, role: str | None = None
) -> int | None:
    """Return the id of the session's first or last line of speech."""
    query = (
        f"select {column} from activity where session = ? and type = 'text'"
        f" and role = coalesce(?, role) order by {order} limit 1"
    )
    row = db.execute(query, (session, role)).fetchone()
    return row[0] if row else None


def _standing(db: Connection, line: int | None, side: str) -> int | None:
    """Return the line or, if it was withdrawn, its speaker's nearest on that side that was not."""
    query = f"select role, withdrawn, id + {side} from records join turns using (id) where id = ?"
    speaker = None
    while line is not None:
        role, withdrawn, beside = db.execute(query, (line,)).fetchone()
        speaker = speaker or role
        if role == speaker and not withdrawn:
            break
        line = beside
    return line


def _resume_command(session: str, source: str | None, folder: str | None) -> str | None:
    """Return none for an id that no assistant would make, since it could pass for an option."""
    words = assistants.named(source).resume if source and source in assistants.NAMES else None
    if not (words and re.fullmatch(r"\w[\w.:-]*", session, re.ASCII)):
        return None
    # The assistants keep sessions by folder, and would go on in the wrong one.
    if folder and folder.isprintable() and (isabs(folder) or folder[1:2] == ":"):
        return f"cd {shlex.quote(folder)} && {words} {session}"
    return f"{words} {session}"


def _short_id(db: Connection, session: str) -> str:
    if len(session) <= SESSION_NAME_CHARS:
        return session
    beside = db.execute(
        "select (select max(session) from sessions where session < :id),"
        " (select min(session) from sessions where session > :id)",
        {"id": session},
    ).fetchone()
    length = SHORT_ID_CHARS
    while length < len(session) and any(
        each and each.startswith(session[:length]) for each in beside
    ):
        length += 1
    return session[:length]
