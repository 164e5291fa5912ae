"""How far each followed file has been read. Losing a cursor costs time, never a record."""

import os
import time
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from lossless.config import Config
from lossless.files import read_state, signature, write_state
from lossless.importers import claude_code
from lossless.importers.report import ImportReport
from lossless.importers.sink import Excluded, Sink
from lossless.importers.source import Source
from lossless.log.days import Log

_SLICE_BYTES = 4 << 20
_PROBE_BYTES = 512


class Cursor:
    def __init__(self, log: Log, path: Path) -> None:
        self._log = log
        self._path = path
        self._file = log.home.cache("cursors", sha256(os.fsencode(path)).hexdigest()[:32])
        self._saved = read_state(self._file)
        # Taken before reading, so that lines written meanwhile count as a change.
        self._signature = signature(path.stat())
        with suppress(FileNotFoundError):
            self._signature += signature(os.stat(f"{path}-wal"))

    @property
    def is_current(self) -> bool:
        return self._saved.get("signature") == self._signature

    @property
    def reader_state(self) -> dict[str, Any]:
        state: dict[str, Any] = self._saved.get("reader", {})
        return state

    def mark_read(self) -> None:
        write_state(self._file, {"signature": self._signature})

    def follow_claude_code(
        self, config: Config, report: ImportReport, *, live: bool, deadline: float | None = None
    ) -> None:
        """Save the transcript's new lines, a slice at a time, until the monotonic deadline."""
        source, state = Source.of_file(self._path), self.reader_state
        # Offsets into a transcoded file mean nothing; another file may have taken this name.
        if source.encoding != "utf-8" or self._saved.get("probe") != self._probe(state):
            state = {}
        while True:
            with closing(Sink(self._log, config, report, source.name, copies=True)) as sink:
                reader = claude_code.Reader(source, sink, state)
                try:
                    size = _SLICE_BYTES if deadline and source.encoding == "utf-8" else None
                    finished = reader.read(max_bytes=size, live=live)
                except Excluded:
                    return
                sink.commit()
            settled = finished and not state["queue"] and not state["undated"]
            self._saved = {"reader": state, "probe": self._probe(state)}
            self._saved["signature"] = self._signature if settled else None
            write_state(self._file, self._saved)
            if finished or (deadline and time.monotonic() > deadline):
                return

    def _probe(self, state: dict[str, Any]) -> str:
        offset = state.get("offset", 0)
        with self._path.open("rb") as file:
            opening = file.read(min(offset, _PROBE_BYTES))
            file.seek(max(offset - _PROBE_BYTES, 0))
            return sha256(opening + file.read(min(offset, _PROBE_BYTES))).hexdigest()
