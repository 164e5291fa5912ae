"""Keeping text from becoming a formula when a CSV export is opened."""

import re

_CELL = re.compile(rb'"[^"]*(?:""[^"]*)*"|[^,\r\n]+')
_FORMULA = re.compile(rb'"?(?:[\t\r]|\s*(?:[=+@-]|\xef\xbc[\x9d\x8b\x8d\xa0]))')
_NUMBER = re.compile(rb"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?")


def _as_text(match: re.Match[bytes]) -> bytes:
    cell = match[0]
    if not _FORMULA.match(cell) or _NUMBER.fullmatch(cell):
        return cell
    return b"\"'" + cell[1:] if cell.startswith(b'"') else b"'" + cell


def without_formulas(rows: bytes) -> bytes:
    """Put an apostrophe before each cell that would be one. Datasette sends whole rows."""
    return _CELL.sub(_as_text, rows)
