"""Lossless beside the plain baseline, on the same logs.

    python benchmarks/speed.py [--locomo FOLDER] [--hazy FILE] [SIZE ...]

With LoCoMo's folder, the lines are its turns, repeated. Without it they are generated words.
"""

import argparse
import asyncio
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import groupby, permutations
from math import ceil
from pathlib import Path
from statistics import median

import baseline
import score_coding
import score_questions
import score_recall
from mcp import Client, StdioServerParameters
from measuring import LOSSLESS, medians_ms, process_ms, row, seconds, seconds_and_megabytes
from sqlite_utils import Database

from lossless import Line, LosslessError, Memory
from lossless.recall import lexicon
from lossless.store.record import Record, format_ts, parse_ts
from lossless.studies import generate

Case = tuple[list[str], date]
PER_DAY = 1000
LAST_DAY = date(2025, 12, 31)
_COMMON = ("family trip", "support group friends", "great time", "love new work")
_WITHOUT_MENTIONS = (
    "import sys; from lossless.index import mention_table, sync;"
    " mention_table._add = lambda *_: None;"
    " sync._WORTH_A_HELPER_BYTES = 1 << 60;"
    " from lossless.__main__ import main; sys.exit(main())"
)


def natural_texts(folder: Path) -> list[str]:
    conversations = (json.loads(path.read_text()) for path in sorted(folder.glob("*.json")))
    turns = (turn for each in conversations for *_, turn in score_recall.locomo_turns(each))
    return [score_recall.spoken(turn) for turn in turns]


def day_of_lines(day: date, texts: list[str]) -> Iterator[Record]:
    for number, line in enumerate(generate.day_of_speech(day, PER_DAY), day.toordinal() * PER_DAY):
        yield line._replace(text=texts[number % len(texts)]) if texts else line


def questions(memory: Memory, days: list[date]) -> list[Case]:
    """Two or three words that are not filler, from a line that was said on the day."""
    chance, cases = random.Random(1), []
    while len(cases) < 60:
        day = chance.choice(days)
        line = chance.choice(list(memory.lines(since=str(day), until=str(day))))
        said = sorted(set(re.findall(r"[a-z]{3,}", line.text.lower())))
        words = [word for word in said if lexicon.rarity(word, "en") > lexicon.COMMON]
        if len(words) > 1:
            cases.append((chance.sample(words, min(len(words), chance.randint(2, 3))), day))
    return cases


def compare(name: str, ours: float, theirs: float) -> None:
    row(name, f"{ours:.1f} ms", f"{theirs:.1f} ms", f"{theirs / ours:.1f} times as fast")


def measure_building(memory: Memory, plain: Path, size: int) -> None:
    home = ["--home", str(memory.home)]
    build_plain = [sys.executable, baseline.__file__, str(memory.home / "log"), str(plain)]
    rebuild = [*home, "index", "--rebuild"]
    bare = [sys.executable, "-c", _WITHOUT_MENTIONS, *rebuild]
    commands = (build_plain, bare, [LOSSLESS, *rebuild])
    memory.index()
    runs = [list(map(seconds_and_megabytes, commands)) for _ in range(3)]
    (theirs, _), (without, _), (ours, peak) = (sorted(each)[1] for each in zip(*runs, strict=True))
    row(
        "Full rebuild",
        f"{ours:.1f} s, {peak:.0f} MB",
        f"{theirs:.1f} s",
        f"{theirs / ours:.1f} times as fast",
    )
    row("Its mentions", "", f"without: {without:.1f} s", f"{ours / without:.2f} times as long")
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
    for name, taken in (
        ("Idle pass", idle),
        ("One new line", median(one_new_line() for _ in range(9))),
    ):
        row(name, f"{taken * 1000:.1f} ms", "", f"{taken / ours:.2%} of a rebuild")


