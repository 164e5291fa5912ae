"""The hook with its watcher: speed, memory, and a replay of real prompts.

    python benchmarks/hook.py QUESTIONS.json [--reminders FILE]

The questions name a coding history. With --reminders it replays instead: each prompt of that
history meets only what came before it, and each failed command likewise. Linux only.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean, median, quantiles

import score_questions
from measuring import row, seconds

from lossless import Memory
from lossless.live.conversation import LiveConversation
from lossless.live.sight import Sight
from lossless.log.days import Log
from lossless.store.home import Home
from lossless.store.record import Record

_PYTHON = [sys.executable, "-P", "-m", "lossless", "--home"]


@contextmanager
def watched(memory: Memory):
    with subprocess.Popen([*_PYTHON, memory.home, "watch", "--background"]) as watcher:
        try:
            while not (memory.status()["watcher"] or {}).get("has_model"):
                time.sleep(1)
            yield watcher.pid
        finally:
            watcher.terminate()


def line(session: str, number: int, text: str) -> str:
    fields = {"type": "user", "sessionId": session, "uuid": f"{session}-{number}", "cwd": "/p"}
    fields |= {"parentUuid": None, "timestamp": datetime.now(UTC).isoformat()}
    return json.dumps(fields | {"message": {"role": "user", "content": text}}) + "\n"


def prompts_ms(home: Path, transcript: Path, prompts: list[str], pause: float) -> list[list[float]]:
    """Each prompt's hook, and a bare interpreter just after it. The transcript grows meanwhile."""
    times = []
    for number, prompt in enumerate(prompts):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": transcript.stem, "cwd": "/p"}
        given = json.dumps(event | {"prompt": prompt, "transcript_path": str(transcript)}).encode()
        commands = [*_PYTHON, home, "hook"], [sys.executable, "-c", "pass"]
        run = lambda words: subprocess.run(words, input=given, capture_output=True)  # noqa: B023, E731
        times.append([1000 * seconds(run, words) for words in commands])
        with transcript.open("a") as file:
            file.write(line(transcript.stem, number, f"Turn {number} is done."))
        given = json.dumps(json.loads(given) | {"hook_event_name": "Stop"}).encode()
        run(commands[0])
        time.sleep(pause)
    return times


def report(name: str, times: list[list[float]]) -> None:
    ours, bare = zip(*times, strict=True)
    figures = f"{median(ours):.0f} ms", f"95%: {quantiles(ours, n=20)[-1]:.0f} ms"
    row(
        name,
        *figures,
        f"bare Python: {median(bare):.0f} ms",
        f"{median(ours) / median(bare):.1f} times",
    )


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure_speed(source: Memory, spec: dict, folder: Path) -> None:
    shutil.copytree(source.home, folder / "home")
    memory, prompts = Memory(folder / "home"), [each["prompt"] for each in spec["prompts"]]
    (transcripts := folder / "projects/p").mkdir(parents=True)
    memory.index()
    with watched(memory) as pid:
        time.sleep(3)
        report("A prompt", prompts_ms(memory.home, transcripts / "one.jsonl", prompts, 0.2))
        time.sleep(5)
        before = cpu_seconds(pid)
        time.sleep(20)
        peak = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        row(
            "The watcher",
            f"{int(peak) / 1000:.0f} MB at most",
            f"idle: {(cpu_seconds(pid) - before) / 20:.1%} of a core",
        )
    for number in range(5000):
        (transcripts / f"old{number}.jsonl").write_text(line(f"old{number}", 0, "Go on."))
    list(memory.watch(once=True))
    with watched(memory), ThreadPoolExecutor(4) as pool:
        time.sleep(3)
        runs = [
            pool.submit(
                prompts_ms, memory.home, transcripts / f"new{n}.jsonl", prompts[n::4] * 2, 0.5
            )
            for n in range(4)
        ]
        report("With 5,000 transcripts, four at once", [x for each in runs for x in each.result()])


def replay(source: Memory, folder: Path, kept: Path | None) -> None:
    memory = Memory(folder / "replay")
    shutil.copy(source.home / "config.toml", memory.home)
    memory, home, lines = Memory(memory.home), Home(memory.home), list(source.lines())
    memory.index()
    for path in source.home.glob("index/vectors-*"):
        shutil.copy(path, home.index)
    calls, sights, told = source.calls_of(lines), defaultdict(Sight), defaultdict(list)
    for each in lines:
        call, now = calls.get(each.id), datetime.fromisoformat(each.ts)
        has_failed = call and call.failed and call.command and call.id != each.id
        if has_failed or (each.role, each.type) == ("user", "text"):
            memory.index()
            conversation = LiveConversation(
                Log(home),
                memory.settings,
                kind="program",
                session=each.session,
                project=None,
                sight=sights[each.session],
                now=now,
                model=memory._model,
                read=memory._read,
            )
            found = (conversation.on_failure if has_failed else conversation.on_prompt)(each.text)
            told["Failed commands" if has_failed else "Prompts"].append((each.text, found.text))
        with (home.log / f"{each.ts[:10]}.jsonl").open("ab") as file:
            file.write(Record(*each[1:8]).to_line())
    for kind, pairs in told.items():
        sizes = [len(text) for _, text in pairs if text]
        share = f"speaks on {len(sizes)} of {len(pairs)}"
        row(
            kind,
            share,
            f"{mean(sizes or [0]):.0f} characters then",
            f"{sum(sizes) / len(pairs):.0f} overall",
        )
    if kept:
        kept.write_text(json.dumps(told, ensure_ascii=False, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--reminders", type=Path, help="replay, and write what was said here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        memory, spec = score_questions.remembered(options.file, Path(folder, "source"), embed=True)
        if options.reminders:
            replay(memory, Path(folder), options.reminders)
        else:
            measure_speed(memory, spec, Path(folder))
