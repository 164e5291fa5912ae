"""An import from start to end: find the files, tell their formats, store their records."""

import codecs
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from lossless.config import Config
from lossless.errors import BadInput
from lossless.home import StrPath
from lossless.importers import archives, aru_labs, claude_code, formats, generic, notes, other_home
from lossless.importers.cursors import Cursor
from lossless.importers.report import ImportReport
from lossless.importers.sink import Excluded, Sink
from lossless.importers.source import Source
from lossless.log.days import Log
from lossless.log.rejected import Problem

Read = Callable[[Source, Sink], None]
# Told the bytes done and the bytes in all.
Progress = Callable[[int, int], None]

_STDIN = Path("-")
_TRANSCRIPT_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".zip", ".zst", ".db")
_EXPORT_EXTRAS = ("user.json", "users.json", "message_feedback.json", "shared_conversations.json")
# A transcript untouched for this long is taken to be over.
_LIVE_SECONDS = 3600


class _File(NamedTuple):
    path: Path
    named: bool  # by the person, who must then hear if it cannot be read
    read: Read | None = None


class Importer:
    def __init__(
        self,
        log: Log,
        config: Config,
        *,
        with_notes: bool = False,
        encoding: str | None = None,
        only_new: bool = False,
    ) -> None:
        """With `only_new`, cursors spare files and lines that were read before."""
        self._log = log
        self._config = config
        self._with_notes = with_notes
        self._only_new = only_new
        self._unknown: list[str] = []
        self._recognised = 0
        self.report = ImportReport()
        try:
            self._encoding = codecs.lookup(encoding).name if encoding else None
        except LookupError:
            raise BadInput(f'"{encoding}" is not an encoding. Try utf-8, cp932 or gbk.') from None

    def run(self, paths: Iterable[StrPath], progress: Progress | None = None) -> ImportReport:
        files = [file for path in paths for file in self._find(Path(path))]
        sizes = [os.path.getsize(f.path) if os.path.isfile(f.path) else 0 for f in files]
        done, total = 0, sum(sizes)
        for file, size in zip(files, sizes, strict=True):
            tell = partial(_tell, progress, done, size, total)
            with self._reporting(str(file.path)):
                self._import_file(file, tell)
            tell(size)
            done += size
        if self._unknown:
            shown = ", ".join(self._unknown[:5]) + ", …" * (len(self._unknown) > 5)
            self.report.notes.append(f"Not in a known format, and passed over: {shown}")
        return self.report

    def _find(self, path: Path) -> Iterator[_File]:
        if path == _STDIN:
            yield _File(path, named=True)
            return
        path = path.expanduser().absolute()
        if not path.exists():
            raise BadInput(f"{path} does not exist. Check the path; nothing was imported.")
        if not path.is_dir():
            yield _File(path, named=True)
            return
        for parent, folders, names in os.walk(path, onerror=self._unreadable_folder):
            folder = Path(parent)
            layout = next((m for m in (other_home, aru_labs) if m.recognises(folder)), None)
            if layout:
                folders.clear()
                if not folder.samefile(self._log.home.root):
                    read = partial(layout.read, folder)
                    yield from (_File(file, True, read) for file in layout.files(folder))
                continue
            folders[:] = sorted(set(folders) - {"tool-results", ".git", "node_modules"})
            found = [folder / n for n in names if self._may_hold_records(n) and not _twin(n, names)]
            # Oldest first, so that shared lines go to the original session, not to its fork.
            for file in sorted(filter(Path.is_file, found), key=lambda f: (f.stat().st_mtime, f)):
                yield _File(file, named=False)

    def _unreadable_folder(self, error: OSError) -> None:
        self._problem(error.filename, f"It cannot be read: {error.strerror}.")

    def _may_hold_records(self, name: str) -> bool:
        name = name.rpartition("/")[2].lower()
        if name.startswith("._") or name.endswith(".meta.json") or name in _EXPORT_EXTRAS:
            return False
        return name.endswith(_TRANSCRIPT_SUFFIXES + notes.SUFFIXES) or "." not in name

    def _problem(self, name: str, cause: str) -> None:
        self.report._add_problem(Problem(name, None, cause))

    @contextmanager
    def _reporting(self, name: str) -> Iterator[None]:
        """One file's failure does not stop the others. The file itself stays where it is."""
        try:
            yield
        except BadInput as error:
            self._problem(name, str(error))
        except UnicodeError as error:
            self._problem(name, f"Its text is damaged ({error}). Save it again as UTF-8.")
        except OSError as error:
            self._problem(name, f"It cannot be read: {error.strerror or error}.")

    def _import_file(self, file: _File, tell: Callable[[int], None]) -> None:
        if file.path == _STDIN:
            return self._import_stream("standard input", sys.stdin.buffer)
        if not file.path.is_file():
            with file.path.open("rb") as pipe:
                return self._import_stream(str(file.path), pipe)
        if self._config.excludes(str(file.path)):
            return self.report.notes.append(f"{file.path}: Left out by `exclude`.")
        cursor = Cursor(self._log, file.path) if self._only_new else None
        if cursor and cursor.is_current:
            return None
        source = Source.of_file(file.path, self._encoding, tell)
        if cursor and not file.read and (cursor.reader_state or claude_code.recognises(source)):
            live = time.time() - os.path.getmtime(file.path) < _LIVE_SECONDS
            return cursor.follow_claude_code(self._config, self.report, live=live)
        if file.read:
            stored = self._store(source, file.read)
        else:
            stored = self._import_source(source, named=file.named)
        if cursor and stored:
            cursor.mark_read()

    def _import_stream(self, name: str, stream: IO[bytes]) -> None:
        """Telling the format needs a second reading, which a pipe cannot give."""
        with TemporaryFile(dir=self._log.home.root) as copy:
            shutil.copyfileobj(stream, copy)
            copy.flush()
            self._import_source(Source.of_open_file(name, copy, self._encoding), named=True)

    def _import_source(self, source: Source, *, named: bool, depth: int = 0) -> bool:
        source = archives.unpacked(source, self._encoding)
        if archives.is_zip(source):
            return self._import_zip(source, named=named, depth=depth)
        is_note = source.name.lower().endswith(notes.SUFFIXES)
        # A table in Markdown would pass for CSV.
        known = None if source.name.lower().endswith(notes.MARKDOWN) else formats.detect(source)
        if known and (named or known is not generic or generic.is_complete(source)):
            return self._store(source, known.read, copies=known is claude_code)
        if is_note and self._with_notes:
            return self._store(source, self._notes.read)
        if source.head.strip() in ("", "[]"):
            self.report.notes += [f"{source.name}: It is empty."] * named
        elif named:
            self._problem(source.name, formats.why_unknown(source))
        elif source.name.lower().endswith(_TRANSCRIPT_SUFFIXES):
            self._unknown.append(source.name)
        return True

    def _import_zip(self, source: Source, *, named: bool, depth: int) -> bool:
        before = self._recognised, self.report.rejected
        for member in archives.members(source, self._encoding, depth):
            if self._may_hold_records(member.name):
                with self._reporting(member.name):
                    self._import_source(member, named=False, depth=depth + 1)
        if named and before == (self._recognised, self.report.rejected):
            self._problem(source.name, formats.why_unknown(source))
        return True

    def _store(self, source: Source, read: Read, *, copies: bool = False) -> bool:
        """False if the source was left out, as it may not be another time."""
        self._recognised += 1
        sink = Sink(self._log, self._config, self.report, source.name, copies=copies)
        with closing(sink):
            try:
                with self._reporting(source.name):
                    read(source, sink)
            except Excluded as project:
                sink.note(f"Left out, because `exclude` covers {project}.")
                return False
            sink.commit()
        return True

    @cached_property
    def _notes(self) -> notes.NoteReader:
        return notes.NoteReader(self._log)


def _tell(progress: Progress | None, done: int, size: int, total: int, position: int) -> None:
    if progress:
        progress(done + min(position, size), total)


def _twin(name: str, names: list[str]) -> bool:
    """Codex unpacks a rollout to resume it, and the plain one is then the newer."""
    return name.endswith(".zst") and name.removesuffix(".zst") in names
