"""Where an importer puts what it finds in one source."""

import binascii
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from lossless.config import Config
from lossless.errors import BadInput
from lossless.importers.report import ImportReport
from lossless.importers.source import TOO_DEEP, Line, Source
from lossless.log import blobs
from lossless.log.batch import Batch
from lossless.log.days import Log
from lossless.log.rejected import Problem, Rejected
from lossless.record import OWN_TAG, Record, session_facts

# What reading JSON of an unexpected shape raises.
_WRONG_SHAPE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_HELD_REJECT_BYTES = 4 << 20


class Excluded(Exception):
    """The source belongs to a project that the person keeps out."""


class Sink:
    def __init__(
        self, log: Log, config: Config, report: ImportReport, name: str, *, copies: bool = False
    ) -> None:
        """`copies`: the tool copies history between sessions, so a line is known by itself."""
        self.log = log
        self.config = config
        self._report = report
        self._name = name
        self._copies = copies
        self._batch = Batch(log)
        self._rejected = Rejected(log.home)
        self._rejects: list[tuple[Problem, bytes]] = []
        self._reject_bytes = 0
        self._notes: set[str] = set()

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
    ) -> None:
        if text == "":
            return
        if kind == "action" and isinstance(text, str) and f"<{OWN_TAG}>" in text[:200]:
            kind = "meta"
        record = Record(ts, actor or self.config.actor_for(role), role, kind, text, model, session)
        self.add_record(record, any_session=self._copies)

    def add_record(self, record: Record, *, any_session: bool = False) -> None:
        self._batch.add(record.checked(), any_session=any_session)

    def describe(self, ts: str, session: str, **facts: Any) -> None:
        """Record a session's `source`, `project` or `title`."""
        if isinstance(project := facts.get("project"), str) and self.config.excludes(project):
            raise Excluded(project)
        if facts := {key: value for key, value in facts.items() if value}:
            self.add_record(session_facts(ts, session, facts))

    def blob(self, content: bytes, media_type: str) -> str:
        """Returns the words by which a record refers to it."""
        return self.named_blob(blobs.name_for(content, media_type), content)

    def named_blob(self, name: str, content: bytes) -> str:
        self._batch.add_blob(name, content)
        return blobs.reference(name)

    def base64_blob(self, data: str, media_type: str) -> str:
        try:
            return self.blob(binascii.a2b_base64(data, strict_mode=True), media_type)
        except ValueError:
            return data

    def skip(self) -> None:
        self._report.skipped += 1

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            self._report.notes.append(f"{self._name}: {text}")

    def reject(self, line: int | None, cause: str, raw: bytes) -> None:
        problem = Problem(self._name, line, cause)
        self._report._add_problem(problem)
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

    def take_line(self, source: Source, line: Line, take: Callable[[dict[str, Any]], None]) -> bool:
        """Hand over a line of a live transcript. False if the tool is still writing it."""
        with self.reading(line.number, lambda: line.raw):
            try:
                entry = line.parse()
            except BadInput:
                if line.raw.endswith(b"\n") or line.too_long or not source.path:
                    raise
                self.note(f"Line {line.number} is half written; the next import picks it up.")
                return False
            take(entry)
        return True

    def _store_rejects(self) -> None:
        if self._rejects:
            with self.log.lock():
                self._rejected.keep(self._rejects)
            self._rejects, self._reject_bytes = [], 0

    def commit(self) -> None:
        added, present = self._batch.commit()
        self._store_rejects()
        self._report.files += 1
        self._report.added += added
        self._report.present += present

    def close(self) -> None:
        self._batch.close()
