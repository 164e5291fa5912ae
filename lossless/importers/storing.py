"""Running a format's reader over one source, and storing what it finds."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from lossless.config import Config
from lossless.errors import BadInput
from lossless.importers import json_stream
from lossless.importers.bookmark import Bookmark
from lossless.importers.cursors import Cursor
from lossless.importers.protocol import Format
from lossless.importers.report import ImportReport
from lossless.importers.sink import Excluded, Sink
from lossless.importers.source import Source, json_bytes
from lossless.log.admission import Admission
from lossless.log.days import Log
from lossless.log.history import History
from lossless.log.origins import Origins
from lossless.log.rejected import Problem
from lossless.store import state

# With a deadline, a source is stored in slices of this size, so that each makes progress.
_SLICE_BYTES = 4 << 20


class Storer:
    """Serves one import or one hook, and gathers its report."""

    def __init__(self, log: Log, config: Config) -> None:
        self.report = ImportReport()
        self._log = log
        self._config = config
        self._history = History(log)
        self._origins = Origins(log.home.path(state.ORIGINS))

    def store(
        self,
        source: Source,
        known: Format,
        bookmark: Bookmark,
        cursor: Cursor | None = None,
        *,
        is_over: bool = True,
        deadline: float | None = None,
    ) -> bool:
        """Go on from the bookmark, until the monotonic deadline. True if the end was reached.

        Unless the conversation `is_over`, the reader may hold back what a later line will settle.
        """
        if known.is_read_as_written:
            source = source.as_written()
        can_resume = bool(known.line_reader) and source.has_offsets
        can_resume = can_resume and not json_stream.is_spread(source)
        max_bytes = _SLICE_BYTES if deadline and can_resume else None
        bookmark.is_waiting = False
        while True:
            with closing(self._sink(source, known, bookmark)) as sink:
                reached_end = True
                try:
                    reached_end = _read(source, known, sink, is_over, max_bytes)
                except Excluded:
                    can_resume = False
                except (BadInput, UnicodeError, OSError) as error:
                    self.add_problem(source.name, error)
                    can_resume = False
                    bookmark.is_waiting = isinstance(error, OSError)  # it may work next time
                sink.commit()
            can_resume = can_resume and bookmark.reader_state is not None
            if cursor:
                is_complete = reached_end and not bookmark.is_waiting
                cursor.save(bookmark, is_complete=is_complete, can_resume=can_resume)
            if reached_end or (deadline and time.monotonic() > deadline):
                return reached_end

    def add_problem(self, name: str, cause: str | Exception) -> None:
        if isinstance(cause, UnicodeError):
            cause = f"Its text is damaged ({cause}). Save it again as UTF-8."
        elif isinstance(cause, OSError):
            cause = f"It cannot be read: {cause.strerror or cause}."
        self.report.add_problem(Problem(name, None, str(cause)))

    @contextmanager
    def reporting(self, name: str) -> Iterator[None]:
        """Report a file's failure, so that it does not stop the others."""
        try:
            yield
        except (BadInput, UnicodeError, OSError) as error:
            self.add_problem(name, error)

    def _sink(self, source: Source, known: Format, bookmark: Bookmark) -> Sink:
        admission = Admission(
            self._log, self._config, bookmark.claims, bookmark.forgotten_facts, self._history
        )
        return Sink(
            self._log,
            self._config,
            admission,
            self.report,
            source,
            bookmark,
            known,
            self._history,
            self._origins,
        )


def _read(source: Source, known: Format, sink: Sink, is_over: bool, max_bytes: int | None) -> bool:
    """Read the source. Return False if reading stopped at the end of a slice."""
    if source.is_wrapped:
        sink.note("Comment lines, and text outside a Markdown fence, were left out.")
    if known.line_reader is None:
        assert known.read
        known.read(source, sink)
        sink.tools.end_conversation()
        return True
    bookmark = sink.bookmark
    reader, start = known.line_reader(source, sink, bookmark.reader_state or {}), bookmark.offset
    for line in json_stream.lines_of(source, start, bookmark.line):
        if not sink.take_line(line, partial(reader.take, line=line)):
            break
        bookmark.offset = line.end
        # A last line without its ending is still open, and the ending must not count twice.
        bookmark.line = line.number if line.raw.endswith(b"\n") else line.number - 1
        if max_bytes and line.end - start >= max_bytes:
            bookmark.reader_state = reader.state()
            if bookmark.reader_state is not None:
                return False
    with sink.reading(None, lambda: json_bytes(source.first_objects)):
        reader.finish(is_over=is_over)
    if is_over and not source.may_grow:
        sink.tools.state_unanswered()
    bookmark.reader_state = reader.state()
    return True
