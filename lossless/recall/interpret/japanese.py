"""The terms of Japanese text, each with the queries that find its other forms."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lossless.index import japanese
from lossless.index.japanese import Morpheme, form_token
from lossless.index.tokens import any_phrase_query, phrase_query
from lossless.recall.interpret import vocabulary

# What stands before one of these is the subject, whatever else it could be.
_MARKS_A_SUBJECT = "について|に関して|に関する|のこと|の話|の件"
_PARTICLES_AT_THE_END = "(?:って|とか|から|まで|[はがをにへとでのもや])+$"


class JapaneseTerm(NamedTuple):
    text: str
    query: str
    dictionary_form: str
    in_kana: str | None = None  # a query for its reading, which may as well be another word
    is_subject: bool = False


def terms_of(text: str) -> Iterator[JapaneseTerm]:
    """For a run of unspaced text."""
    for piece in re.finditer(f"(.*?)(?:({_MARKS_A_SUBJECT})|{vocabulary.JAPANESE_FRAMES}|$)", text):
        words = list(japanese.content_words(piece[1]))
        subject = words[-1] if piece[2] and words and words[-1].end == len(piece[1]) else None
        terms = [
            _term(word)._replace(is_subject=word is subject)
            for word in words
            if not _is_filler(word, is_subject=word is subject)
        ]
        # A name in hiragana may come apart into what looks like grammar.
        name = re.search("[ぁ-ゖー]{2,}$", piece[1]) if piece[2] and not subject else None
        if (
            name
            and not words
            and not re.search("(?:[こそあど][れの]|なん|なに|だれ|いつ)$", name[0])
        ):
            terms.append(JapaneseTerm(name[0], phrase_query(name[0]), name[0], is_subject=True))
        yield from terms


def runs_of(text: str) -> list[str]:
    """The text between its frames. A line that holds one is found, however it splits."""
    pieces = re.split(f"{_MARKS_A_SUBJECT}|{vocabulary.JAPANESE_FRAMES}", text)
    runs = (re.sub(_PARTICLES_AT_THE_END, "", piece[:60]) for piece in pieces)
    return [run for run in runs if len(run) > 2 and any(terms_of(run))]


def as_one_word(text: str) -> JapaneseTerm | None:
    """For Han characters alone, which may be Japanese or Chinese."""
    words = list(japanese.content_words(text))
    return _term(words[0]) if len(words) == 1 and words[0].surface == text else None


def _is_filler(word: Morpheme, *, is_subject: bool) -> bool:
    if word.kind == "副詞" and japanese.hiragana(word.surface) == word.surface:
        return not is_subject
    if word.normalised in vocabulary.JAPANESE_TALK_WORDS:
        return not (is_subject and word.kind == "名詞")
    return word.normalised in vocabulary.JAPANESE_FUNCTION_WORDS


def _term(word: Morpheme) -> JapaneseTerm:
    forms, spellings, in_kana = [word.normalised], [word.normalised], None
    if word.inflects:
        # A stem such as し or み stands in countless other words.
        if len(word.surface) > 2 or not japanese.is_kana(word.surface):
            spellings.append(word.surface if len(word.surface) > 1 else word.normalised)
        dictionary_entries = japanese.content_words(word.normalised)
        forms += (japanese.hiragana(entry.reading) for entry in dictionary_entries)
    elif japanese.is_kana(word.surface):
        spellings.append(word.surface)
        if len(word.surface) > 1:
            forms.append(japanese.katakana(word.surface))
        if len(word.surface) > 2:
            spellings += [japanese.hiragana(word.surface), japanese.katakana(word.surface)]
    else:
        spellings.append(word.surface)
        # ほん is in ほんと, but few words but 風邪 hold かぜ and take two characters to write.
        if len(word.reading) + len(word.surface) > 3:
            in_kana = any_phrase_query([japanese.hiragana(word.reading), word.reading])
    tokens = [f'"{form_token(form)}"' for form in dict.fromkeys(forms)]
    query = " OR ".join([any_phrase_query(spellings), *tokens])
    shown = (
        word.normalised if word.inflects and word.surface[0] == word.normalised[0] else word.surface
    )
    return JapaneseTerm(shown, query, word.normalised, in_kana)
