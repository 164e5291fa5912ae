"""Where a format's reader puts what it finds in one source."""

import binascii
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from hashlib import blake2b
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from lossless.config import Config
from lossless.display import counted
from lossless.errors import BadInput
from lossless.importers.bookmark import DIGEST_BYTES, Bookmark
from lossless.importers.report import ImportReport
from lossless.importers.source import TOO_DEEP, Source, SourceLine
from lossless.lll.markers import marker_in, prompt_digest
from lossless.log import blobs
from lossless.log.admission import Admission, Candidate, Earlier, require_same_project
from lossless.log.days import Log
from lossless.log.history import History
from lossless.log.origins import Origins
from lossless.log.rejected import Problem
from lossless.projects import Location, repository_of
from lossless.record import (
    OWN_TAG,
    Record,
    exact_bytes,
    format_ts,
    parse_ts,
    session_facts,
    storable_ts,
)

if TYPE_CHECKING:
    from lossless.importers.protocol import Format
    from lossless.importers.timestamps import TimeReader

# What reading JSON of an unexpected shape raises.
_WRONG_SHAPE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_LONGEST_STEP_BACK = timedelta(hours=1)
_HELD_REJECT_BYTES = 4 << 20


class Excluded(Exception):
    """The source belongs to a project that the person keeps out, so reading it can stop."""


