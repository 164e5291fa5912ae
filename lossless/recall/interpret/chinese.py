"""The terms of Chinese and Korean text, found without a dictionary.

On written Chinese, phrases of characters find more than a segmenter's words do.
"""

import re
from collections.abc import Iterator

from lossless.index.tokens import HAN, HANGUL
from lossless.recall.interpret import vocabulary
from lossless.when.language import any_of

_RUN = re.compile(f"([{HAN}]+)|([{HANGUL}]+)|[^{HAN}{HANGUL}]+")
_FILLER = re.compile(f"({any_of(vocabulary.CHINESE_KEPT)})|{any_of(vocabulary.CHINESE_FILLER)}")


def terms_of(text: str) -> Iterator[str]:
    for run in _RUN.finditer(_FILLER.sub(lambda match: match[1] or "、", text)):
        han, hangul = run.groups()
        if han:
            term = _without_grammar(han)
        elif hangul:
            term = _without_particle(hangul)
        else:
            term = run[0].strip("、")
        if term:
            yield term


def parts_of(term: str) -> list[str]:
    """Pieces of a long term that may be words of their own."""
    if re.fullmatch(f"[{HAN}]+", term):
        pairs = (term[at : at + 2] for at in range(len(term) - 1))
        return [p for p in pairs if p.strip(vocabulary.CHINESE_GRAMMAR)] if len(term) > 2 else []
    return [term[at : at + 2] for at in range(len(term) - 1)] if len(term) > 3 else []


def characters_of(term: str) -> list[str]:
    if len(term) < 2 or not re.fullmatch(f"[{HAN}]+", term):
        return []
    return [character for character in term if character not in vocabulary.CHINESE_GRAMMAR]


def _without_grammar(run: str) -> str:
    """Grammar characters also stand in words, as in 小说, so they go only if no subject is left."""
    core = run.strip(vocabulary.CHINESE_GRAMMAR)
    return core if not core or core in vocabulary.BROAD_WORDS else run


def _without_particle(word: str) -> str:
    endings = (particle for particle in vocabulary.KOREAN_PARTICLES if word.endswith(particle))
    stem = word.removesuffix(max(endings, key=len, default=""))
    return stem if len(stem) > 1 else word
