"""Saying which words no line holds, and what to try next."""

from collections import Counter
from string import ascii_lowercase

from lossless.index.tokens import any_phrase_query, words
from lossless.recall.plan import Term
from lossless.recall.retrieve.postings import Postings
from lossless.scope.sql import Scope
from lossless.sqlite import Connection

_MOST_NAMED = 6
_MOST_RESPELLED = 2


def notes(
    db: Connection, terms: list[Term], wider: Scope, kinds: list[str], *, advise: bool
) -> list[str]:
    """For terms that the range lacks. `wider` is the scope without the question's own time."""
    if not terms:
        return []
    postings = Postings(db, wider, kinds)
    never = [term for term in terms if not postings.any_holds(term.query)]
    at_other_times = [term for term in terms if term not in never]
    found = []
    if at_other_times:
        found.append(f"No line in the range holds {_listed(at_other_times)}.")
    if never:
        is_filtered = wider.picks_lines or len(kinds) == 1
        note = f"No line {'that passes the filters ' * is_filtered}holds {_listed(never)}."
        found.append(f"{note} {_next_step(never, postings)}" if advise else note)
    return found


def _listed(terms: list[Term]) -> str:
    named = " or ".join(f'"{term.text[:60]}"' for term in terms[:_MOST_NAMED])
    return named if len(terms) <= _MOST_NAMED else f"{named}, among others"


def _next_step(terms: list[Term], postings: Postings) -> str:
    spellings = (_close_spelling(term.text, postings) for term in terms[:_MOST_RESPELLED])
    close = " and ".join(f'"{word}"' for word in spellings if word)
    if close:
        return f"Did you mean {close}?"
    return "Try another word for it, or add one under [synonyms] in config.toml."


def _close_spelling(word: str, postings: Postings) -> str | None:
    """A word of the memory that one slip of the hand would turn into this one."""
    if not (word.isascii() and word.isalpha() and 4 <= len(word) <= 24):
        return None
    close = _one_slip_away(word)
    lines = postings.newest_holding(any_phrase_query(sorted(close)), 20)
    used = Counter(w for _, text in postings.folded_texts(lines) for w in words(text) if w in close)
    return used.most_common(1)[0][0] if used else None


def _one_slip_away(word: str) -> set[str]:
    close = set()
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        close.add(head + tail[1:])
        close.add(head + tail[1:2] + tail[:1] + tail[2:])
        for letter in ascii_lowercase:
            close.update([head + letter + tail, head + letter + tail[1:]])
    return close - {word}
