"""The terms of Japanese, Chinese and Korean text, which has no spaces between its words."""

import re
from collections.abc import Iterator
from itertools import pairwise

from lossless.index import chinese, japanese
from lossless.index.japanese import Morpheme, form_token
from lossless.index.tokens import HAN, HANGUL, in_either_script, phrase
from lossless.recall import lexicon
from lossless.recall.query import Term

# What stands before one of these is the subject, whatever else it could be.
_MARKS_A_SUBJECT = "について|に関して|に関する|のこと|の話|の件"
_KOREAN_PARTICLE = "(?<=..)(?:에서|으로|에게|부터|까지|[은는이가을를에의도와과로])$"
_LONGEST_WORD = 4
_MIN_KANA = 4
_UNLISTED_CHARACTER = 2.0

# A term, the spelling by which the lexicon knows it, and whether it stands as the subject.
Found = tuple[Term, str, bool]


def of_japanese(run: str) -> Iterator[Found]:
    for piece in re.finditer(f"(.+?)(?:({_MARKS_A_SUBJECT})|$)", run):
        words = list(japanese.content_words(piece[1]))
        for word in words:
            is_subject = bool(piece[2]) and word.end == len(piece[1])
            yield from ((term, word.normalised, is_subject) for term in _of_a_morpheme(word))
        # Written all in kana, two words may be cut apart wrongly. Together they are no accident.
        for first, second in pairwise(words):
            reading = japanese.hiragana(first.reading + second.reading)
            if len(reading) >= _MIN_KANA and not japanese.is_kana(first.surface):
                rarity = lexicon.rarity(first.surface, "ja")
                yield Term(reading, (phrase(reading),), rarity, "spelling"), first.normalised, False
        # A name in hiragana may come apart into what looks like grammar.
        if (
            piece[2]
            and not words
            and re.fullmatch("(?![こそあど][れの]|なん|なに)[ぁ-ゖー]{2,}", piece[1])
        ):
            yield Term(piece[1], (phrase(piece[1]),), 1), piece[1], True


def _of_a_morpheme(word: Morpheme) -> Iterator[Term]:
    forms, spellings = [word.normalised], [word.normalised]
    is_kana = japanese.is_kana(word.surface)
    if word.inflects:
        # A stem such as し or み stands in countless other words.
        if len(word.surface) > (2 if is_kana else 1):
            spellings.append(word.surface)
        forms += (japanese.hiragana(x.reading) for x in japanese.content_words(word.normalised))
    else:
        spellings.append(word.surface)
        if is_kana and len(word.surface) > 1:
            forms.append(japanese.katakana(word.surface))
        if is_kana and len(word.surface) > 2:
            spellings += [japanese.hiragana(word.surface), japanese.katakana(word.surface)]
    rarity = min(lexicon.rarity(each, "ja") for each in (word.surface, word.lemma, word.normalised))
    if word.kind == "副詞" and is_kana:
        rarity = min(rarity, lexicon.COMMON)
    shown = word.lemma if word.inflects else word.surface
    yield Term(shown, (*dict.fromkeys(map(phrase, spellings)), *map(form_token, forms)), rarity)
    if not (word.inflects or is_kana) and len(word.reading) > 1:
        yield Term(shown, (japanese.kana_token(word.reading),), rarity, "spelling")
    if len(word.surface) > 1:
        yield from _characters(word.surface, "ja")


def of_chinese(run: str, *, may_be_japanese: bool) -> Iterator[Found]:
    """Yield the terms of a Chinese text.

    With `may_be_japanese`, a word in Han characters gets its Japanese forms as well.
    """
    for han, other in re.findall(f"([{HAN}]+)|([^{HAN}]+)", run):
        if other:
            is_korean = re.match(f"[{HANGUL}]", other)
            word = re.sub(_KOREAN_PARTICLE, "", other) if is_korean else other
            yield Term(word, (phrase(word),), lexicon.rarity(word, "ko")), word, False
            continue
        morphemes = list(japanese.content_words(han)) if may_be_japanese else []
        if [each.surface for each in morphemes] == [han]:
            term, *others = _of_a_morpheme(morphemes[0])
            term = term._replace(forms=tuple(dict.fromkeys((*term.forms, *_spellings(han)))))
            yield from ((each, chinese.simplified(han), False) for each in (term, *others))
            continue
        words = list(_segmented(han))
        for before, word in pairwise(["", *words]):
            key = word if word in lexicon.frequencies("zh") else chinese.simplified(word)
            term = Term(word, _spellings(word), lexicon.rarity(key, "zh"))
            is_subject = chinese.simplified(before) in ("关于", "有关")
            characters = _characters(word, "zh") if len(word) > 1 else ()
            yield from ((each, key, is_subject) for each in (term, *characters))


def _spellings(word: str) -> tuple[str, ...]:
    return tuple(map(phrase, in_either_script(word)))


def _characters(word: str, language: str) -> Iterator[Term]:
    for each in re.findall(f"[{HAN}]", word):
        key = chinese.simplified(each) if language == "zh" else each
        yield Term(each, tuple({each: 0, key: 0}), lexicon.rarity(key, language), "character")


def _segmented(run: str) -> list[str]:
    """Return the likeliest words, by their frequencies."""
    listed, plain = lexicon.frequencies("zh"), chinese.simplified(run)
    best: list[tuple[float, list[str]]] = [(0, [])]
    for end in range(1, len(run) + 1):
        choices = []
        for start in range(max(end - _LONGEST_WORD, 0), end):
            word = plain[start:end]
            is_known = word in lexicon.ASKING or word in lexicon.OVERVIEW or end - start == 1
            unlisted = listed.get(run[start:end], _UNLISTED_CHARACTER if is_known else 0)
            if zipf := listed.get(word, unlisted):
                choices.append((best[start][0] + zipf - 9, [*best[start][1], run[start:end]]))
        best.append(max(choices))
    return best[-1][1]
