"""How long passes and questions take, on a copy."""

from datetime import date, timedelta
from statistics import median
from time import perf_counter

import pandas as pd

from lossless.memory import Memory
from lossless.studies import subject
from lossless.studies.day_files import log_of

_PROBES = 5  # lines that are added to time a pass, and are not the memory's


def passes_as_it_grows(memory: Memory, steps: int = 5) -> tuple[pd.DataFrame, Memory]:
    """Return seconds for each kind of pass as ever more days are copied, and the full copy."""
    days, copy = subject.latest_days(memory), subject.scratch()
    rows: list[tuple[int, float, float, float]] = []
    copy.index()  # so that loading the libraries is not timed
    done = 0
    for end in sorted({max(len(days) >> halvings, 1) for halvings in range(steps)}):
        subject.copy_days(memory, days[done:end], copy)
        done, full = end, copy.index(rebuild=True)
        records = full.records - _PROBES * len(rows)
        incremental = []
        for _ in range(_PROBES):
            copy.append("one more line", ts=f"{days[end - 1]}T12:00Z")
            incremental.append(copy.index().seconds)
        idle = median(copy.index().seconds for _ in range(9))
        rows.append((records, full.seconds, median(incremental), idle))
    frame = pd.DataFrame(rows, columns=["records", "rebuild", "incremental", "idle"])
    return frame.set_index("records"), copy


def questions_by_width(copy: Memory, words: list[str]) -> pd.DataFrame:
    """Return milliseconds for a first page, as the range grows back from the last day."""
    days = log_of(copy).days()
    last = date.fromisoformat(days[-1])
    span = (last - date.fromisoformat(days[0])).days + 1

    def milliseconds(query: str) -> float:
        times = []
        for _ in range(9):
            started = perf_counter()
            copy.recall(query, semantic="off")
            times.append(perf_counter() - started)
        return 1000 * median(times)

    rows = {}
    for width in sorted({min(3**power, span) for power in range(9)}):
        phrase = f"{last - timedelta(width - 1)}..{last}"
        rows[width] = {
            "time alone": milliseconds(phrase),
            "time and words": milliseconds(f"{' '.join(words)} {phrase}"),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("days")
