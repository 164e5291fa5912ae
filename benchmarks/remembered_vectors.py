"""The default model behind a cache on disk, for sets in which the same texts recur."""

import sqlite3
from pathlib import Path

import numpy as np

from lossless.config import DEFAULT_MODEL
from lossless.meaning import model


class CachedModel:
    """An `Embedder` that gives the very vectors that Lossless would."""

    def __init__(self, path: Path, name: str = DEFAULT_MODEL) -> None:
        self.name = name
        self._spec = model.ModelSpec(name, "", "")
        model.fetch(self._spec)
        self._db = sqlite3.connect(path, timeout=60)
        self._db.execute("pragma journal_mode = wal")
        self._db.execute("pragma synchronous = off")
        self._db.execute(
            "create table if not exists vectors (model, text, vector, primary key (model, text))"
        )

    def encode(self, texts: list[str]) -> list:
        known = {text: self._stored(text) for text in texts}
        if new := [text for text, vector in known.items() if vector is None]:
            known.update(zip(new, model.load(self._spec).passages(new), strict=True))
            with self._db:
                rows = [(self.name, text, known[text]) for text in new]
                self._db.executemany("insert or ignore into vectors values (?, ?, ?)", rows)
        return [np.frombuffer(known[text], np.int8) for text in texts]

    def _stored(self, text: str) -> bytes | None:
        query = "select vector from vectors where model = ? and text = ?"
        return next((vector for (vector,) in self._db.execute(query, (self.name, text))), None)
