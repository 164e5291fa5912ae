"""JSON as people paste and annotate it: inside a Markdown fence, or with comment lines."""

import re
from collections.abc import Iterable, Iterator

_FENCE = re.compile(r"[ \t]*(?:```|~~~)[`~]*[\w-]*\s*\Z")
_COMMENT = re.compile(r"[ \t]*(?://|#|/\*.*\*/\s*\Z)")
_FENCED_JSON = re.compile(r"(?m)^[ \t]*(?:```|~~~)[`~]*[\w-]*\s*\n(?:\s*(?://|#).*\n)*\s*[\[{]")
_COMMENT_LINE = re.compile(r"(?m)^[ \t]*(?://|#|/\*)")
# A fence further down is an example in a document, and not the document.
_INTRODUCTION_CHARS = 2000


def is_fenced(head: str) -> bool:
    return not head.lstrip().startswith(("{", "[")) and bool(
        _FENCED_JSON.search(head[:_INTRODUCTION_CHARS])
    )


def is_dressed(head: str) -> bool:
    if is_fenced(head):
        return True
    if not _COMMENT_LINE.search(head):
        return False
    return "".join(bare_lines(head.split("\n"), is_fenced=False)).lstrip().startswith(("{", "["))


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def bare_lines(lines: Iterable[str], *, is_fenced: bool) -> Iterator[str]:
    """What is not JSON becomes a blank line, so that each line keeps its number."""
    is_inside = not is_fenced
    for line in lines:
        if is_fenced and _FENCE.match(line):
            is_inside = not is_inside
            yield "\n"
        else:
            yield line if is_inside and not is_comment(line) else "\n"
