"""/-/model: fetching the embedding model from the home page."""

import threading
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from datasette.utils.asgi import Response

from datasette_plugins.pages.page import Visit
from datasette_plugins.served import Served
from lossless import LosslessError, Memory


@dataclass
class Job:
    """The download, and then the embedding, in a thread of their own."""

    step: str = ""  # empty while nothing runs
    done: int = 0
    total: int = 0
    error: str = ""
    _running: threading.Lock = field(default_factory=threading.Lock)

    def start(self, memory: Memory) -> None:
        if self._running.acquire(blocking=False):
            self.error = ""
            self._begin("Downloading the model")
            threading.Thread(target=self._run, args=(memory,), daemon=True).start()

    def _run(self, memory: Memory) -> None:
        try:
            memory.fetch_model(progress=self._advance)
            self._begin("Preparing your lines")
            memory.embed(progress=self._advance)
        except LosslessError as error:
            self.error = str(error)
        finally:
            self.step = ""
            self._running.release()

    def _begin(self, step: str) -> None:
        self.step, self.done, self.total = step, 0, 0

    def _advance(self, done: int, total: int) -> None:
        self.done, self.total = done, total


_jobs: WeakKeyDictionary[Served, Job] = WeakKeyDictionary()


def job_of(served: Served) -> Job:
    return _jobs.setdefault(served, Job())


def page(visit: Visit) -> Any:
    """Start the job on a POST. Its JSON twin says how far that is."""
    job = job_of(visit.served)
    if visit.form is not None:
        job.start(visit.served.memory)
    if visit.wants_json:
        return Response.json({"step": job.step, "done": job.done, "total": job.total})
    return Response.redirect(visit.served.url("-/home"), status=303)
