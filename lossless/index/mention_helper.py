"""A second process that finds mentions while a large rebuild loads the log.

It reads the settings and then batches of lines from its input. When that ends, it writes the rows.
"""

import gc
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from lossless.config import Config
from lossless.index.faults import Faults

# The helper may fall this far behind, and catch up while the words are indexed.
_MAX_WAITING_BYTES = 64 << 20


class Helper:
    def __init__(self, process: "subprocess.Popen[bytes]", writer: ThreadPoolExecutor) -> None:
        self._process = process
        self._writer = writer
        self._waiting: deque[tuple[Future[int], int]] = deque()
        self._waiting_bytes = 0

    def send(self, value: object) -> None:
        assert self._process.stdin
        content = pickle.dumps(value)
        written = self._writer.submit(self._process.stdin.write, content)
        self._waiting.append((written, len(content)))
        self._waiting_bytes += len(content)
        while self._waiting_bytes > _MAX_WAITING_BYTES:
            written, size = self._waiting.popleft()
            written.exception()  # waits. A write fails only if the helper did, as `rows` will see.
            self._waiting_bytes -= size

    def rows(self, faults: Faults) -> list[tuple[Any, ...]] | None:
        """Return the helper's rows, or None if it failed and the caller must do the work."""
        self._writer.shutdown()
        output, _ = self._process.communicate()
        if self._process.returncode or not output:
            return None
        rows, failures = pickle.loads(output)
        faults.rows += failures
        return list(rows)


@contextmanager
def started(config: Config) -> Iterator[Helper | None]:
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    try:
        command = [sys.executable, "-P", "-m", __name__]
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **pipes)
    except OSError:
        yield None
        return
    writer = ThreadPoolExecutor(1)
    try:
        helper = Helper(process, writer)
        helper.send(config)
        yield helper
    finally:
        process.kill()
        writer.shutdown(cancel_futures=True)
        with suppress(OSError, ValueError):
            process.communicate()


def _main() -> None:
    from lossless.index import mention_table

    gc.set_threshold(50_000)
    finder, rows, faults = mention_table.finder_for(pickle.load(sys.stdin.buffer)), [], Faults()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        rows += mention_table.rows_of(finder, pickle.load(sys.stdin.buffer), faults)
    sys.stdout.buffer.write(pickle.dumps((rows, faults.rows)))


if __name__ == "__main__":
    _main()
