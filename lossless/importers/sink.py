"""Where a format's reader puts what it finds in one source."""

import binascii
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Any, Protocol
from zoneinfo import ZoneInfo

from lossless import limits
from lossless.config import Config
from lossless.display import counted
from lossless.errors import BadInput
from lossless.importers import old_readings
from lossless.importers.bookmark import DIGEST_BYTES, Bookmark
from lossless.importers.call_results import Piece, ToolCalls
from lossless.importers.off_the_record import OffTheRecord
from lossless.importers.report import ImportReport
from lossless.importers.source import Source, SourceLine
from lossless.importers.timestamps import TimeReader, tool_ts
from lossless.importers.usage import Usage
from lossless.lll.commands import is_for_lossless
from lossless.lll.prompts import prompt_digest
from lossless.log import blobs
from lossless.log.admission import Admission, Candidate, Earlier, require_same_project
from lossless.log.chats.alignment import Alignment
from lossless.log.chats.said import Said, apps_key
from lossless.log.chats.tree import Turn
from lossless.log.companions import Tokens
from lossless.log.days import Log
from lossless.log.history import History
from lossless.log.origins import Origins
from lossless.log.redaction import Redactor
from lossless.log.rejected import Problem
from lossless.privacy.projects import Location, repository_of
from lossless.store.record import (
    LAST_TS,
    OWN_TAG,
    Record,
    exact_bytes,
    facts_stated_by,
    first_project,
    format_ts,
    parse_ts,
    session_facts,
    storable_ts,
)

# What reading JSON of an unexpected shape raises.
_WRONG_SHAPE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_LONGEST_STEP_BACK = timedelta(hours=1)
_REJECT_BUFFER_BYTES = 4 << 20
_NO_EARLIER = Earlier()
_SMALLEST_PICTURE_CHARS = 4096
_PICTURE_STARTS = ("iVBORw0KGg", "/9j/", "R0lGOD", "UklGR", "JVBERi")
_PICTURE = rf"(?:{'|'.join(_PICTURE_STARTS)})[A-Za-z0-9+/]{{{_SMALLEST_PICTURE_CHARS},}}={{0,2}}"


class Excluded(Exception):
    """The source belongs to a project that the person keeps out, so reading it can stop."""


class FormatTraits(Protocol):
    """What a sink needs to know of the format that fills it. See `protocol.Format`."""

    @property
    def name(self) -> str: ...
    @property
    def copies_history(self) -> bool: ...
    @property
    def is_in_order(self) -> bool: ...
    @property
    def shorten(self) -> Callable[[SourceLine], dict[str, Any] | None] | None: ...
    def texts_in(self, value: Any) -> Iterator[str]: ...


