"""Import time and memory, and the hook's cost: python benchmarks/importing.py"""

import json
import random
import sys
import tempfile
from datetime import UTC, date, datetime
from itertools import count
from pathlib import Path
from statistics import median

from measuring import LOSSLESS, process_ms, row, seconds, seconds_and_megabytes

from lossless import Memory
from lossless.following import connections
from lossless.store.home import Home
from lossless.studies.generate import day_of_speech, sentence, write_day

_IMPORT = """
import lossless, sys
assert not lossless.Memory(sys.argv[1]).import_paths(sys.argv[2]).rejected
"""


def write_export(path: Path, megabytes: int) -> int:
    """A ChatGPT export whose conversations come in no order of time. Returns its messages."""
    chance = random.Random(0)
    texts = [sentence(chance, 150) for _ in range(5000)]
    with path.open("w") as file:
        for number in count():
            start = 1.7e9 + chance.randrange(1000 * 86400)
            mapping = {
                str(turn): {
                    "parent": str(turn - 1),
                    "message": {
                        "author": {"role": "assistant" if turn % 2 else "user"},
                        "create_time": start + turn,
                        "content": {"content_type": "text", "parts": [chance.choice(texts)]},
                    },
                }
                for turn in range(20)
            }
            file.write(
                ("," if number else "[") + json.dumps({"id": f"c{number}", "mapping": mapping})
            )
            if file.tell() > megabytes * 1e6:
                file.write("]")
                break
    return 20 * (number + 1)


def measure_export(megabytes: int, folder: Path) -> None:
    messages = write_export(folder / "conversations.json", megabytes)
    command = [
        sys.executable,
        "-c",
        _IMPORT,
        str(folder / "home"),
        str(folder / "conversations.json"),
    ]
    elapsed, peak = seconds_and_megabytes(command)
    row(f"{megabytes:,} MB", f"{elapsed:.1f} s", f"{messages / elapsed:,.0f}", f"{peak:.0f} MB")


def measure_hook(folder: Path) -> None:
    """The whole transcript is from today, which is the worst case for one day's file.

    Three hundred other transcripts lie beside it, as a month of heavy use leaves.
    """
    chance, transcript, numbers = random.Random(0), folder / "projects/p0/session.jsonl", count()
    others = [folder / f"projects/p{number % 20}/{number}.jsonl" for number in range(300)]

    def line(role: str, words: int) -> str:
        entry = {"type": role, "uuid": str(next(numbers)), "parentUuid": None, "sessionId": "s"}
        message = {"role": role, "content": sentence(chance, words)}
        return (
            json.dumps(entry | {"timestamp": datetime.now(UTC).isoformat(), "message": message})
            + "\n"
        )

    for path in others:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(line("user", 20))
    with transcript.open("w") as file:
        while file.tell() < 100e6:
            file.write(line("user", 20) + line("assistant", 800))
    sources = json.dumps([str(folder / "projects")])
    (folder / "config.toml").write_text(f"sources = {sources}\nbackground = false")
    Memory(folder).lll.add("a topic")
    connections.save(Home(folder), connections.Connection(folder / "projects", 1, "claude-code"))
    seconds_and_megabytes([LOSSLESS, "--home", str(folder), "watch", "--once", "--no-embed"])
    for event in ("UserPromptSubmit", "SessionStart"):

        def next_turn(event: str = event) -> bytes:
            with transcript.open("a") as file:
                file.write(line("user", 20) + line("assistant", 200))
            payload = {"session_id": "s", "transcript_path": str(transcript), "prompt": "go on"}
            return json.dumps(payload | {"hook_event_name": event}).encode()

        ours, bare = process_ms([LOSSLESS, "--home", str(folder), "hook"], next_turn)
        row(
            f"Hook, {event}",
            f"{ours:.0f} ms",
            f"bare Python: {bare:.0f} ms",
            f"{ours / bare:.1f} times",
        )
    assert not Memory(folder).status()["failures"]


def measure_many_files(folder: Path, *, with_bad_line: bool) -> None:
    """Small files of one day. Ten times as many should take ten times as long."""
    times = []
    for files in (150, 1500):
        (folder / f"in{files}").mkdir()
        for number in range(files):
            lines = [
                json.dumps({"ts": "2026-07-01T10:00Z", "role": "user", "text": f"{number} {turn}"})
                for turn in range(32)
            ]
            if with_bad_line:
                lines.append(f"{{bad line {number}")
            (folder / f"in{files}/{number}.jsonl").write_text("\n".join(lines) + "\n")
        times.append(seconds(Memory(folder / f"home{files}").import_paths, folder / f"in{files}"))
    name = "1,500 files of one day" + (", each with a bad line" if with_bad_line else "")
    row(name, f"{times[1]:.1f} s", f"150: {times[0]:.2f} s", f"{times[1] / times[0]:.1f} times")


def measure_one_new_line(folder: Path) -> None:
    """Indexing it should not depend on how much was said earlier that day."""
    times = []
    for lines in (1000, 100_000):
        memory = Memory(folder / str(lines))
        write_day(memory, day_of_speech(date(2026, 7, 1), lines))
        memory.index()
        passes = []
        for _ in range(9):
            memory.append("one more line", session="s", ts="2026-07-01T23:59:59Z")
            passes.append(1000 * seconds(memory.index))
        times.append(median(passes))
    name = "Indexing one line of a day of 100,000"
    row(
        name,
        f"{times[1]:.1f} ms",
        f"of 1,000: {times[0]:.1f} ms",
        f"{times[1] / times[0]:.1f} times",
    )


if __name__ == "__main__":
    row("Export", "Time", "Messages a second", "Peak memory")
    for size in map(int, sys.argv[1:] or (250, 500, 1000)):
        with tempfile.TemporaryDirectory() as folder:
            measure_export(size, Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        measure_hook(Path(folder))
    for with_bad_line in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            measure_many_files(Path(folder), with_bad_line=with_bad_line)
    with tempfile.TemporaryDirectory() as folder:
        measure_one_new_line(Path(folder))
