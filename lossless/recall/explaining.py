"""Saying which words no line contains, what to try next, and which part of an answer a page is."""

from collections import Counter

from lossless.index.tokens import words
from lossless.notes import Note
from lossless.recall import lexicon
from lossless.recall.postings import Postings
from lossless.recall.query import Query, SortOrder, Term
from lossless.recall.question import Question
from lossless.recall.scope.sql import fetch

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_MAX_NAMED = 6
_MAX_RESPELLED = 2


def on_missing_terms(
    terms: list[Term], wider: list[Postings], *, is_filtered: bool, advise: bool
) -> list[Note]:
    """Return notes on terms that the range lacks. `wider` searches without the question's time."""
    never = [
        x
        for x in terms
        if not any(each.containing(x.forms, most=1, newest=False) for each in wider)
    ]
    at_other_times = [term for term in terms if term not in never]
    passing = "that passes the filters " if is_filtered else ""
    found = []
    if at_other_times:
        found.append(
            Note("words", f"No line in the range {passing}contains {_listed(at_other_times)}.")
        )
    if never:
        text, spellings = f"No line {passing}contains {_listed(never)}.", {}
        if is_filtered:
            text += " Try it without them."
        elif advise:
            spellings = _close_spellings(never, wider)
            text += f" {_next_step(spellings)}"
        found.append(Note("words", text, spellings))
    return found


def _listed(terms: list[Term]) -> str:
    named = " or ".join(f'"{term.text[:60]}"' for term in terms[:_MAX_NAMED])
    return named if len(terms) <= _MAX_NAMED else f"{named}, among others"


def _close_spellings(terms: list[Term], wider: list[Postings]) -> dict[str, str]:
    found = {term.text: _close_spelling(term.text, wider) for term in terms[:_MAX_RESPELLED]}
    return {typed: meant for typed, meant in found.items() if meant}


def _next_step(spellings: dict[str, str]) -> str:
    if close := " and ".join(f'"{word}"' for word in spellings.values()):
        return f"Did you mean {close}?"
    return "Try another word for it, or add one under [synonyms] in config.toml."


def _close_spelling(word: str, wider: list[Postings]) -> str | None:
    """Return the memory's word that one slip turns into this one, unless this is a word itself."""
    if not (
        word.isascii() and word.isalpha() and 4 <= len(word) <= 24
    ) or word in lexicon.frequencies("en"):
        return None
    close = set()
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        close.update([head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]])
        for letter in _LETTERS:
            close.update([head + letter + tail, head + letter + tail[1:]])
    close.discard(word)
    ids = [line for each in wider for line in each.containing(tuple(sorted(close)), most=20)]
    lines = fetch(wider[0].db, ids).values()
    used = Counter(each for line in lines for each in words(line.text) if each in close)
    return used.most_common(1)[0][0] if used else None


def on_the_page(question: Question, query: Query, shown: int, total: int) -> Note:
    if question.offset and shown:
        which = f"lines {question.offset + 1:,} to {question.offset + shown:,}"
    else:
        best = "best" if query.has_words else "first"
        kinds = {SortOrder.BEST: best, SortOrder.NEWEST: "last", SortOrder.OLDEST: "first"}
        which = f"the {kinds[query.order]} {shown:,}"
    return Note("page", f"Showing {which} of {total:,}; a higher limit or an offset gives more.")
