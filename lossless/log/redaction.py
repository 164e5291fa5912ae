"""Taking a string out of a text, and knowing the original again afterwards.

Nothing is kept of the string, not even a hash: with the rest of the line known, a hash would
confirm guesses. The original is recognised by the words around the gap instead.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from unicodedata import category

from lossless.privacy.needles import Needles, merged_spans, replaced
from lossless.store.record import FORGOTTEN

# Shorter text, such as "Ana", stands inside unrelated words, and goes only as a whole word.
SHORTEST_SECRET = 8
SHORTEST_WORD = 2
# Thai, Chinese and Japanese put no space between words.
_UNSPACED = "[\u0e00-\u0eff\u2e80-\ua4cf\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"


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


class Redactor:
    """Takes strings out of texts: a long one wherever it stands, and a short one as a word."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._needles = Needles(secrets)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Return where the strings stand, in order and never overlapping."""
        return merged_spans(
            (start, start + len(secret))
            for start, secret in self._needles.find(text)
            if len(secret) >= SHORTEST_SECRET or _is_a_word(text, start, start + len(secret))
        )

    def redact(self, text: str, mask_for: Callable[[str], str] = lambda secret: FORGOTTEN) -> str:
        """Return the text with a placeholder for each of the strings."""
        return replaced(text, self.spans(text), mask_for)


def _is_a_word(text: str, start: int, end: int) -> bool:
    follows_an_escape = text[max(start - 2, 0) : start] in ("\\n", "\\r", "\\t")
    goes_back = (
        start and not follows_an_escape and all(map(_is_in_a_word, text[start - 1 : start + 1]))
    )
    goes_on = end < len(text) and all(map(_is_in_a_word, text[end - 1 : end + 1]))
    return not (goes_back or goes_on)


def _is_in_a_word(character: str) -> bool:
    return category(character)[0] in "LNM" and not re.match(_UNSPACED, character)


def redact(text: str, secrets: Iterable[str]) -> str:
    return Redactor(secrets).redact(text)


def taken_out(redacted: str, whole: str) -> list[str] | None:
    """Return what the placeholders replaced in `whole`, or None if the rest differs."""
    if FORGOTTEN not in redacted:
        return [] if redacted == whole else None
    # The long reading first, since a secret may contain the words that follow it.
    return _gaps(redacted, whole, SHORTEST_SECRET) or _gaps(redacted, whole, SHORTEST_WORD)


def _gaps(redacted: str, whole: str, shortest: int) -> list[str] | None:
    head, *middles, tail = redacted.split(FORGOTTEN)
    if not (whole.startswith(head) and whole.endswith(tail)):
        return None
    position, end = len(head), len(whole) - len(tail)
    gaps = []
    for middle in middles:
        found = whole.find(middle, position + shortest, end)
        if found < 0:
            return None
        gaps.append(whole[position:found])
        position = found + len(middle)
    if end - position < shortest:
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
