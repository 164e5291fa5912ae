"""What forgetting costs beside a rebuild: python benchmarks/forgetting.py HOME

The home is copied first, and is not changed.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from lossless import Memory


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        memory = Memory(shutil.copytree(sys.argv[1], Path(folder, "home")))
        rebuild = seconds(lambda: memory.index(rebuild=True))
        print(f"Log {memory.status()['bytes']['log'] / 1e6:.0f} MB, rebuild {rebuild:.1f} s")
        speech = memory.lines(type="text")
        (line,), (other,) = (speech.page(speech.count() // part, 1) for part in (2, 3))
        memory.append("the key is zq9secret77k0001", ts=line.ts)
        memory.index()
        for name, request in {
            "One line": {"ids": [line.id]},
            "One key": {"text": "zq9secret77k0001"},
            "One session": {"session": other.session},
        }.items():
            took = seconds(lambda request=request: memory.forget(**request))
            print(f"{name}: {took:.1f} s, {rebuild / took:.1f} times as fast as a rebuild")
