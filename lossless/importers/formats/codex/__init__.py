"""Codex CLI rollouts: bare, enveloped and paginated."""

from lossless.importers.formats.codex.reader import BOOKKEEPING, NAME, Reader, recognises
from lossless.importers.formats.codex.texts import compaction_in
from lossless.importers.protocol import Format

FORMAT = Format(
    NAME,
    "Codex CLI",
    recognises,
    line_reader=Reader,
    is_in_order=True,
    shorten=compaction_in,
    bookkeeping=BOOKKEEPING,
)
