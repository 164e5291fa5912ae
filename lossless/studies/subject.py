"""The memory that a notebook studies, and copies of it to experiment on."""

import os
import shutil
from datetime import date, timedelta
from tempfile import TemporaryDirectory

from lossless import demo
from lossless.display import counted
from lossless.log.days import Log
from lossless.memory import Memory
from lossless.store.home import Home, locate
from lossless.studies import generate
from lossless.studies.day_files import log_of

_FEWEST_RECORDS = 200
_MAX_COPIED_BYTES = 150_000_000
# Each lives until the kernel ends.
_folders: list[TemporaryDirectory[str]] = []


def scratch() -> Memory:
    """Return an empty memory in a private temporary folder."""
    _folders.append(TemporaryDirectory(prefix="lossless-study-"))
    return Memory(_folders[-1].name)


def open_subject(*, needs_calls: bool = False) -> Memory:
    """Return the person's own memory, or a generated one if that is empty, and print which."""
    own = Home(locate())
    if own.log.is_dir() and Log(own).days() and Memory(own.root).status()["by_type"]["text"]:
        print(f"This is your own memory, in {own.root}.")
        return Memory(own.root)
    if needs_calls:
        print("Your memory is empty, so this is a generated one: the demo.")
        return demo.build(scratch().home)
    memory, days = scratch(), int(os.environ.get("LOSSLESS_STUDY_DAYS", 365))
    for back in range(1, days + 1):
        generate.write_day(memory, generate.day_of_work(date.today() - timedelta(back), 4))
    memory.index()
    print(f"Your memory is empty, so this is a generated one: {days} days, from a fixed seed.")
    return memory


def is_large_enough(memory: Memory) -> bool:
    """Return whether growth shows above the fixed costs, and print a note if not."""
    records = memory.status()["records"]
    if records < _FEWEST_RECORDS:
        print(
            f"With {counted(records, 'record')}, this memory is too small to measure: fixed costs "
            f"hide the rest. Ask again at {_FEWEST_RECORDS}."
        )
    return bool(records >= _FEWEST_RECORDS)


def latest_days(memory: Memory) -> list[str]:
    """Return as many days as can be copied and indexed in a minute or so, oldest first."""
    chosen: list[str] = []
    size = 0
    for day in reversed(log_of(memory).days()):
        size += log_of(memory).path(day).stat().st_size
        if chosen and size > _MAX_COPIED_BYTES:
            print(f"The experiment uses the latest {len(chosen)} days.")
            break
        chosen.append(day)
    return chosen[::-1]


def copy_days(memory: Memory, days: list[str], into: Memory | None = None) -> Memory:
    copy = into or scratch()
    for day in days:
        shutil.copyfile(log_of(memory).path(day), log_of(copy).path(day))
    return copy
