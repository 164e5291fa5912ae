"""Turning a question's subject into terms and clues for the index."""

import re
from collections import defaultdict
from itertools import pairwise

from lossless.index.japanese import is_japanese
from lossless.index.tokens import any_phrase_query, fold, in_either_script, phrase_query, words
from lossless.recall.interpret import intent, vocabulary
from lossless.recall.interpret.splitting import EDGE_PUNCTUATION, Word, split_scripts
from lossless.recall.interpret.subject import Subject, is_broad
from lossless.recall.plan import Clue, Term, Wanted, Words

MOST_TERMS = 48
_PART_WEIGHT = 0.5
_CHARACTER_WEIGHT = 0.25
_LOOKS_LIKE_CODE = r"\w[_./\\:=@]+\w|\w[+#]|^-+\w|[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]+\d|^E[A-Z]{4,}$"
_LOOKS_LIKE_A_FILE = (
    r"\w\.[A-Za-z]\w{0,9}$|\w[/\\]\w|^[A-Z][a-z]+file$|^(?:README|LICENSE|CHANGELOG)$"
)


def build(subject: Subject, wanted: Wanted) -> Words:
    kept = list({word.text: word for word in subject.words}.values())[:MOST_TERMS]
    files = _files(kept, wanted)
    deeds = [word for word in kept if intent.only_says_what_was_done(word.text, wanted)]
    if (
        any(re.search(_LOOKS_LIKE_A_FILE, word.written) for word in kept)
        and wanted is Wanted.CHANGE
    ):
        kept = [word for word in kept if word not in deeds or word.text in files]
    pairs = [(a.text, b.text) for a, b in pairwise(kept) if _are_side_by_side(a, b)]
    compounds = _compounds(kept, pairs)
    # "Decide" in "what did we decide about the budget" helps to rank, but no answer needs it.
    needed = [word for word in kept if not is_broad(word) and not _is_light(word, deeds)] or kept
    parts = [_of_quotations(subject.quoted)]
    for word in kept:
        if word.dictionary_form:
            part = _of_japanese_word(word)
        elif word.is_unspaced:
            part = _of_unspaced_word(word)
        else:
            part = _of_spaced_word(word, compounds[word.text])
        parts.append(part if word in needed else _only_for_ranking(part))
    core = _core_of(subject)
    parts.append(_of_japanese_runs(subject.chunks))
    parts.append(Words(literals=_wordings(core, subject), pairs=tuple(map(" ".join, pairs))))
    return _merged(parts)._replace(
        sentence=subject.sentence or core, files=files, message=_as_a_message(subject)
    )


def of_any_call(subject: Subject, wanted: Wanted) -> Words | None:
    """For "what commands did we run?" and "which files did we edit?", which name no subject."""
    said = {
        word.dictionary_form or word.text
        for word in subject.words
        if not (is_broad(word) or intent.only_says_what_was_done(word.text, wanted))
    }
    # Calls are found by the names of their arguments.
    if wanted is Wanted.COMMAND and not (said or subject.quoted):
        name, query = "command", any_phrase_query(["command", "cmd"])
    elif wanted is Wanted.CHANGE and said and said <= {"file", "files", "ファイル", "文件"}:
        name, query = "file", any_phrase_query(["file_path", "Begin Patch"])
    else:
        return None
    return Words(terms=(Term(name, query),), clues=(Clue(query),), sentence=name)


def _only_for_ranking(part: Words) -> Words:
    return Words(
        terms=tuple(term._replace(is_needed=False) for term in part.terms),
        clues=tuple(clue._replace(finds=False) for clue in part.clues),
    )


def as_written(question: str) -> Words:
    """For a question that is all filler, such as "to be or not to be": the phrase as a whole."""
    phrase = " ".join(question.split())
    if not phrase:
        return Words()
    if not words(phrase):
        return _of_quotations([phrase])
    query = any_phrase_query(in_either_script(phrase))
    term = Term(phrase, query)
    return Words(terms=(term,), clues=(Clue(query),), literals=(phrase,), sentence=phrase)


