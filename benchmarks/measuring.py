"""Timing helpers for the scripts in this folder."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

LOSSLESS = str(Path(sys.executable).with_name("lossless"))
# Started from a small process, because a child's peak begins at the size of its parent.
_MEASURE_CHILD = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - started, peak * (1 if sys.platform == "darwin" else 1024) / 1e6)
"""


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def medians_ms(cases: Iterable[Any], *works: Callable[[Any], Any]) -> list[float]:
    """Warm, and taken in turn on each case, so that a change in the machine's pace hits all."""
    times = [[min(seconds(work, case) for _ in range(3)) for work in works] for case in cases]
    return [1000 * median(column) for column in zip(*times, strict=True)]


def process_ms(command: Sequence[str], stdin: Callable[[], bytes] = bytes) -> tuple[float, float]:
    """The command's median time and a bare interpreter's, taken in turn."""

    def run(words: Sequence[str], given: bytes) -> float:
        return seconds(lambda: subprocess.run(words, input=given, capture_output=True, check=True))

    pairs = [(run(command, stdin()), run([sys.executable, "-c", "pass"], b"")) for _ in range(21)]
    ours, bare = (1000 * median(times) for times in zip(*pairs, strict=True))
    return ours, bare


def seconds_and_megabytes(command: Sequence[str]) -> tuple[float, float]:
    output = subprocess.check_output([sys.executable, "-c", _MEASURE_CHILD, *command])
    elapsed, peak = map(float, output.split())
    return elapsed, peak


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
