"""Giving vectors to the passages that lack them, newest first."""

import time
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from typing import Any, NamedTuple

from lossless.index import passages, passes
from lossless.index.store import Index
from lossless.meaning import model, vectors
from lossless.meaning.model import Model, ModelSpec
from lossless.meaning.vectors import HAS_VECTOR
from lossless.store import state
from lossless.store.files import locked, remove
from lossless.store.record import PASSAGE_BITS
from lossless.store.sqlite import Connection

_PASSAGES_PER_COMMIT = 128
# Fewer lines are done on the CPU in about a minute, with no second download for PyTorch.
_WORTH_A_GPU = 20_000
# For a watcher to finish its batch.
_WAIT_SECONDS = 10


class EmbedReport(NamedTuple):
    embedded: int  # distinct passages, in this run
    covered: int  # lines of speech that now have vectors
    speech: int
    model: str
    device: str | None  # None if there was nothing to do, so that no model was loaded
    seconds: float

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


def embed_passages(
    db: Connection,
    encoder: Model,
    days: Collection[str],
    where: str = "1",
    values: Sequence[Any] = (),
    go_on: Callable[[int], bool] = lambda lines_done: True,
    *,
    on_one_core: bool = False,
) -> int:
    """Embed the passages in the span of `days`, and count them. An interruption loses one batch."""
    first, last = vectors.key_bounds(min(days), max(days))
    embedded = lines_done = 0
    while go_on(lines_done) and (
        rows := db.execute(
            f"select key, digest, start, end from passages where key between ? and ? and {where}"
            f" and not {HAS_VECTOR} order by key desc limit {_PASSAGES_PER_COMMIT}",
            (first, last, *values),
        ).fetchall()
    ):
        texts = _texts_of(db, rows)
        size = 1 if on_one_core else _PASSAGES_PER_COMMIT
        listed = list(texts.values())
        batches = (listed[at : at + size] for at in range(0, len(listed), size))
        made = dict(zip(texts, chain.from_iterable(map(encoder.passages, batches)), strict=True))
        # The model is slow, and a line may have been forgotten meanwhile.
        keys = [key for key, *_ in rows]
        query = "select digest from passages where key in (select value from json_each(?))"
        still = db.execute(query, (str(keys),)).fetchall()
        vectors.store(db, ((digest, made[digest]) for (digest,) in still if digest in made))
        last, embedded = keys[-1] - 1, embedded + len(texts)
        lines_done += len({key >> PASSAGE_BITS for key in keys})
    return embedded


def _texts_of(db: Connection, rows: list[tuple[int, int, int, int]]) -> dict[int, str]:
    """Return, by its digest, the text of each of these passages that its line still holds."""
    ids = sorted({key >> PASSAGE_BITS for key, *_ in rows})
    query = "select id, text from records where id in (select value from json_each(?))"
    lines = dict(db.execute(query, (str(ids),)))
    texts = {
        digest: passages.as_embedded(lines.get(key >> PASSAGE_BITS, "")[start:end])
        for key, digest, start, end in rows
    }
    return {digest: text for digest, text in texts.items() if passages.digest(text) == digest}


def embed(
    index: Index,
    spec: ModelSpec,
    progress: Callable[[int, int], None] | None = None,
    should_stop: Callable[[], bool] = lambda: False,
    *,
    gently: bool = False,
) -> EmbedReport:
    """Embed the passages that lack vectors.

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
        missing = sum(each.lines for each in by_day.values())
        if not missing:
            covered, speech = vectors.covered_of_all(db)
            return EmbedReport(0, covered, speech, spec.name, None, time.perf_counter() - started)
        vectors.drop_outdated(home)
        remove(home.path(state.TOLD_OF_THE_MODEL))
        is_large = missing > _WORTH_A_GPU and not gently
        encoder = model.load_for_many(spec) if is_large else model.load(spec)
        from lossless.meaning import nearest

        def go_on(lines_done: int) -> bool:
            if progress:
                progress(min(lines_done, missing), missing)
            return not should_stop()

        working = time.perf_counter()
        embedded = embed_passages(db, encoder, by_day, go_on=go_on, on_one_core=gently)
        covered, speech = vectors.covered_of_all(db)
        nearest.prepare(db)
    passes.record(home, "embed", time.perf_counter() - working, embedded, records)
    seconds = time.perf_counter() - started
    return EmbedReport(embedded, covered, speech, spec.name, encoder.device, seconds)
