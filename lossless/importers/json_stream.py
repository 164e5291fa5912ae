"""The objects of a JSON array, one at a time, however large the file.

The standard library's decoder parses each object out of a moving window. Event parsers such as
yajl replace lone surrogates, cannot give back an object's own bytes, and end at the first error.
"""

import json
import re
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from itertools import islice
from typing import IO, Any, NamedTuple

from lossless import limits
from lossless.errors import BadInput
from lossless.importers.source import (
    HEAD_BYTES,
    TOO_LONG,
    Source,
    SourceLine,
    checked_text,
    not_json,
    raw_bytes,
)

Belongs = Callable[[dict[str, Any]], bool]

_READ_CHARS = 1 << 20
_decode = json.JSONDecoder(strict=False).raw_decode
_SEPARATORS = re.compile(r"[\s,\[\]\ufeff]*")
_SEPARATORS_INSIDE = re.compile(r"[\s,]*")
_STRUCTURE = re.compile(r'["\[\]{}]')
_IN_A_STRING = re.compile(r'["\\]')
_NEXT_OBJECT = r'[,}\n]\s*(?=\{\s*")'
_SCALAR_FIELD = r'"[^"]*"\s*:\s*(?:"(?:[^"\\]|\\.)*"|[\w.+-]+)\s*,\s*'
_WRAPPER = (
    rf"(?i)\s*\{{\s*(?:{_SCALAR_FIELD})*"
    r'"(?:conversations|messages|records|rows|data|items)"\s*:\s*\['
)


class Element(NamedTuple):
    line: int
    text: str
    value: Any = None
    fault: str = ""

    def parse(self) -> dict[str, Any]:
        if self.fault:
            raise BadInput(self.fault)
        if not isinstance(self.value, dict):
            raise BadInput("It is not a JSON object. Write each entry as {…}.")
        checked_text(self.text)
        return self.value


def is_spread(source: Source) -> bool:
    """Return whether the source is an array, or has objects of several lines each."""
    return bool(re.match(r"\s*(\[\s*[{\]]|\{[ \t]*[\r\n])", source.head))


def lines_of(source: Source, offset: int = 0, number: int = 0) -> Generator[SourceLine, None, None]:
    """Yield each object as one line, also from an array or an indented file."""
    if not is_spread(source):
        yield from source.lines(offset, number)
        return
    for element in elements(source, lambda entry: len(entry) > 3, unwrap=False):
        raw = raw_bytes(element.text) + b"\n"
        offset += len(raw)
        yield SourceLine(element.line, raw, offset, too_long=element.fault == TOO_LONG)


def first_objects(source: Source) -> list[dict[str, Any]]:
    """Return the first objects, for telling formats apart, however they are laid out."""
    if not is_spread(source):
        return source.first_objects
    if source.spread_objects is None:
        source.spread_objects, size = [], 0
        with closing(elements(source, bool, unwrap=False)) as stream, suppress(BadInput):
            for element in islice(stream, 40):
                size += len(element.text)
                if isinstance(element.value, dict):
                    source.spread_objects.append(element.value)
                if size > _READ_CHARS:
                    break
    return source.spread_objects


def is_document(source: Source) -> bool:
    """Return whether it is an array, an object around one, or indented objects."""
    if is_spread(source):
        return True
    one_per_line = re.search(r"\}\r?\n\{", source.head)
    return bool(re.match(_WRAPPER, source.head)) and not one_per_line


def starts_with(source: Source, belongs: Belongs) -> bool:
    if not is_document(source):
        return False
    with closing(elements(source, belongs)) as stream:
        return any(isinstance(e.value, dict) and belongs(e.value) for e in islice(stream, 5))


def elements(
    source: Source, belongs: Belongs, *, unwrap: bool = True
) -> Generator[Element, None, None]:
    """Yield each element. After a broken one, resume at the next object that `belongs`.

    With `unwrap`, an object around the array is passed over.
    """
    with source.open_text() as file:
        window = _Window(file)
        wrapper = re.match(_WRAPPER, window.text) if unwrap else None
        if wrapper:
            window.take(wrapper.end())
        while window.skip(_SEPARATORS_INSIDE if wrapper else _SEPARATORS):
            line = window.line
            if wrapper and window.text[window.at] == "]":
                wrapper = None
                with suppress(ValueError, RecursionError):
                    window.take(_wrapper_end(window.text, window.at))
                continue
            try:
                value, end = window.decode(0)
            except BadInput as error:
                is_too_long = str(error) == TOO_LONG
                text = window.skip_value() if is_too_long else window.take_until(belongs)
                yield Element(line, text, fault=str(error))
            else:
                yield Element(line, window.take(end), value)


def _wrapper_end(text: str, bracket: int) -> int:
    opening = '{"":['
    return bracket + _decode(opening + text[bracket:])[1] - len(opening)


class _Window:
    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self.text = file.read(_READ_CHARS)
        self.at = 0
        self.line = 1

    def _grow(self) -> bool:
        unread = len(self.text) - self.at
        if unread > limits.LINE_BYTES:
            raise BadInput(TOO_LONG)
        wanted = min(max(unread, _READ_CHARS), limits.LINE_BYTES + 1 - unread)
        if more := self._file.read(wanted):
            self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)

    def take(self, end: int) -> str:
        taken, self.at = self.text[self.at : end], end
        self.line += taken.count("\n")
        return taken

    def skip(self, pattern: re.Pattern[str]) -> bool:
        """Pass over separators. False at the end of the file."""
        while True:
            match = pattern.match(self.text, self.at)
            self.take(match.end() if match else self.at)
            if self.at < len(self.text):
                return True
            if not self._grow():
                return False

    def decode(self, ahead: int) -> tuple[Any, int]:
        while True:
            try:
                return _decode(self.text, self.at + ahead)
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self.text) - 16 or "Unterminated" in error.msg
                if not (cut_short and self._grow()):
                    raise BadInput(not_json(error)) from None
            except RecursionError:
                raise BadInput(limits.TOO_DEEP) from None
            except ValueError as error:
                raise BadInput(f"It is not usable JSON: {error}.") from None

    def skip_value(self) -> str:
        """Pass over a value that the window cannot hold, and return its start."""
        start, depth, is_in_a_string = self.text[self.at : self.at + HEAD_BYTES], 0, False
        while self.at < len(self.text):
            at = self.at
            while found := (_IN_A_STRING if is_in_a_string else _STRUCTURE).search(self.text, at):
                at = found.end() + (found[0] == "\\")
                is_in_a_string ^= found[0] == '"'
                depth += (found[0] in "[{") - (found[0] in "]}")
                if depth <= 0 and not is_in_a_string:
                    self.take(at)
                    return start
            escaped = max(at - len(self.text), 0)
            self.take(len(self.text))
            self.text, self.at = self._file.read(_READ_CHARS + escaped), escaped
        self.at = len(self.text)
        return start

    def take_until(self, belongs: Belongs) -> str:
        """Return everything up to the next object that belongs, or a full window."""
        ahead = 0
        while True:
            if match := re.compile(_NEXT_OBJECT).search(self.text, self.at + ahead):
                ahead = match.end() - self.at
                with suppress(BadInput):
                    value, end = self.decode(ahead)
                    if belongs(value):
                        return self.take(self.at + ahead)
                    ahead = end - self.at - 1
                continue
            with suppress(BadInput):
                if self._grow():
                    continue
            return self.take(len(self.text))
