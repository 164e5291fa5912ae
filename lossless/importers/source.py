"""One file to import, wherever it lies and however it is encoded."""

import codecs
import io
import json
import os
import time
from bisect import bisect_left
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from functools import cache, cached_property, partial
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from lossless import limits
from lossless.errors import BadInput
from lossless.importers import unwrapping
from lossless.store.record import exact_bytes

HEAD_BYTES = 1 << 16
_SAMPLED_LINES = 40
_END_BYTES = 1 << 18
_decode = json.JSONDecoder(strict=False).raw_decode
# A followed file that changed more recently than this may be in the middle of a write.
_SETTLED_SECONDS = 60
TOO_LONG = f"It is longer than the limit of {limits.LINE_BYTES >> 20} MB. Split it at the source."
NOT_UTF8 = "It is not UTF-8. Name the encoding, as in --encoding cp932, gb18030 or cp1252."


class SourceLine(NamedTuple):
    number: int
    raw: bytes
    end: int
    too_long: bool = False  # `raw` is then only its start
    tail: bytes = b""  # the end of one that is too long

    @property
    def start(self) -> int:
        return self.end - len(self.raw)

    def parse(self) -> dict[str, Any]:
        """Return the first object on the line."""
        return self.objects()[0]

    def objects(self) -> list[dict[str, Any]]:
        """Return the line's objects. There are several where a writer left out a line ending."""
        if self.too_long:
            raise BadInput(TOO_LONG)
        values: list[Any] = []
        end = 0
        try:
            text = self.raw.decode().removeprefix("\ufeff").strip()
            while not values or end < len(text):
                value, end = _decode(text, end)
                values.append(value)
                if end < len(text):
                    end = len(text) - len(text[end:].lstrip(", \t\0\ufeff"))
        except UnicodeDecodeError:
            raise BadInput(NOT_UTF8) from None
        except json.JSONDecodeError as error:
            raise BadInput(not_json(error)) from None
        except RecursionError:
            raise BadInput(limits.TOO_DEEP) from None
        if not all(isinstance(value, dict) for value in values):
            raise BadInput("It is not a JSON object. Write one {…} on each line.")
        return values


def not_json(error: json.JSONDecodeError) -> str:
    return f"It is not valid JSON: {error.msg.removesuffix(' at')}. Fix it and import again."


