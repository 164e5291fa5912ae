"""Every error that Lossless raises on purpose.

LosslessError
    BadInput    one line, value or file cannot be used
    Busy        another process holds a lock
    NoModel     the embedding model cannot be loaded
"""

from collections.abc import Iterable


class LosslessError(Exception):
    """Says what failed, where, and what to do next."""


class BadInput(LosslessError, ValueError):
    pass


class Busy(LosslessError):
    pass


class NoModel(LosslessError):
    pass


def nearest(word: str, choices: Iterable[str], most: int = 3) -> list[str]:
    """Return the choices that are spelt most like the word. A path also goes by its last part."""
    from difflib import get_close_matches

    by_spelling = {
        spelling.lower(): choice
        for choice in sorted(choices)
        for spelling in (choice.rpartition("/")[2], choice)
    }
    closest = get_close_matches(word.lower()[:200], by_spelling, n=most)
    return list(dict.fromkeys(by_spelling[spelling] for spelling in closest))


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the closest choice, with a leading space, or nothing."""
    closest = nearest(word, choices, most=1)
    return f' Did you mean "{closest[0]}"?' if closest else ""


def require_choice(name: str, value: object, choices: Iterable[str]) -> None:
    options = tuple(choices)
    if value not in options:
        raise BadInput(f"{name} must be one of {', '.join(options)}, not {value!r:.80}.")
