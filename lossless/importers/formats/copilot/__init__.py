"""GitHub Copilot Chat in VS Code: an export, or a session as the editor stores it."""

from lossless.importers.formats.copilot.reader import BOOKKEEPING, read, recognises
from lossless.importers.protocol import Format

FORMAT = Format(
    "copilot", "Copilot Chat", recognises, read, copies_history=True, bookkeeping=BOOKKEEPING
)
