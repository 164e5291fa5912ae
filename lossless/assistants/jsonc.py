"""Editing JSON in place, so that its layout and its comments stay. Gemini allows comments."""

import json
import re
from typing import Any, NamedTuple

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*[\s\S]*?\*/')
_SEPARATORS = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    start: int
    value_start: int
    end: int


def loads(text: str) -> Any:
    return json.loads(_without_comments(text))


def edited(text: str, after: dict[str, Any]) -> str:
    """Return the text of a JSON object, changed only where it differs from `after`."""
    found = re.search(r'\n([ \t]+)"', text)
    start = _without_comments(text).index("{")
    return _edited(text, start, after, found[1] if found else "  ", depth=1)


def _edited(text: str, start: int, after: dict[str, Any], indent: str, depth: int) -> str:
    before = _decode(_without_comments(text), start)[0]
    margin = ("\r\n" if "\r\n" in text else "\n") + indent * depth
    for key in [key for key in before if key not in after]:
        text = _without(text, start, key)
    for key, value in after.items():
        members, close = _members(text, start)
        written = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", margin)
        if key not in members:
            head = text[:close].rstrip()
            tail = text[len(head) :] if members else margin.removesuffix(indent) + text[close:]
            if members:
                last = max(member.end for member in members.values())
                head = f"{head[:last]},{head[last:]}"
            text = f"{head}{margin}{json.dumps(key, ensure_ascii=False)}: {written}{tail}"
        elif value != before[key] and isinstance(value, dict) and isinstance(before[key], dict):
            text = _edited(text, members[key].value_start, value, indent, depth + 1)
        elif value != before[key]:
            text = text[: members[key].value_start] + written + text[members[key].end :]
    return text


def _without(text: str, start: int, key: str) -> str:
    """Remove a member, and the comma after it or else the one before it."""
    member, bare = _members(text, start)[0][key], _without_comments(text)
    following, preceding = bare[member.end :].lstrip(), bare[: member.start].rstrip()
    head, tail = text[: member.start].rstrip(), text[member.end :]
    if following.startswith(","):
        comma = len(tail) - len(following)
        tail = tail[:comma] + tail[comma + 1 :]
    elif preceding.endswith(","):
        head = head[: len(preceding) - 1] + head[len(preceding) :]
    # A comment ahead of it runs to the end of its line.
    is_in_a_comment = len(head) > len(preceding) and not tail.startswith(("\r", "\n"))
    return head + ("\n" if is_in_a_comment else "") + tail


def _members(text: str, start: int) -> tuple[dict[str, _Member], int]:
    """Return the members of the object that begins here, and where it closes."""
    bare, members = _without_comments(text), {}

    def past_separators(at: int) -> int:
        found = _SEPARATORS.match(bare, at)
        return found.end() if found else at

    at = past_separators(start + 1)
    while bare[at] != "}":
        key, key_end = _decode(bare, at)
        value_start = past_separators(key_end)
        members[key] = _Member(at, value_start, _decode(bare, value_start)[1])
        at = past_separators(members[key].end)
    return members, at


def _without_comments(text: str) -> str:
    """Replace comments with spaces, so that everything else keeps its position."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)
