"""Data as people paste and annotate it: inside a Markdown fence, or JSON with comment lines."""

import re
from collections.abc import Iterable, Iterator

_FENCE = r"[ \t]*(?:```|~~~)[`~]*[\w-]*\s*\Z"
_COMMENT = r"[ \t]*(?://|#|/\*.*\*/\s*\Z)"
# It opens with JSON, or with the header of a table.
_FENCED = r"(?m)^[ \t]*(?:```|~~~)[`~]*[\w-]*\s*\n(?:(?:\s*(?://|#).*\n)*\s*([\[{])|.*[,;\t])"
_COMMENT_LINE = r"(?m)^[ \t]*(?://|#|/\*)"
# A fence further down is an example in a document, and not the document.
_INTRODUCTION_CHARS = 2000


def _fence_in(head: str) -> re.Match[str] | None:
    found = re.search(_FENCED, head[:_INTRODUCTION_CHARS])
    is_in_a_cell = found and head.count('"', 0, found.start()) % 2
    return None if is_in_a_cell or head.lstrip().startswith(("{", "[")) else found


def is_wrapped(head: str) -> bool:
    if _fence_in(head):
        return True
    if not re.search(_COMMENT_LINE, head):
        return False
    return "".join(unwrap_lines(head.split("\n"), head)).lstrip().startswith(("{", "["))


def is_comment(line: str) -> bool:
    return bool(re.match(_COMMENT, line))


def unwrap_lines(lines: Iterable[str], head: str) -> Iterator[str]:
    """Yield the lines, blanking those that are not data so that each keeps its number."""
    fence = _fence_in(head)
    is_a_table = bool(fence and not fence[1])
    is_inside, is_in_a_cell = not fence, False
    for line in lines:
        if fence and not is_in_a_cell and re.match(_FENCE, line):
            is_inside = not is_inside
            yield "\n"
        elif is_inside and is_a_table:
            is_in_a_cell ^= line.count('"') % 2 == 1
            yield line
        else:
            yield line if is_inside and not is_comment(line) else "\n"