class Sink:
    def __init__(
        self,
        log: Log,
        config: Config,
        admission: Admission,
        report: ImportReport,
        source: Source,
        bookmark: Bookmark,
        known: FormatTraits,
        history: History,
        origins: Origins,
    ) -> None:
        self.log = log
        self.config = config
        self.bookmark = bookmark
        self.history = history
        self.origins = origins
        self.statements = admission.statements
        self.tools = ToolCalls(self.statements, bookmark.calls)
        self.usage = Usage(bookmark.usage)
        self.latest: tuple[Record, ...] = ()  # the last record that every release has stored
        # A reader sets these for the records that follow. See `Candidate`.
        self.turn: str | None = None  # a label that a cursor keeps, for lines that may be withdrawn
        self.folder: str | None = None
        self.remote: str | None = None
        self.is_undated = False
        self._former_times: dict[str, list[str]] = {}
        self._assumed_zone = False
        self._projects: dict[str, str] = {}
        self._admission = admission
        self._report = report
        self._source = source
        self._format = known
        self._rejects: list[tuple[Problem, bytes]] = []
        self._reject_bytes = 0
        self._notes: set[str] = set()
        self._texts_put = 0
        self._twins: dict[int, list[Turn]] = {}  # the proxy's lines, by their words
        self._has_left_out = False  # of the conversation in hand
        self._has_chats_in_no_project = False
        self._off_the_record = OffTheRecord(log)
        # What may prove to be off the record: the latest message's attachments, and titles.
        self._moment = "", ""
        self._attachments: list[int | None] = []
        self._titled: dict[str, tuple[int | None, str, dict[str, Any]]] = {}

    def record(
        self,
        ts: str,
        role: str,
        kind: str,
        text: str,
        session: str,
        *,
        actor: str | None = None,
        model: str | None = None,
    ) -> Record:
        """Make a record without adding it."""
        if kind == "action" and isinstance(text, str) and f"<{OWN_TAG}>" in text[:200]:
            kind = "meta"
        return Record(ts, actor or self.config.actor_for(role), role, kind, text, model, session)

    def add(
        self,
        ts: str,
        role: str,
        kind: str,
        text: str,
        session: str,
        *,
        actor: str | None = None,
        model: str | None = None,
        earlier: Earlier | None = None,
    ) -> None:
        self.put(self.record(ts, role, kind, text, session, actor=actor, model=model), earlier)

    def add_piece(
        self, piece: Piece, ts: str, session: str, model: Any = None, earlier: Earlier | None = None
    ) -> Record:
        """Add a piece of a message, and return its record. Only an assistant's has a model."""
        model = model if piece.role == "assistant" else None
        record = self.record(ts, *piece[:3], session, actor=piece.actor, model=model)
        self.put(record, earlier, piece)
        return record

    def put(
        self, record: Record, earlier: Earlier | None = None, piece: Piece | None = None
    ) -> None:
        """Add a record, unless it is empty. `piece` is what it was made from."""
        if record.text == "":
            return
        self._texts_put += 1
        if self._off_the_record.covers(record):
            return self._leave_out(record)
        earlier = earlier or _NO_EARLIER
        if piece:
            earlier = old_readings.of_a_piece(self.latest, piece, record, earlier)
        if record.role == "system" and (text := self._without_pictures(record.text)) != record.text:
            record, earlier = record._replace(text=text), earlier.with_more(same_as=[record])
        if record.type == "text" and isinstance(record.text, str) and record.text.isspace():
            record, earlier = record._replace(type="meta"), earlier.with_more(retires=[record])
        if not (self.latest and self.latest[0] in earlier.part_of):
            self.latest = (record, *earlier.same_as, *earlier.retires)
        if (record.role, record.type) == ("user", "text"):
            self.usage.begin_turn()
        ts = self._after_its_prompt(record) if self._format.is_in_order else record.ts
        if ts != record.ts:
            record, earlier = record._replace(ts=ts), earlier.with_more([record])
        if twins := self._twins and self._twins_of(record):
            twin = min(twins, key=lambda x: abs(parse_ts(x.record.ts) - parse_ts(record.ts)))
            twins.remove(twin)
            earlier = earlier.with_more([twin.record])
        labels = tuple(filter(None, (self.turn, piece and piece.label)))
        any_session = self._format.copies_history
        offer = self.offer(
            Candidate(record, any_session=any_session, earlier=earlier, labels=labels)
        )
        self._note_part(record, offer)
        if piece and piece.reminder:
            said = self.record(record.ts, "system", "meta", piece.reminder, record.session)
            self.put(said, Earlier(part_of=(record,)))

    def _note_part(self, record: Record, offer: int | None) -> None:
        moment = record.ts, record.session
        if moment != self._moment or record.role == "assistant" or record.type == "text":
            self._moment, self._attachments = moment, []
        if record.role != "assistant" and record.type != "text":
            self._attachments.append(offer)

    def _leave_out(self, record: Record) -> None:
        """Take back what came with a message that is off the record: its pictures, and a title."""
        self._has_left_out = True
        self.note("What was said off the record was left out.")
        if (record.ts, record.session) == self._moment:
            self._admission.retract(self._attachments)
            self._attachments = []
        if titled := self._titled.pop(record.session, None):
            offer, ts, facts = titled
            self._admission.retract([offer])
            self.describe(ts, record.session, **facts | {"title": None})

    def put_parts(
        self,
        whole: Record,
        parts: Iterable[tuple[str, str]],
        earlier: Earlier | None = None,
        piece: Piece | None = None,
    ) -> None:
        """Add the parts of a message, each a type and a text. Speech among them is the person's."""
        for kind, text in parts:
            is_whole = (kind, text) == (whole.type, whole.text)
            if is_whole or whole.role == "assistant":
                part = whole._replace(type=kind, text=text)
            else:
                role = "user" if kind == "text" else "system"
                part = self.record(whole.ts, role, kind, text, whole.session)
            former = old_readings.part_of_a_message(part, whole, earlier or Earlier())
            self.put(part, former, piece if is_whole else None)

    @contextmanager
    def message(self, message: Any, ts: str, session: str) -> Iterator[None]:
        """Read one message, and keep it whole if that yields no text."""
        before = self._texts_put
        yield
        if self._texts_put == before:
            self.keep_whole(message, ts, session)

    def keep_whole(self, message: Any, ts: str, session: str) -> None:
        """Store a message that could not be read as JSON, unless it is all bookkeeping."""
        if any(self._format.texts_in(message)):
            text = json.dumps(message, ensure_ascii=False)
            self.add(ts, "system", "meta", text, session, earlier=old_readings.unread(self.latest))
            self._report.kept_whole += 1
            self.note(
                "Messages of an unknown shape were kept whole, as `meta`. Please report this."
            )

    def count_tokens(self, ts: str, session: str, model: Any, reply: Any, tokens: Tokens) -> None:
        """Count in a reply's tokens. `reply` is its id, if it has one."""
        if self.allows(self.folder):
            self.usage.count(ts, session, model, reply, tokens)

    def move(self, ts: str, session: str, folder: str) -> None:
        """Record that a session has gone on in another folder."""
        if self.allows(folder):
            self.statements.about_session(session_facts(ts, session, {"folder": folder}))

    def as_proxied(self, messages: Sequence[Said]) -> str | None:
        """Return the session under which the proxy saved this conversation, if it did.

        The records that follow are then matched with its lines, whose times are the proxy's own.
        """
        chat, self._twins = self.history.proxied_chat(messages), {}
        if not chat:
            return None
        matched = Alignment(chat, messages).turns
        self._twins = {key: list(turns) for key, turns in chat.by_key.items()}
        for said, turn in zip(messages, matched, strict=True):
            if turn and turn not in self._twins.setdefault(said.key, []):
                self._twins[said.key].append(turn)
        return chat.session

    def _twins_of(self, record: Record) -> list[Turn] | None:
        as_speech = self._twins.get(Said(record.role, record.text).key)
        return as_speech or self._twins.get(apps_key(record.text))

    def stands(self, session: str, is_standing: bool) -> None:
        """Say whether the records that follow stand in their conversation, or were withdrawn."""
        self.turn = f"{'standing' if is_standing else 'withdrawn'} {session}"

    def end_conversation(self, session: str, as_of: str, *, is_whole: bool = False) -> None:
        """Mark lines as `stands` had it, for a source that shows a conversation at one time.

        If it `is_whole`, speech that it no longer has was edited or deleted.
        """
        if is_whole and self.turn:
            self.withdraw_missing(session, as_of)
        if self.turn:
            is_outdated = self._is_outdated(session, as_of)
            for label, withdrawn in (("standing", False), ("withdrawn", True)):
                self.statements.mark(
                    f"{label} {session}", session, withdrawn=withdrawn, only_if_new=is_outdated
                )
        self.tools.end_conversation()
        self.turn, self._has_left_out = None, False

    def withdraw_missing(self, session: str, as_of: str) -> None:
        """Withdraw the session's speech that this source, which shows all of it, no longer has."""
        if not (self._has_left_out or self._is_outdated(session, as_of)):
            self.statements.withdraw_missing(session)

    def has_changed(self, session: str, written: float, version: str) -> bool:
        """Return whether a conversation in a database must be read. `written` is an epoch time."""
        if written < self.bookmark.since or self.bookmark.versions.get(session) == version:
            return False
        self.bookmark.versions[session] = version
        return True

    def _is_outdated(self, session: str, as_of: str) -> bool:
        """Return whether this is an old copy: the log has later lines from another file."""
        times = self.history.times_of(session)
        if not times or times[-1] <= as_of:
            return False
        files = self.origins.sessions_by_file.items()
        return next((file for file, held in files if session in held), None) != self._source.name

    def _after_its_prompt(self, record: Record) -> str:
        # A clock that steps back must not put a reply ahead of its prompt.
        if (record.role, record.type) == ("user", "text"):
            self.bookmark.last_prompt = [record.session, record.ts]
        elif record.role == "assistant" and record.type != "meta" and self.bookmark.last_prompt:
            session, asked = self.bookmark.last_prompt
            is_early = session == record.session and record.ts < asked
            if is_early and parse_ts(asked) - parse_ts(record.ts) < _LONGEST_STEP_BACK:
                return asked
        return record.ts

    def offer(self, candidate: Candidate) -> int | None:
        """Do as `Admission.offer` does, with what the reader has said of the records' place."""
        if self.folder or self.is_undated:
            location = Location(self.folder, remote=self.remote)
            candidate = candidate._replace(location=location, is_undated=self.is_undated)
        if self._former_times and candidate.record.ts in self._former_times:
            earlier = candidate.earlier or Earlier()
            times = self._former_times[candidate.record.ts]

            def at_former_times(*records: Record) -> list[Record]:
                return [record._replace(ts=ts) for record in records for ts in times]

            same_as = at_former_times(candidate.record, *earlier.same_as)
            earlier = earlier.with_more(same_as, at_former_times(*earlier.part_of))
            candidate = candidate._replace(earlier=earlier)
        return self._admission.offer(candidate)

    def times(self, date_order: Callable[[], str | None] | None = None) -> TimeReader:
        """Return a reader of the times that people write, which may lack a zone."""
        order = date_order or (lambda: self.config.date_order)
        return TimeReader(self.config.zone, order, self._on_local_time)

    def _on_local_time(self, moment: datetime) -> None:
        # An earlier import may have read the same time in another zone.
        if not self._assumed_zone:
            self._assumed_zone = True
            self.note(f"Times without a zone were read in {self.config.zone}.")
            with self.log.lock():
                self.origins.note_zone(str(self.config.zone))
        times = set()
        for zone in self.origins.zones - {str(self.config.zone)}:
            with suppress(KeyError, ValueError, OSError):
                times.add(storable_ts(moment.replace(tzinfo=ZoneInfo(zone))))
        if times := times - {format_ts(moment)}:
            self._former_times[format_ts(moment)] = sorted(times)

    def describe(
        self, ts: str, session: str, *, part_of: Record | None = None, **facts: Any
    ) -> Record | None:
        """Record a session's `source`, `project`, `branch`, `title`, or the person's `name` for it.

        Returns the record. If `part_of` was forgotten, these facts stay out with it.
        """
        project = facts.get("project")
        self.require_allowed(project)
        stated = {key: value for key, value in facts.items() if value}
        if stated.get("branch") == "HEAD":  # what git says where there is no branch
            del stated["branch"]
        if self._off_the_record.has_been(session, LAST_TS):
            stated.pop("title", None)  # which a model made from what was said
        if not stated:
            return None
        self._has_chats_in_no_project |= "source" in stated and not (project or self.folder)
        record = session_facts(ts, session, stated)
        earlier = Earlier(part_of=(part_of,)) if part_of else None
        if "branch" in stated:
            earlier = old_readings.facts_without_a_branch(ts, session, stated)
        offer = self.offer(Candidate(record, earlier=earlier))
        if "title" in stated:
            self._titled[session] = offer, ts, stated
        # Records of their own, which formats 1 and 2 lacked or had only on some machines.
        further = {"repository": project and repository_of(str(project)), "remote": self.remote}
        for key, value in further.items() if project else ():
            if value and value != project:
                found = session_facts(ts, session, {key: value})
                self.offer(Candidate(found, earlier=Earlier(part_of=(record,))))
        return record

    def keep_title(self, time: Any, session: Any, title: Any) -> None:
        """Store the title of a conversation of which an export has nothing else."""
        if time and session and title:
            self.describe(tool_ts(time), str(session), source=self._format.name, title=title)

    def put_in_project(self, line: Record, project: str) -> None:
        """State the project of a line's session, unless it is stated. It can have only one."""
        if line.session not in self._projects and not self.allows(project):
            self._projects[line.session] = project
        if line.session not in self._projects:
            stored = self.history.facts_of(line.session)
            require_same_project(line.session, stored, project)
            if not first_project(stored):
                self.describe(line.ts, line.session, project=project)
            self._projects[line.session] = project
        require_same_project(line.session, {"project": self._projects[line.session]}, project)

    def restate(self, session: str, statements: list[tuple[str, dict[str, Any]]]) -> None:
        """Add a session's facts as another home has them, each with its time."""
        records = [session_facts(ts, session, facts) for ts, facts in statements]
        if project := facts_stated_by(records).get("project"):
            if first := first_project(facts_stated_by(records)):
                require_same_project(session, self.history.facts_of(session), first)
            self._projects[session] = project
        for record in records:
            self.offer(Candidate(record))

    def project_of(self, session: str) -> str | None:
        """Return the project that an earlier row of this source gave the session."""
        return self._projects.get(session)

    def allows(self, project: Any) -> bool:
        """Return whether `exclude` lets in what was said in this project."""
        location = Location(project, remote=self.remote) if isinstance(project, str) else None
        return self._admission.allows(location)

    def require_allowed(self, project: Any) -> None:
        """Stop reading if the source's project is under `exclude`."""
        if not self.allows(project):
            raise Excluded

    def blob(self, content: bytes, media_type: str) -> str:
        """Store binary content, and return the words by which a record refers to it."""
        return self.named_blob(blobs.name_for(content, media_type), content)

    def named_blob(self, name: str, content: bytes) -> str:
        self._admission.offer_blob(name, content)
        return blobs.reference(name)

    def base64_blob(self, data: str, media_type: str | None = None) -> str:
        """Store base64 as `blob` does, guessing a missing type. Return other data unchanged."""
        try:
            content = binascii.a2b_base64(data, strict_mode=True)
        except ValueError:
            return data
        return self.blob(
            content, media_type if media_type is not None else blobs.media_type_of(content)
        )

    def _without_pictures(self, text: str) -> str:
        # A tool may print a screenshot as base64, which no search can use.
        if not isinstance(text, str) or len(text) < _SMALLEST_PICTURE_CHARS:
            return text

        def moved(found: re.Match[str]) -> str:
            reference = self.base64_blob(found[0])
            is_in_a_line = reference != found[0] and text[found.end() : found.end() + 1] not in "\n"
            return reference + "\n" if is_in_a_line else reference

        return re.sub(_PICTURE, moved, text) if any(x in text for x in _PICTURE_STARTS) else text

    def digest(self, text: str | bytes) -> bytes:
        """Return a salted digest for a cursor. It cannot confirm a guess without the source."""
        content = exact_bytes(text) if isinstance(text, str) else text
        return blake2b(content, digest_size=DIGEST_BYTES, key=self._source.salt).digest()

    def is_repeat(self, text: str | bytes) -> bool:
        """Return whether this was asked about the same text before, in any piece of the source."""
        return self.bookmark.seen.is_repeat(self.digest(text))

    def model_wrote(self, text: str) -> None:
        """Record a prompt that a model scheduled, which reaches the hook like the person's own."""
        if is_for_lossless(text):
            self.bookmark.model_prompts.add(prompt_digest(text))

    def wait(self, session: str = "") -> None:
        """Say that something was held back, so that the source is looked at again."""
        self.bookmark.versions.pop(session, None)
        self.bookmark.is_waiting = True

    def skip(self) -> None:
        self._report.skipped += 1

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            self._report.notes.append(f"{self._source.name}: {text}")

    def reject(self, line: int | None, cause: str, raw: bytes) -> None:
        problem = Problem(self._source.name, line, cause)
        self._report.add_problem(problem)
        self._has_left_out = True
        self._rejects.append((problem, raw))
        self._reject_bytes += len(raw) + 200
        if self._reject_bytes > _REJECT_BUFFER_BYTES:
            self._store_rejects()

    @contextmanager
    def reading(self, line: int | None, raw: Callable[[], bytes]) -> Iterator[None]:
        """Reject this one piece of input if it cannot be read, and go on."""
        try:
            yield
        except BadInput as error:
            self.reject(line, str(error), raw())
        except RecursionError:
            self.reject(line, limits.TOO_DEEP, raw())
        except _WRONG_SHAPE as error:
            detail = f"{error} is missing" if isinstance(error, KeyError) else f"{error!s:.120}"
            cause = f"It does not have this format's shape ({detail}). Fix it and import again."
            self.reject(line, cause, raw())

    def take_line(self, line: SourceLine, take: Callable[[dict[str, Any]], None]) -> bool:
        """Hand over a line of a live transcript. False if the tool is still writing it."""
        with self.reading(line.number, lambda: line.raw):
            try:
                gist = line.too_long and self._format.shorten and self._format.shorten(line)
                entries = [gist] if gist else line.objects()
            except BadInput:
                if line.raw.endswith(b"\n") or line.too_long or not self._source.path:
                    raise
                self.note(f"Line {line.number} is half written; the next import picks it up.")
                self._has_left_out = True
                return False
            for entry in entries:
                take(entry)
        return True

    def commit(self) -> None:
        for tally in self.usage.take_records():
            self.statements.about_session(tally)
        outcome = self._admission.commit()
        labelled, open_calls = self.bookmark.claims.labelled, self.tools.labels
        for label in [x for x in labelled if not (x.startswith("turn ") or x in open_calls)]:
            del labelled[label]
        self._store_rejects()
        self._report.files += 1
        self._report.added += outcome.added + self.statements.added
        self._report.present += outcome.present
        if outcome.added and self._has_chats_in_no_project:
            self._report.add_source_in_no_project(self._format.name)
        for project in sorted(outcome.excluded):
            self.bookmark.left_out = True
            self.note(f"What was said in {project} was left out, because `exclude` covers it.")
        if outcome.redacted:
            self.note(f"Here already, with text forgotten: {counted(outcome.redacted, 'record')}.")
        self._report.withdrawn += self.statements.withdrawn
        self._report.add_forgotten_there(outcome.forgotten_there)
        for session, strings in outcome.forgotten_here.items():
            self.bookmark.forgotten |= strings.difference(self.history.facts_of(session).values())
        forgotten = Redactor(self.bookmark.forgotten)
        new = [
            session
            for session in outcome.sessions
            if not self.is_repeat(f"origin {session}")
            and not forgotten.spans(f"{self._source.name} {session}")
        ]
        if new and self._format.name != "lossless" and os.path.isabs(self._source.name):
            with self.log.lock():
                self.origins.note_sessions(self._source.name, new)

    def close(self) -> None:
        self._admission.close()

    def _store_rejects(self) -> None:
        if self._rejects:
            with self.log.lock():
                self.log.rejected.keep(self._rejects)
            self._rejects, self._reject_bytes = [], 0
