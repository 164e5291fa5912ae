"""Zip and Zstandard files, opened as the sources that they hold."""

import io
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any

from lossless import limits
from lossless.errors import BadInput, Busy
from lossless.importers.source import Source, names_starting
from lossless.store import state
from lossless.store.files import locked, remove
from lossless.store.home import Home

_ZSTANDARD = b"\x28\xb5\x2f\xfd"
_ZIP = b"PK\x03\x04"
_TOO_LARGE = (
    f"It expands to over {limits.EXPANSION_RATIO} times its size, which is the limit. "
    "If you trust it, unpack it yourself and import the result."
)


def is_zip(source: Source) -> bool:
    return source.raw_head.startswith(_ZIP)


def _allowance(packed: int) -> int:
    return max(limits.EXPANSION_FLOOR_BYTES, packed * limits.EXPANSION_RATIO)


def _damaged(error: Exception) -> BadInput:
    return BadInput(f"The archive cannot be unpacked: {error}. Download or copy it again.")


def is_zstandard(source: Source) -> bool:
    return source.raw_head.startswith(_ZSTANDARD)


def _check_depth(depth: int) -> None:
    if depth >= limits.ARCHIVE_DEPTH:
        raise BadInput(f"Zips nest deeper than the limit of {limits.ARCHIVE_DEPTH}. Unpack them.")


def unpacked(source: Source, encoding: str | None, depth: int) -> Source:
    """Return the content of a Zstandard file."""
    _check_depth(depth - 1)  # one may lie in the deepest zip
    import zstandard

    def open_raw() -> IO[bytes]:
        file, packed = source.open_raw(), 0
        if file.seekable():
            packed = file.seek(0, io.SEEK_END)
            file.seek(0)
        allowance = _allowance(packed)
        stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        return io.BufferedReader(_Unpacking(stream, allowance, zstandard.ZstdError))

    return Source(source.name, open_raw, encoding=encoding)


@contextmanager
def opened(source: Source, depth: int) -> Iterator["Zip"]:
    _check_depth(depth)
    with ExitStack() as stack:
        file = stack.enter_context(source.open_raw())
        if not file.seekable():
            copy = stack.enter_context(TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        try:
            archive = stack.enter_context(zipfile.ZipFile(file))
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise _damaged(error) from error
        infos = [info for info in archive.infolist() if info.filename[-1:] not in "/"]
        if sum(info.file_size for info in infos) > _allowance(file.seek(0, io.SEEK_END)):
            raise BadInput(_TOO_LARGE)
        yield Zip(source.name, archive, infos)


@contextmanager
def room_to_unpack(home: Home) -> Iterator[Path]:
    """Yield a folder inside the home, where nobody else can read it and `forget` reaches it."""
    lock = home.path_to_write(state.UNPACKED, f"{os.urandom(8).hex()}.lock")
    try:
        with locked(lock):
            yield lock.with_suffix("")
    finally:
        clear_unpacked(home)


def clear_unpacked(home: Home) -> None:
    """Delete what no import is reading any more, also after one was killed."""
    for lock in home.path(state.UNPACKED).glob("*.lock"):
        with suppress(Busy):
            with locked(lock, wait=0):
                remove(lock.with_suffix(""))
            remove(lock)


class Zip:
    def __init__(self, name: str, archive: zipfile.ZipFile, infos: list[zipfile.ZipInfo]) -> None:
        self._name = name
        self._archive = archive
        self._infos = sorted(infos, key=lambda info: info.filename)
        self._by_name = {PurePosixPath(info.filename).name: info for info in infos}
        self._sorted_names = sorted(self._by_name)

    def names(self) -> list[str]:
        return [info.filename for info in self._infos]

    def members(self, encoding: str | None) -> Iterator[Source]:
        for info in self._infos:
            opener = partial(_open_member, self._archive, info)
            name = f"{self._name}/{info.filename}"
            yield Source(name, opener, encoding=encoding, find_media=self._find_media)

    def extract(self, folder: Path) -> None:
        try:
            self._archive.extractall(folder)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise _damaged(error) from error

    def _find_media(self, prefix: str) -> tuple[str, bytes] | None:
        for name in names_starting(self._sorted_names, prefix):
            if self._by_name[name].file_size <= limits.LINE_BYTES:
                with _open_member(self._archive, self._by_name[name]) as member:
                    return name, member.read()
        return None


def _open_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    try:
        member = archive.open(info)
    except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
        raise _damaged(error) from error
    return io.BufferedReader(_Unpacking(member, info.file_size, zipfile.BadZipFile))


class _Unpacking(io.RawIOBase):
    """Stops at an allowance of bytes, and words a decompressor's errors as ours."""

    def __init__(self, stream: Any, allowance: int, error: type[Exception]) -> None:
        self._stream = stream
        self._allowance = allowance
        self._errors = (error, zlib.error, EOFError)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = int(self._stream.readinto(buffer))
        except self._errors as error:
            raise _damaged(error) from error
        self._allowance -= size
        if self._allowance < 0:
            raise BadInput(_TOO_LARGE)
        return size

    def close(self) -> None:
        self._stream.close()
        super().close()
