"""Where a question's words stand in a text. It reads the very queries that searched the index."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property, lru_cache
from typing import NamedTuple

from lossless.display import cut, without_colours
from lossless.index import chinese, japanese
from lossless.index.tokens import fold, literal_pattern, phrase_query, word_pattern
from lossless.recall.plan import Clue, Words
from lossless.sqlite import in_memory

# A long text is searched in pieces, and only in the first few that may hold a match.
_PIECE_CHARS = 30_000
_MOST_PIECES = 12
_WITH_ITS_MARKS = re.compile(".[\u0300-\u036f\u3099\u309a\uff9e\uff9f]*", re.DOTALL)


class _Phrase(NamedTuple):
    words: tuple[str, ...]
    clue: Clue


class _Span(NamedTuple):
    start: int
    end: int
    clue: Clue


class Highlighter:
    def __init__(self, words: Words) -> None:
        self._words = words
        self._stems: dict[str, str] = {}

    def spans(self, text: str) -> list[tuple[int, int]]:
        """In order, and never overlapping."""
        merged: list[tuple[int, int]] = []
        for start, end, _ in sorted(self._found(text)):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def parts(self, text: str) -> Iterator[tuple[str, bool]]:
        """The text in pieces, each with whether it is a match."""
        done = 0
        for start, end in self.spans(text):
            yield text[done:start], False
            yield text[start:end], True
            done = end
        yield text[done:], False

    def excerpt(self, text: str, width: int) -> str:
        """The `width` characters that hold the most of the question, with … where text is cut."""
        text = without_colours(text)
        if len(text) <= width:
            return text
        best_worth, best = 0.0, (0, 0)
        for offset in self._likely_pieces(text):
            spans = sorted(self._found(text[offset : offset + _PIECE_CHARS + width]))[:2000]
            for at, first in enumerate(spans):
                reach = first.start + width * 3 // 4
                within = [span for span in spans[at : at + 60] if span.start < reach]
                worth = sum(clue.weight for clue in {span.clue for span in within})
                if worth > best_worth:
                    best_worth, best = worth, (offset + first.start, offset + within[-1].end)
        start = 0 if best[1] <= width else min(best[0] - width // 4, len(text) - width)
        return cut(text, max(start, 0), width)

    @cached_property
    def _phrases(self) -> list[_Phrase]:
        # A quotation is found by its punctuation too, so "C++" does not mark every C.
        quoted = set(map(phrase_query, self._words.quoted))
        clues = [
            *self._words.clues,
            *(p._replace(weight=10 * p.weight) for p in self._words.runs),
        ]
        return [
            _Phrase(tuple(phrase[1:-1].split()), clue)
            for clue in clues
            for phrase in re.findall('"[^"]+"', clue.query)
            if phrase not in quoted
        ]

    def _likely_pieces(self, text: str) -> list[int]:
        offsets = range(0, len(text), _PIECE_CHARS)
        if len(offsets) == 1:
            return [0]
        # An ending may differ, as in "running" and "runs".
        starts = {phrase.words[0][: max(len(phrase.words[0]) - 3, 3)] for phrase in self._phrases}
        starts.update(fold(quotation)[:20] for quotation in self._words.quoted)

        def promise(offset: int) -> int:
            piece = text[offset : offset + _PIECE_CHARS + 100].lower()
            return sum(start in piece for start in starts)

        return sorted(sorted(offsets, key=promise, reverse=True)[:_MOST_PIECES])

    def _found(self, text: str) -> list[_Span]:
        if not (self._phrases or self._words.quoted):
            return []
        folded, starts, ends = _folded(text)
        readings = {folded} if japanese.is_japanese(text) else {folded, chinese.simplified(folded)}
        spans = [
            _Span(starts[span.start], ends[span.end - 1], span.clue)
            for reading in readings
            for span in (*self._of_quotations(reading), *self._of_phrases(reading))
        ]
        spans += self._of_forms(text)
        # Single characters are marked only where nothing better is.
        return [span for span in spans if span.clue.finds] or spans

    def _of_quotations(self, folded: str) -> Iterator[_Span]:
        for quotation in self._words.quoted:
            for spelling in {quotation, chinese.simplified(quotation)}:
                for match in literal_pattern(spelling).finditer(folded):
                    if match[0]:  # a quotation of accents alone folds to nothing
                        yield _Span(*match.span(), Clue(quotation, weight=10))

    def _of_phrases(self, folded: str) -> Iterator[_Span]:
        tokens = list(word_pattern(folded).finditer(folded))
        sought = {word for phrase in self._phrases for word in phrase.words}
        beginnings = {word[:2] for word in sought}
        self._learn_stems(sought | {token[0] for token in tokens if token[0][:2] in beginnings})
        stems = [self._stems.get(token[0], token[0]) for token in tokens]
        by_first_stem: dict[str, list[tuple[list[str], Clue]]] = {}
        for phrase in self._phrases:
            its_stems = [self._stems[word] for word in phrase.words]
            by_first_stem.setdefault(its_stems[0], []).append((its_stems, phrase.clue))
        for at, stem in enumerate(stems):
            for its_stems, clue in by_first_stem.get(stem, ()):
                if stems[at : at + len(its_stems)] == its_stems:
                    yield _Span(tokens[at].start(), tokens[at + len(its_stems) - 1].end(), clue)

    def _of_forms(self, text: str) -> Iterator[_Span]:
        clues = {p.words[0]: p.clue for p in self._phrases if p.words[0][0] == japanese.FORM_MARK}
        if clues and japanese.is_japanese(text):
            for word in japanese.content_words(text):
                for token in clues.keys() & word.form_tokens():
                    yield _Span(word.start, word.end, clues[token])

    def _learn_stems(self, words: set[str]) -> None:
        """From the index's own tokenizer."""
        new = list(words - self._stems.keys())
        if not new:
            return
        self._stems.update(zip(new, new, strict=True))
        with closing(in_memory()) as db:
            db.execute("create virtual table words using fts5(word, tokenize='porter ascii')")
            db.execute("create virtual table stems using fts5vocab(words, instance)")
            db.executemany("insert into words (rowid, word) values (?, ?)", enumerate(new))
            query = "select doc, cast(term as blob) from stems"
            for number, stem in db.execute(query).fetchall():
                self._stems[new[number]] = stem.decode("utf-8", "replace")


def _folded(text: str) -> tuple[str, Sequence[int], Sequence[int]]:
    """The folded text, and where each of its characters starts and ends in the original."""
    if text.isascii():
        return text.lower(), range(len(text)), range(1, len(text) + 1)
    pieces = [(_fold_one(match[0]), match) for match in _WITH_ITS_MARKS.finditer(text)]
    starts = [match.start() for piece, match in pieces for _ in piece]
    ends = [match.end() for piece, match in pieces for _ in piece]
    return "".join(piece for piece, _ in pieces), starts, ends


_fold_one = lru_cache(maxsize=8192)(fold)
