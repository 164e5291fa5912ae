"""What was read of each followed file, so that it need not be read again.

A cursor is believed only while its checksum holds, the source has only grown, and the log still
has the lines that came from it. Losing a cursor costs time, never a record.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from lossless.config import Config
from lossless.errors import LosslessError
from lossless.importers.bookmark import Bookmark
from lossless.log.claims import DayMark
from lossless.log.days import Log
from lossless.log.redaction import Redactor, spellings
from lossless.store import state
from lossless.store.files import (
    from_checksummed,
    read_bytes,
    remove,
    replace_file,
    signature_of,
    with_checksum,
)

# Raise this when a reader learns to find more, and every followed file is read again.
_VERSION = 5
_PROBE_BYTES = 512


class Cursor:
    """Its file has two lines: a summary, and the place to go on from, which is seldom needed."""

    def __init__(self, log: Log, config: Config, path: Path) -> None:
        self.path = path
        self._log = log
        self._config = config
        self._file = log.home.path_to_write(
            state.CURSORS, sha256(os.fsencode(path)).hexdigest()[:32]
        )
        self._summary = _read_line(self._file, 0)
        # Taken before reading, so that lines written meanwhile count as a change.
        self._signature = signature_of(path) + signature_of(f"{path}-wal")

    @property
    def is_current(self) -> bool:
        """Whether all of the file is in the log."""
        is_unchanged = self._summary.get("signature") == self._signature
        return is_unchanged and self._summary["is_complete"] and self._is_believed

    @property
    def lacks_the_past(self) -> bool:
        """Whether a hook read a database, and left out the conversations before its connection."""
        return bool(self._summary.get("since"))

    @property
    def is_no_transcript(self) -> bool:
        """Whether a hook has looked at the file as it is, and found nothing that it can read."""
        return self._summary.get("no_transcript") == self._signature

    @property
    def days(self) -> set[str]:
        """The days whose files hold this one's records."""
        return set(self._summary.get("days", ()))

    @property
    def model_prompts(self) -> set[str]:
        return set(self._summary.get("model_prompts", ()))

    @property
    def compacted(self) -> str:
        return str(self._summary.get("compacted", ""))

    def bookmark(self) -> Bookmark:
        """Return where to go on from: the start of the file, unless everything agrees."""
        if not self._is_believed:
            return Bookmark()
        place = _read_line(self._file, 1)
        if self._summary.get("versions"):
            bookmark = Bookmark()
            bookmark.versions = self._summary["versions"]
            bookmark.claims.marks = _marks(self._summary)
        elif place and place["saved"] == self._summary["saved"] and self._only_grew(place):
            bookmark = Bookmark.from_json(place, _marks(self._summary))
        else:
            return Bookmark()
        bookmark.model_prompts = self.model_prompts
        bookmark.compacted = self.compacted
        bookmark.left_out = self._summary["exclude"] is not None
        return bookmark

    def save(self, bookmark: Bookmark, *, is_complete: bool, can_resume: bool) -> None:
        saved = os.urandom(4).hex()  # another process may replace the file between two reads
        summary = {
            "version": _VERSION,
            "saved": saved,
            # A folder's name stands in it, spelled in some assistant's way.
            "path": None if bookmark.forgotten or self._has_no_path else str(self.path),
            "signature": self._signature,
            "is_complete": is_complete,
            "days": bookmark.claims.marks,
            "exclude": self._config.exclude if bookmark.left_out else None,
            "compacted": bookmark.compacted,
            "model_prompts": sorted(bookmark.model_prompts),
            "versions": bookmark.versions,
            "since": bookmark.since,
        }
        forgotten = Redactor(form for each in bookmark.forgotten for form in spellings(each))
        if forgotten.spans(json.dumps(bookmark.versions)):
            summary["versions"] = {}
        content = with_checksum(summary)
        # Without the place, the file is read from its start when it next changes.
        if can_resume and not forgotten.spans(json.dumps(place := bookmark.place_as_json())):
            content += with_checksum(
                place | {"saved": saved, "probe": self._probe(bookmark.offset)}
            )
        self._write(content)

    @property
    def _has_no_path(self) -> bool:
        return self._summary.get("path", "") is None

    def mark_no_transcript(self) -> None:
        """Record that the file is no transcript.

        This does not make the cursor current, since an import knows more formats.
        """
        self._write(with_checksum({"path": str(self.path), "no_transcript": self._signature}))

    def _write(self, content: bytes) -> None:
        with suppress(LosslessError, OSError):
            replace_file(self._file, content, durable=False)

    @cached_property
    def _is_believed(self) -> bool:
        if not _agrees_with_log(self._summary, self._log):
            return False
        return self._summary["exclude"] in (None, list(self._config.exclude))

    def _only_grew(self, place: dict[str, Any]) -> bool:
        before, now = self._summary["signature"].split(":"), self._signature.split(":")
        is_same_file = before[-1] == now[-1]
        has_grown = int(now[0] or 0) > int(before[0] or 0)
        if not (before == now or (is_same_file and has_grown)):
            return False
        return bool(place["probe"] == self._probe(place["offset"]))

    def _probe(self, offset: int) -> str:
        """Return a digest of the first and last bytes that were read."""
        with self.path.open("rb") as file:
            opening = file.read(min(offset, _PROBE_BYTES))
            file.seek(max(offset - _PROBE_BYTES, 0))
            return sha256(opening + file.read(min(offset, _PROBE_BYTES))).hexdigest()


def drop_useless(log: Log, *, check_log: bool) -> None:
    """Delete the cursors of files that are gone and, if asked, those that the log contradicts."""
    for file, summary in _summaries(log):
        path = summary.get("path", "")
        is_gone = path is not None and not os.path.exists(path)
        if is_gone or (check_log and not _agrees_with_log(summary, log)):
            remove(file)


def erase(log: Log, forgotten: Redactor) -> None:
    """Take strings out of the cursors: a source's path or its reader's state may hold them."""
    for file, summary in _summaries(log):
        if forgotten.spans(read_bytes(file).decode("utf-8", "replace")):
            kept = with_checksum(summary | {"path": None, "versions": {}})
            replace_file(file, kept, durable=False)


def _summaries(log: Log) -> Iterator[tuple[Path, dict[str, Any]]]:
    for file in log.home.files(state.CURSORS):
        yield file, _read_line(file, 0)


def _read_line(file: Path, number: int) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            for _ in range(number):
                stream.readline()
            return from_checksummed(stream.readline())
    except OSError:
        return {}


def _marks(summary: dict[str, Any]) -> dict[str, DayMark]:
    return {day: DayMark(*mark) for day, mark in summary["days"].items()}


def _agrees_with_log(summary: dict[str, Any], log: Log) -> bool:
    if summary.get("version") != _VERSION:
        return False
    return all(mark.is_valid(log, day) for day, mark in _marks(summary).items())
