"""The loop that keeps a memory current: import, index, embed."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from lossless import config as settings
from lossless import failures
from lossless.errors import Busy, LosslessError
from lossless.files import locked
from lossless.following import waiting_markers
from lossless.following.catch_up import CatchUp
from lossless.forgetting.run import finish
from lossless.importers import cursors
from lossless.importers.report import ImportReport
from lossless.importers.run import Importer
from lossless.index import model
from lossless.index.embedding import embed
from lossless.index.model import Embedder, ModelSpec
from lossless.index.store import Index
from lossless.lll.markers import Markers


class WatchReport(NamedTuple):
    """What one pass did."""

    added: int
    embedded: int
    problems: list[str]

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


class _Stopped(Exception):
    pass


class Watcher:
    def __init__(
        self,
        index: Index,
        config: settings.Config,
        embedder: Embedder | None,
        stop: threading.Event,
        *,
        embeds: bool,
    ) -> None:
        self._index = index
        self._config = config
        self._embedder = embedder
        self._stop = stop
        self._embeds = embeds

    def passes(self, interval: float | None, *, once: bool) -> Iterator[WatchReport]:
        """Until `stop` is set. A single pass leaves nothing for later."""
        home = self._index.home
        with locked(home.lock_file("watch"), wait=0):
            while not self._stop.is_set():
                due = time.monotonic() + (interval or self._config.interval)
                yield self._pass(None if once else due)
                if once:
                    return
                self._stop.wait(due - time.monotonic())

    def _pass(self, due: float | None) -> WatchReport:
        home, problems, embedded = self._index.home, list[str](), 0
        reports: list[ImportReport] = []
        with _noting(problems):
            if home.unfinished_forget.exists():
                finish(self._index.log, self._index)
        # Nothing is read under broken settings: they may bar more than the last good ones did.
        with _noting(problems):
            self._config = settings.load(home.config)
            for source in self._config.sources:
                with _noting(problems):
                    reports.append(self._import(source))
            reports.append(self._catch_up())
        problems += (str(problem) for report in reports for problem in report.problems)
        with _noting(problems):
            self._check_for_stop()
            self._index.update()
        spec = ModelSpec.of(self._config, home.root, self._embedder)
        if self._embeds and model.is_installed(spec):
            with _noting(problems):
                self._check_for_stop()
                embedded = embed(self._index, spec, should_stop=self._yields_at(due)).embedded
        for problem in problems[:20]:
            failures.record(home, "watch", problem)
        return WatchReport(sum(report.added for report in reports), embedded, problems)

    def _check_for_stop(self, *progress: int) -> None:
        if self._stop.is_set():
            raise _Stopped

    def _import(self, source: str) -> ImportReport:
        importer = Importer(self._index.log, self._config, follows=True)
        path = self._index.home.root / os.path.expanduser(source)
        return importer.run([path], self._check_for_stop)

    def _catch_up(self) -> ImportReport:
        """Save what the hooks could not."""
        self._check_for_stop()
        log = self._index.log
        catch_up = CatchUp(log, self._config)
        catch_up.save_the_rest(thorough=True)
        waiting_markers.set_all(log.home, self._config, Markers(log.home), catch_up.model_prompts)
        cursors.drop_useless(log, check_log=False)
        return catch_up.report

    def _yields_at(self, due: float | None) -> Callable[[], bool]:
        """Embedding stops when a pass is due, or hours of it would keep new lines waiting."""
        batches = 0

        def should_stop() -> bool:
            nonlocal batches
            batches += 1
            is_due = due is not None and time.monotonic() > due
            return self._stop.is_set() or (batches > 1 and is_due)

        return should_stop


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    """No failure ends the loop: it may run for months with nobody to restart it."""
    try:
        yield
    except (_Stopped, Busy):
        pass
    except Exception as error:
        problems.append(str(error) if isinstance(error, LosslessError) else repr(error))
