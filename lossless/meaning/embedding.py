"""Giving vectors to the speech that lacks them, newest first."""

import time
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from typing import Any, NamedTuple

from lossless.index import passes
from lossless.index.store import Index
from lossless.meaning import model, vectors
from lossless.meaning.model import Model, ModelSpec
from lossless.meaning.vectors import HAS_VECTOR
from lossless.store.files import locked
from lossless.store.record import id_bounds
from lossless.store.sqlite import Connection

_LINES_PER_COMMIT = 128
# Fewer lines are done on the CPU in about the time that importing torch takes.
_WORTH_A_GPU = 2000
# For a watcher to finish its batch.
_WAIT_SECONDS = 10


class EmbedReport(NamedTuple):
    embedded: int  # distinct texts, in this run
    covered: int  # lines of speech that now have vectors
    speech: int
    model: str
    device: str | None  # None if there was nothing to do, so that no model was loaded
    seconds: float

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


def embed_lines(
    db: Connection,
    encoder: Model,
    days: Collection[str],
    where: str = "1",
    values: Sequence[Any] = (),
    go_on: Callable[[int], bool] = lambda lines_done: True,
    *,
    on_one_core: bool = False,
) -> int:
    """Embed the lines in the span of `days`, and count them. An interruption loses one batch."""
    first, below = id_bounds(min(days))[0], id_bounds(max(days))[1] + 1
    embedded = lines_done = 0
    while go_on(lines_done) and (
        rows := db.execute(
            "select turns.id, digest, (select text from records where id = turns.id) from turns"
            f" where turns.id >= ? and turns.id < ? and {where} and not {HAS_VECTOR}"
            " order by turns.id desc limit ?",
            (first, below, *values, _LINES_PER_COMMIT),
        ).fetchall()
    ):
        texts = {digest: text for _, digest, text in rows}
        batches = [[text] for text in texts.values()] if on_one_core else [list(texts.values())]
        made = dict(zip(texts, chain.from_iterable(map(encoder.passages, batches)), strict=True))
        # The model is slow, and a line may have been forgotten meanwhile.
        still = db.execute(
            f"select digest from turns where id in ({', '.join(str(row[0]) for row in rows)})"
        ).fetchall()
        vectors.store(db, ((digest, made[digest]) for (digest,) in still if digest in made))
        below, embedded, lines_done = rows[-1][0], embedded + len(texts), lines_done + len(rows)
    return embedded


def embed(
    index: Index,
    spec: ModelSpec,
    progress: Callable[[int, int], None] | None = None,
    should_stop: Callable[[], bool] = lambda: False,
    *,
    gently: bool = False,
) -> EmbedReport:
    """Embed the speech that lacks vectors.

    `gently` keeps to one core and no GPU, and lets any other run go first.
    """
    started, home = time.perf_counter(), index.home
    records = index.update(record_idle=False).records
    with (
        locked(home.lock_file("embed"), wait=0 if gently else _WAIT_SECONDS),
        index.explaining(),
        vectors.attached(home, spec) as db,
    ):
        by_day = vectors.missing_by_day(db)
        missing = sum(by_day.values())
        if not missing:
            covered, speech = vectors.covered_of_all(db)
            if covered:
                model.prepare(spec, download=False)  # for vectors from before there were copies
            return EmbedReport(0, covered, speech, spec.name, None, time.perf_counter() - started)
        model.prepare(spec, download=True)
        is_large = missing > _WORTH_A_GPU and not gently
        encoder = model.load_for_many(spec) if is_large else model.load(spec)
        from lossless.meaning import nearest

        def go_on(lines_done: int) -> bool:
            if progress:
                progress(min(lines_done, missing), missing)
            return not should_stop()

        working = time.perf_counter()
        embedded = embed_lines(db, encoder, by_day, go_on=go_on, on_one_core=gently)
        covered, speech = vectors.covered_of_all(db)
        nearest.prepare(db)
    passes.record(home, "embed", time.perf_counter() - working, embedded, records)
    seconds = time.perf_counter() - started
    return EmbedReport(embedded, covered, speech, spec.name, encoder.device, seconds)