class Sink:
    def __init__(
        self,
        log: Log,
        config: Config,
        admission: Admission,
        report: ImportReport,
        source: Source,
        bookmark: Bookmark,
        known: "Format",
        history: History,
        origins: Origins,
    ) -> None:
        self.log = log
        self.config = config
        self.bookmark = bookmark
        self.history = history
        self.origins = origins
        # A reader sets these for the records that follow. See `Candidate`.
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

    def put(self, record: Record, earlier: Earlier | None = None) -> None:
        """Add a record, unless it is empty."""
        if record.text == "":
            return
        ts = self._after_its_prompt(record) if self._format.is_in_order else record.ts
        if ts != record.ts:
            record, earlier = record._replace(ts=ts), (earlier or Earlier()).with_more([record])
        self.offer(Candidate(record, any_session=self._format.copies_history, earlier=earlier))

    def put_parts(
        self, whole: Record, parts: Iterable[tuple[str, str]], earlier: Earlier | None = None
    ) -> None:
        """Add the parts, each a type and a text, of what format 1 stored as `whole`.

        A home that has the whole gains only the speech that was buried in it.
        """
        earlier = earlier or Earlier()
        for kind, text in parts:
            role = "user" if kind == "text" else "system"
            if whole.role == "assistant" or (kind, text) == (whole.type, whole.text):
                part = whole._replace(type=kind, text=text)
            else:
                part = self.record(whole.ts, role, kind, text, whole.session)
            if (part.role, part.text) == (whole.role, whole.text):
                self.put(part, earlier)
            elif kind == "text" and whole.type != "text":
                self.put(part, earlier.with_more(part_of=[whole]))
            else:
                self.put(part, earlier.with_more(same_as=[whole]))

    def _after_its_prompt(self, record: Record) -> str:
        """A clock that steps back must not put a reply ahead of its prompt."""
        if (record.role, record.type) == ("user", "text"):
            self.bookmark.last_prompt = [record.session, record.ts]
        elif record.role == "assistant" and record.type != "meta" and self.bookmark.last_prompt:
            session, asked = self.bookmark.last_prompt
            is_early = session == record.session and record.ts < asked
            if is_early and parse_ts(asked) - parse_ts(record.ts) < _LONGEST_STEP_BACK:
                return asked
        return record.ts

    def offer(self, candidate: Candidate) -> None:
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
        self._admission.offer(candidate)

    def times(self, date_order: Callable[[], str | None] | None = None) -> "TimeReader":
        """Return a reader of the times that people write, which may lack a zone."""
        from lossless.importers.timestamps import TimeReader

        order = date_order or (lambda: self.config.date_order)
        return TimeReader(self.config.zone, order, self._on_local_time)

    def _on_local_time(self, moment: datetime) -> None:
        """An earlier import may have read the same time in another zone."""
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
        if not stated:
            return None
        record = session_facts(ts, session, stated)
        earlier = Earlier(part_of=(part_of,)) if part_of else None
        if "branch" in stated:
            without = {key: value for key, value in stated.items() if key != "branch"}
            earlier = Earlier(same_as=(session_facts(ts, session, without),))  # as in format 1
        self.offer(Candidate(record, earlier=earlier))
        # Records of their own, which formats 1 and 2 lacked or had only on some machines.
        further = {"repository": project and repository_of(str(project)), "remote": self.remote}
        for key, value in further.items() if project else ():
            if value and value != project:
                found = session_facts(ts, session, {key: value})
                self.offer(Candidate(found, earlier=Earlier(part_of=(record,))))
        return record

    def put_in_project(self, line: Record, project: str) -> None:
        """State the project of a line's session, unless it is stated. It can have only one."""
        if line.session not in self._projects and not self.allows(project):
            self._projects[line.session] = project
        if line.session not in self._projects:
            stored = self.history.facts_of(line.session).get("project")
            require_same_project(line.session, stored, project)
            if not stored:
                self.describe(line.ts, line.session, project=project)
            self._projects[line.session] = project
        require_same_project(line.session, self._projects[line.session], project)

    def project_of(self, session: str) -> str | None:
        """Return the project that an earlier row of this source gave the session."""
        return self._projects.get(session)

    def allows(self, project: Any) -> bool:
        """Whether `exclude` lets in what was said in this project."""
        location = Location(project, remote=self.remote) if isinstance(project, str) else None
        return self._admission.allows(location)

    def require_allowed(self, project: Any) -> None:
        """Stop reading if the source's project is under `exclude`."""
        if not self.allows(project):
            raise Excluded

    def blob(self, content: bytes, media_type: str) -> str:
        """Returns the words by which a record refers to it."""
        return self.named_blob(blobs.name_for(content, media_type), content)

    def named_blob(self, name: str, content: bytes) -> str:
        self._admission.offer_blob(name, content)
        return blobs.reference(name)

    def base64_blob(self, data: str, media_type: str) -> str:
        try:
            return self.blob(binascii.a2b_base64(data, strict_mode=True), media_type)
        except ValueError:
            return data

    def digest(self, text: str) -> bytes:
        """Stands for a text in a cursor. It cannot confirm a guess without the source at hand."""
        return blake2b(exact_bytes(text), digest_size=DIGEST_BYTES, key=self._source.salt).digest()

    def is_repeat(self, text: str) -> bool:
        """Whether this was asked about the same text before, in any piece of the source."""
        return self.bookmark.seen.is_repeat(self.digest(text))

    def model_wrote(self, text: str) -> None:
        """A model can schedule a prompt, which then reaches the hook like the person's own."""
        if marker_in(text):
            self.bookmark.model_prompts.add(prompt_digest(text))

    def wait(self) -> None:
        """Say that something was held back, so that the source is looked at again."""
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
        self._rejects.append((problem, raw))
        self._reject_bytes += len(raw) + 200
        if self._reject_bytes > _HELD_REJECT_BYTES:
            self._store_rejects()

    @contextmanager
    def reading(self, line: int | None, raw: Callable[[], bytes]) -> Iterator[None]:
        """Reject this one piece of input if it cannot be read, and go on."""
        try:
            yield
        except BadInput as error:
            self.reject(line, str(error), raw())
        except RecursionError:
            self.reject(line, TOO_DEEP, raw())
        except _WRONG_SHAPE as error:
            detail = f"{error} is missing" if isinstance(error, KeyError) else f"{error!s:.120}"
            cause = f"It does not have this format's shape ({detail}). Mend it and import again."
            self.reject(line, cause, raw())

    def take_line(self, line: SourceLine, take: Callable[[dict[str, Any]], None]) -> bool:
        """Hand over a line of a live transcript. False if the tool is still writing it."""
        with self.reading(line.number, lambda: line.raw):
            try:
                entries = line.objects()
            except BadInput:
                if line.raw.endswith(b"\n") or line.too_long or not self._source.path:
                    raise
                self.note(f"Line {line.number} is half written; the next import picks it up.")
                return False
            for entry in entries:
                take(entry)
        return True

    def commit(self) -> None:
        outcome = self._admission.commit()
        self._store_rejects()
        self._report.files += 1
        self._report.added += outcome.added
        self._report.present += outcome.present
        for project in sorted(outcome.excluded):
            self.bookmark.left_out = True
            self.note(f"What was said in {project} was left out, because `exclude` covers it.")
        if outcome.redacted:
            self.note(f"Here already, with text forgotten: {counted(outcome.redacted, 'record')}.")
        self._report.add_forgotten_there(outcome.forgotten_there)
        new = [session for session in outcome.sessions if not self.is_repeat(f"origin {session}")]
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
