"""Turning a text into terms: its words, the forms that find each, and which of them only ask."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from lossless.index import japanese
from lossless.index.tokens import (
    UNSPACED,
    contains_literally,
    fold,
    identifier_parts,
    in_either_script,
    phrase,
    words,
)
from lossless.notes import Note
from lossless.recall import lexicon
from lossless.recall.query import Query, Term
from lossless.when.text import QUOTED

MAX_WORDS = 48
_EDGE_PUNCTUATION = "\"'`‘“”«».,;:!?()[]{}<>*…、。「」『』・"
_LOOKS_LIKE_CODE = r"\w[_./\\:=@]+\w|\w[+#]|^-+\w|[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]+\d|^E[A-Z]{4,}$"
_LOOKS_LIKE_A_FILE = (
    r"\w\.[A-Za-z]\w{0,9}$|\w[/\\]\w|^[A-Z][a-z]+file$|^(?:README|LICENSE|CHANGELOG)$"
)
# The last word or two after "about" are the subject, however common. A time may have stood behind.
_ABOUT = (
    r"(?i)\b(me |us |about )?(?:about|regarding) +(?:(?:the|an?|my|our|your|those|these) )?"
    r"([\w'-]+)(?: ([\w'-]+))??(?: (?:on|in|at|during|from|over|since))*\W*$"
)
_NO_SUBJECT = lexicon.word_set(
    "it that this them me us on in at during from over since the thing things stuff i you we"
    " between so far"
)


class Names(NamedTuple):
    """What a memory calls its people, and the languages that it may be in."""

    speakers: Mapping[str, str]  # each actor's role
    languages: Sequence[str] = ("en",)
    has_japanese: bool = False


class _Word(NamedTuple):
    term: Term
    key: str  # by which the lexicon knows it
    is_subject: bool = False
    written: str = ""  # if it stood between spaces


def parse_terms(text: str, names: Names, *, beside_a_time: frozenset[str] | None = None) -> Query:
    """Return a query with the text's terms, quotations and speakers.

    `beside_a_time` has the words that, with a time and nothing else, ask for all of that time.
    """
    quoted = tuple(filter(None, (found[0][1:-1].strip() for found in QUOTED.finditer(text))))
    text = QUOTED.sub(" ", text)
    speakers, found = _without_speakers(list(_words_in(text, names)), names.speakers)
    heads = [word for word in found if word.term.kind == "word"]
    is_question = is_a_question(text)
    light = {word.key for word in heads if _is_light(word, is_question or not text.isascii())}
    telling = [word for word in heads if word.key not in light]
    # A bare "logs" is a search for that word, and "show me the logs" is not.
    is_bare = text.isascii() and not is_question and not any(w.term.rarity == 0 for w in heads)
    query = Query(quoted=quoted, speakers=speakers, names_speakers=bool(speakers))
    query = query._replace(cues=frozenset(["question"] if is_question else []))
    if beside_a_time is not None and not (quoted or (is_bare and heads)):
        if all(
            word.key in beside_a_time | lexicon.ASKING and not word.is_subject for word in telling
        ):
            return query
    elif not (telling or quoted):
        # "Where do I work?" has no word but common ones.
        light -= {w.key for w in heads if w.term.rarity > 0 and w.key not in lexicon.ASKING}
    kept = list(dict.fromkeys(word.key for word in heads if word.term.rarity or word.is_subject))
    if len(kept) > MAX_WORDS:
        left_out = len(kept) - MAX_WORDS
        query = query.noting(
            Note("words", f"The query is long, so its last {left_out} words were left out.")
        )
    allowed = set(kept[:MAX_WORDS])
    found = [word for word in found if word.key in allowed]
    written = [word for word in found if word.written and word.key not in light]
    wording = " ".join(text.split()).strip(_EDGE_PUNCTUATION)
    return query._replace(
        terms=_terms(found, light),
        literals=(
            *(word.term.text for word in written if re.search(_LOOKS_LIKE_CODE, word.written)),
            *([wording] if words(wording) and not is_question else []),
        ),
        files=tuple(
            word.term.text for word in written if re.search(_LOOKS_LIKE_A_FILE, word.written)
        ),
        sentence=" ".join(w.written for w in heads)
        if speakers and text.isascii()
        else text.strip(),
    )


def is_a_question(text: str) -> bool:
    return "?" in text or "？" in text or not lexicon.QUESTION_WORDS.isdisjoint(words(text))


def as_written(text: str) -> Query:
    """Return the whole phrase as a query, for a text such as "to be or not to be"."""
    text = " ".join(text.split())
    if not words(text):
        return Query(quoted=(text,) if text else ())
    term = Term(text, tuple(map(phrase, in_either_script(text))), 1)
    return Query(terms=(term,), literals=(text,), sentence=text)


def _is_light(word: _Word, may_be_asking: bool) -> bool:
    is_asking = word.key in lexicon.ASKING and (may_be_asking or word.key == "show")
    return (is_asking or word.term.rarity <= lexicon.COMMON) and not word.is_subject


def _terms(found: list[_Word], light: set[str]) -> tuple[Term, ...]:
    """Return each term once. "road trip" is also searched as "roadtrip"."""
    compounds: dict[str, list[str]] = {}
    for first, second in pairwise(word for word in found if word.written):
        if (first.key + second.key).isalpha() and not light & {first.key, second.key}:
            for word in (first, second):
                compounds.setdefault(word.key, []).append(first.key + second.key)
    terms: dict[tuple[str, ...], Term] = {}
    for term, key, is_subject, written in sorted(found, key=lambda word: word.term.kind != "word"):
        if term.kind == "word":
            rarity = max(term.rarity, lexicon.COMMON) if is_subject else term.rarity
            if key in light and key in lexicon.ASKING:
                rarity = min(rarity, lexicon.COMMON)
            forms = (*term.forms, *compounds.get(key, ())) if written else term.forms
            terms.setdefault(
                term.forms, Term(term.text, forms, rarity, "light" if key in light else "word")
            )
        elif term.rarity > lexicon.COMMON and key not in light:
            terms.setdefault(term.forms, term)
    return tuple(terms.values())[: 3 * MAX_WORDS]


def _words_in(text: str, names: Names) -> Iterator[_Word]:
    about = re.search(_ABOUT, text) if "about" in text or "regarding" in text else None
    subjects = set(filter(None, about.group(2, 3))) - _NO_SUBJECT if about else set()
    if about and about[1]:  # "tell me about the conversation" asks for all of it
        subjects = {x for x in subjects if x not in lexicon.ASKING and x not in lexicon.OVERVIEW}
    is_japanese, before = japanese.is_japanese(text), "."
    for chunk in text.split():
        parts = [chunk] if chunk.isascii() else re.split(f"([{UNSPACED}]+)", fold(chunk))
        for part in parts[1::2]:
            from lossless.recall import cjk_terms

            may_be = names.has_japanese
            found = (
                cjk_terms.of_japanese(part)
                if is_japanese
                else cjk_terms.of_chinese(part[:200], may_be_japanese=may_be)
            )
            yield from (_Word(*each) for each in found)
        for part in [chunk] if len(parts) == 1 else parts[::2]:
            for written in re.split(r"[—–]|\.\.\.|,(?!\d)", part):
                written = written.strip(_EDGE_PUNCTUATION)
                # In "did we pick Go", a capital makes a name of an everyday word.
                is_a_name = (
                    written[1:2].islower()
                    and written[0].isupper()
                    and before[-1].islower()
                    and before.islower()
                )
                yield from _spaced(written, names.languages, is_a_name, written in subjects)
        before = chunk


def _spaced(
    written: str, languages: Sequence[str], is_a_name: bool, is_subject: bool
) -> Iterator[_Word]:
    text = re.sub(r"'(?:s|re|ve|ll|d|m)$", "", fold(written).strip(_EDGE_PUNCTUATION))
    tokens = words(text)
    if not tokens:
        return
    rarity = 0 if text.endswith("n't") else lexicon.rarity(text, *languages)
    forms = (" ".join(tokens),) if is_a_name else forms_of(text)  # Go did not "went"
    yield _Word(Term(text, forms, rarity), text, is_subject or is_a_name, written)
    inner = identifier_parts(written)
    parts = [*tokens, *inner.split()]
    if parts == [text] or not rarity:
        return
    # TypeError is also "type error", and src/tides.py is also tides.py.
    apart = inner if len(tokens) == 1 else phrase(re.split(r"[/\\]", text.rstrip("/\\"))[-1])
    if " " in apart and apart not in forms:
        yield _Word(Term(apart, (apart,), rarity, "spelling"), text)
    for part in parts[:MAX_WORDS]:
        if len(part) > 1 and not part.isdigit():
            yield _Word(Term(part, (part,), lexicon.rarity(part, *languages), "part"), text)


def forms_of(word: str) -> tuple[str, ...]:
    """Return what finds a word: go and went, 4700 and 4,700, 4.7.1 and v4.7.1, a hash cut short."""
    forms = lexicon.WORD_FORMS.get(word, [word])
    if re.fullmatch(r"[1-9][0-9]{3,8}|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,2}", word):
        number = int(word.replace(",", ""))
        forms = [str(number), f"{number:,}"]
    elif re.fullmatch(r"v?\d+(?:\.\d+)+", word):
        forms = [word.removeprefix("v"), "v" + word.removeprefix("v")]
    elif re.fullmatch(r"[a-z]+(?:-[a-z]+)+", word):
        forms = [word, word.replace("-", "")]
    if re.fullmatch(r"[0-9a-f]{7,64}|(?=.*\d)(?=.*[a-f])[0-9a-f]{4,6}", word):
        shorter = (word[:length] for length in (*range(7, 13), 40) if length < len(word))
        return (f"{word}*", *shorter, *map(phrase, forms[1:]))
    return tuple(map(phrase, forms))


def _without_speakers(
    found: list[_Word], speakers: Mapping[str, str]
) -> tuple[tuple[str, ...], list[_Word]]:
    """Return the actors that are named, and the other words. A name picks lines; it is no term."""
    asked = {word.key for word in found if word.term.rarity}
    named, names = [], set()
    for actor, role in speakers.items():
        whole = fold(actor)
        # "user" and "assistant" are everyday words.
        if actor != role and not asked.isdisjoint([whole, *whole.split()[:1]]):
            named.append(actor)
            names.update([whole, *whole.split()])
    others = [word for word in found if word.key not in names]
    # A name that is all that is left, as in "what did I say about Ana?", is the subject.
    is_subject = found and found[-1].key in names and any(x.key == "about" for x in found[-3:])
    return ((), found) if is_subject else (tuple(named), others)


def with_synonyms(query: Query, text: str, groups: Iterable[tuple[str, ...]]) -> Query:
    """Return the query with the synonyms of its words, and a note for each."""
    asked = fold(text)
    for group in groups:
        said = [
            x
            for x in group
            if x.strip() and any(contains_literally(asked, x + s) for s in ("", "s"))
        ]
        concerned = [term for term in query.words if said and _overlap(term.text, fold(said[0]))]
        if concerned:
            others = [word for word in group if word != said[0]]
            more = tuple(filter(None, map(phrase, others)))
            terms = (x._replace(forms=x.forms + more) if x in concerned else x for x in query.terms)
            listed = " and ".join(f'"{word}"' for word in others)
            note = Note("words", f'"{said[0]}" was also searched as {listed}, by [synonyms].')
            query = query._replace(terms=tuple(terms)).noting(note)
    return query


def _overlap(term: str, synonym: str) -> bool:
    if term.isascii():
        return term.removesuffix("s") in (word.removesuffix("s") for word in synonym.split())
    return term in synonym or synonym in term
