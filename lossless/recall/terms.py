"""What is left of a question once its time is taken out, as things to look for."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from lossless.index.tokens import fold, phrase_query, words
from lossless.recall import vocabulary
from lossless.when.text import QUOTED

_MOST_TERMS = 48
_EDGE_PUNCTUATION = "\"'`‘“”«».,;:!?()[]{}<>*…、。「」『』・"
_LOOKS_LIKE_CODE = re.compile(
    r"\w[_./\\:=@]+\w|\w[+#]|^-+\w|[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]+\d|^E[A-Z]{4,}$"
)
_OWN_SPEECH = (
    r"\b(i|you) (?:\w+ )?(?:say|said|ask|tell|told|mention|suggest|recommend|propose|write|wrote)"
)
PART_WEIGHT = 0.5
CHARACTER_WEIGHT = 0.25


class Piece(NamedTuple):
    """One FTS5 query. A line needs a piece that `counts` to be a match; others only rank it."""

    query: str
    weight: float = 1.0
    counts: bool = True
    term: int | None = None  # which term a line that matches holds whole


class Terms(NamedTuple):
    shown: list[str]
    pieces: list[Piece]
    quoted: list[str]  # must occur literally
    literals: list[str]  # code and messages: a line that holds one comes first
    characters: list[str]  # queries for single Han characters, most of which make a match too
    speakers: list[str]
    sentence: str  # what a search by meaning looks for
    pairs: tuple[str, ...] = ()  # terms that stand side by side in the question
    asks_when: bool = False
    is_question: bool = False
    is_about_talk: bool = False
    is_broad: bool = False  # beside a time, it asks for all of that time
    names_speaker: bool = False
    left_out: int = 0


class _Word(NamedTuple):
    text: str  # folded
    written: str
    place: int
    unspaced: bool = False


def parse(question: str, speakers: Mapping[str, str]) -> Terms:
    """`speakers` gives each actor's role. A speaker's name picks lines; it is not a term."""
    quoted = [
        text
        for m in QUOTED.finditer(question)
        if (text := "".join(filter(None, m.groups())).strip())
    ]
    unquoted = QUOTED.sub(" ", question)
    chunks = unquoted.split()
    found = list(_words_of(chunks))
    named, found = _take_speakers(found, speakers)
    is_question = "?" in unquoted or any(w.text in vocabulary.QUESTION_WORDS for w in found)
    content = [w for w in found if w.text not in vocabulary.FUNCTION_WORDS]
    subject = [w for w in content if w.text not in vocabulary.TALK_WORDS]
    is_broad = not quoted and all(w.text in vocabulary.BROAD_WORDS for w in subject)
    is_broad &= is_question or not subject or not unquoted.isascii() or found != subject
    kept = subject if is_question or quoted else content
    names_speaker = bool(named)
    if (hint := re.search(_OWN_SPEECH, unquoted.lower())) and not named:
        role = "user" if hint[1] == "i" else "assistant"
        named = [actor for actor in speakers if speakers[actor] == role]
    asks_when = bool(re.match(r"\W*(when|how long)\b", unquoted.lower()))
    terms = _build(kept, quoted, chunks)
    if content == subject and unquoted.isascii():
        # Nothing here asks about talking, so the whole sentence bears on the subject.
        terms = terms._replace(
            sentence=" ".join(chunks[at] for at in sorted({w.place for w in found}))
        )
    return terms._replace(
        speakers=named,
        asks_when=asks_when,
        is_question=is_question,
        is_about_talk=content != subject,
        is_broad=is_broad,
        names_speaker=names_speaker,
    )


def beside_a_time(rest: str, speakers: Mapping[str, str]) -> Terms:
    """`rest` is a question without its time phrase."""
    if not QUOTED.search(rest):
        rest = re.sub(vocabulary.ASKING_PHRASES, "what", rest.replace("’", "'"), flags=re.I)
    return parse(rest, speakers)


def as_written(question: str) -> Terms:
    """For a question that is all filler, such as "to be or not to be": the phrase as a whole."""
    phrase = " ".join(question.split())
    if not words(phrase):
        return _build([], [phrase] * bool(phrase), [])
    return Terms([phrase], [Piece(phrase_query(phrase), term=0)], [], [phrase], [], [], phrase)


def _words_of(chunks: list[str]) -> Iterator[_Word]:
    japanese = None
    for place, chunk in enumerate(chunks):
        if chunk.isascii():
            yield from _spaced_words(chunk, place)
            continue
        from lossless.recall import unspaced_terms

        if japanese is None:
            japanese = unspaced_terms.is_japanese(fold("".join(chunks)))
        parts = unspaced_terms.split_scripts(fold(chunk))
        for number, part in enumerate(parts):
            if number % 2:
                found = unspaced_terms.terms_of(part, japanese=japanese)
                yield from (_Word(term, term, place, True) for term in found)
            else:
                yield from _spaced_words(chunk if len(parts) == 1 else part, place)


def _spaced_words(chunk: str, place: int) -> Iterator[_Word]:
    for written in re.split("[—–]|\\.\\.\\.|,(?!\\d)", chunk):
        written = written.strip(_EDGE_PUNCTUATION)
        text = re.sub(r"'(?:s|re|ve|ll|d|m)$", "", fold(written).strip(_EDGE_PUNCTUATION))
        if words(text):
            yield _Word(text, written, place)


def _take_speakers(
    found: list[_Word], speakers: Mapping[str, str]
) -> tuple[list[str], list[_Word]]:
    asked = {word.text for word in found} - vocabulary.FUNCTION_WORDS
    named, names = [], set()
    for actor, role in speakers.items():
        # "user" and "assistant" are everyday words.
        if actor != role and (matched := asked & {fold(actor), *fold(actor).split()[:1]}):
            named.append(actor)
            names |= matched | set(fold(actor).split())
    return named, [word for word in found if word.text not in names]


def _forms_of(word: str) -> list[str]:
    """Go and went, or 4700 and 4,700."""
    if re.fullmatch(r"[1-9][0-9]{3,8}|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,2}", word):
        number = int(word.replace(",", ""))
        return [str(number), f"{number:,}"]
    return vocabulary.WORD_FORMS.get(word, [word])


def _build(found: list[_Word], quoted: list[str], chunks: list[str]) -> Terms:
    unique = list({word.text: word for word in found}.values())
    kept = unique[:_MOST_TERMS]
    pieces = [Piece(phrase_query(text)) for text in quoted if words(text)]
    literals: list[str] = []
    characters: list[str] = []
    neighbours = [(a.text, b.text) for a, b in pairwise(kept) if 0 <= b.place - a.place <= 1]
    # "road trip" and "follow-up" are also written as one word.
    joined: dict[str, list[str]] = defaultdict(list)
    for pair in (*neighbours, *((word.text,) for word in kept if "-" in word.text)):
        if re.fullmatch("[a-z]+", compound := "".join(pair).replace("-", "")):
            for text in pair:
                joined[text].append(compound)
    # "Decide" in "what did we decide about the budget" helps to rank, but no answer needs it.
    needed = [word for word in kept if word.text not in vocabulary.BROAD_WORDS] or kept
    for word in kept:
        number = needed.index(word) if word in needed else None
        forms = [*_forms_of(word.text), *joined.get(word.text, ())]
        query = " OR ".join(map(phrase_query, forms))
        if word.unspaced:
            from lossless.recall.unspaced_terms import pieces_of

            parts, singles = pieces_of(word.text[:_MOST_TERMS])
            characters += map(phrase_query, singles)
            if parts:
                # The run may be several words, so any of them stands for it, and all come first.
                pieces.append(Piece(query))
                literals.append(word.text)
            pieces.append(
                Piece(
                    " OR ".join(map(phrase_query, parts)) or query, 0 if parts else 1, term=number
                )
            )
        else:
            pieces.append(Piece(query, term=number))
            parts = [
                p for p in words(word.text) if p not in vocabulary.FUNCTION_WORDS and len(p) > 1
            ]
            parts = parts[:_MOST_TERMS] * (parts != [word.text])
            literals += [word.text] * bool(_LOOKS_LIKE_CODE.search(word.written))
        pieces += (Piece(phrase_query(part), PART_WEIGHT) for part in parts)
    pieces += (Piece(query, CHARACTER_WEIGHT, counts=False) for query in characters)
    core = " ".join(chunks[found[0].place : found[-1].place + 1]) if found else ""
    whole = " ".join(chunks).strip(_EDGE_PUNCTUATION)
    for message in dict.fromkeys((core.strip(_EDGE_PUNCTUATION), whole)):
        literals += [message] * (" " in message)
    shown = [*quoted, *(word.text for word in kept)]
    distinct = list({piece.query: piece for piece in reversed(pieces)}.values())[::-1]
    characters = list(dict.fromkeys(characters))
    return Terms(
        shown,
        distinct,
        quoted,
        literals,
        characters,
        [],
        core,
        pairs=tuple(map(" ".join, neighbours)),
        left_out=len(unique) - len(kept),
    )
