"""The watcher as the home's one background process, which answers hooks and MCP servers."""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import lossless
from lossless import config as settings
from lossless.display import visible
from lossless.errors import Busy, LosslessError
from lossless.index.store import Index
from lossless.live import handling
from lossless.log.days import Log
from lossless.mcp import tools
from lossless.meaning import model
from lossless.recall import lexicon
from lossless.store import failures
from lossless.store.files import locked, signature_of
from lossless.store.home import Home
from lossless.watcher import listening
from lossless.watcher.loop import Watcher, WatchReport

QUIET_SECONDS = 1800.0
_LOOK_SECONDS = 2
_OUTDATED_SECONDS = 10


class _Answerer:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.last_asked = time.time()

    def __call__(self, kind: str, request: bytes, deadline: float) -> bytes | None:
        if kind == "status":
            return json.dumps({"has_model": bool(model.count_loaded())}).encode()
        self.last_asked = time.time()
        if kind == "hook":
            return handling.handle_for_a_hook(self._home, request, deadline)
        return tools.recall_for_a_server(self._home.root, request) if model.count_loaded() else None


@contextmanager
def _answering(folder: Path) -> Iterator[_Answerer]:
    """Answer hooks and MCP servers from this process. A watcher that a hook started then ends."""
    import_module("lossless.live.reminders")
    lexicon.frequencies("en")
    # Each system call of an answer otherwise waits 5 ms for a thread that is indexing.
    sys.setswitchinterval(0.0005)
    answerer = _Answerer(home := Home(folder))
    with listening.listening(home, answerer):
        yield answerer


@contextmanager
def watching(memory: lossless.Memory) -> Iterator[None]:
    """Watch in a thread, beside a server."""
    stop = threading.Event()
    thread = threading.Thread(target=_watch_when_free, args=(memory, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(5)


@contextmanager
def noting_failure(folder: Path, origin: str) -> Iterator[None]:
    """Keep an error for `status` and the home page, and go on."""
    try:
        yield
    except LosslessError as error:
        failures.record(Home(folder), origin, str(error))


def end_when_outdated(memory: lossless.Memory) -> None:
    """Have this process end after an upgrade, or a change of the settings that it cannot follow."""

    def state() -> object:
        config = settings.load(Home(memory.home).config)
        return _installed_version(), config._replace(sources=(), exclude=())

    def look(at_the_start: object) -> None:
        while True:
            time.sleep(_OUTDATED_SECONDS)
            with suppress(LosslessError, OSError):
                if state() != at_the_start:
                    return signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=look, args=(state(),), daemon=True).start()


def _watch_when_free(memory: lossless.Memory, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            for report in answering_between(memory.home, memory.watch(stop=stop)):
                for problem in report.problems[:20]:
                    print(visible(problem), file=sys.stderr)
        except (LosslessError, OSError):
            stop.wait(60)  # mostly, a `lossless watch` is doing this work; take over if it ends


def answering_between(folder: Path, passes: Iterator[WatchReport]) -> Iterator[WatchReport]:
    """Yield a watcher's reports. From the first, which shows that it has the lock, answer too."""
    for first in passes:
        with ExitStack() as stack:
            try:
                stack.enter_context(_answering(folder))
            except (LosslessError, OSError) as error:
                failures.record(Home(folder), "watch", f"It cannot answer hooks. {error}")
            yield first
            yield from passes


def watch_for_hooks(folder: Path, stop: threading.Event) -> None:
    """Watch until nothing has been asked for a while, or this process is outdated or unwanted."""
    home, version = Home(folder), _installed_version()
    with (
        suppress(Busy),
        locked(home.lock_file("background"), wait=0.2),
        _answering(folder) as asked,
    ):
        config = settings.load(home.config)
        watcher = Watcher(Index(Log(home), config), config, None, stop, embeds=True)
        thread = threading.Thread(target=partial(_at_low_priority, watcher), daemon=True)
        thread.start()
        while not stop.wait(_LOOK_SECONDS):
            is_quiet = time.time() - asked.last_asked > QUIET_SECONDS
            # After a change of settings, too, the next hook starts a new one.
            is_outdated = _installed_version() != version or not _has_settings(home, config)
            if is_quiet or is_outdated or not (thread.is_alive() and listening.is_the_latest(home)):
                stop.set()
        thread.join(5)


def _at_low_priority(watcher: Watcher) -> None:
    if sys.platform == "linux":  # elsewhere a priority would hold for the answers too
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 10)
    for _ in watcher.run():
        pass


def _has_settings(home: Home, config: settings.Config) -> bool:
    try:
        return settings.load(home.config) == config
    except (LosslessError, OSError):
        return False


def _installed_version() -> list[str]:
    # Told from the files, since a checkout changes under the same number.
    folders = os.walk(os.path.dirname(lossless.__file__))
    files = (os.path.join(at, name) for at, _, names in folders for name in names)
    return sorted(signature_of(file) for file in files if file.endswith(".py"))
