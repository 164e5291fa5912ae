"""What a call did to a file: as a diff, and as a step that can be done again."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any, NamedTuple

from lossless.toolcalls.calls import Call

# The names under which tools take the text to replace, and its replacement.
REPLACEMENTS = {"old_string": "new_string", "old_str": "new_str", "oldString": "newString"}
REPLACEMENTS |= {"oldText": "newText"}
CONTENTS = ("content", "contents", "file_text")
_MANY_LINES = 2000  # past this, comparing the common ones too takes seconds
_CONTEXT = 3
_SECTION = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n|^\*\*\* End Patch", re.MULTILINE)


class DoesNotApply(Exception):
    """Says why."""


class Replacement(NamedTuple):
    old: str
    new: str
    is_for_all: bool


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def diff(old: str, new: str) -> list[str]:
    """Return the changed lines with their signs, a few lines around them, and … for the rest."""
    before, after = lines_of(old), lines_of(new)
    lines: list[str] = []
    matcher = SequenceMatcher(None, before, after, autojunk=len(before) > _MANY_LINES)
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        lines += ["…"] * bool(lines)
        for change, start, end, new_start, new_end in group:
            lines += (f"{' ' if change == 'equal' else '-'}{line}" for line in before[start:end])
            if change != "equal":
                lines += (f"+{line}" for line in after[new_start:new_end])
    return lines


def diff_of(call: Call, path: str) -> list[str]:
    """Return the change that an edit or a patch states."""
    if call.patch:
        return [line for _, body in _sections(call.patch, path) for line in body]
    pieces = (["…", *diff(each.old, each.new)] for each in _replacements(call.arguments))
    return [line for piece in pieces for line in piece][1:]


def replaces_all(call: Call) -> bool:
    return any(each.is_for_all for each in _replacements(call.arguments))


def content_of(call: Call) -> str | None:
    """Return the text that a call writes as a whole file."""
    given = call.arguments if isinstance(call.arguments, dict) else {}
    texts = (given[name] for name in CONTENTS if isinstance(given.get(name), str))
    return next(texts, None) if "write" in call.files.values() else None


def applied(call: Call, path: str, text: str | None) -> str:
    """Return the file after the call. `text` is None if it is not known. Raises DoesNotApply."""
    if call.patch:
        sections = list(_sections(call.patch, path))
        for how, body in sections:
            text = _patched(how, body, text)
        if not sections or text is None:
            raise DoesNotApply("it was moved there from another path")
        return text
    if (content := content_of(call)) is not None:
        return content
    replacements = list(_replacements(call.arguments))
    for each in replacements:
        text = _replaced(text, each, drops_line=call.tool in ("Edit", "MultiEdit"))
    if not replacements or text is None:
        raise DoesNotApply(f"a change by {call.tool} cannot be done again")
    return text


def _replacements(arguments: Any) -> Iterator[Replacement]:
    given = arguments if isinstance(arguments, dict) else {}
    for old, new in REPLACEMENTS.items():
        if isinstance(given.get(old), str) and isinstance(given.get(new), str):
            switches = map(given.get, ("replace_all", "replaceAll", "allow_multiple"))
            is_for_all = True in switches or given.get("expected_replacements", 1) != 1
            yield Replacement(given[old], given[new], is_for_all)
    for each in given["edits"] if isinstance(given.get("edits"), list) else ():
        yield from _replacements(each)


def _replaced(text: str | None, change: Replacement, *, drops_line: bool) -> str:
    old, new, is_for_all = change
    if not old and not text:
        return new
    if text is None:
        raise DoesNotApply("an edit came before any whole write or read")
    if not old or old not in text or (text.count(old) > 1 and not is_for_all):
        raise DoesNotApply("an edit does not apply, so the file was changed elsewhere")
    # Claude Code takes a deleted text's line ending with it.
    if drops_line and not new and not old.endswith("\n") and f"{old}\n" in text:
        old += "\n"
    return text.replace(old, new, -1 if is_for_all else 1)


def _sections(patch: str, path: str) -> Iterator[tuple[str, list[str]]]:
    patch = patch.replace("\r\n", "\n")
    marks = list(_SECTION.finditer(patch))
    for mark, following in pairwise(marks):
        if mark[1] and mark[2].strip() == path:
            yield mark[1], patch[mark.end() : following.start()].split("\n")[:-1]


def _patched(how: str, body: list[str], text: str | None) -> str:
    if how == "Add":
        return "".join(f"{line[1:]}\n" for line in body)
    if how == "Delete" or any(line.startswith("*** Move to:") for line in body):
        raise DoesNotApply("it was deleted or moved")
    if text is None:
        raise DoesNotApply("an edit came before any whole write or read")
    lines, at = lines_of(text), 0
    for hunk in filter(None, re.split(r"(?m)^(?=@@)", "".join(f"{x}\n" for x in body))):
        rows = hunk.split("\n")[:-1]
        if rows[0].startswith("@@") and (heading := rows.pop(0)[2:].strip()):
            at = _place([line.strip() for line in lines], [heading], at) + 1
        is_at_the_end = "*** End of File" in rows
        rows = [row or " " for row in rows if row != "*** End of File"]
        old, new = ([row[1:] for row in rows if row[0] != sign] for sign in "+-")
        if rows:
            start = max(len(lines) - len(old), at) if is_at_the_end or not old else at
            found = _place(lines, old, start)
            lines[found : found + len(old)] = new
            at = found + len(new) if old else at
    return "".join(f"{line}\n" for line in lines)


def _place(lines: list[str], wanted: list[str], start: int) -> int:
    for at in range(start, len(lines) - len(wanted) + 1):
        if lines[at : at + len(wanted)] == wanted:
            return at
    raise DoesNotApply("a patch does not apply, so the file was changed elsewhere")