def _of_quotations(quoted: list[str]) -> Words:
    clues = tuple(Clue(any_phrase_query(in_either_script(text))) for text in quoted if words(text))
    return Words(clues=clues, quoted=tuple(quoted))


def _of_spaced_word(word: Word, compounds: list[str]) -> Words:
    is_a_name = word.is_subject and not word.written.islower()  # Go did not "went"
    query = any_phrase_query([word.text] if is_a_name else [*forms_of(word.text), *compounds])
    parts = [p for p in words(word.text) if p not in vocabulary.FUNCTION_WORDS and len(p) > 1]
    parts = [] if parts == [word.text] else parts[:MOST_TERMS]
    return Words(
        terms=(Term(word.text, query),),
        clues=(Clue(query), *(Clue(phrase_query(part), _PART_WEIGHT) for part in parts)),
        literals=(word.text,) if re.search(_LOOKS_LIKE_CODE, word.written) else (),
    )


def _of_japanese_word(word: Word) -> Words:
    assert word.forms
    clues = [Clue(word.forms)]
    if word.in_kana:
        clues.append(Clue(word.in_kana, _PART_WEIGHT))
    query = " OR ".join(clue.query for clue in clues)
    return Words(terms=(Term(word.text, query),), clues=tuple(clues))


def _of_japanese_runs(chunks: list[str]) -> Words:
    if not is_japanese("".join(chunks)):
        return Words()
    from lossless.recall.interpret.japanese import runs_of

    unspaced = (part for chunk in chunks for part in split_scripts(fold(chunk))[1::2])
    runs = [run for part in unspaced for run in runs_of(part)][:MOST_TERMS]
    return Words(clues=tuple(Clue(phrase_query(run)) for run in runs))


def _of_unspaced_word(word: Word) -> Words:
    """A long run may be several words, so any of its parts stands for it."""
    from lossless.recall.interpret.chinese import characters_of, parts_of

    def query_for(text: str) -> str:
        return any_phrase_query(in_either_script(text))

    whole = " OR ".join(filter(None, [query_for(word.text), word.forms]))
    parts = list(map(query_for, parts_of(word.text[:MOST_TERMS])))
    characters = tuple(map(query_for, characters_of(word.text[:MOST_TERMS])))
    looser = [*parts, word.in_kana] if word.in_kana else parts
    clues = [Clue(whole), *(Clue(query, _PART_WEIGHT) for query in looser)]
    clues += (Clue(query, _CHARACTER_WEIGHT, finds=False) for query in characters)
    return Words(
        terms=(Term(word.text, " OR ".join([whole, *looser])),),
        clues=tuple(clues),
        literals=(word.text,) if parts else (),
        characters=characters,
    )


def _files(kept: list[Word], wanted: Wanted) -> tuple[str, ...]:
    """What is said to have been edited may be a file even if it does not look like one."""
    files = [word for word in kept if re.search(_LOOKS_LIKE_A_FILE, word.written)]
    if not files and wanted is Wanted.CHANGE and len(kept) <= 3:
        files = [word for word in kept if not intent.only_says_what_was_done(word.text, wanted)]
    return tuple(word.text for word in files)


def _is_light(word: Word, deeds: list[Word]) -> bool:
    return not word.is_subject and (word in deeds or word.text in vocabulary.LIGHT_VERBS)


def _are_side_by_side(first: Word, second: Word) -> bool:
    return 0 <= second.place - first.place <= 1 and not (first.is_unspaced or second.is_unspaced)


def forms_of(word: str) -> list[str]:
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


def _wordings(core: str, subject: Subject) -> tuple[str, ...]:
    """Some line may hold the question, or the core of it, word for word."""
    texts = (core.strip(EDGE_PUNCTUATION), " ".join(subject.chunks).strip(EDGE_PUNCTUATION))
    return tuple(text for text in texts if " " in text.strip())


def _as_a_message(subject: Subject) -> str:
    """Three words or more that ask nothing may be a program's message, however plain they look."""
    message = " ".join(subject.chunks)
    if subject.is_question or subject.quoted or not 3 <= len(subject.chunks) <= MOST_TERMS:
        return ""
    return " ".join(words(message))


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
