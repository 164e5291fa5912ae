"""What the proxy adds to a direct call: python benchmarks/proxy.py

The memory holds the English life, with vectors, and the model is loaded. The upstream is the tests'
mock, so the figures are the proxy's own.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import httpx
import score_questions
from measuring import row

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from chat_model import ChatModel, Proxy

_CHUNKS = 500


def stream(file) -> None:
    for _ in range(_CHUNKS):
        file.write(b'data: {"choices": [{"delta": {"content": "word "}}]}\n\n')
    file.write(b"data: [DONE]\n\n")


def timed(client: httpx.Client, url: str, messages: list[dict]) -> tuple[float, float]:
    """Milliseconds to the first token, and for each chunk after it."""
    body, started = json.dumps({"messages": messages, "stream": True}), time.perf_counter()
    with client.stream("POST", f"{url}/chat/completions", content=body) as answer:
        arrivals = [time.perf_counter() for line in answer.iter_lines() if line]
    return 1000 * (arrivals[0] - started), 1000 * (arrivals[-1] - arrivals[0]) / _CHUNKS


def measure(model: ChatModel, proxy: Proxy, prompts: list[str], turns: int) -> None:
    roles = ["user", "assistant"]
    history = [
        {"role": roles[n % 2], "content": f"Turn {n} of {turns}. " + "And so on. " * 15}
        for n in range(turns)
    ]
    times = []
    with httpx.Client(trust_env=False, timeout=60) as client:
        for number, prompt in enumerate(prompts):
            history.append({"role": "user", "content": prompt})
            model.replies = [stream, stream]
            times.append([*timed(client, proxy.url, history), *timed(client, model.url, history)])
            history.append({"role": "assistant", "content": "word " * _CHUNKS})
            time.sleep(0.5 if number else 5 + turns / 25)  # the first request brings the history
    first, chunk, direct_first, direct_chunk = map(median, zip(*times[1:], strict=True))
    row(
        f"{turns:,} earlier turns",
        f"first token: {first:.0f} ms, direct {direct_first:.0f} ms",
        f"a chunk: {chunk:.2f} ms, direct {direct_chunk:.2f} ms",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, ChatModel() as model:
        file = score_questions.FOLDER / "en-life.json"
        memory, spec = score_questions.remembered(file, Path(home), embed=True)
        os.environ["LOSSLESS_HOME"] = home
        proxy = Proxy(model.url)
        try:
            while not (memory.status()["watcher"] or {}).get("has_model"):
                time.sleep(1)
            for turns in (0, 2000):
                measure(model, proxy, [each["prompt"] for each in spec["prompts"][:40]], turns)
        finally:
            proxy.stop()
