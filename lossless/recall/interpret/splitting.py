"""Cutting a question into words, in whichever scripts it is written."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lossless.index import japanese as japanese_index
from lossless.index.tokens import UNSPACED, fold, words

EDGE_PUNCTUATION = "\"'`‘“”«».,;:!?()[]{}<>*…、。「」『』・"


class Word(NamedTuple):
    text: str  # folded
    written: str
    place: int  # which of the question's chunks it stands in
    is_unspaced: bool = False
    is_subject: bool = False  # it stands where only a subject can, so it is never filler
    # For a Japanese word: the query for its forms, one for its reading, and its dictionary form.
    forms: str | None = None
    in_kana: str | None = None
    dictionary_form: str | None = None


def words_of(chunks: list[str], *, may_be_japanese: bool) -> Iterator[Word]:
    """With `may_be_japanese`, a word in Han characters alone gets its Japanese forms as well."""
    is_japanese = japanese_index.is_japanese("".join(chunks))
    for place, chunk in enumerate(chunks):
        parts = [chunk] if chunk.isascii() else split_scripts(fold(chunk))
        for number, part in enumerate(parts):
            if number % 2 == 0:
                yield from _spaced(chunk if len(parts) == 1 else part, place)
            elif is_japanese:
                yield from _japanese(part, place)
            else:
                yield from _other_unspaced(part, place, may_be_japanese)


def split_scripts(text: str) -> list[str]:
    """Spaced text at the even places, unspaced text at the odd."""
    return re.split(f"([{UNSPACED}]+)", text)


def _spaced(chunk: str, place: int) -> Iterator[Word]:
    for written in re.split("[—–]|\\.\\.\\.|,(?!\\d)", chunk):
        written = written.strip(EDGE_PUNCTUATION)
        text = re.sub(r"'(?:s|re|ve|ll|d|m)$", "", fold(written).strip(EDGE_PUNCTUATION))
        if words(text):
            yield Word(text, written, place)


def _japanese(run: str, place: int) -> Iterator[Word]:
    from lossless.recall.interpret import japanese

    for term in japanese.terms_of(run):
        forms = term.query, term.in_kana, term.dictionary_form
        yield Word(term.text, term.text, place, True, term.is_subject, *forms)


def _other_unspaced(run: str, place: int, may_be_japanese: bool) -> Iterator[Word]:
    from lossless.recall.interpret import chinese, japanese

    for text in chinese.terms_of(run):
        is_subject = bool(re.search(f"(?:关于|關於|有关|有關){re.escape(text)}", run))
        word = Word(text, text, place, is_unspaced=True, is_subject=is_subject)
        term = japanese.as_one_word(text) if may_be_japanese else None
        yield word._replace(forms=term.query, in_kana=term.in_kana) if term else word
