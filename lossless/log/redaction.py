"""Taking a string out of a text, and knowing the original again afterwards.

Nothing is kept of the string, not even a hash: with the rest of the line known, a hash would
confirm guesses. The original is recognised by the words around the gap instead.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable

FORGOTTEN = "[forgotten]"
# Shorter text, such as "yes", stands in unrelated lines too.
SHORTEST_SECRET = 8


def spellings(secret: str) -> list[str]:
    """Return the string as it stands in plain text, in JSON, in JSON twice and in CSV.

    Longest first.
    """
    forms = {secret, secret.replace("\r\n", "\n"), secret.replace("\n", "\r\n")}
    for _ in range(2):
        for form in list(forms):
            forms.add(json.dumps(form)[1:-1])
            forms.add(json.dumps(form, ensure_ascii=False)[1:-1])
    forms.add(json.dumps(secret)[1:-1].replace("/", "\\/"))
    forms.add(secret.replace('"', '""'))
    return sorted(forms, key=lambda form: (-len(form), form))


def redact(text: str, secrets: Iterable[str]) -> str:
    """Return the text with a placeholder for each of these strings."""
    for secret in secrets:
        text = text.replace(secret, FORGOTTEN)
    return text


def taken_out(redacted: str, whole: str) -> list[str] | None:
    """Return what the placeholders replaced in `whole`, or None if the rest differs."""
    if FORGOTTEN not in redacted:
        return [] if redacted == whole else None
    head, *middles, tail = redacted.split(FORGOTTEN)
    if not (whole.startswith(head) and whole.endswith(tail)):
        return None
    position, end = len(head), len(whole) - len(tail)
    gaps = []
    for middle in middles:
        found = whole.find(middle, position + SHORTEST_SECRET, end)
        if found < 0:
            return None
        gaps.append(whole[position:found])
        position = found + len(middle)
    if end - position < SHORTEST_SECRET:
        return None
    return [*gaps, whole[position:end]]


def outline(redacted: str) -> tuple[str, str]:
    """Return the words before the first placeholder, and those after the last."""
    return redacted.partition(FORGOTTEN)[0], redacted.rpartition(FORGOTTEN)[2]


def may_be_same(one: str, other: str) -> bool:
    """Return whether these may be one text, of which either or both have had strings taken out."""
    if FORGOTTEN in one and FORGOTTEN in other:
        heads, tails = zip(outline(one), outline(other), strict=True)
        heads_agree = max(heads, key=len).startswith(min(heads, key=len))
        tails_agree = max(tails, key=len).endswith(min(tails, key=len))
        return heads_agree and tails_agree
    if FORGOTTEN in one:
        return taken_out(one, other) is not None
    return taken_out(other, one) is not None


def may_be_same_lines(one: str, other: str) -> bool:
    """Do as `may_be_same` does, for texts whose lines may come in any order."""
    first, second = Counter(one.split("\n")), Counter(other.split("\n"))
    only_first, only_second = first - second, second - first
    if only_first.total() != only_second.total():
        return False
    return all(any(may_be_same(line, each) for each in only_second) for line in only_first)


def merged(one: str, other: str) -> str:
    """Return a text without all that either of two versions of it has had taken out."""
    for first, second in ((one, other), (other, one)):
        if taken_out(first, second) is not None:
            return first
    # Each has lost something that the other holds, so only what they agree on can stay.
    from difflib import SequenceMatcher

    ours, theirs = (re.findall(r"\[forgotten\]|[\w-]+|\W", text) for text in (one, other))
    edits = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    return "".join("".join(ours[a:b]) if tag == "equal" else FORGOTTEN for tag, a, b, _, _ in edits)
