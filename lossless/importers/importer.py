"""An import from start to end: find the files, tell their formats, store their records."""

import codecs
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO

from lossless.config import Config
from lossless.display import some_of
from lossless.errors import BadInput
from lossless.importers import archives, formats, walking
from lossless.importers.bookmark import Bookmark
from lossless.importers.cursors import Cursor
from lossless.importers.protocol import Format
from lossless.importers.report import ImportReport
from lossless.importers.source import Source
from lossless.importers.storing import Storer
from lossless.importers.walking import FoundFile
from lossless.log.days import Log
from lossless.store.home import StrPath

# Called with (bytes read, total bytes) as the import advances.
Progress = Callable[[int, int], None]


class Importer:
    def __init__(
        self,
        log: Log,
        config: Config,
        *,
        with_notes: bool = False,
        encoding: str | None = None,
        follows: bool = False,
    ) -> None:
        """An importer that `follows` its files trusts their cursors, and will see them again."""
        self._log = log
        self._config = config
        self._with_notes = with_notes
        self._follows = follows
        self._storer = Storer(log, config)
        self._report = self._storer.report
        self._unknown: list[str] = []
        try:
            self._encoding = codecs.lookup(encoding).name if encoding else None
        except LookupError:
            raise BadInput(f'"{encoding}" is not an encoding. Try utf-8, cp932 or gbk.') from None

    def run(self, paths: Iterable[StrPath], progress: Progress | None = None) -> ImportReport:
        archives.clear_unpacked(self._log.home)
        files = [file for path in paths for file in self._find(Path(path))]
        sizes = [os.path.getsize(f.path) if os.path.isfile(f.path) else 0 for f in files]
        done, total = 0, sum(sizes)
        for file, size in zip(files, sizes, strict=True):
            on_position = partial(_tell_progress, progress, done, size, total)
            self._import_file(file, on_position)
            on_position(size)
            done += size
        for what, ids in {
            "Forgotten": self._report.forgotten_there,
            "Redacted": self._report.redacted_there,
        }.items():
            if ids:
                listed = " ".join(map(str, sorted(ids)))
                self._report.notes.insert(0, f"{what} there, but still stored here: {listed}")
        if self._unknown:
            names = some_of(self._unknown, most=5, separator=", ")
            self._report.notes.append(f"Not in a known format, and passed over: {names}")
        return self._report

    def _find(self, path: Path) -> Iterable[FoundFile]:
        return walking.find(path, lambda error: self._storer.add_problem(error.filename, error))

    def _import_file(self, file: FoundFile, on_position: Callable[[int], None] | None) -> None:
        with self._storer.reporting(str(file.path)):
            if file.path == walking.STANDARD_INPUT:
                self._import_stream("standard input", sys.stdin.buffer)
            elif not file.path.is_file():
                with file.path.open("rb") as pipe:
                    self._import_stream(str(file.path), pipe)
            elif self._config.excludes(str(file.path)):
                self._report.notes.append(f"{file.path}: Left out by `exclude`.")
            else:
                self._import_plain_file(file, on_position)

    def _import_plain_file(
        self, file: FoundFile, on_position: Callable[[int], None] | None
    ) -> None:
        cursor = Cursor(self._log, self._config, file.path)
        if self._follows and cursor.is_current and not cursor.lacks_the_past:
            return
        source = Source.of_file(file.path, self._encoding, on_position, followed=self._follows)
        bookmark = cursor.bookmark() if self._follows else Bookmark()
        known = file.known or self._detect(source, named=file.named)
        if known and known.line_reader:
            self._storer.store(source, known, bookmark, cursor)
            return
        bookmark = bookmark if bookmark.versions else Bookmark()
        if known:
            self._storer.store(source, known, bookmark)
        else:
            self._import_packed(source, bookmark, named=file.named, depth=0)
        # Markers and rejected input leave no mark in the log by which to check a cursor.
        if self._follows and (bookmark.claims.marks or not file.known):
            cursor.save(bookmark, is_complete=not bookmark.is_waiting, can_resume=False)

    def _import_stream(self, name: str, stream: IO[bytes]) -> None:
        # Telling the format needs a second reading, which a pipe cannot give.
        with TemporaryFile(dir=self._log.home.root) as copy:
            shutil.copyfileobj(stream, copy)
            copy.flush()
            source = Source.of_open_file(name, copy, self._encoding)
            self._import_source(source, Bookmark(), named=True, depth=0)

    def _import_source(self, source: Source, whole: Bookmark, *, named: bool, depth: int) -> None:
        # `whole` gathers what a cursor on the enclosing file has to know.
        known = self._detect(source, named=named)
        if known is None:
            self._import_packed(source, whole, named=named, depth=depth)
            return
        bookmark = Bookmark()
        self._storer.store(source, known, bookmark)
        whole.claims.marks |= bookmark.claims.marks
        whole.left_out |= bookmark.left_out

    def _detect(self, source: Source, *, named: bool) -> Format | None:
        if archives.is_zip(source) or archives.is_zstandard(source):
            return None
        name = source.name.lower()
        # A table in Markdown would pass for CSV.
        is_a_note = name.endswith(walking.MARKDOWN_SUFFIXES) and not (named and source.is_wrapped)
        is_a_note = is_a_note or (source.is_wrapped and self._takes_as_a_note(name))
        known = None if is_a_note else formats.detect(source)
        if known and (named or not known.is_certain or known.is_certain(source)):
            return known
        return formats.for_notes() if self._takes_as_a_note(name) else None

    def _takes_as_a_note(self, name: str) -> bool:
        return self._with_notes and name.endswith(walking.NOTE_SUFFIXES)

    def _import_packed(self, source: Source, whole: Bookmark, *, named: bool, depth: int) -> None:
        """Open a source in no known format if it is an archive, or else report it."""
        if archives.is_zstandard(source):
            unpacked = archives.unpacked(source, self._encoding, depth)
            self._import_source(unpacked, whole, named=named, depth=depth + 1)
        elif archives.is_zip(source):
            self._import_zip(source, whole, named=named, depth=depth)
        elif source.head.strip() in ("", "[]"):
            if named:
                self._report.notes.append(f"{source.name}: It is empty.")
        elif named or formats.is_takeout_page(source):
            self._storer.add_problem(source.name, formats.why_unknown(source))
        elif source.name.lower().endswith(walking.TRANSCRIPT_SUFFIXES):
            self._unknown.append(source.name)

    def _import_zip(self, source: Source, whole: Bookmark, *, named: bool, depth: int) -> None:
        before = self._report.files, self._report.rejected
        signs = {layout.sign for layout in formats.layouts()}
        with archives.opened(source, depth) as archive:
            if any(PurePosixPath(name).name in signs for name in archive.names()):
                with archives.room_to_unpack(self._log.home) as folder:
                    archive.extract(folder)
                    for file in self._find(folder):
                        self._import_file(file, None)
                return
            for member in archive.members(self._encoding):
                if walking.may_contain_records(member.name):
                    with self._storer.reporting(member.name):
                        self._import_source(member, whole, named=False, depth=depth + 1)
        if named and before == (self._report.files, self._report.rejected):
            self._storer.add_problem(source.name, formats.why_unknown(source))


def _tell_progress(
    progress: Progress | None, done: int, size: int, total: int, position: int
) -> None:
    if progress:
        progress(done + min(position, size), total)
