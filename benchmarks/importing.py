"""Import time and memory, and the hook's cost: python benchmarks/importing.py"""

import json
import random
import sys
import tempfile
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from measuring import LOSSLESS, process_ms, row, seconds_and_megabytes

from lossless import Memory
from lossless.studies.generate import sentence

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
    """The whole transcript is from today, which is the worst case for one day's file."""
    chance, transcript, numbers = random.Random(0), folder / "session.jsonl", count()

    def line(role: str, words: int) -> str:
        entry = {"type": role, "uuid": str(next(numbers)), "parentUuid": None, "sessionId": "s"}
        message = {"role": role, "content": sentence(chance, words)}
        return (
            json.dumps(entry | {"timestamp": datetime.now(UTC).isoformat(), "message": message})
            + "\n"
        )

    with transcript.open("w") as file:
        while file.tell() < 100e6:
            file.write(line("user", 20) + line("assistant", 800))
    (folder / "config.toml").write_text(f"sources = [{json.dumps(str(transcript))}]")
    Memory(folder).lll.add("a topic")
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


if __name__ == "__main__":
    row("Export", "Time", "Messages a second", "Peak memory")
    for size in map(int, sys.argv[1:] or (250, 500, 1000)):
        with tempfile.TemporaryDirectory() as folder:
            measure_export(size, Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        measure_hook(Path(folder))
