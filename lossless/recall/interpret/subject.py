"""What a question is about, once its filler and the names of its speakers are set aside."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lossless.index.tokens import fold, words
from lossless.recall.interpret import vocabulary
from lossless.when.text import QUOTED

EDGE_PUNCTUATION = "\"'`‘“”«».,;:!?()[]{}<>*…、。「」『』・"
_OWN_SPEECH = (
    r"\b(i|you) (?:\w+ )?(?:say|said|ask|tell|told|mention|suggest|recommend|propose|write|wrote)"
)


class Word(NamedTuple):
    text: str  # folded
    written: str
    place: int  # which of the question's chunks it stands in
    is_unspaced: bool = False


class Subject(NamedTuple):
    words: list[Word]
    quoted: list[str]
    chunks: list[str]  # the question outside its quotations, cut at spaces
    sentence: str | None  # the whole question, if all of it bears on the subject
    speakers: tuple[str, ...]
    names_speakers: bool
    asks_when: bool
    is_question: bool
    is_about_talk: bool
    is_broad: bool  # beside a time, it asks for all of that time

    @property
    def is_empty(self) -> bool:
        return not (self.words or self.quoted)


def find(question: str, speakers: Mapping[str, str]) -> Subject:
    """`speakers` gives each actor's role. A speaker's name picks lines; it is not a term."""
    quotations = (match[0][1:-1].strip() for match in QUOTED.finditer(question))
    quoted = list(filter(None, quotations))
    unquoted = QUOTED.sub(" ", question)
    chunks = unquoted.split()
    named, found = _take_speakers(list(_words_of(chunks)), speakers)
    is_question = "?" in unquoted or any(w.text in vocabulary.QUESTION_WORDS for w in found)
    content = [word for word in found if word.text not in vocabulary.FUNCTION_WORDS]
    topical = [word for word in content if word.text not in vocabulary.TALK_WORDS]
    # A bare "logs" is a search for that word, and "show me the logs" is not.
    is_bare_search = unquoted.isascii() and not is_question and topical and found == topical
    has_only_broad_words = all(word.text in vocabulary.BROAD_WORDS for word in topical)
    sentence = None
    if content == topical and unquoted.isascii():
        sentence = " ".join(chunks[place] for place in sorted({word.place for word in found}))
    return Subject(
        words=topical if is_question or quoted else content,
        quoted=quoted,
        chunks=chunks,
        sentence=sentence,
        speakers=tuple(named or _implied_speakers(unquoted, speakers)),
        names_speakers=bool(named),
        asks_when=bool(re.match(r"\W*(when|how long)\b", unquoted.lower())),
        is_question=is_question,
        is_about_talk=content != topical,
        is_broad=has_only_broad_words and not (quoted or is_bare_search),
    )


def _words_of(chunks: list[str]) -> Iterator[Word]:
    for place, chunk in enumerate(chunks):
        if chunk.isascii():
            yield from _spaced_words(chunk, place)
            continue
        from lossless.recall.interpret import unspaced_terms

        japanese = unspaced_terms.is_japanese(fold("".join(chunks)))
        parts = unspaced_terms.split_scripts(fold(chunk))
        for number, part in enumerate(parts):
            if number % 2:
                found = unspaced_terms.terms_of(part, japanese=japanese)
                yield from (Word(term, term, place, is_unspaced=True) for term in found)
            else:
                yield from _spaced_words(chunk if len(parts) == 1 else part, place)


def _spaced_words(chunk: str, place: int) -> Iterator[Word]:
    for written in re.split("[—–]|\\.\\.\\.|,(?!\\d)", chunk):
        written = written.strip(EDGE_PUNCTUATION)
        text = re.sub(r"'(?:s|re|ve|ll|d|m)$", "", fold(written).strip(EDGE_PUNCTUATION))
        if words(text):
            yield Word(text, written, place)


def _take_speakers(found: list[Word], speakers: Mapping[str, str]) -> tuple[list[str], list[Word]]:
    """The actors that are named, and the other words."""
    asked = {word.text for word in found} - vocabulary.FUNCTION_WORDS
    named, names = [], set()
    for actor, role in speakers.items():
        whole_name = fold(actor)
        is_named = not asked.isdisjoint([whole_name, *whole_name.split()[:1]])
        if is_named and actor != role:  # "user" and "assistant" are everyday words
            named.append(actor)
            names.update([whole_name, *whole_name.split()])
    return named, [word for word in found if word.text not in names]


def _implied_speakers(question: str, speakers: Mapping[str, str]) -> list[str]:
    """By "what did I say" or "what did you suggest"."""
    pronoun = re.search(_OWN_SPEECH, question.lower())
    if not pronoun:
        return []
    role = "user" if pronoun[1] == "i" else "assistant"
    return [actor for actor in speakers if speakers[actor] == role]
