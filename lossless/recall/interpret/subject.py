"""What a question is about, once its filler and the names of its speakers are set aside."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from lossless.index.tokens import fold
from lossless.recall.interpret import vocabulary
from lossless.recall.interpret.splitting import Word, words_of
from lossless.when.text import QUOTED

_OWN_SPEECH = (
    r"\b(i|you) (?:\w+ )?(?:say|said|ask|tell|told|mention|suggest|recommend|propose|write|wrote)"
)
_ASKS_WHEN = (
    r"^\W*(?:when|how long ago|wh(?:at|ich) (?:day|date|month|year))\b"
    r"|いつ(?![もか])|何日|什[么麼][时時]候|哪天|[几幾][号號]"
)
_DETERMINERS = ("the", "a", "an", "my", "our", "your", "those", "these")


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


def find(question: str, speakers: Mapping[str, str], *, may_be_japanese: bool = False) -> Subject:
    """`speakers` gives each actor's role. A speaker's name picks lines; it is not a term."""
    quotations = (match[0][1:-1].strip() for match in QUOTED.finditer(question))
    quoted = list(filter(None, quotations))
    unquoted = QUOTED.sub(" ", question)
    chunks = unquoted.split()
    every_word = list(words_of(chunks, may_be_japanese=may_be_japanese))
    named, found = _take_speakers(_with_subjects_marked(every_word, chunks), speakers)
    is_question = "?" in unquoted or any(w.text in vocabulary.QUESTION_WORDS for w in found)
    content = [w for w in found if w.is_subject or w.text not in vocabulary.FUNCTION_WORDS]
    topical = [w for w in content if w.is_subject or w.text not in vocabulary.TALK_WORDS]
    # A bare "logs" is a search for that word, and "show me the logs" is not.
    is_bare_search = unquoted.isascii() and not is_question and topical and found == topical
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
        asks_when=bool(re.search(_ASKS_WHEN, unquoted.lower())),
        is_question=is_question or "？" in unquoted,
        is_about_talk=content != topical,
        is_broad=all(map(is_broad, topical)) and not (quoted or is_bare_search),
    )


def is_broad(word: Word) -> bool:
    """Such as "decide", which says what kind of talk is meant and not what it was about."""
    return not word.is_subject and (word.dictionary_form or word.text) in vocabulary.BROAD_WORDS


def _with_subjects_marked(words: list[Word], chunks: list[str]) -> list[Word]:
    """In "what did we say about the logs" or "did we pick Go", an everyday word is the subject."""
    marked = list(words)
    for at, word in enumerate(words[1:], 1):
        is_capitalised = word.written.istitle() and not words[at - 1].written.istitle()
        opens_a_sentence = word.place > 0 and chunks[word.place - 1][-1] in ".?!"
        if is_capitalised and not opens_a_sentence and word.text in vocabulary.BROAD_WORDS:
            marked[at] = word._replace(is_subject=True)
    abouts = [at for at, word in enumerate(words) if word.text in ("about", "regarding")]
    if not abouts:
        return marked
    start = abouts[-1] + 1
    # "Tell me about the conversation" asks for all of it.
    is_request = words[max(start - 2, 0)].text in ("me", "us", "about")
    has_determiner = start < len(words) and words[start].text in _DETERMINERS
    phrase = range(start + 1 if has_determiner else start, len(words))
    # A time phrase that was taken out may leave its "on" or "in" behind.
    while phrase and words[phrase[-1]].written in vocabulary.PREPOSITIONS:
        phrase = phrase[:-1]
    if len(phrase) == 1 or (len(phrase) == 2 and _is_noun(words[phrase[0]], has_determiner=False)):
        for at in phrase:
            is_all_of_it = is_request and words[at].text in vocabulary.WORDS_FOR_A_WHOLE_TALK
            if _is_noun(words[at], has_determiner=has_determiner) and not is_all_of_it:
                # A speaker's name is the subject only if it is all of it.
                is_subject = len(phrase) == 1 or words[at].written.islower()
                marked[at] = words[at]._replace(is_subject=is_subject or marked[at].is_subject)
    return marked


def _is_noun(word: Word, *, has_determiner: bool) -> bool:
    if word.text in ("thing", "things", "stuff", "i"):
        return False
    if word.text in vocabulary.FUNCTION_WORDS:
        return has_determiner or not word.written.islower()  # "the will", "IT"
    return True


def _take_speakers(found: list[Word], speakers: Mapping[str, str]) -> tuple[list[str], list[Word]]:
    """The actors that are named, and the other words."""
    asked = {word.text for word in found if not word.is_subject} - vocabulary.FUNCTION_WORDS
    named, names = [], set()
    for actor, role in speakers.items():
        whole_name = fold(actor)
        is_named = not asked.isdisjoint([whole_name, *whole_name.split()[:1]])
        if is_named and actor != role:  # "user" and "assistant" are everyday words
            named.append(actor)
            names.update([whole_name, *whole_name.split()])
    return named, [word for word in found if word.is_subject or word.text not in names]


def _implied_speakers(question: str, speakers: Mapping[str, str]) -> list[str]:
    """By "what did I say" or "what did you suggest"."""
    pronoun = re.search(_OWN_SPEECH, question.lower())
    if not pronoun:
        return []
    role = "user" if pronoun[1] == "i" else "assistant"
    return [actor for actor in speakers if speakers[actor] == role]
