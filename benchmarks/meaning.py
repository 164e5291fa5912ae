"""The costs of search by meaning, beside sentence-transformers, words alone and a whole scan.

    python benchmarks/meaning.py LOCOMO HISTORY

HISTORY is anything that `lossless import` takes. Each of the searched vectors is a blend of those
of three of LoCoMo's turns, and the questions are its own. Linux only.
"""

import json
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from statistics import mean, median

import numpy as np
import sqlite_vec
from measuring import LOSSLESS, medians_ms, row, seconds, seconds_and_megabytes
from speed import LAST_DAY, PER_DAY, compare, heading, natural_texts

from lossless import Memory
from lossless.config import DEFAULT_MODEL
from lossless.index import passages
from lossless.meaning import model, nearest, vectors
from lossless.store.home import Home
from lossless.store.record import parse_ts
from lossless.studies import generate

VECTORS = 124_000
SPEC = model.ModelSpec(DEFAULT_MODEL, "", "")
_WHOLE_SCAN = """
    select key from passages cross join meaning.vectors using (digest)
    order by vec_distance_cosine(vec_int8(vector), vec_int8(?)) limit 50
"""


def measure_embedding(memory: Memory) -> None:
    from sentence_transformers import SentenceTransformer

    speech = (line.text for line in memory.lines(type="text"))
    texts = [text[start:end] for text in speech for start, end in passages.spans(text)][::4]
    transformer = SentenceTransformer(
        DEFAULT_MODEL, device="cpu", model_kwargs={"dtype": "float32"}
    )
    theirs, ours = seconds(transformer.encode, texts), seconds(model.load(SPEC).passages, texts)
    rates = (f"{len(texts) / each:.0f} passages a second" for each in (ours, theirs))
    row("Embedding", *rates, f"{theirs / ours:.1f} times as fast")


def measure_a_new_history(memory: Memory) -> None:
    """Time `lossless embed`, until it has covered the last week and until it ends."""
    last = parse_ts(memory.sessions(limit=1).sessions[0].last_ts)
    days = f"{last - timedelta(days=6):%F}", f"{last:%F}"
    started = time.perf_counter()
    with subprocess.Popen([LOSSLESS, "--home", memory.home, "embed"], stdout=subprocess.PIPE):
        while not vectors.exist(Home(memory.home), SPEC) or _lacks_vectors(memory, days):
            time.sleep(0.5)
        row("Until the last week is covered", f"{time.perf_counter() - started:.1f} s", "", "")
    row("Until all is", f"{time.perf_counter() - started:.1f} s", "", "")


def _lacks_vectors(memory: Memory, days: tuple[str, str]) -> bool:
    with vectors.attached(Home(memory.home), SPEC) as db:
        return any(each.lines for each in vectors.missing_by_day(db, *days).values())


def measure_a_cold_question(memory: Memory) -> None:
    ask = [LOSSLESS, "--home", str(memory.home), "recall", "why was that so slow?", "--semantic"]
    runs = [[seconds_and_megabytes([*ask, x])[0] for x in ("always", "off")] for _ in range(9)]
    by_meaning, by_words = (1000 * median(times) for times in zip(*runs, strict=True))
    times = f"{by_meaning:.0f} ms", f"by words: {by_words:.0f} ms"
    row("A cold question", *times, f"{by_meaning / by_words:.1f} times as long")


def blends(texts: list[str], count: int) -> list[bytes]:
    real = nearest.unit_rows(model.load(SPEC).passages(texts))
    picks = np.random.default_rng(0).integers(len(real), size=(3, count))
    return model.quantised(real[picks[0]] + 0.6 * real[picks[1]] + 0.4 * real[picks[2]])


def measure_search(memory: Memory, texts: list[str], questions: list[str]) -> None:
    for back in range(VECTORS // PER_DAY):
        generate.write_day(memory, generate.day_of_speech(LAST_DAY - timedelta(back), PER_DAY))
    memory.index()
    rows = nearest.unit_rows(list(map(model.load(SPEC).query, questions)))
    queries = model.quantised(rows - 0.75 * rows.mean(axis=0))
    with vectors.attached(Home(memory.home), SPEC) as db:
        digests = [digest for (digest,) in db.execute("select distinct digest from passages")]
        vectors.store(db, zip(digests, blends(texts, len(digests)), strict=True))
        nearest.prepare(db)
        db.enable_load_extension(True)
        sqlite_vec.load(db)

        def sieved(query: bytes) -> list[int]:
            return nearest.nearest(db, query, "1", (), lines=VECTORS, count=50)

        def scanned(query: bytes) -> list[int]:
            return [key for (key,) in db.execute(_WHOLE_SCAN, (query,))]

        compare(f"Search of {len(digests):,} vectors", *medians_ms(queries[:15], sieved, scanned))
        kept = (set(sieved(query)) & set(scanned(query)[:10]) for query in queries[:40])
        row("Of the scan's top ten, it keeps", f"{mean(map(len, kept)) / 10:.1%}", "", "")
    size = sum(path.stat().st_size for path in memory.home.glob("index/[va]*.db"))
    row("Bytes a vector, with its sign bits", f"{size / len(digests):.0f}", "", "")


if __name__ == "__main__":
    locomo, history = map(Path, sys.argv[1:])
    asked = [
        qa for file in sorted(locomo.glob("*.json")) for qa in json.loads(file.read_text())["qa"]
    ]
    model.fetch(SPEC)
    heading("Meaning")
    with tempfile.TemporaryDirectory() as folder:
        real = Memory(Path(folder, "real"), timezone="UTC")
        real.import_paths([history])
        real.index()
        measure_a_new_history(real)
        measure_a_cold_question(real)
        measure_embedding(real)
        large = Memory(Path(folder, "large"), timezone="UTC")
        measure_search(large, natural_texts(locomo), [qa["question"] for qa in asked[::10]])
