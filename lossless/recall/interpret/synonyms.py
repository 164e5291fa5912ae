"""The person's own words for the same thing, from [synonyms] in config.toml."""

from collections.abc import Iterable

from lossless.index.tokens import any_phrase_query, fold, holds_literally
from lossless.recall.plan import Clue, Words


def widen(
    words: Words, question: str, groups: Iterable[tuple[str, ...]]
) -> tuple[Words, list[str]]:
    """A term that is a synonym, or a part of one, also finds the others. With a note for each."""
    notes = []
    asked = fold(question)
    for group in groups:
        said = next((word for word in group if _is_said(word, asked)), None)
        if said is None:
            continue
        others = [word for word in group if word != said]
        concerned = [term for term in words.terms if _overlap(term.text, fold(said))]
        wider = {term.query: f"{term.query} OR {any_phrase_query(others)}" for term in concerned}
        if not wider:
            continue
        clues = [clue._replace(query=wider.pop(clue.query, clue.query)) for clue in words.clues]
        terms = [
            term._replace(query=f"{term.query} OR {any_phrase_query(others)}")
            if term in concerned
            else term
            for term in words.terms
        ]
        # A long Chinese term has clues for its parts, and none with its own query.
        clues += map(Clue, wider.values())
        words = words._replace(terms=tuple(terms), clues=tuple(clues))
        listed = " and ".join(f'"{word}"' for word in others)
        notes.append(f'"{said}" was also sought as {listed}, by [synonyms].')
    return words, notes


def _is_said(word: str, question: str) -> bool:
    return bool(word.strip()) and any(
        holds_literally(question, form) for form in (word, f"{word}s")
    )


def _overlap(term: str, synonym: str) -> bool:
    if term.isascii():
        return term.removesuffix("s") in (word.removesuffix("s") for word in synonym.split())
    return term in synonym or synonym in term
