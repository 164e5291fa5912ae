"""What the proxy adds to a direct call: python benchmarks/proxy.py

The memory holds the English life, with vectors, and the model is loaded. The upstream is the tests'
mock, so the figures are the proxy's own. Each row adds to the memory of the row before it.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median

import httpx
import score_questions
from measuring import row

from lossless import Memory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from chat_model import ChatModel, Proxy

_CHUNKS = 500
_TURNS = 16
_NUMBERS = count()


def streaming(number: int):
    def stream(file) -> None:
        for word in (f"Reply {number}.", *[" word"] * (_CHUNKS - 1)):
            file.write(b'data: {"choices": [{"delta": {"content": "%s"}}]}\n\n' % word.encode())
        file.write(b"data: [DONE]\n\n")

    return stream


def timed(client: httpx.Client, url: str, messages: list[dict]) -> tuple[float, float]:
    """Milliseconds to the first token, and for each chunk after it."""
    body, started = json.dumps({"messages": messages, "stream": True}), time.perf_counter()
    with client.stream("POST", f"{url}/chat/completions", content=body) as answer:
        arrivals = [time.perf_counter() for line in answer.iter_lines() if line]
    return 1000 * (arrivals[0] - started), 1000 * (arrivals[-1] - arrivals[0]) / _CHUNKS


def measure(
    name: str,
    model: ChatModel,
    proxy: Proxy,
    prompts: Iterator[str],
    turns: int = 0,
    before_each=None,
) -> None:
    history = [
        {"role": ("user", "assistant")[n % 2], "content": f"Turn {n}. " + "And so on. " * 15}
        for n in range(turns)
    ]
    times = []
    with httpx.Client(trust_env=False, timeout=600) as client:
        for prompt in islice(prompts, _TURNS):
            if before_each:
                before_each()
            history.append({"role": "user", "content": prompt})
            model.replies = [streaming(number := next(_NUMBERS))] * 2
            times.append([*timed(client, proxy.url, history), *timed(client, model.url, history)])
            history.append(
                {"role": "assistant", "content": f"Reply {number}." + " word" * (_CHUNKS - 1)}
            )
            time.sleep(1)
            while len(times) == 1 and is_embedding():  # the first request brings the history
                time.sleep(2)
    first, chunk, direct_first, direct_chunk = map(median, zip(*times[1:], strict=True))
    row(
        name,
        f"first token: {first:.0f} ms, direct {direct_first:.0f} ms",
        f"a chunk: {chunk:.2f} ms, direct {direct_chunk:.2f} ms",
    )


def is_embedding() -> bool:
    vectors = Memory().status()["vectors"]
    return vectors["covered"] < vectors["speech"]


def import_chats(folder: Path, character: str, chats: int) -> None:
    """Import SillyTavern chats of ten lines, each on a day of the last years."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    for _ in range(chats):
        number = next(_NUMBERS)
        start = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=4 * number)
        lines = [{"character_name": character, "chat_metadata": {}}] + [
            {
                "name": character,
                "is_user": not n % 2,
                "mes": f"Line {n} is about glaze {number}.",
            }
            | {"send_date": (start + timedelta(seconds=n)).isoformat()}
            for n in range(10)
        ]
        (folder / f"{number}.jsonl").write_text("".join(json.dumps(x) + "\n" for x in lines))
    Memory().import_paths(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ChatModel() as model:
        os.environ["LOSSLESS_HOME"] = home = str(Path(folder, "home"))
        file = score_questions.FOLDER / "en-life.json"
        memory, spec = score_questions.remembered(file, Path(home), embed=True)
        prompts, proxy = cycle(each["prompt"] for each in spec["prompts"]), Proxy(model.url)
        try:
            while not (memory.status()["watcher"] or {}).get("has_model"):
                time.sleep(1)
            measure("A new chat", model, proxy, prompts)
            measure("2,000 turns in the chat", model, proxy, prompts, turns=2000)
            for character in ("Mira", "Lena"):
                import_chats(Path(folder), character, 1000)
            measure("2,000 saved chats", model, proxy, prompts)
            memory.forget(project="Mira")
            measure("1,000 of them forgotten", model, proxy, prompts)
            measure(
                "Right after an import",
                model,
                proxy,
                prompts,
                before_each=lambda: import_chats(Path(folder), "Jun", 5),
            )
        finally:
            proxy.stop()
