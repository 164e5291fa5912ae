"""The public API. It wires the parts together, and imports each only when it is used."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lossless import config
from lossless.errors import BadInput, LosslessError
from lossless.home import Home, StrPath, locate
from lossless.log.days import Log
from lossless.record import Line, Record

if TYPE_CHECKING:
    from lossless.forgetting.run import ForgetPlan, ForgetReport
    from lossless.health.verify import VerifyReport
    from lossless.importers.report import ImportReport
    from lossless.index.embedding import EmbedReport
    from lossless.index.store import Index, IndexReport
    from lossless.lll.api import LLL
    from lossless.recall.answer import Question
    from lossless.recall.result import Result


class Memory:
    """One person's memory, in one folder. Safe to share between threads and processes."""

    def __init__(
        self,
        home: StrPath | None = None,
        timezone: str | None = None,
        languages: Sequence[str] | None = None,
        *,
        create: bool = True,
    ) -> None:
        """`timezone` and `languages` override config.toml.

        Without `create`, a home that is not there reads as empty until something is written.
        """
        self._home = Home(locate(home))
        if create:
            self._home.create()
        overrides = {"timezone": timezone, "languages": languages}
        # The config.toml of some other folder is not ours to read.
        is_ours = not self._home.is_another_folder()
        self._config = config.load(self._home.config if is_ours else None, **overrides)
        self._log = Log(self._home)

    def __repr__(self) -> str:
        return f"Memory({str(self.home)!r})"

    @property
    def home(self) -> Path:
        return self._home.root

    @property
    def exists(self) -> bool:
        """Whether there is a memory in the folder."""
        return self._home.exists()

    @cached_property
    def lll(self) -> LLL:
        """The topic markers."""
        from lossless.lll.api import LLL

        return LLL(self._log, self._config, self._before_writing)

    @cached_property
    def _index(self) -> Index:
        from lossless.index.store import Index

        return Index(self._log)

    def import_paths(
        self,
        paths: Iterable[StrPath] | StrPath,
        *,
        notes: bool = False,
        encoding: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> ImportReport:
        """Add what the log lacks from these files and folders; "-" is standard input.

        Input that cannot be read is reported, not raised. `progress` hears bytes done and in all.
        """
        from lossless.importers.run import Importer

        self._before_writing()
        importer = Importer(self._log, self._config, with_notes=notes, encoding=encoding)
        return importer.run([paths] if isinstance(paths, str | os.PathLike) else paths, progress)

    def append(
        self,
        text: str,
        role: str = "user",
        session: str | None = None,
        *,
        actor: str | None = None,
        type: str = "text",
        model: str | None = None,
        ts: datetime | str | None = None,
    ) -> int:
        """Add one record, and return its id once it is on disk."""
        from lossless.importers.timestamps import TimeReader
        from lossless.log import admission

        settings = self._config
        times = TimeReader(settings.zone, lambda: settings.date_order)
        stamp = times.read(datetime.now(UTC) if ts is None else ts)
        actor = settings.actor_for(role) if actor is None else actor
        session = settings.default_session(stamp) if session is None else session
        self._before_writing()
        return admission.append(self._log, Record(stamp, actor, role, type, text, model, session))

    def index(self, rebuild: bool = False) -> IndexReport:
        """Bring the index of words and time level with the log. Never loads the model."""
        self._home.create()
        self._finish_forgetting(must=True)
        return self._index.update(rebuild=rebuild)

    def embed(self, *, progress: Callable[[int, int], None] | None = None) -> EmbedReport:
        """Give vectors to the speech that lacks them. Downloads the model on first use."""
        from lossless.index.embedding import embed
        from lossless.index.model import ModelSpec

        self._before_writing()
        return embed(self._index, ModelSpec.of(self._config, self.home), progress)

    def recall(
        self,
        query: str,
        limit: int | None = 20,
        now: datetime | None = None,
        semantic: str = "auto",
        *,
        offset: int = 0,
        actor: str | None = None,
        role: str | None = None,
        type: str | None = None,
        session: str | None = None,
    ) -> Result:
        """Answer with verbatim lines: by time, then by words, and only then by meaning."""
        from lossless.recall.answer import Question

        return self._ask(Question(query, limit, offset, now, semantic, actor, role, type, session))

    def _ask(self, question: Question) -> Result:
        from lossless.recall.answer import Answer

        asked = question.checked()
        self._finish_forgetting()
        return self._index.read(lambda db: Answer(self._home, self._config, asked, db).result())

    def show(self, id: int, around: int = 0) -> list[Line]:
        """A record, with up to `around` lines of its session on each side."""
        from lossless.recall import context

        if not 0 <= around < 1 << 62:
            raise BadInput(f"around must be 0 or more, not {around}.")
        self._finish_forgetting()
        lines = self._index.read(lambda db: context.around(db, id, around))
        # The index leaves out a record that a later one corrects, but its id holds.
        return lines or [Line(id, *self._log.by_id([id])[id])]

    def status(self) -> dict[str, Any]:
        """Counts, span, sizes, freshness, vector coverage and recent failures."""
        from lossless.health.status import status

        self._finish_forgetting()
        return status(self._index, self._config)

    def verify(self, *, repair: bool = False) -> VerifyReport:
        """Check the log, blobs and index against each other. A repair never drops a record."""
        from lossless.health.verify import verify

        if repair:
            self._finish_forgetting()
        return verify(self._index, repair=repair)

    def forget(
        self,
        ids: Iterable[int] = (),
        *,
        session: str | None = None,
        project: StrPath | None = None,
        text: str | None = None,
        confirm: Callable[[ForgetPlan], bool] | None = None,
    ) -> ForgetReport:
        """Remove records, a session or a project for good, or take a text out of every record.

        `confirm` is shown what will change, and nothing does unless it returns true.
        """
        from lossless.forgetting import order, run

        return run.forget(
            self._index, order.compose(self._log, ids, session, project, text), confirm
        )

    def _before_writing(self) -> None:
        self._home.create()
        self._finish_forgetting()

    def _finish_forgetting(self, *, must: bool = False) -> None:
        """Unless it `must` succeed, a failure is a warning: it is no reason to lose new lines."""
        if not self._home.unfinished_forget.exists():
            return
        import logging

        from lossless.forgetting.run import finish

        try:
            finish(self._log, self._index)
        except (LosslessError, OSError) as error:
            message = f"An earlier `forget` is not complete. {error}"
            if must:
                raise LosslessError(message) from error
            logging.getLogger("lossless").warning(message)
