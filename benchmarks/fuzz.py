"""Spliced real text as lines and as questions: python benchmarks/fuzz.py ROUNDS [FILE…]

Every text is indexed, which runs the tokeniser and the time grammar, and every fifth is also asked.
The pieces come from the demo, the tests' time phrases, and any further text files.
"""

import json
import random
import re
import sys
import tempfile
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from lossless import BadInput, Memory

_ROOT = Path(__file__).parents[1]
_OWN_FILES = [_ROOT / "lossless/demo/conversations.txt", _ROOT / "tests/data/time-phrases.txt"]
_JOINTS = [
    "",
    "",
    " ",
    " ",
    " ",
    "，",
    ", ",
    "-",
    "/",
    ".",
    ":",
    "\n",
    " to ",
    "の",
    "到",
    '"',
    "「",
]
_ODDITIES = "0 00 99 2011 9999 31st 24:00 1e9 ² ½ ٣ ① İ ß ﬁ ㍿ ㋀ 〇"
_ODDITIES += " \0 \ud83d \u0301 \u200d 😀 ' ` # topic:"


def pieces_in(files: list[Path]) -> list[list[str]]:
    """Return pools to draw from: each file's lines, and some odd characters."""
    texts = (file.read_text("utf-8", "replace") for file in [*_OWN_FILES, *files])
    lines = (re.split(r"\n|\\n| {2,}|\t|\|", text) for text in texts)
    return [*([x for x in each if x.strip()] for each in lines), _ODDITIES.split(" ")]


def spliced(pools: list[list[str]], chance: random.Random) -> str:
    text = ""
    for _ in range(chance.randint(1, 5)):
        # Time phrases twice as often, since it is their neighbours that trip the grammar.
        piece = chance.choice(chance.choice([*pools, pools[1]]))
        if chance.random() < 0.6:
            start = chance.randrange(len(piece))
            piece = piece[start : start + chance.randint(1, 30)]
        text += piece[:200] + chance.choice(_JOINTS)
    return text


def failures(pools: list[list[str]], seed: int, count: int) -> Iterator[str]:
    """Yield a description of each text that could not be indexed in full, or asked."""
    chance = random.Random(seed)
    texts = [spliced(pools, chance) for _ in range(count)]
    start = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=chance.randrange(30_000))
    times = [start + timedelta(hours=7 * n) for n in range(count)]
    rows = (
        {"ts": t.isoformat(), "role": "user", "text": x} for t, x in zip(times, texts, strict=True)
    )
    with tempfile.TemporaryDirectory() as folder:
        zone = chance.choice(["UTC", "Asia/Tokyo", "America/New_York", "Australia/Lord_Howe"])
        memory, source = Memory(Path(folder, "home"), zone), Path(folder, "lines.jsonl")
        source.write_text("".join(json.dumps(row) + "\n" for row in rows))
        assert memory.import_paths(source).added == count
        memory.index()
        report = memory.verify()
        yield from report.problems
        for note in report.notes:
            yield f"{note} {memory.show(int(note.split()[1].rstrip(':')))[0].text!a}"
        for text, now in list(zip(texts, times, strict=True))[::5]:
            try:
                result = memory.recall(text, 3, now, "off")
                for hit in result:
                    result.excerpt(hit, 40)
            except BadInput:
                continue
            except Exception:
                yield f"Asking {text!a} at {now}: {traceback.format_exc(-1)}"


if __name__ == "__main__":
    pools = pieces_in([Path(name) for name in sys.argv[2:]])
    found = 0
    for seed in range(int(sys.argv[1])):
        for failure in failures(pools, seed, 1000):
            found += 1
            print(failure, flush=True)
    print(f"{found} failures in {1000 * int(sys.argv[1]):,} texts.")
    sys.exit(bool(found))
