"""How an indexer that only appends drifts from its files, and an audit for the same."""

import random
from datetime import date, timedelta

import pandas as pd

from lossless.memory import Memory
from lossless.studies import frames, generate, subject
from lossless.studies.day_files import log_of


class AppendOnlyIndexer:
    """The classic design: remember how far each file was read, and start over if it changed."""

    def __init__(self) -> None:
        self.rows = 0
        self._read: dict[str, bytes] = {}

    def update(self, memory: Memory) -> None:
        for day in log_of(memory).days():
            content, read = log_of(memory).path(day).read_bytes(), self._read.get(day, b"")
            # The fault: nothing takes out the rows of a file that was rewritten or deleted.
            self.rows += content.count(b"\n", len(read) if content.startswith(read) else 0)
            self._read[day] = content


def lines_in_log(memory: Memory) -> int:
    log = log_of(memory)
    return sum(not each.is_companion for day in log.days() for _, each in log.records(day))


def experiment(memory: Memory, rounds: int = 24) -> pd.DataFrame:
    """Compare the two indexes on a copy. Each round adds a day and rewrites a third of them."""
    copy = subject.copy_days(memory, subject.latest_days(memory)[-20:])
    chance, naive, rows = random.Random(0), AppendOnlyIndexer(), []
    last = date.fromisoformat(log_of(copy).days()[-1])
    for number in range(rounds + 1):
        naive.update(copy)
        rows.append((lines_in_log(copy), naive.rows, copy.index().records))
        generate.write_day(copy, generate.day_of_speech(last + timedelta(number + 1), 100))
        days = log_of(copy).days()
        for day in chance.sample(days, max(len(days) // 3, 1)):
            lines = [line for _, line in log_of(copy).lines(day)]
            log_of(copy).path(day).write_bytes(b"".join(reversed(lines)))
        if number % 4 == 3:
            log_of(copy).path(days[0]).unlink()
    columns = ["lines in the log", "append-only index", "Lossless index"]
    return pd.DataFrame(rows, columns=columns).rename_axis("round")


def audit(memory: Memory) -> pd.Series:
    """Return counts from the log and from the index, which must agree. No record changes."""
    indexed = int(frames.sql(memory, "select count(*) as n from records")["n"][0])
    problems = len(memory.verify().problems)
    return pd.Series(
        {
            "lines in the log": lines_in_log(memory),
            "rows in the index": indexed,
            "problems": problems,
        }
    )
