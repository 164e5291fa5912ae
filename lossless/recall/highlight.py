"""Where a question's words stand in a text. It reads the very forms that searched the index."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property, lru_cache
from typing import NamedTuple

from lossless.display import cut, without_colours
from lossless.index import chinese, japanese, passages
from lossless.index.tokens import fold, identifier_parts, literal_pattern, word_pattern
from lossless.recall.query import Query, Term
from lossless.store.record import well_formed
from lossless.store.sqlite import in_memory

# A long text is searched in pieces, and only in the first few that may hold a match.
_PIECE_CHARS = 30_000
_MAX_PIECES = 12
_PART = (
    r"(?<=[a-zA-Z0-9])[A-Z][a-z]+|(?<=[a-z0-9])[A-Z]{2,}(?![a-z])"
    r"|[A-Z]?[a-z]+(?=[A-Z])|[A-Z]{2,}(?=[A-Z][a-z])"
)
_SENTENCE_END = r"[.!?](?=\s)|[。！？]|\n"
_WITH_ITS_MARKS = re.compile(".[\u0300-\u036f\u3099\u309a\uff9e\uff9f]*", re.DOTALL)


class _Phrase(NamedTuple):
    words: tuple[str, ...]
    term: Term


class _Span(NamedTuple):
    start: int
    end: int
    term: Term


class Highlighter:
    def __init__(self, query: Query, passages: Mapping[int, tuple[int, int]] | None = None) -> None:
        """`passages` has, by a line's id, the start and end of the passage that matched."""
        self._query = query
        self._passages = passages or {}
        self._stems: dict[str, str] = {}

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Return the matches in order, never overlapping."""
        merged: list[tuple[int, int]] = []
        for start, end, _ in sorted(self._found(text)):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def parts(self, text: str) -> Iterator[tuple[str, bool]]:
        """Yield the text in pieces, each with whether it is a match."""
        done = 0
        for start, end in self.spans(text):
            yield text[done:start], False
            yield text[start:end], True
            done = end
        yield text[done:], False

    def excerpt(self, line: int, text: str, width: int) -> str:
        """Return up to `width` characters of a line: what matched, and … at each cut."""
        start, end = 0, len(text)
        if line in self._passages and not (self._query.quoted or self._query.runs):
            start, end = _whole_passages(text, sum(self._passages[line]) // 2, width)
        start, end = (len(without_colours(text[:at])) for at in (start, end))
        text = without_colours(text)
        if len(text) <= width:
            return text
        if end - start > width:
            first, last = self._around_the_words(text[start:end], width)
            start, end = start + first, start + last
        return cut(text, start, end - start)

    def _around_the_words(self, text: str, width: int) -> tuple[int, int]:
        """Return the start and end of the stretch that has the most of the question."""
        best_worth, best = 0.0, (0, 0)
        for offset in self._likely_pieces(text):
            spans = sorted(self._found(text[offset : offset + _PIECE_CHARS + width]))[:2000]
            for at, first in enumerate(spans):
                reach = first.start + width * 3 // 4
                within = [span for span in spans[at : at + 60] if span.start < reach]
                worth = sum(term.rarity for term in {span.term for span in within})
                if worth > best_worth:
                    best_worth, best = worth, (offset + first.start, offset + within[-1].end)
        start = 0 if best[1] <= width else min(best[0] - width // 4, len(text) - width)
        start, end = max(start, 0), max(start, 0) + width
        # It begins and ends with a sentence, or else a word, if that keeps the match and the width.
        sentences, words = (
            [
                start + x.end()
                for x in re.finditer(pattern, text[start : end + 1])
                if x.end() <= width
            ]
            for pattern in (_SENTENCE_END, r"(?=\s)")
        )
        if start:
            start = next((at for at in (*sentences, *words) if at <= best[0]), start)
        if end < len(text):
            least = max(best[1], start + width // 2)
            end = next((at for at in reversed([*words, *sentences]) if at >= least), end)
        return start, end

    @cached_property
    def _phrases(self) -> list[_Phrase]:
        runs = (each._replace(rarity=10 * each.rarity) for each in self._query.runs)
        terms = [term for term in (*self._query.terms, *runs) if term.kind != "light"]
        return [_Phrase(tuple(form.split()), term) for term in terms for form in term.forms if form]

    def _likely_pieces(self, text: str) -> list[int]:
        offsets = range(0, len(text), _PIECE_CHARS)
        if len(offsets) == 1:
            return [0]
        # An ending may differ, as in "running" and "runs".
        starts = {phrase.words[0][: max(len(phrase.words[0]) - 3, 3)] for phrase in self._phrases}
        starts.update(fold(quotation)[:20] for quotation in self._query.quoted)

        def promise(offset: int) -> int:
            piece = text[offset : offset + _PIECE_CHARS + 100].lower()
            return sum(start in piece for start in starts)

        return sorted(sorted(offsets, key=promise, reverse=True)[:_MAX_PIECES])

    def _found(self, text: str) -> list[_Span]:
        if not (self._phrases or self._query.quoted):
            return []
        folded, starts, ends = _folded(text)
        readings = {folded} if japanese.is_japanese(text) else {folded, chinese.simplified(folded)}
        spans = [
            _Span(starts[span.start], ends[span.end - 1], span.term)
            for reading in readings
            for span in (*self._of_quotations(reading), *self._of_phrases(reading))
        ]
        spans += [*self._of_forms(text), *self._of_parts(text)]
        # Single characters are marked only where nothing better is.
        return [span for span in spans if span.term.finds] or spans

    def _of_quotations(self, folded: str) -> Iterator[_Span]:
        for quotation in self._query.quoted:
            for spelling in {quotation, chinese.simplified(quotation)}:
                for match in literal_pattern(spelling).finditer(folded):
                    if match[0]:  # a quotation of accents alone folds to nothing
                        yield _Span(*match.span(), Term(quotation, (), 10))

    def _of_phrases(self, folded: str) -> Iterator[_Span]:
        tokens = list(word_pattern(folded).finditer(folded))
        wanted = {word for phrase in self._phrases for word in phrase.words}
        beginnings = {word[:2] for word in wanted}
        self._learn_stems(wanted | {token[0] for token in tokens if token[0][:2] in beginnings})
        stems = [self._stems.get(token[0], token[0]) for token in tokens]
        by_first_stem: dict[str, list[tuple[list[str], Term]]] = {}
        for phrase in self._phrases:
            its_stems = [self._stems[word] for word in phrase.words]
            by_first_stem.setdefault(its_stems[0], []).append((its_stems, phrase.term))
        for at, stem in enumerate(stems):
            for its_stems, term in by_first_stem.get(stem, ()):
                if stems[at : at + len(its_stems)] == its_stems:
                    yield _Span(tokens[at].start(), tokens[at + len(its_stems) - 1].end(), term)

    def _of_forms(self, text: str) -> Iterator[_Span]:
        terms = {p.words[0]: p.term for p in self._phrases if p.words[0][0] == japanese.FORM_MARK}
        if terms and japanese.is_japanese(text):
            for word in japanese.content_words(text):
                for token in terms.keys() & word.form_tokens():
                    yield _Span(word.start, word.end, terms[token])

    def _of_parts(self, text: str) -> Iterator[_Span]:
        """Yield the matches inside an identifier, and at the start of a hash."""
        single = {each.words[0]: each.term for each in self._phrases if len(each.words) == 1}
        for start in (word for word in single if word.endswith("*")):
            for found in re.finditer(rf"(?i)\b{start[:-1]}\w*", text):
                yield _Span(*found.span(), single[start])
        parts = list(re.finditer(_PART, text)) if identifier_parts(text) else []
        self._learn_stems({part[0].lower() for part in parts} | single.keys())
        by_stem = {self._stems[word]: term for word, term in single.items()}
        for part in parts:
            if term := by_stem.get(self._stems[part[0].lower()]):
                yield _Span(*part.span(), term)

    def _learn_stems(self, words: set[str]) -> None:
        """Look up the stems with the index's own tokenizer."""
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


def _whole_passages(text: str, at: int, width: int) -> tuple[int, int]:
    """Return the span of the passage at this place, with the neighbours that fit beside it.

    The passages are found anew, since masking moves the text.
    """
    spans = list(passages.spans(well_formed(text[: at + 2 * width + passages.MAX_BYTES])))
    own = max(number for number, (start, _) in enumerate(spans) if start <= at)
    start, end = spans[own]
    end = max([end, *(last for _, last in spans[own:] if last - start <= width)])
    return min([start, *(first for first, _ in spans[:own] if end - first <= width)]), end


def _folded(text: str) -> tuple[str, Sequence[int], Sequence[int]]:
    """Return the folded text, and where each of its characters starts and ends in the original."""
    if text.isascii():
        return text.lower(), range(len(text)), range(1, len(text) + 1)
    pieces = [(_fold_one(match[0]), match) for match in _WITH_ITS_MARKS.finditer(text)]
    starts = [match.start() for piece, match in pieces for _ in piece]
    ends = [match.end() for piece, match in pieces for _ in piece]
    return "".join(piece for piece, _ in pieces), starts, ends


_fold_one = lru_cache(maxsize=8192)(fold)
