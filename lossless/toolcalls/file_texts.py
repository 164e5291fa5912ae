"""A file's whole text: as a source states it before a change, or as a read shows it."""

import re
from typing import NamedTuple

from lossless.store.record import FILE_TEXT_PREFIX

_STATEMENT = re.compile(rf"(?s){FILE_TEXT_PREFIX}(?:, as at (\S+), (\d+) long)?: ([^\n]*)\n?(.*)")
_NUMBERED = re.compile(r" *(\d+)(?:→|\t|$)(.*)")
# Claude Code reads no more lines than this, nor longer ones.
READ_LIMIT = 2000


class Original(NamedTuple):
    """What a file held before a change."""

    path: str
    text: str = ""
    as_at: str | None = None  # in place of the text: the time of the result that left it so
    length: int = 0  # of that text, against which a reader checks its own

    def written(self) -> str:
        if self.as_at:
            return f"{FILE_TEXT_PREFIX}, as at {self.as_at}, {self.length} long: {self.path}"
        return f"{FILE_TEXT_PREFIX}: {self.path}\n{self.text}"

    @classmethod
    def read(cls, record_text: str) -> "Original | None":
        found = _STATEMENT.fullmatch(record_text)
        return cls(found[3], found[4], found[1], int(found[2] or 0)) if found else None


def lines_read(result: str) -> dict[int, str]:
    """Return the lines that one of Claude Code's reads shows, by their numbers."""
    shown = result.partition("\n\n<system-reminder>")[0].rstrip("\n").split("\n")
    rows = [_NUMBERED.fullmatch(line) for line in shown]
    return {int(row[1]): row[2] for row in rows if row} if all(rows) else {}


def as_read(result: str) -> str | None:
    """Return the text that a read shows, unless it starts further on or may have been cut."""
    lines = lines_read(result)
    is_whole = bool(lines) and list(lines) == list(range(1, len(lines) + 1))
    if not is_whole or max(len(lines), *map(len, lines.values())) >= READ_LIMIT:
        return None
    return "\n".join(lines.values())
