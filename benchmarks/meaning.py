"""The costs of search by meaning: python benchmarks/meaning.py"""

import random
import tempfile
from datetime import date, timedelta
from pathlib import Path

from measuring import LOSSLESS, medians_ms, row, seconds_and_megabytes

from lossless import Memory
from lossless.home import Home
from lossless.index import model, vectors
from lossless.scope.sql import Scope
from lossless.studies import generate

VECTORS = 124_174
DAY = date(2025, 12, 31)


def measure_model(memory: Memory) -> None:
    generate.write_day(memory, generate.day_of_speech(DAY, 1000))
    model.load(model.ModelSpec.of(memory.settings, memory.home), download=True)
    memory.index()
    report = memory.embed()
    row(f"Embedding, on {report.device}", f"{report.embedded / report.seconds:.0f} lines a second")
    elapsed, _ = seconds_and_megabytes(
        [LOSSLESS, "--home", str(memory.home), "recall", "a poorly cat"]
    )
    row("Cold start of a query by meaning", f"{elapsed:.1f} s")


def measure_search(memory: Memory) -> None:
    """With random vectors, which cost as much to store and search as real ones."""
    for back, first in enumerate(range(0, VECTORS, 1000)):
        generate.write_day(
            memory, generate.day_of_speech(DAY - timedelta(back), min(1000, VECTORS - first))
        )
    memory.index()
    chance = random.Random(0)
    with vectors.attached(
        Home(memory.home), model.ModelSpec.of(memory.settings, memory.home)
    ) as db:
        digests = db.execute("select digest from turns order by id desc").fetchall()
        vectors.store(db, ((digest, [chance.randbytes(384)]) for (digest,) in digests))
        one_day = Scope(f"{DAY}T00:00:00.000000Z", f"{DAY + timedelta(1)}T00:00:00.000000Z")
        for name, scope in (("one day (1,000)", one_day), (f"all {VECTORS:,}", Scope())):
            where = scope.on_ids("turns.id")
            queries = [chance.randbytes(384) for _ in range(9)]
            (time,) = medians_ms(queries, lambda q, where=where: vectors.nearest(db, q, *where, 50))
            row(f"Vector search, {name}", f"{time:.1f} ms")
    size = memory.status()["bytes"]["vectors"]
    row(f"{VECTORS:,} vectors on disk", f"{size / 1e6:.0f} MB, {size / VECTORS:.0f} bytes each")


if __name__ == "__main__":
    for measure in (measure_model, measure_search):
        with tempfile.TemporaryDirectory() as folder:
            measure(Memory(Path(folder), timezone="UTC"))
