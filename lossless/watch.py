"""The loop that keeps a memory current: import, index, embed."""

import os
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from lossless import config as settings
from lossless.assistant import waiting_markers
from lossless.assistant.catch_up import CatchUp
from lossless.errors import Busy, LosslessError
from lossless.files import locked
from lossless.health import failures
from lossless.importers import cursors
from lossless.importers.run import Importer
from lossless.index import model
from lossless.index.embedding import embed
from lossless.lll.markers import Markers
from lossless.memory import Memory


class Pass(NamedTuple):
    added: int
    embedded: int
    problems: list[str]

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


class _Stopped(Exception):
    pass


class Watcher:
    def __init__(
        self, memory: Memory, *, interval: float | None = None, embed: bool = True
    ) -> None:
        self._memory = memory
        self._config = memory._config
        self._interval = interval
        self._embeds = embed and model.is_installed()
        self.stop = threading.Event()

    def run(self, report: Callable[[Pass], None], *, once: bool = False) -> None:
        """Until `stop` is set. Raises Busy if this home has a watcher already."""
        with locked(self._memory._home.lock_file("watch"), wait=0):
            while not self.stop.is_set():
                due = time.monotonic() + (self._interval or self._config.interval)
                report(self._pass(None if once else due))
                if once:
                    return
                self.stop.wait(due - time.monotonic())

    def _pass(self, due: float | None) -> Pass:
        home, index = self._memory._home, self._memory._index
        problems: list[str] = []

        def attempt(step: Callable[[], int]) -> int:
            """No failure ends the loop: it may run for months with nobody to restart it."""
            try:
                return 0 if self.stop.is_set() else step()
            except (_Stopped, Busy):
                return 0
            except Exception as error:
                problems.append(str(error) if isinstance(error, LosslessError) else repr(error))
                return 0

        has_settings = attempt(self._reload_config)
        attempt(self._finish_forgetting)
        added = 0
        # With unreadable settings, the old `exclude` may let in what the person has just barred.
        if has_settings:
            added += sum(attempt(partial(self._import, s, problems)) for s in self._config.sources)
            added += attempt(partial(self._catch_up, problems))
        attempt(lambda: index.update().added)
        embedded = attempt(partial(self._embed, due)) if self._embeds else 0
        for problem in problems[:20]:
            failures.record(home, "watch", problem)
        return Pass(added, embedded, problems)

    def _reload_config(self) -> int:
        self._config = settings.load(self._memory._home.config)
        return 1

    def _finish_forgetting(self) -> int:
        self._memory._finish_forgetting(must=True)
        return 0

    def _catch_up(self, problems: list[str]) -> int:
        """Save what the hooks could not."""
        log = self._memory._log
        catch_up = CatchUp(log, self._config)
        catch_up.save_the_rest(thorough=True)
        waiting_markers.set_all(log.home, self._config, Markers(log.home), catch_up.model_prompts)
        cursors.drop_useless(log, check_log=False)
        problems += map(str, catch_up.report.problems)
        return catch_up.report.added

    def _import(self, source: str, problems: list[str]) -> int:
        def check_for_stop(done: int, total: int) -> None:
            if self.stop.is_set():
                raise _Stopped

        importer = Importer(self._memory._log, self._config, follows=True)
        report = importer.run([self._memory.home / os.path.expanduser(source)], check_for_stop)
        problems += map(str, report.problems)
        return report.added

    def _embed(self, due: float | None) -> int:
        """Hours of backlog must not keep new lines waiting, so it yields when a pass is due."""
        batches = 0

        def should_stop() -> bool:
            nonlocal batches
            batches += 1
            return self.stop.is_set() or (
                batches > 1 and due is not None and time.monotonic() > due
            )

        spec = model.ModelSpec.of(self._config, self._memory.home)
        return embed(self._memory._index, spec, should_stop=should_stop).embedded
