"""A digest and a file's history beside `lossless sessions`, on a history and on ten times as much.

    python benchmarks/work.py TRANSCRIPTS WEEK FILE

WEEK is a time, such as "the week of 2026-01-19", and FILE the end of a path that was changed often.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from measuring import LOSSLESS, process_ms, row

from lossless import Memory


def copy_into_earlier_years(log: Path, copies: int) -> None:
    """Repeat each day in each of the years before it, under other session ids."""
    for day in sorted(log.glob("*.jsonl")):
        year = int(day.name[:4])
        for back in range(1, copies + 1):
            text = day.read_text("utf-8").replace(f"{year}-", f"{year - back}-")
            text = re.sub(r'("session": ?")', rf"\g<1>{back}-", text)
            day.with_name(f"{year - back}{day.name[4:]}").write_text(text, "utf-8")


def measure(memory: Memory, week: str, file: str) -> None:
    memory.index()
    commands = ["sessions"], ["digest", week], ["file", file]
    sessions, *others = (
        process_ms([LOSSLESS, "--home", str(memory.home), *words])[0] for words in commands
    )
    times = (f"{each:.0f} ms, {each / sessions:.1f} times" for each in others)
    row(f"{memory.status()['records']:,}", f"{sessions:.0f} ms", *times)


if __name__ == "__main__":
    transcripts, week, file = sys.argv[1:]
    row("Records", "sessions", "digest", "file")
    with tempfile.TemporaryDirectory() as folder:
        memory = Memory(Path(folder, "once"), timezone="UTC")
        memory.import_paths(transcripts)
        measure(memory, week, file)
        larger = shutil.copytree(memory.home, Path(folder, "ten times"))
        copy_into_earlier_years(larger / "log", 9)
        measure(Memory(larger), week, file)
