"""The question in one spelling, with a way back to the original."""

import re
import unicodedata
from collections.abc import Callable

QUOTED = re.compile(r'["“＂]([^"“”＂]*)["”＂]|「([^「」]*)」|『([^『』]*)』')
MASK = "\0"  # stands for each character of a quotation


class Text:
    def __init__(self, original: str) -> None:
        self.original = original
        plain = original.replace(MASK, " ")
        pieces = (
            list(plain.lower())
            if plain.isascii()
            else [unicodedata.normalize("NFKC", c).lower() for c in plain]
        )
        for quote in QUOTED.finditer(original):
            pieces[slice(*quote.span())] = [MASK] * len(quote[0])
        self.value = "".join(pieces).replace("’", "'")
        self._spans = [(at, at + 1) for at, piece in enumerate(pieces) for _ in piece]
        self.rewrite(r"\s{2,}|[^\S ]", lambda match: " ")

    def rewrite(self, pattern: str, replacement: Callable[[re.Match[str]], str]) -> None:
        parts, spans, done = [], [], 0
        for match in re.finditer(pattern, self.value):
            new = replacement(match)
            if new != match[0]:
                parts += [self.value[done : match.start()], new]
                spans += self._spans[done : match.start()]
                spans += [self.origin(*match.span())] * len(new)
                done = match.end()
        if parts:
            self.value = "".join(parts) + self.value[done:]
            self._spans = spans + self._spans[done:]

    def origin(self, start: int, end: int) -> tuple[int, int]:
        return self._spans[start][0], self._spans[end - 1][1]

    def as_written(self, start: int, end: int) -> str:
        return self.original[slice(*self.origin(start, end))]
