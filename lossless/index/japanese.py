"""Japanese words and their forms, by SudachiPy. It loads when Japanese is first met."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

# Starts each token that stands for a form of a word, and alone marks a text as Japanese.
FORM_MARK = "§"
_KANA = "[ぁ-ゖァ-ヺｦ-ﾝ]"
_RUN = "[ぁ-ゟ゠-ヿ々〆ｦ-ﾟ\u3400-\u9fff]{1,2000}"
# The rest of a longer text, such as a file's content, is found by substring alone.
_MAX_CHARS = 20_000
_CONTENT = ("名詞", "動詞", "形容詞", "形状詞", "副詞")
_TO_KATAKANA = {code: code + 0x60 for code in range(0x3041, 0x3097)}
_TO_HIRAGANA = {katakana: hiragana for hiragana, katakana in _TO_KATAKANA.items()}
_in_use = threading.Lock()


class Morpheme(NamedTuple):
    start: int
    end: int
    surface: str
    normalised: str  # the dictionary's spelling, uninflected
    lemma: str  # uninflected, and spelled as here
    reading: str  # in katakana
    kind: str  # the part of speech

    @property
    def inflects(self) -> bool:
        return self.kind in ("動詞", "形容詞")

    def form_tokens(self) -> list[str]:
        """Return what the index holds for it, beside its characters."""
        forms = {self.normalised}
        if self.kind == "名詞":
            forms.add(self.reading)
        tokens = sorted(form_token(form) for form in forms if form and form != self.surface)
        is_in_kana = self.kind == "名詞" and len(self.surface) > 1 and is_kana(self.surface)
        return [*tokens, kana_token(self.surface)] if is_in_kana else tokens


def form_token(form: str) -> str:
    return FORM_MARK + re.sub(r"[\x00-\x7f]", "", form)


def kana_token(reading: str) -> str:
    """Return the token for a noun written in kana, which may be any word that is read so."""
    return FORM_MARK + form_token(katakana(reading))


def is_japanese(text: str) -> bool:
    return not text.isascii() and bool(re.search(_KANA, text))


def is_kana(text: str) -> bool:
    return bool(re.fullmatch(f"(?:{_KANA}|ー)+", text))


def katakana(text: str) -> str:
    return text.translate(_TO_KATAKANA)


def hiragana(text: str) -> str:
    return text.translate(_TO_HIRAGANA)


def content_words(text: str) -> Iterator[Morpheme]:
    """Yield the nouns, verbs, adjectives and adverbs, in order."""
    room = _MAX_CHARS
    for run in re.finditer(_RUN, text):
        yield from _analysed(run[0], run.start())
        room -= len(run[0])
        if room <= 0:
            return


def _analysed(run: str, offset: int) -> list[Morpheme]:
    found = []
    with _in_use:
        for each in _tokenizer().tokenize(run):
            kind = each.part_of_speech()[0]
            if kind in _CONTENT:
                start, end = offset + each.begin(), offset + each.end()
                forms = each.surface(), each.normalized_form(), each.dictionary_form()
                found.append(Morpheme(start, end, *forms, each.reading_form(), kind))
    return found


@cache
def _tokenizer() -> Any:
    from sudachipy import Dictionary

    return Dictionary(dict="small").tokenizer()
