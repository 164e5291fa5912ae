"""Markdown and text notes, as chunks that words can find and time-only views leave out."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from lossless import limits
from lossless.errors import BadInput
from lossless.importers.protocol import Format, always
from lossless.importers.sink import Sink
from lossless.importers.source import TOO_LONG, Source, checked_text
from lossless.importers.timestamps import tool_ts
from lossless.store.record import NOTE_PREFIX

_CHUNK_CHARS = 1500


def read(source: Source, sink: Sink) -> None:
    with source.open_text() as file:
        text = checked_text(file.read(limits.LINE_BYTES + 1))
    if len(text) > limits.LINE_BYTES:
        raise BadInput(TOO_LONG)
    session, ts = NOTE_PREFIX + source.name, _written(source, text, sink)
    sink.is_undated = True  # a note's time moves with every edit
    sink.describe(ts, session, source="notes", title=Path(source.name).name)
    for chunk in _chunks(text):
        sink.add(ts, "user", "action", chunk, session, actor="note")


def _written(source: Source, text: str, sink: Sink) -> str:
    """Return the date in the front matter, else in the name, else when the file last changed."""
    front_matter = text[3:2000].partition("\n---")[0] if text.startswith("---") else ""
    stated = re.search(r"(?m)^(?:date|created): *[\"']?([^\"'\r\n]+)", front_matter)
    named = re.search(r"(\d{4}-\d\d-\d\d)", Path(source.name).name)
    for match in filter(None, (stated, named)):
        with suppress(ValueError):
            moment = datetime.fromisoformat(match[1].strip())
            return tool_ts(moment if moment.tzinfo else moment.replace(tzinfo=sink.config.zone))
    if not source.path:
        raise BadInput("This note has no date. Put one in its name, as in 2026-07-21.md.")
    return tool_ts(os.path.getmtime(source.path))


def _chunks(text: str) -> Iterator[str]:
    """Cut at headings and, in a long section, between paragraphs. Joined, they are the text."""
    chunk = ""
    for paragraph in re.split(r"(?<=\n\n)(?=\S)|(?<=\n\r\n)(?=\S)|(?<=\n)(?=#+ )", text):
        starts_section = paragraph.startswith("#") and "\n" in chunk.strip()
        if chunk and (starts_section or len(chunk) + len(paragraph) > _CHUNK_CHARS):
            yield chunk
            chunk = ""
        chunk += paragraph
    if chunk:
        yield chunk


FORMAT = Format("notes", "Markdown or text", always, read, is_read_as_written=True)
