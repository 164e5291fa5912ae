"""Where a question's terms stand in a text, by the index's own rules."""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property

from lossless.display import cut
from lossless.index.tokens import fold, literal_pattern, phrase_query
from lossless.recall.plan import Words
from lossless.sqlite import in_memory

_WORD = re.compile("[a-z0-9]+")


class Highlighter:
    def __init__(self, words: Words) -> None:
        spellings = [spelling for term in words.terms for spelling in term.spellings]
        self._phrases = [text for text in (*words.quoted, *spellings) if fold(text).strip()]
        self._query = " OR ".join(map(phrase_query, filter(_WORD.fullmatch, spellings)))

    @cached_property
    def _literals(self) -> list[re.Pattern[str]]:
        return list(map(literal_pattern, self._phrases))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """In order, and never overlapping."""
        if not self._literals:
            return []
        if text.isascii():
            folded, origins = text.lower(), list(range(len(text)))
        else:
            pieces = [fold(char) for char in text]
            folded, origins = "".join(pieces), [at for at, p in enumerate(pieces) for _ in p]
        found = [match.span() for pattern in self._literals for match in pattern.finditer(folded)]
        same_stem = self._same_stem(set(_WORD.findall(folded)))
        found += (match.span() for match in _WORD.finditer(folded) if match[0] in same_stem)
        spans: list[tuple[int, int]] = []
        for first, last in sorted(found):
            start, end = origins[first], origins[last - 1] + 1
            if spans and start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

    def parts(self, text: str) -> Iterator[tuple[str, bool]]:
        """The text in pieces, each with whether it is a match."""
        done = 0
        for start, end in self.spans(text):
            yield text[done:start], False
            yield text[start:end], True
            done = end
        yield text[done:], False

    def excerpt(self, text: str, width: int) -> str:
        """At most `width` characters that hold the first match, with … where text is cut."""
        if len(text) <= width:
            return text
        spans = self.spans(text[:200_000])
        start = 0
        if spans and spans[0][1] >= width:
            start = min(spans[0][0] - width // 4, len(text) - width)
        return cut(text, start, width)

    def _same_stem(self, candidates: set[str]) -> set[str]:
        if not self._query:
            return set()
        with closing(in_memory()) as db:
            db.execute("create virtual table stems using fts5(word, tokenize='porter ascii')")
            db.executemany("insert into stems values (?)", zip(candidates))
            return {word for (word,) in db.execute("select word from stems(?)", (self._query,))}
