"""Bytes set aside until they are needed: in memory, or in a nameless file once they are many."""

import io
from pathlib import Path
from typing import IO

from lossless.files import cannot_write

_IN_MEMORY_BYTES = 16 << 20


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file: IO[bytes] = io.BytesIO()
        self._size = 0

    def hold(self, content: bytes) -> int:
        """Returns the offset at which the content can be read again. All writing comes first."""
        offset = self._size
        self._size += len(content)
        try:
            if self._size > _IN_MEMORY_BYTES and isinstance(self._file, io.BytesIO):
                from tempfile import TemporaryFile

                held = self._file.getvalue()
                self._file = TemporaryFile(dir=self._folder)  # noqa: SIM115
                self._file.write(held)
            self._file.write(content)
        except OSError as error:
            raise cannot_write(self._folder, error) from error
        return offset

    def read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)

    def read_line(self, offset: int) -> bytes:
        self._file.seek(offset)
        return self._file.readline()

    def close(self) -> None:
        self._file.close()
