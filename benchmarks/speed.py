"""Lossless beside the plain baseline, on the same logs: python benchmarks/speed.py [SIZE ...]"""

import random
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import baseline
from measuring import LOSSLESS, medians_ms, process_ms, row, seconds, seconds_and_megabytes
from sqlite_utils import Database

from lossless import Memory
from lossless.recall.interpret.vocabulary import FUNCTION_WORDS
from lossless.studies import generate

Case = tuple[list[str], date]
PER_DAY = 1000
LAST_DAY = date(2025, 12, 31)


def questions(days: list[date]) -> list[Case]:
    """Two or three words that are not filler, from a line that was said on the day."""
    chance, cases = random.Random(1), []
    for day in chance.choices(days, k=60):
        line = chance.choice(list(generate.day_of_speech(day, PER_DAY)))
        words = sorted(set(line.text.split()) - FUNCTION_WORDS)
        cases.append((chance.sample(words, min(len(words), chance.randint(2, 3))), day))
    return cases


def measure_building(memory: Memory, plain: Path, size: int) -> None:
    home = ["--home", str(memory.home)]
    build_plain = [sys.executable, baseline.__file__, str(memory.home / "log"), str(plain)]
    memory.index()
    runs = [
        [seconds_and_megabytes(c) for c in (build_plain, [LOSSLESS, *home, "index", "--rebuild"])]
        for _ in range(3)
    ]
    (theirs, _), (ours, peak) = (sorted(column)[1] for column in zip(*runs, strict=True))
    row(
        "Full rebuild",
        f"{ours:.1f} s, {peak:.0f} MB",
        f"{theirs:.1f} s",
        f"{theirs / ours:.1f} times as fast",
    )
    sizes = [path.stat().st_size / size for path in (memory.home / "index/memory.db", plain)]
    row(
        "Index bytes a record",
        *(f"{each:.0f}" for each in sizes),
        f"{sizes[0] / sizes[1]:.2f} times",
    )

    def one_new_line() -> float:
        memory.append("one more line", ts=f"{LAST_DAY}T23:59:59Z")
        return seconds(memory.index)

    idle = median(seconds(memory.index) for _ in range(9))
    for name, time in (
        ("Idle pass", idle),
        ("One new line", median(one_new_line() for _ in range(9))),
    ):
        row(name, f"{time * 1000:.1f} ms", "", f"{time / ours:.2%} of a rebuild")


def measure_asking(memory: Memory, plain: Database, days: list[date]) -> None:
    cases = questions(days)

    def compare(name: str, ours: float, theirs: float) -> None:
        row(name, f"{ours:.1f} ms", f"{theirs:.1f} ms", f"{theirs / ours:.1f} times as fast")

    def in_a_day(case: Case) -> object:
        return memory.recall(f"{' '.join(case[0])} on {case[1]}", semantic="off")

    def plain_in_a_day(case: Case) -> object:
        return baseline.search(plain, case[0], str(case[1]), str(case[1] + timedelta(1)))

    def anywhere(case: Case) -> object:
        return memory.recall(" ".join(case[0]), semantic="off")

    compare("Words within one day", *medians_ms(cases, in_a_day, plain_in_a_day))
    compare(
        "Words over all history",
        *medians_ms(cases, anywhere, lambda c: baseline.search(plain, c[0])),
    )
    year, day = medians_ms(
        range(60), lambda _: memory.recall("in 2025"), lambda _: memory.recall("on 2025-12-01")
    )
    row("Time alone, a year", f"{year:.1f} ms", f"a day: {day:.1f} ms", f"{year / day:.1f} times")
    words, when = cases[0]
    ours, bare = process_ms([LOSSLESS, "--home", str(memory.home), "recall", *words, f"on {when}"])
    row(
        "`lossless recall`",
        f"{ours:.0f} ms",
        f"bare Python: {bare:.0f} ms",
        f"{ours / bare:.1f} times",
    )


def measure(size: int, folder: Path) -> None:
    memory = Memory(folder / "home", timezone="UTC")
    days = [LAST_DAY - timedelta(back) for back in range(size // PER_DAY)]
    for day in days:
        generate.write_day(memory, generate.day_of_speech(day, PER_DAY))
    print(f"\n{size:,} records\n")
    row("Measure", "Lossless", "Baseline", "Ratio")
    row(*["---"] * 4)
    measure_building(memory, folder / "plain.db", size)
    measure_asking(memory, Database(folder / "plain.db"), days)


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as folder:
            measure(size, Path(folder))
