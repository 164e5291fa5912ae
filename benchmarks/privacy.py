"""How secrets, exports and forgetting grow with the job: python benchmarks/privacy.py

Each job runs on 200 generated chats of one day, and on ten times as many. A chat has 90 lines and
one password.
"""

import json
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from lossless import Memory

JOBS: dict[str, Callable[[Memory], object]] = {
    "List the secrets": Memory.secrets,
    "Export the day": lambda memory: "".join(memory.export()),
    "Forget the secrets": lambda memory: memory.forget(text=memory.secrets().texts()),
    "Forget the project": lambda memory: memory.forget(project="Mira"),
}


def with_chats(folder: Path, count: int) -> Memory:
    start = datetime(2026, 1, 1, tzinfo=UTC)
    with (folder / "chats.jsonl").open("w") as file:
        for chat in range(count):
            for line in range(90):
                text = f"Line {line} of chat {chat} is about the kiln and its glaze. " * 3
                entry = {
                    "ts": (start + timedelta(seconds=40 * chat + line)).isoformat(),
                    "role": ("user", "assistant")[line % 2],
                    "text": f"The password is Xy{chat}zq!7wq" if line == 3 else text,
                    "session": f"chat-{chat:05}",
                    "project": "Mira",
                }
                print(json.dumps(entry), file=file)
    memory = Memory(folder / "home")
    memory.import_paths(folder / "chats.jsonl")
    memory.index()
    return memory


def seconds_for_each_job(count: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        memory, taken = with_chats(Path(folder), count), []
        for job in JOBS.values():
            started = time.perf_counter()
            job(memory)
            taken.append(time.perf_counter() - started)
        return taken


if __name__ == "__main__":
    _, small, large = map(seconds_for_each_job, (10, 200, 2000))  # the first warms up
    for name, few, many in zip(JOBS, small, large, strict=True):
        print(f"{name}: {many:.2f} s, {many / few:.1f} times as long as for a tenth")
