"""A second process that finds the mentions in the day files, while a large rebuild loads them.

A process pool cannot serve. Its workers either run the caller's main script again, or are forked
from a process that has threads and an open database.
"""

import gc
import json
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lossless.config import Config, load
from lossless.index import loading, mention_table
from lossless.index.faults import Faults
from lossless.log.days import Log
from lossless.store.home import Home
from lossless.store.record import make_id

# Waits for the rows. None means that the caller must find them itself.
Collect = Callable[[Faults], list[loading.Row] | None]
_SETTINGS = ("timezone", "languages", "week_start", "date_order")
_CHUNK_BYTES = 2 << 20


@contextmanager
def started(log: Log, config: Config) -> Iterator[Collect]:
    """Start the helper on the whole log, and yield the function that collects its rows."""
    signatures = _signatures(log)
    settings = {name: getattr(config, name) for name in _SETTINGS}
    command = [sys.executable, "-P", "-m", __name__, str(log.home.root), json.dumps(settings)]
    try:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    except OSError:
        yield lambda faults: None
        return

    def collect(faults: Faults) -> list[loading.Row] | None:
        output, _ = process.communicate()
        # If a day has changed meanwhile, the two may not have read the same lines.
        if process.returncode or not output or _signatures(log) != signatures:
            return None
        rows, failures = pickle.loads(output)
        faults.rows += failures
        return list(rows)

    with process:
        try:
            yield collect
        finally:
            process.kill()


def _signatures(log: Log) -> dict[str, str]:
    return {day: log.signature(day) for day in log.days()}


def _speech(log: Log, day: str) -> Iterator[list[tuple[int, str, str]]]:
    """Yield the id, time and text of a day's speech, a chunk at a time."""
    first_id = make_id(day, 1)
    with log.path(day).open("rb") as file:
        while lines := file.readlines(_CHUNK_BYTES):
            rows = loading.Batch(day, first_id, lines, set()).rows
            yield [(i, ts, text) for i, ts, _, _, kind, text, _, _ in rows if kind == "text"]
            first_id += len(lines)


def _main(log: Log, config: Config) -> None:
    gc.set_threshold(50_000)
    finder, rows, faults = mention_table.finder_for(config), [], Faults()
    for day in log.days():
        for lines in _speech(log, day):
            rows += mention_table.rows_of(finder, lines, faults)
    sys.stdout.buffer.write(pickle.dumps((rows, faults.rows)))


if __name__ == "__main__":
    _main(Log(Home(Path(sys.argv[1]))), load(None, **json.loads(sys.argv[2])))