def measure_asking(memory: Memory, plain: Database, days: list[date]) -> None:
    cases = questions(memory, days)

    def in_a_day(case: Case) -> object:
        return memory.recall(f"{' '.join(case[0])} on {case[1]}", semantic="off")

    def plain_in_a_day(case: Case) -> object:
        return baseline.search(plain, case[0], str(case[1]), str(case[1] + timedelta(1)))

    def anywhere(case: Case) -> object:
        return memory.recall(" ".join(case[0]), semantic="off")

    compare("Words within one day", *medians_ms(cases, in_a_day, plain_in_a_day))
    common = [(words.split(), day) for words in _COMMON for day in days[:: len(days) // 5 + 1]]
    compare("Common words within one day", *medians_ms(common, in_a_day, plain_in_a_day))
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


def measure_assistant(memory: Memory, days: list[date]) -> None:
    """A prompt that refers to the past, each from a new session, and the same through MCP."""
    (memory.home / "config.toml").write_text(
        'timezone = "UTC"\nrecall_on_prompt = "all"\nrecall_on_request = "all"\nbackground = false'
    )
    subjects = [" ".join(words) for words, _ in questions(memory, days)]
    prompts = enumerate(f"remember what we said about {subject}?" for subject in subjects)

    def next_prompt() -> bytes:
        number, prompt = next(prompts)
        event = {"hook_event_name": "UserPromptSubmit", "session_id": f"new{number}"}
        return json.dumps(event | {"prompt": prompt}).encode()

    hook = [LOSSLESS, "--home", str(memory.home), "hook"]
    assert b"Earlier lines" in subprocess.check_output(hook, input=next_prompt())
    ours, bare = process_ms(hook, next_prompt)
    beside = f"bare Python: {bare:.0f} ms"
    row(
        "A prompt that recalls, with no watcher",
        f"{ours:.0f} ms",
        beside,
        f"{ours / bare:.1f} times",
    )

    async def answers() -> list[int]:
        server = StdioServerParameters(command=LOSSLESS, args=[*hook[1:-1], "mcp"])
        async with Client(server) as client:
            calls = [await client.call_tool("recall", {"query": each}) for each in subjects]
            return [len(call.content[0].text) for call in calls]

    row("An answer through MCP", f"{median(asyncio.run(answers())):.0f} characters", "", "")


def measure_worst_queries(memory: Memory, days: list[date]) -> None:
    """Each is as long as a query may be, or as costly as its kind can be made."""
    said = " ".join(line.text for line in memory.lines(since=str(days[0]))).lower()
    counts = Counter(re.findall(r"[a-z]+", said))
    common = [word for word, _ in counts.most_common(400)]
    worst = {
        'One "the"': '"the"',
        '300 times "the"': '"the" ' * 300,
        "One quotation of 300 times the": f'"{"the " * 300}"',
        "The commonest words": " ".join(common),
        "The commonest words, as a question": f"what about {' '.join(common[:60])}?",
        "The commonest words, each quoted": " ".join(f'"{word}"' for word in common[:200]),
        "Quoted pairs of them": " ".join(f'"{a} {b}"' for a, b in permutations(common[:12], 2)),
        "Quoted punctuation": '"," "." "!" "?" "-"',
        "Them, joined by hyphens": " ".join(map("-".join, permutations(common[:8], 4)))[:9000],
        "A pasted log of them": "\n".join(map(" ".join, permutations(common[:8], 5)))[:9000],
        "A page of the history": said[:9000].replace('"', ""),
    }

    for name, query in worst.items():
        started, outcome = time.perf_counter(), "refused"
        with suppress(LosslessError):
            outcome = f"{memory.recall(query, semantic='off').total:,} lines"
        row(name, f"{time.perf_counter() - started:.2f} s", outcome, "")


def heading(title: str) -> None:
    print(f"\n{title}\n")
    row("Measure", "Lossless", "Baseline", "Ratio")
    row(*["---"] * 4)


def measure(size: int, texts: list[str], folder: Path) -> None:
    memory = Memory(folder / "home", timezone="UTC")
    days = [LAST_DAY - timedelta(back) for back in range(size // PER_DAY)]
    for day in days:
        generate.write_day(memory, day_of_lines(day, texts))
    heading(f"{size:,} records")
    measure_building(memory, folder / "plain.db", size)
    measure_asking(memory, Database(folder / "plain.db"), days)
    measure_assistant(memory, days)
    measure_worst_queries(memory, days)


def measure_coding(folder: Path) -> None:
    memory, asked = score_coding.remembered(folder, None)
    baseline.build(memory.home / "log", folder / "plain.db")
    plain = Database(folder / "plain.db")
    heading("Coding sessions")
    for kind in score_coding.WORDINGS:
        times = medians_ms(
            [question for question in asked if question.kind == kind][:60],
            lambda question: score_coding.is_answered(memory, question),
            lambda question: score_coding.is_answered_plainly(plain, question),
        )
        compare(kind, *times)


def repeated(lines: list[Line], times: int, home: Path) -> Memory:
    """Return a memory of the lines, and of copies that end where the one after them begins."""
    span = parse_ts(lines[-1].ts).date() - parse_ts(lines[0].ts).date() + timedelta(1)
    copies = (
        Record(*line[1:8])._replace(
            ts=format_ts(parse_ts(line.ts) - back * span), session=f"{line.session}-{back}"
        )
        for back in reversed(range(times))
        for line in lines
    )
    memory = Memory(home, timezone="UTC")
    for _, day in groupby(copies, key=lambda record: record.day):
        generate.write_day(memory, day)
    return memory


def measure_japanese(folder: Path) -> None:
    """Whole questions within one busy day, which ends a short history and a long one."""
    source, spec = score_questions.remembered(
        score_questions.FOLDER / "ja-life.json", folder / "life"
    )
    said, last = list(source.lines()), datetime(2025, 12, 31, tzinfo=UTC)
    day = [
        said[n % len(said)]._replace(ts=format_ts(last + timedelta(minutes=n)))
        for n in range(PER_DAY)
    ]
    short, long = (repeated(day, days, folder / f"days{days}") for days in (20, 200))
    asked = [f"2025年12月31日、{x['query']}" for x in spec["questions"] if x["kind"] != "time"]
    times = medians_ms(asked, *(partial(x.recall, semantic="off") for x in (long, short)))
    heading("Japanese, at 200,000 lines beside 20,000")
    row("A question within a day", *(f"{x:.1f} ms" for x in times), f"{times[0] / times[1]:.2f}")


def measure_hazy(file: Path, folder: Path) -> None:
    """A labelled set's questions, on its history, and on that repeated to 56,000 records."""
    source, spec = score_questions.remembered(file, folder / "source")
    lines = [line for line in source.lines() if line.type != "meta"]
    heading(file.stem)
    for memory in (source, repeated(lines, ceil(56_000 / len(lines)), folder / "home")):
        baseline.build(memory.home / "log", folder / "plain.db")
        plain = Database(folder / "plain.db")
        times = medians_ms(
            [question["query"] for question in spec["questions"]],
            partial(memory.recall, now=spec["now"], semantic="off"),
            lambda query, plain=plain: baseline.search(plain, re.findall(r"[^\W_]+", query)),
        )
        compare(f"A question, in {plain['records'].count:,} records", *times)
        plain.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sizes", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--locomo", type=Path)
    parser.add_argument("--hazy", type=Path, help="a file of questions on a coding history")
    options = parser.parse_args()
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            measure(size, natural_texts(options.locomo) if options.locomo else [], Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        measure_coding(Path(folder))
        measure_japanese(Path(folder))
    with tempfile.TemporaryDirectory() as folder:
        if options.hazy:
            measure_hazy(options.hazy, Path(folder))
