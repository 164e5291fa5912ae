"""Giving vectors to the speech that lacks them, newest first."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from lossless.files import locked
from lossless.index import model, passes, vectors
from lossless.index.model import Model, ModelSpec
from lossless.index.store import Index
from lossless.index.vectors import HAS_VECTOR
from lossless.sqlite import Connection

_LINES_PER_COMMIT = 128


class EmbedReport(NamedTuple):
    embedded: int  # distinct texts, in this run
    covered: int  # lines of speech that now have vectors
    speech: int
    model: str
    device: str | None  # None if there was nothing to do, so that no model was loaded
    seconds: float

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


def coverage(db: Connection, where: str = "1", values: Sequence[Any] = ()) -> tuple[int, int]:
    """How many of these lines of speech have vectors, and how many there are."""
    query = f"select total({HAS_VECTOR}), count(*) from turns where {where}"
    covered, lines = db.execute(query, values).fetchone()
    return int(covered), lines


def embed_lines(
    db: Connection,
    encoder: Model,
    where: str = "1",
    values: Sequence[Any] = (),
    go_on: Callable[[int], bool] = lambda lines_done: True,
) -> int:
    """Commits as it goes, so that an interruption loses one batch at most."""
    below, embedded, lines_done = 1 << 62, 0, 0
    while go_on(lines_done) and (
        rows := db.execute(
            "select turns.id, digest, (select text from records where id = turns.id) from turns"
            f" where turns.id < ? and {where} and not {HAS_VECTOR} order by turns.id desc limit ?",
            (below, *values, _LINES_PER_COMMIT),
        ).fetchall()
    ):
        texts = {digest: text for _, digest, text in rows}
        made = dict(zip(texts, encoder.passages(list(texts.values())), strict=True))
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
) -> EmbedReport:
    started, home = time.perf_counter(), index.home
    records = index.update(record_idle=False).records
    with (
        locked(home.lock_file("embed"), wait=1),
        index.explaining(),
        vectors.attached(home, spec) as db,
    ):
        covered, speech = coverage(db)
        if covered == speech:
            return EmbedReport(0, covered, speech, spec.name, None, time.perf_counter() - started)
        encoder, missing = model.load(spec, download=True), speech - covered

        def go_on(lines_done: int) -> bool:
            if progress:
                progress(min(lines_done, missing), missing)
            return not should_stop()

        working = time.perf_counter()
        embedded = embed_lines(db, encoder, go_on=go_on)
        covered, speech = coverage(db)
    passes.record(home, "embed", time.perf_counter() - working, embedded, records)
    seconds = time.perf_counter() - started
    return EmbedReport(embedded, covered, speech, spec.name, encoder.device, seconds)
