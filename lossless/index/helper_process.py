"""A second process that finds mentions and secrets in the log, while a large rebuild loads it.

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
from typing import NamedTuple

from lossless.config import Config, load
from lossless.index import loading, mention_table, secret_table
from lossless.index.faults import Faults
from lossless.log.days import Log
from lossless.store.home import Home
from lossless.store.record import make_id


class Rows(NamedTuple):
    mentions: list[loading.Row]
    secrets: list[loading.Row]


# Waits for the rows. None means that the caller must find them itself.
Collect = Callable[[Faults], Rows | None]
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

    def collect(faults: Faults) -> Rows | None:
        output, _ = process.communicate()
        # If a day has changed meanwhile, the two may not have read the same lines.
        if process.returncode or not output or _signatures(log) != signatures:
            return None
        mentions, secrets, failures = pickle.loads(output)
        faults.rows += failures
        return Rows(mentions, secrets)

    with process:
        try:
            yield collect
        finally:
            process.kill()


def _signatures(log: Log) -> dict[str, str]:
    return {day: log.signature(day) for day in log.days()}


def _chunks(log: Log, day: str) -> Iterator[list[loading.Row]]:
    first_id = make_id(day, 1)
    with log.path(day).open("rb") as file:
        while lines := file.readlines(_CHUNK_BYTES):
            yield loading.Batch(day, first_id, lines, set()).rows
            first_id += len(lines)


def _main(log: Log, config: Config) -> None:
    gc.set_threshold(50_000)
    finder, faults = mention_table.finder_for(config), Faults()
    mentions, secrets = [], []
    for day in log.days():
        for rows in _chunks(log, day):
            speech = [(i, ts, text) for i, ts, _, _, kind, text, _, _ in rows if kind == "text"]
            mentions += mention_table.rows_of(finder, speech, faults)
            secrets += secret_table.rows_of(((row[0], row[5]) for row in rows), faults)
    sys.stdout.buffer.write(pickle.dumps((mentions, secrets, faults.rows)))


if __name__ == "__main__":
    _main(Log(Home(Path(sys.argv[1]))), load(None, **json.loads(sys.argv[2])))
