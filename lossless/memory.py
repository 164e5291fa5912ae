"""The public API. It wires the parts together, and imports each only when it is used."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lossless import config
from lossless.errors import BadInput
from lossless.home import Home, StrPath
from lossless.log.days import Log
from lossless.record import Record

if TYPE_CHECKING:
    from lossless.health.forget import ForgetReport
    from lossless.health.verify import VerifyReport
    from lossless.importers.report import ImportReport
    from lossless.index.embedding import EmbedReport
    from lossless.index.store import Index, IndexReport
    from lossless.lll.api import LLL
    from lossless.recall.answer import Question
    from lossless.recall.result import Line, Result


class Memory:
    """One person's memory, in one folder. Safe to share between threads and processes."""

    def __init__(
        self,
        home: StrPath | None = None,
        timezone: str | None = None,
        languages: Sequence[str] | None = None,
    ) -> None:
        """`timezone` and `languages` override config.toml."""
        self._home = Home.open(home)
        self._config = config.load(self._home.config, timezone=timezone, languages=languages)
        self._log = Log(self._home)

    def __repr__(self) -> str:
        return f"Memory({str(self.home)!r})"

    @property
    def home(self) -> Path:
        return self._home.root

    @cached_property
    def lll(self) -> LLL:
        """The topic markers."""
        from lossless.lll.api import LLL

        return LLL(self._log, self._config)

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

        settings = self._config
        times = TimeReader(settings.zone, lambda: settings.date_order)
        stamp = times.read(datetime.now(UTC) if ts is None else ts)
        actor = settings.actor_for(role) if actor is None else actor
        session = settings.default_session(stamp) if session is None else session
        return self._log.append(Record(stamp, actor, role, type, text, model, session).checked())

    def index(self, rebuild: bool = False) -> IndexReport:
        """Bring the index of words and time level with the log. Never loads the model."""
        return self._index.update(rebuild=rebuild)

    def embed(self, *, progress: Callable[[int, int], None] | None = None) -> EmbedReport:
        """Give vectors to the speech that lacks them. Downloads the model on first use."""
        from lossless.index.embedding import embed
        from lossless.index.model import ModelSpec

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
        return self._index.read(lambda db: Answer(self._home, self._config, asked, db).result())

    def show(self, id: int, around: int = 0) -> list[Line]:
        """A record, with up to `around` lines of its session on each side."""
        from lossless.recall import context

        if not 0 <= around < 1 << 62:
            raise BadInput(f"around must be 0 or more, not {around}.")
        return self._index.read(lambda db: context.around(db, id, around))

    def status(self) -> dict[str, Any]:
        """Counts, span, sizes, freshness, vector coverage and recent failures."""
        from lossless.health.status import status

        return status(self._index, self._config)

    def verify(self, *, repair: bool = False) -> VerifyReport:
        """Check the log, blobs and index against each other. A repair never drops a record."""
        from lossless.health.verify import verify

        return verify(self._index, repair=repair)

    def forget(self, ids: Iterable[int]) -> ForgetReport:
        """Remove these records' text from the home for good, without asking."""
        from lossless.health.forget import forget

        return forget(self._index, ids)
