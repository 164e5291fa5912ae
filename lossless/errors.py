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


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice, with a leading space, or nothing."""
    from difflib import get_close_matches

    by_spelling = {
        spelling.lower(): choice
        for choice in sorted(choices)
        for spelling in (choice.rpartition("/")[2], choice)
    }
    closest = get_close_matches(word.lower(), by_spelling, n=1)
    return f' Did you mean "{by_spelling[closest[0]]}"?' if closest else ""


def require_choice(name: str, value: object, choices: Iterable[str]) -> None:
    options = tuple(choices)
    if value not in options:
        raise BadInput(f"{name} must be one of {', '.join(options)}, not {value!r:.80}.")
