"""Gemini CLI sessions, as one JSON object or as a journal of changes."""

from lossless.importers.formats.gemini.reader import BOOKKEEPING, NAME, Reader, recognises
from lossless.importers.protocol import Format

FORMAT = Format(
    NAME,
    "Gemini CLI",
    recognises,
    line_reader=Reader,
    is_in_order=True,
    bookkeeping=BOOKKEEPING,
)
