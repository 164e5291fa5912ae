"""The costs of search by meaning, beside plain sentence-transformers and a whole scan.

    python benchmarks/meaning.py LOCOMO

Embedding 124,174 lines would take most of an hour, so each of the searched vectors is a blend of
those of three real turns. The questions are LoCoMo's own.
"""

import json
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from statistics import mean, median

import numpy as np
import sqlite_vec
from measuring import LOSSLESS, medians_ms, row, seconds, seconds_and_megabytes
from speed import LAST_DAY, PER_DAY, compare, day_of_lines, heading, natural_texts

from lossless import Memory
from lossless.config import DEFAULT_MODEL
from lossless.meaning import model, nearest, vectors
from lossless.store.home import Home
from lossless.studies import generate

VECTORS = 124_174
SPEC = model.ModelSpec(DEFAULT_MODEL, "", "")
_LOAD = (
    "from sentence_transformers import SentenceTransformer as Model;"
    f" Model({DEFAULT_MODEL!r}, local_files_only=True)"
)
_WHOLE_SCAN = """
    select turns.id, max(1 - vec_distance_cosine(vec_int8(v.vector), vec_int8(?))) as s
    from turns cross join meaning.vectors v on v.digest = turns.digest
    group by turns.id order by s desc, turns.id limit 50
"""


def measure_model(memory: Memory, texts: list[str]) -> None:
    from sentence_transformers import SentenceTransformer

    lines = list(day_of_lines(LAST_DAY, texts))
    generate.write_day(memory, lines)
    memory.index()
    transformer = SentenceTransformer(DEFAULT_MODEL, local_files_only=True)
    theirs = seconds(transformer.encode, [line.text for line in lines])
    ours = seconds(memory.embed)
    rates = (f"{len(lines) / each:.0f} lines a second" for each in (ours, theirs))
    row("Embedding", *rates, f"{theirs / ours:.1f} times as fast")
    ask = [LOSSLESS, "--home", str(memory.home), "recall", "a poorly cat"]
    commands = (ask, [sys.executable, "-c", _LOAD])
    runs = [[seconds_and_megabytes(command)[0] for command in commands] for _ in range(5)]
    compare("A cold question", *(1000 * median(times) for times in zip(*runs, strict=True)))


def blends(texts: list[str]) -> list[bytes]:
    real = nearest.unit_rows([parts[0] for parts in model.load(SPEC).passages(texts)])
    picks = np.random.default_rng(0).integers(len(real), size=(3, VECTORS))
    mixed = real[picks[0]] + 0.6 * real[picks[1]] + 0.4 * real[picks[2]]
    mixed *= 127 / np.abs(mixed).max(axis=1, keepdims=True)
    return [each.tobytes() for each in np.round(mixed).astype(np.int8)]


def measure_search(memory: Memory, texts: list[str], questions: list[str]) -> None:
    for back, first in enumerate(range(0, VECTORS, PER_DAY)):
        day = LAST_DAY - timedelta(back)
        generate.write_day(memory, generate.day_of_speech(day, min(PER_DAY, VECTORS - first)))
    memory.index()
    queries = list(filter(None, map(model.load(SPEC).query, questions)))
    with vectors.attached(Home(memory.home), SPEC) as db:
        digests = [digest for (digest,) in db.execute("select digest from turns order by id desc")]
        vectors.store(db, zip(digests, ([each] for each in blends(texts)), strict=True))
        nearest.prepare(db)
        db.enable_load_extension(True)
        sqlite_vec.load(db)

        def sieved(query: bytes) -> list[tuple[int, float]]:
            return nearest.nearest(db, query, "1", (), lines=VECTORS, count=50)

        def scanned(query: bytes) -> list[tuple[int, float]]:
            return db.execute(_WHOLE_SCAN, (query,)).fetchall()

        compare(f"Search of {VECTORS:,} vectors", *medians_ms(queries[:15], sieved, scanned))
        kept = (dict(sieved(q)[:10]).keys() & dict(scanned(q)[:10]).keys() for q in queries)
        row("Of the scan's top ten, it keeps", f"{mean(map(len, kept)) / 10:.1%}", "", "")
    size = sum(path.stat().st_size for path in memory.home.glob("index/[va]*.db"))
    row("Bytes a vector, with its sign bits", f"{size / VECTORS:.0f}", "", "")


if __name__ == "__main__":
    locomo = Path(sys.argv[1])
    texts = natural_texts(locomo)
    asked = [
        qa for file in sorted(locomo.glob("*.json")) for qa in json.loads(file.read_text())["qa"]
    ]
    model.prepare(SPEC, download=True)
    model.load(SPEC)
    heading("Meaning")
    with tempfile.TemporaryDirectory() as folder:
        measure_model(Memory(Path(folder, "small"), timezone="UTC"), texts)
        questions = [qa["question"] for qa in asked[::10]]
        measure_search(Memory(Path(folder, "large"), timezone="UTC"), texts, questions)
