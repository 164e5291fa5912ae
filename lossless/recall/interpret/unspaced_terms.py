"""The terms of Japanese, Chinese and Korean text, found without a dictionary."""

import re
from collections.abc import Iterator

from lossless.index.tokens import HAN, HANGUL, HIRAGANA, KATAKANA, UNSPACED
from lossless.recall.interpret import vocabulary as words
from lossless.when.language import any_of

_RUN = re.compile(
    f"([{HAN}]+)|([{HIRAGANA}]+)|([{HANGUL}]+)|[{KATAKANA}]+|[^{HAN}{HIRAGANA}{HANGUL}{KATAKANA}]+"
)
_SPLIT = re.compile(f"([{UNSPACED}]+)")
_KANA = re.compile(f"[{HIRAGANA}{KATAKANA}]")
_HAN = re.compile(f"[{HAN}]+")
_CHINESE = re.compile(
    f"({any_of(tuple(words.CHINESE_KEPT))})|{any_of(tuple(words.CHINESE_FILLER))}"
)
_KANA_FILLER = re.compile(any_of([word for word in words.JAPANESE_FILLER if _KANA.search(word)]))
_GRAMMAR = any_of(tuple(words.JAPANESE_GRAMMAR))
_ENDING = re.compile(
    f"(?:[{words.JAPANESE_PARTICLES}]|って|した|して|です|ます|こと|から|まで|っけ|か)+$"
)


def split_scripts(text: str) -> list[str]:
    """Spaced text at the even places, unspaced text at the odd."""
    return _SPLIT.split(text)


def is_japanese(text: str) -> bool:
    return bool(_KANA.search(text))


def terms_of(text: str, *, japanese: bool) -> Iterator[str]:
    if japanese:
        text = _KANA_FILLER.sub("、", text)
    elif text not in words.JAPANESE_FILLER:
        text = _CHINESE.sub(lambda match: match[1] or "、", text)
    for run in _RUN.finditer(text):
        han, hiragana, hangul = run.groups()
        if han:
            term = (
                _kanji_term(han) if japanese or han in words.JAPANESE_FILLER else _hanzi_term(han)
            )
        elif hiragana:
            term = _hiragana_term(hiragana, follows_word=run.start() > 0)
        elif hangul:
            endings = (p for p in words.KOREAN_PARTICLES if hangul.endswith(p))
            stem = hangul.removesuffix(max(endings, key=len, default=""))
            term = stem if len(stem) > 1 else hangul
        else:
            term = run[0].strip("、")
        if term:
            yield term


def _kanji_term(run: str) -> str:
    run = run.lstrip("何")
    return "" if run in words.JAPANESE_FILLER else run


def _hanzi_term(run: str) -> str:
    """Grammar characters also stand in words, as in 小说, so they go only if no subject is left."""
    core = run.strip(words.CHINESE_GRAMMAR)
    return core if not core or core in words.BROAD_WORDS else run


def _hiragana_term(run: str, *, follows_word: bool) -> str:
    """Most hiragana is grammar, but a noun such as うどん may stand between particles."""
    if follows_word and run[0] not in words.JAPANESE_PARTICLES:
        return ""  # the ending of the word before
    core = _ENDING.sub("", run[follows_word:][:40])
    if core == run:
        return run * (len(run) > 1 and run not in words.JAPANESE_GRAMMAR)
    return core if len(core) > 1 and re.sub(_GRAMMAR, "", core) else ""


def pieces_of(term: str) -> tuple[list[str], list[str]]:
    """Parts that may be words of their own, and the single characters."""
    if _HAN.fullmatch(term):
        pairs = [term[at : at + 2] for at in range(len(term) - 1)]
        pairs = [pair for pair in pairs if pair.strip(words.CHINESE_GRAMMAR)]
        return pairs * (len(term) > 2), [c for c in term if c not in words.CHINESE_GRAMMAR] * (
            len(term) > 1
        )
    size = 4 if _KANA.match(term) else 2
    return [term[at : at + size] for at in range(len(term) - size + 1)] * (len(term) > size + 1), []
