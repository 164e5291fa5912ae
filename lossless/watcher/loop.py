"""The loop that keeps a memory current: import, index, embed."""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

from lossless import config as settings
from lossless.errors import Busy
from lossless.following.catch_up import CatchUp
from lossless.forgetting.steps import finish
from lossless.importers import cursors
from lossless.importers.importer import Importer
from lossless.importers.report import ImportReport
from lossless.index.store import Index
from lossless.meaning import model, vectors
from lossless.meaning.embedding import embed
from lossless.meaning.model import Embedder, ModelSpec
from lossless.pending import unsaved_turns, waiting_markers
from lossless.store import failures
from lossless.store.files import locked

_EMBED_SECONDS = 3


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
        overrides: Mapping[str, object] | None = None,
        embeds: bool,
    ) -> None:
        self._index = index
        self._config = config
        self._overrides = overrides or {}  # of config.toml, which is read anew for each pass
        self._embedder = embedder
        self._stop = stop
        self._embeds = embeds
        self._stamp = b""
        self._has_backlog = False

    def passes(self, interval: float | None, *, once: bool) -> Iterator[WatchReport]:
        """Yield a report for each full pass, as the one watcher that the person runs."""
        # A hook holds it for a moment, to see whether it is free.
        with locked(self._index.home.lock_file("watch"), wait=0.2):
            yield from self.run(interval, once=once)

    def run(self, interval: float | None = None, *, once: bool = False) -> Iterator[WatchReport]:
        """Yield a report after each pass, until `stop` is set.

        New lines are indexed between passes.
        """
        if once:
            yield self._pass(is_full=True, is_the_only_one=True)
            return
        due, embedded = 0.0, 0
        while not self._stop.is_set():
            if time.monotonic() >= due:
                due = time.monotonic() + (interval or self._config.interval)
                report = self._pass(is_full=True)
                yield report._replace(embedded=report.embedded + embedded)
                embedded = 0
            elif self._has_backlog or self._index.log.change_stamp() != self._stamp:
                embedded += self._pass(is_full=False).embedded
            self._stop.wait(min(due - time.monotonic(), 0.1 if self._has_backlog else 2))

    def _pass(self, *, is_full: bool, is_the_only_one: bool = False) -> WatchReport:
        home, problems, embedded = self._index.home, list[str](), 0
        reports: list[ImportReport] = []
        with _noting(problems):
            if home.is_forgetting:
                finish(self._index.log, self._index)
        # Nothing is read under broken settings: they may bar more than the last good ones did.
        with _noting(problems):
            self._config = settings.load(home.config, **self._overrides)
            for source in self._config.sources if is_full else ():
                with _noting(problems):
                    reports.append(self._import(source))
            reports.append(self._catch_up(thorough=is_full))
        problems += (str(problem) for report in reports for problem in report.problems)
        self._has_backlog = False
        with _noting(problems):
            self._check_for_stop()
            self._stamp = self._index.log.change_stamp()
            self._index.update(record_idle=is_full)
        with _noting(problems):
            self._check_for_stop()
            embedded = self._embed(is_full=is_full, to_the_end=is_the_only_one)
        for problem in problems[:20] if is_full else ():
            failures.record(home, "watch", problem)
        return WatchReport(sum(report.added for report in reports), embedded, problems)

    def _embed(self, *, is_full: bool, to_the_end: bool) -> int:
        """Embed for a few seconds, since hours of it would keep new lines waiting."""
        spec = ModelSpec.of(self._config, self._index.home.root, self._embedder)
        may_be_new = is_full or vectors.files(self._index.home)
        if not (self._embeds and may_be_new and model.is_on_disk(spec)):
            return 0
        if to_the_end:
            return embed(self._index, spec, should_stop=self._stop.is_set).embedded
        if not model.is_loaded(spec):
            model.load(spec).query("A first question makes the next one quick.")
        batches, until = count(), time.monotonic() + _EMBED_SECONDS

        def should_stop() -> bool:
            return self._stop.is_set() or (next(batches) > 0 and time.monotonic() > until)

        report = embed(self._index, spec, should_stop=should_stop, gently=True)
        self._has_backlog = report.embedded > 0 and time.monotonic() > until
        return report.embedded

    def _check_for_stop(self, *progress: int) -> None:
        if self._stop.is_set():
            raise _Stopped

    def _import(self, source: str) -> ImportReport:
        importer = Importer(self._index.log, self._config, follows=True)
        path = self._index.home.root / os.path.expanduser(source)
        return importer.run([path], self._check_for_stop)

    def _catch_up(self, *, thorough: bool) -> ImportReport:
        """Save what the hooks could not."""
        self._check_for_stop()
        log = self._index.log
        catch_up = CatchUp(log, self._config)
        catch_up.save_the_rest(thorough=thorough, trusts_cursors=not thorough)
        unsaved_turns.save_all(log, self._config)
        waiting_markers.set_all(log, self._config, catch_up.model_prompts)
        if thorough:
            cursors.drop_useless(log, check_log=False)
        return catch_up.report


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    # No failure ends the loop: it may run for months with nobody to restart it.
    try:
        yield
    except (_Stopped, Busy):
        pass
    except Exception as error:
        problems.append(failures.describe(error))