class Source:
    def __init__(
        self,
        name: str,
        open_raw: Callable[[], IO[bytes]],
        *,
        path: Path | None = None,
        encoding: str | None = None,
        find_media: Callable[[str], tuple[str, bytes] | None] = lambda prefix: None,
    ) -> None:
        self.name = name
        self.open_raw = open_raw
        self.path = path  # set only for a plain file, which may still grow
        self.find_media = find_media
        self.may_grow = False  # it is followed, and was written to a moment ago
        self.spread_objects: list[dict[str, Any]] | None = None  # `json_stream` keeps them here
        self._stated_encoding = encoding

    @classmethod
    def of_file(
        cls,
        path: Path,
        encoding: str | None = None,
        on_position: Callable[[int], None] | None = None,
        *,
        followed: bool = False,
    ) -> "Source":
        """Return a source for a file.

        `on_position` is called with each position that reading reaches.
        """

        def open_raw() -> IO[bytes]:
            return io.BufferedReader(_View(path.open("rb", buffering=0), on_position), HEAD_BYTES)

        @cache
        def files_beside() -> tuple[list[str], dict[str, Path]]:
            places = ("*", "dalle-generations/*", "user-*/*", "*/audio/*")
            files = {file.name: file for place in places for file in path.parent.glob(place)}
            return sorted(files), files

        def find_media(prefix: str) -> tuple[str, bytes] | None:
            names, files = files_beside()
            for name in names_starting(names, prefix):
                if files[name].is_file() and files[name].stat().st_size <= limits.LINE_BYTES:
                    return name, files[name].read_bytes()
            return None

        source = cls(str(path), open_raw, path=path, encoding=encoding, find_media=find_media)
        source.may_grow = followed and time.time() - os.path.getmtime(path) < _SETTLED_SECONDS
        return source

    @classmethod
    def of_open_file(cls, name: str, file: IO[bytes], encoding: str | None) -> "Source":
        def open_raw() -> IO[bytes]:
            shared = open(file.fileno(), "rb", buffering=0, closefd=False)  # noqa: SIM115
            return io.BufferedReader(_View(shared, None), HEAD_BYTES)

        return cls(name, open_raw, encoding=encoding)

    @cached_property
    def raw_head(self) -> bytes:
        with self.open_raw() as file:
            return file.read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        """Return the encoding that a byte order mark gives, else the stated or the evident one."""
        # A crash can leave a file that starts with zeros, which are no UTF-32.
        found = json.detect_encoding(self.raw_head) if any(self.raw_head[:4]) else "utf-8"
        has_mark = found in ("utf-8-sig", "utf-16", "utf-32")
        return found.removesuffix("-sig") if has_mark else self._stated_encoding or found

    @cached_property
    def head(self) -> str:
        if not self.is_wrapped:
            return self._written_head
        return "".join(self._unwrap_lines(self._written_head.splitlines(keepends=True)))

    @cached_property
    def _written_head(self) -> str:
        return self.raw_head.decode(self.encoding, "replace").removeprefix("\ufeff")

    @cached_property
    def is_wrapped(self) -> bool:
        """Whether it is data in a Markdown fence or among comments, which reading passes over."""
        return unwrapping.is_wrapped(self._written_head)

    def _unwrap_lines(self, lines: Iterable[str]) -> Iterator[str]:
        return unwrapping.unwrap_lines(lines, self._written_head)

    def as_written(self) -> "Source":
        """Return the same file with nothing passed over, as a note or a log is read."""
        source = Source(self.name, self.open_raw, path=self.path, encoding=self._stated_encoding)
        source.find_media, source.may_grow, source.is_wrapped = (
            self.find_media,
            self.may_grow,
            False,
        )
        return source

    @cached_property
    def salt(self) -> bytes:
        """A key that only someone who has the source's first line can make."""
        return sha256(self.raw_head.partition(b"\n")[0]).digest()

    @property
    def has_offsets(self) -> bool:
        """Whether a line's offset leads back to it, as it does not in a transcoded file."""
        return self.path is not None and self._is_read_as_it_is

    @property
    def _is_read_as_it_is(self) -> bool:
        return self.encoding == "utf-8" and not (self._is_old_mac or self.is_wrapped)

    @property
    def _is_old_mac(self) -> bool:
        return "\r" in self.head[:-1] and "\n" not in self.head and self.head.startswith("{")

    def open(self) -> IO[bytes]:
        """Return the content as UTF-8, with lines that end in a line feed."""
        if self._is_read_as_it_is:
            return self.open_raw()
        return io.BufferedReader(_AsUtf8(self.open_text(newline=None if self._is_old_mac else "")))

    def open_text(self, newline: str | None = "") -> IO[str]:
        """Open the content as text.

        Bytes that do not decode become lone surrogates, which `checked_text` finds.
        """
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        text = io.TextIOWrapper(self.open_raw(), encoding, "surrogateescape", newline)
        if not self.is_wrapped:
            return text
        lines = self._unwrap_lines(iter(partial(text.readline, limits.LINE_BYTES + 1), ""))
        bare = io.BufferedReader(_AsUtf8(text, lines))
        return io.TextIOWrapper(bare, "utf-8", "surrogateescape", newline)

    def lines(
        self, offset: int = 0, number: int = 0, *, any_length: bool = False
    ) -> Generator[SourceLine, None, None]:
        """Yield the lines that are not blank, from a byte offset that follows `number` lines."""
        with self.open() as file:
            if offset:
                file.seek(offset)
            while raw := file.readline(-1 if any_length else limits.LINE_BYTES + 1):
                offset += len(raw)
                number += 1
                too_long = len(raw) > limits.LINE_BYTES and not any_length
                tail = b""
                if too_long:
                    rest, raw, tail = raw, raw[:_END_BYTES], raw[-_END_BYTES:]
                    while rest and not rest.endswith(b"\n"):
                        rest = file.readline(_END_BYTES)
                        offset, tail = offset + len(rest), (tail + rest)[-_END_BYTES:]
                if raw.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n\x1a"):
                    yield SourceLine(number, raw, offset, too_long, tail)

    def entry_at(self, offset: int) -> dict[str, Any]:
        """Return the object on the line that starts at this offset."""
        with closing(self.lines(offset)) as lines:
            return next(lines).parse()

    @cached_property
    def first_objects(self) -> list[dict[str, Any]]:
        """What the first lines hold, for telling formats apart."""
        objects = []
        if "{" in self.head:
            with closing(self.lines()) as lines:
                for line in islice(lines, _SAMPLED_LINES):
                    with suppress(ValueError):
                        objects += line.objects()
        return objects


def names_starting(names: list[str], prefix: str) -> Iterator[str]:
    """Yield those of the sorted names that start with the prefix."""
    for at in range(bisect_left(names, prefix), len(names)):
        if not names[at].startswith(prefix):
            return
        yield names[at]


def json_bytes(value: Any) -> bytes:
    """Return a value as JSON bytes, to reject one part of a larger input."""
    return exact_bytes(json.dumps(value, ensure_ascii=False))


def raw_bytes(text: str) -> bytes:
    """Return the bytes behind what `open_text` gave."""
    return text.encode("utf-8", "surrogateescape")


def checked_text(text: str) -> str:
    try:
        text.isascii() or text.encode()
    except UnicodeEncodeError:
        raise BadInput(NOT_UTF8) from None
    return text


class _View(io.RawIOBase):
    """Reads a file from a position of its own, so that several can share one descriptor."""

    def __init__(self, file: io.FileIO, on_position: Callable[[int], None] | None) -> None:
        self._file = file
        self._on_position = on_position
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(self._position)
        self._position = self._file.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        size = self._file.readinto(buffer) or 0
        # A zip is first read at its end, which is not progress.
        if self._on_position and size == HEAD_BYTES:
            self._on_position(self._position)
        self._position += size
        return size

    def close(self) -> None:
        self._file.close()
        super().close()


class _AsUtf8(io.RawIOBase):
    def __init__(self, text: IO[str], pieces: Iterator[str] | None = None) -> None:
        """`pieces` are read in the text's place. None of them may be empty."""
        self._text = text
        self._pieces = pieces or iter(partial(text.read, 2048), "")
        self._ready = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._ready = self._ready or raw_bytes(next(self._pieces, ""))
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size

    def close(self) -> None:
        self._text.close()
        super().close()
