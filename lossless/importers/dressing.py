"""JSON as people paste and annotate it: inside a Markdown fence, or with comment lines."""

import re
from collections.abc import Iterable, Iterator

_FENCE = r"[ \t]*(?:```|~~~)[`~]*[\w-]*\s*\Z"
_COMMENT = r"[ \t]*(?://|#|/\*.*\*/\s*\Z)"
_FENCED_JSON = r"(?m)^[ \t]*(?:```|~~~)[`~]*[\w-]*\s*\n(?:\s*(?://|#).*\n)*\s*[\[{]"
_COMMENT_LINE = r"(?m)^[ \t]*(?://|#|/\*)"
# A fence further down is an example in a document, and not the document.
_INTRODUCTION_CHARS = 2000


def is_fenced(head: str) -> bool:
    return not head.lstrip().startswith(("{", "[")) and bool(
        re.search(_FENCED_JSON, head[:_INTRODUCTION_CHARS])
    )


def is_dressed(head: str) -> bool:
    if is_fenced(head):
        return True
    if not re.search(_COMMENT_LINE, head):
        return False
    return "".join(bare_lines(head.split("\n"), is_fenced=False)).lstrip().startswith(("{", "["))


def is_comment(line: str) -> bool:
    return bool(re.match(_COMMENT, line))


def bare_lines(lines: Iterable[str], *, is_fenced: bool) -> Iterator[str]:
    """What is not JSON becomes a blank line, so that each line keeps its number."""
    is_inside = not is_fenced
    for line in lines:
        if is_fenced and re.match(_FENCE, line):
            is_inside = not is_inside
            yield "\n"
        else:
            yield line if is_inside and not is_comment(line) else "\n"
