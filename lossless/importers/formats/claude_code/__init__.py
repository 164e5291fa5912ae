"""Claude Code transcripts."""

from lossless.importers.formats.claude_code.reader import BOOKKEEPING, NAME, Reader, recognises
from lossless.importers.protocol import Format

FORMAT = Format(
    NAME,
    "Claude Code",
    recognises,
    line_reader=Reader,
    copies_history=True,
    is_in_order=True,
    bookkeeping=BOOKKEEPING,
)
