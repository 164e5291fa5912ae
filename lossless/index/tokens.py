"""How text becomes words, the same for the index and for questions.

FTS5's `porter ascii` tokenizer splits and stems. What it cannot do is done here first: folding
case, accents and width, and making each character of an unspaced script a word of its own. A
word in those scripts is then a phrase query, which finds it at any length and needs no dictionary.

After a text's own words come those by which other spellings find it: the forms of its Japanese
words, its traditional Chinese once more in simplified characters, and the parts of its identifiers.
"""

import os
import re
import unicodedata
import zlib
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import filterfalse

from lossless.display import without_colours
from lossless.index import chinese, japanese

HAN = "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
HIRAGANA = "\u3041-\u309f"
KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff"
HANGUL = "\uac00-\ud7a3"
_THAI_LAO_KHMER = "\u0e00-\u0eff\u1780-\u17ff"
UNSPACED = HAN + HIRAGANA + KATAKANA + HANGUL + _THAI_LAO_KHMER
# No query holds this token, so no phrase reaches across it.
_NO_WORD = "¦"
_LONGEST_NAME = 64
_LETTERS_AND_DIGITS = bytes(
    code if code < 128 and chr(code).isalnum() else 32 for code in range(256)
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_ASCII_WORD = re.compile("[a-z0-9]+")


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    # Compiled late: wide character classes take milliseconds, and ASCII needs neither.
    accents = re.compile("[\u0300-\u036f\ufe00-\ufe0f\u00ad\u200b-\u200d]")
    return accents, re.compile(rf"[^\W_{UNSPACED}]+|[^\W_]")


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _patterns()[0].sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold().replace("’", "'")


def word_pattern(text: str) -> re.Pattern[str]:
    """Return the pattern that finds the words in this text, once it is folded."""
    return _ASCII_WORD if text.isascii() else _patterns()[1]


def words(text: str) -> list[str]:
    return word_pattern(text).findall(fold(text))


def identifier_parts(text: str) -> str:
    """Return the words inside a text's identifiers, such as `checkout` in `totalForCheckout`."""
    tokens = set(text.encode(errors="ignore").translate(_LETTERS_AND_DIGITS).split())
    return " ".join(sorted(filter(None, map(_parts_of, filterfalse(bytes.islower, tokens)))))


@lru_cache(maxsize=50_000)
def _parts_of(token: bytes) -> str:
    parts = (
        re.findall(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", token) if len(token) <= _LONGEST_NAME else []
    )
    # Random letters, as in a key or base64, fall into short pieces.
    is_a_name = len(parts) > 1 and sum(map(len, parts)) >= 3 * len(parts) - 1
    return b" ".join(parts).lower().decode() if is_a_name else ""


def indexable(text: str) -> str:
    text = without_colours(text)
    parts = identifier_parts(text)
    return f"{_with_other_forms(text)} {_NO_WORD} {parts}" if parts else _with_other_forms(text)


def _with_other_forms(text: str) -> str:
    if text.isascii():
        return text.replace("\0", " ")
    own = plain(text)
    if japanese.is_japanese(text):
        forms = {token for word in japanese.content_words(text) for token in word.form_tokens()}
        return " ".join([own, japanese.FORM_MARK, *sorted(forms)])
    simplified = chinese.simplified(own)
    return own if simplified == own else f"{own} {_NO_WORD} {simplified}"


def plain(text: str) -> str:
    """Return the text's own words alone, which takes no dictionary."""
    # FTS5 splits ASCII itself, and most of a tool's output is that.
    return _NOT_ASCII.sub(lambda run: _spaced(run[0]), fold(text)).replace("\0", " ")


@lru_cache(maxsize=256)
def _spaced(run: str) -> str:
    # The letters around it keep a word such as "größe" in one piece.
    return " ".join(_patterns()[1].findall(f"a{run}a"))[1:-1]


@cache
def dictionaries() -> int:
    """Return a checksum of the tokenizers' versions. Deleting a row takes the same tokens."""
    spec = find_spec("sudachipy")
    folder = os.path.dirname(os.path.dirname(spec.origin)) if spec and spec.origin else None
    names = (name.lower() for name in os.listdir(folder)) if folder else ()
    versions = sorted(name for name in names if re.match(r"(sudachi|opencc).*-\d", name))
    return zlib.crc32(" ".join(versions).encode()) >> 1


def phrase(text: str) -> str:
    """Return a text's tokens in a row, which is one form to look for."""
    return " ".join(words(text))


def any_of(forms: Iterable[str]) -> str:
    """Return an FTS5 query for any of these phrases. One that ends in "*" is a token's start."""
    return " OR ".join(
        f'"{x[:-1]}"*' if x.endswith("*") else f'"{x}"' for x in dict.fromkeys(forms)
    )


def in_either_script(text: str) -> list[str]:
    """Return the text and, if it may be Chinese, its simplified form."""
    if text.isascii() or japanese.is_japanese(text):
        return [text]
    return list(dict.fromkeys([text, chinese.simplified(text)]))


@lru_cache(maxsize=64)
def literal_pattern(phrase: str) -> re.Pattern[str]:
    """Return a pattern for the phrase in folded text, with punctuation, as whole words."""
    folded = fold(phrase).strip()
    pieces = list(map(re.escape, folded.split()))
    if _ASCII_WORD.match(folded):
        # Looking back from after the first piece lets the search skip ahead to it.
        pieces[0] = f"{pieces[0]}(?<![a-z0-9]{pieces[0]})"
    body = r"\s+".join(pieces)
    if _ASCII_WORD.match(folded[-1:]):
        body = f"{body}(?![a-z0-9])"
    return re.compile(body)


def contains_literally(folded_text: str, phrase: str) -> bool:
    """Return whether the text contains the phrase, in traditional or simplified characters."""
    if not (phrase.isascii() or japanese.is_japanese(phrase) or japanese.is_japanese(folded_text)):
        folded_text, phrase = chinese.simplified(folded_text), chinese.simplified(phrase)
    # The plain search comes first, since it is far quicker than compiling the pattern.
    if not all(piece in folded_text for piece in _pieces_of(phrase)):
        return False
    return bool(literal_pattern(phrase).search(folded_text))


@lru_cache(maxsize=64)
def _pieces_of(phrase: str) -> list[str]:
    return sorted(set(fold(phrase).split()), key=len, reverse=True)
