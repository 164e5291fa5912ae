"""Keeping what a file held before a change, where a source states that.

Mostly it is what the last read or change left, which the log has already. A reference then does.
"""

from contextlib import suppress
from typing import Any

from lossless.importers.sink import Sink
from lossless.log.admission import Earlier
from lossless.store.record import Record
from lossless.toolcalls import edits, file_texts
from lossless.toolcalls.calls import Call
from lossless.toolcalls.file_texts import Original

_FILES_KEPT = 100


def note_read(sink: Sink, result: Record, path: Any) -> None:
    """Note what a read's result shows of a file."""
    if isinstance(path, str):
        _note(sink, result, path, file_texts.as_read(result.text))


def keep(sink: Sink, result: Record, path: Any, before: Any, after: Any) -> None:
    """Add a file's text before the change with this result. Give None for what is not stated."""
    if not isinstance(path, str) or "\n" in path:
        return
    if isinstance(before, str):
        digest, ts = _left(sink).get(sink.digest(path).hex(), (None, None))
        is_as_left = digest == sink.digest(before).hex() and ts != result.ts
        original = Original(path, "", ts, len(before)) if is_as_left else Original(path, before)
        record = sink.record(result.ts, "system", "meta", original.written(), result.session)
        sink.put(record, Earlier(part_of=(result,)))
    _note(sink, result, path, after if isinstance(after, str) else None)


def after_an_edit(tool: str, before: Any, arguments: dict[str, Any]) -> str | None:
    """Return what an edit makes of a text, as a file's history will work it out."""
    with suppress(edits.DoesNotApply):
        return edits.applied(
            Call(0, tool, arguments), "", before if isinstance(before, str) else None
        )
    return None


def _left(sink: Sink) -> dict[str, Any]:
    """Return, by the digest of each file's path, that of its text and the time of that."""
    left: dict[str, Any] = sink.bookmark.calls.setdefault("files", {})
    return left


def _note(sink: Sink, result: Record, path: str, text: str | None) -> None:
    left, key = _left(sink), sink.digest(path).hex()
    if text is not None:
        left.pop(key, None)
        left[key] = sink.digest(text).hex(), result.ts
    if len(left) > _FILES_KEPT:
        del left[next(iter(left))]
