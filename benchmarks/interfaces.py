"""Each command, page, SQL function and MCP tool, on the demo and on twenty times a real history.

    python benchmarks/interfaces.py TRANSCRIPTS

Both memories get vectors, if the model has been fetched.
"""

import asyncio
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import httpx
from mcp import Client, StdioServerParameters
from measuring import LOSSLESS, row, seconds

from lossless import Memory, demo

_RUNS = 5
_COPIES = 20
_WORDS = "why did the test fail"
Timings = Iterator[tuple[str, float]]


class Subject(NamedTuple):
    """A memory, and where the file that it changed most often was written."""

    memory: Memory
    day: str
    session: str
    project: str
    file: str
    line: int

    @classmethod
    def of(cls, memory: Memory) -> "Subject":
        if memory.has_model():
            memory.embed()
        changes = memory.changes(
            since=datetime.fromisoformat(memory.status()["last"]) - timedelta(90)
        )
        counts = Counter(x.path for x in changes)
        written = (x for x in changes if x.action == "write" and not x.failed)
        change = max(written, key=lambda x: counts[x.path])
        project = memory.sessions(session=change.session).sessions[0].project
        return cls(memory, change.ts[:10], change.session, project, change.path, change.id)


def copy_into_earlier_years(log: Path, copies: int) -> None:
    """Repeat each day in each of the years before it, under other session ids."""
    for day in sorted(log.glob("*.jsonl")):
        year = int(day.name[:4])
        for back in range(1, copies + 1):
            text = day.read_text("utf-8").replace(f"{year}-", f"{year - back}-")
            text = re.sub(r'("session": ?")', rf"\g<1>{back}-", text)
            day.with_name(f"{year - back}{day.name[4:]}").write_text(text, "utf-8")


def typical(work: Callable[[], Any]) -> float:
    return median(seconds(work) for _ in range(_RUNS))


def commands(x: Subject) -> Timings:
    asked = {
        "recall, by words": ["recall", _WORDS, "--semantic", "off"],
        "recall, with meaning": ["recall", _WORDS, "--semantic", "always"],
        "sessions": ["sessions"],
        "show": ["show", str(x.line), "--around", "3"],
        "digest": ["digest", x.day],
        "file": ["file", x.file],
        "file --after": ["file", x.file, "--after", str(x.line)],
        "repeats": ["repeats"],
        "export": ["export", "--session", x.session, "--actions"],
        "append": ["append", "One more line."],
        **{
            name: name.split()
            for name in ("index", "status", "pins", "lll list", "secrets", "verify")
        },
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    for name, words in asked.items():
        yield f"`{name}`", typical(partial(run, [LOSSLESS, "--home", x.memory.home, *words]))


def pages(x: Subject) -> Timings:
    asked = {
        "home": {},
        "recall": {"q": _WORDS},
        "conversations": {},
        "conversation": {"session": x.session},
        f"day/{x.day}": {},
        "digest": {"q": x.day},
        "file": {"path": x.file},
        "repeats": {},
        "project": {"name": x.project},
        "lll": {},
        "forget": {"id": x.line},
    }
    functions = {"recall": _WORDS, "recall_explain": _WORDS, "time_start": "last week"}
    command = [LOSSLESS, "--home", x.memory.home, "serve", "--port", "0", "--no-open", "--no-watch"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        httpx.Client(trust_env=False, timeout=300) as client,
    ):
        try:
            url = client.get(server.stdout.readline().strip()).url

            def get(path: str, parameters: dict[str, Any]) -> None:
                client.get(url.join(path), params=parameters).raise_for_status()

            for path, parameters in asked.items():
                yield (
                    f"Page: {path.partition('/')[0]}",
                    typical(partial(get, f"/-/{path}", parameters)),
                )
            for name, text in functions.items():
                query = {"sql": f"select {name}(:q)", "q": text}
                yield f"SQL: `{name}`", typical(partial(get, "/memory.json", query))
        finally:
            server.terminate()


async def tools(x: Subject) -> list[tuple[str, float]]:
    asked = {
        "recall": {"query": _WORDS},
        "sessions": {"query": _WORDS},
        "digest": {"when": x.day},
        "file": {"path": x.file},
        "repeats": {},
        "show": {"id": x.line},
        "lll": {},
    }
    arguments, variables = ["--home", str(x.memory.home), "mcp"], {"CLAUDE_PROJECT_DIR": x.project}
    found = []
    async with Client(
        StdioServerParameters(command=LOSSLESS, args=arguments, env=variables)
    ) as mcp:
        for name, given in asked.items():
            times = []
            for _ in range(_RUNS):
                started = time.perf_counter()
                assert not (await mcp.call_tool(name, given)).is_error
                times.append(time.perf_counter() - started)
            found.append((f"MCP: `{name}`", median(times)))
    return found


def measure(memory: Memory) -> dict[str, float]:
    subject = Subject.of(memory)
    return dict([*commands(subject), *pages(subject), *asyncio.run(tools(subject))])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        large = Memory(Path(folder, "large"), timezone="UTC")
        large.import_paths(sys.argv[1])
        copy_into_earlier_years(large.home / "log", _COPIES - 1)
        shutil.rmtree(large.home / "index", ignore_errors=True)
        on_the_demo, on_the_large = map(measure, (demo.build(Path(folder, "demo")), large))
        bare = typical(partial(subprocess.run, [sys.executable, "-c", "pass"]))
        row(f"Bare Python: {bare * 1000:.0f} ms", "Demo", f"{large.status()['records']:,} records")
        for name, small in on_the_demo.items():
            cells = (f"{x * 1000:,.0f} ms, {x / bare:.1f}" for x in (small, on_the_large[name]))
            row(name, *cells)
