"""Turning a question's subject into terms and clues for the index."""

import re
from collections import defaultdict
from itertools import pairwise

from lossless.index.tokens import phrase_query, words
from lossless.recall.interpret import vocabulary
from lossless.recall.interpret.subject import EDGE_PUNCTUATION, Subject, Word
from lossless.recall.plan import Clue, Term, Words

MOST_TERMS = 48
_PART_WEIGHT = 0.5
_CHARACTER_WEIGHT = 0.25
_LOOKS_LIKE_CODE = r"\w[_./\\:=@]+\w|\w[+#]|^-+\w|[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]+\d|^E[A-Z]{4,}$"


def build(subject: Subject) -> Words:
    kept = list({word.text: word for word in subject.words}.values())[:MOST_TERMS]
    pairs = [(a.text, b.text) for a, b in pairwise(kept) if 0 <= b.place - a.place <= 1]
    compounds = _compounds(kept, pairs)
    # "Decide" in "what did we decide about the budget" helps to rank, but no answer needs it.
    needed = [word for word in kept if word.text not in vocabulary.BROAD_WORDS] or kept
    parts = [_of_quotations(subject.quoted)]
    for word in kept:
        if word.is_unspaced:
            parts.append(_of_unspaced_word(word, is_needed=word in needed))
        else:
            parts.append(_of_spaced_word(word, compounds[word.text], is_needed=word in needed))
    core = _core_of(subject)
    parts.append(Words(literals=_messages(core, subject), pairs=tuple(map(" ".join, pairs))))
    return _merged(parts)._replace(sentence=subject.sentence or core)


def as_written(question: str) -> Words:
    """For a question that is all filler, such as "to be or not to be": the phrase as a whole."""
    phrase = " ".join(question.split())
    if not phrase:
        return Words()
    if not words(phrase):
        return _of_quotations([phrase])
    query = phrase_query(phrase)
    term = Term(phrase, query, spellings=(phrase,))
    return Words(terms=(term,), clues=(Clue(query),), literals=(phrase,), sentence=phrase)


def _of_quotations(quoted: list[str]) -> Words:
    clues = tuple(Clue(phrase_query(text)) for text in quoted if words(text))
    return Words(clues=clues, quoted=tuple(quoted))


def _of_spaced_word(word: Word, compounds: list[str], *, is_needed: bool) -> Words:
    forms = (*_forms_of(word.text), *compounds)
    query = _any_of(forms)
    parts = [p for p in words(word.text) if p not in vocabulary.FUNCTION_WORDS and len(p) > 1]
    parts = [] if parts == [word.text] else parts[:MOST_TERMS]
    return Words(
        terms=(Term(word.text, query, forms, is_needed),),
        clues=(Clue(query), *(Clue(phrase_query(part), _PART_WEIGHT) for part in parts)),
        literals=(word.text,) if re.search(_LOOKS_LIKE_CODE, word.written) else (),
    )


def _of_unspaced_word(word: Word, *, is_needed: bool) -> Words:
    """A long run may be several words, so any of its parts stands for it."""
    from lossless.recall.interpret.unspaced_terms import pieces_of

    parts, singles = pieces_of(word.text[:MOST_TERMS])
    characters = tuple(map(phrase_query, singles))
    clues = [Clue(phrase_query(word.text))]
    clues += (Clue(phrase_query(part), _PART_WEIGHT) for part in parts)
    clues += (Clue(query, _CHARACTER_WEIGHT, finds=False) for query in characters)
    spellings = tuple(parts) or (word.text,)
    return Words(
        terms=(Term(word.text, _any_of(spellings), spellings, is_needed),),
        clues=tuple(clues),
        literals=(word.text,) if parts else (),
        characters=characters,
    )


def _forms_of(word: str) -> list[str]:
    """Go and went, or 4700 and 4,700."""
    if re.fullmatch(r"[1-9][0-9]{3,8}|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,2}", word):
        number = int(word.replace(",", ""))
        return [str(number), f"{number:,}"]
    return vocabulary.WORD_FORMS.get(word, [word])


def _compounds(kept: list[Word], pairs: list[tuple[str, str]]) -> dict[str, list[str]]:
    """For each word, what it is part of when "road trip" or "follow-up" is written as one."""
    compounds: dict[str, list[str]] = defaultdict(list)
    hyphenated = [(word.text,) for word in kept if "-" in word.text]
    for group in (*pairs, *hyphenated):
        compound = "".join(group).replace("-", "")
        if re.fullmatch("[a-z]+", compound):
            for text in group:
                compounds[text].append(compound)
    return compounds


def _core_of(subject: Subject) -> str:
    """The question from its first term to its last."""
    if not subject.words:
        return ""
    return " ".join(subject.chunks[subject.words[0].place : subject.words[-1].place + 1])


def _messages(core: str, subject: Subject) -> tuple[str, ...]:
    """The question may be a message that some line holds word for word."""
    texts = (core.strip(EDGE_PUNCTUATION), " ".join(subject.chunks).strip(EDGE_PUNCTUATION))
    return tuple(text for text in texts if " " in text)


def _any_of(forms: tuple[str, ...]) -> str:
    return " OR ".join(map(phrase_query, forms))


def _merged(parts: list[Words]) -> Words:
    """Of two clues with the same query, the one that finds and weighs more is kept."""
    clues: dict[str, Clue] = {}
    for clue in (clue for part in parts for clue in part.clues):
        earlier = clues.setdefault(clue.query, clue)
        if (clue.finds, clue.weight) > (earlier.finds, earlier.weight):
            clues[clue.query] = clue
    return Words(
        terms=tuple(term for part in parts for term in part.terms),
        clues=tuple(clues.values()),
        quoted=tuple(text for part in parts for text in part.quoted),
        literals=tuple(dict.fromkeys(text for part in parts for text in part.literals)),
        pairs=tuple(pair for part in parts for pair in part.pairs),
        characters=tuple(dict.fromkeys(query for part in parts for query in part.characters)),
    )
