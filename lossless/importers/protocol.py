"""What a format tells the machinery that runs it."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from lossless.importers.sink import Sink
from lossless.importers.source import Source, SourceLine

Read = Callable[[Source, Sink], None]


class LineReader(Protocol):
    """Reads JSON Lines that grow. It can stop after any line, and go on in another process."""

    def take(self, entry: dict[str, Any], line: SourceLine) -> None:
        """Add what this line says."""

    def finish(self, *, is_over: bool) -> None:
        """Handle the end of the file. If the conversation `is_over`, store what is buffered."""

    def state(self) -> dict[str, Any] | None:
        """Return JSON from which to resume, or None to start again. It must contain no speech."""


class Format(NamedTuple):
    """A format has either `read`, or `line_reader` if reading can resume."""

    name: str  # a session's `source`
    title: str  # for people
    recognises: Callable[[Source], bool]
    read: Read | None = None
    # Called with the state that an earlier reader left, which is empty at first.
    line_reader: Callable[[Source, Sink, dict[str, Any]], LineReader] | None = None
    # The tool copies lines into new sessions, so a line is the same in whichever it stands.
    copies_history: bool = False
    # Its lines stand in the order in which they were said, whatever their times.
    is_in_order: bool = False
    # What looks like a comment or a Markdown fence in it is content.
    is_read_as_written: bool = False
    # A stricter test, for a file that the person did not name and that only lies in a folder.
    is_certain: Callable[[Source], bool] | None = None
    # Makes an entry from the two ends of a line past the limit, if the rest only repeats others.
    shorten: Callable[[SourceLine], dict[str, Any] | None] | None = None
    # What is not stored: fields as "name" or "parent.name", and objects as "type=" and their kind.
    bookkeeping: frozenset[str] = frozenset()

    def texts_in(self, value: Any, parent: str = "") -> Iterator[str]:
        """Yield each text in a piece of the source that is no bookkeeping, and so must be kept."""
        if isinstance(value, str) and value.strip():
            yield value
        elif isinstance(value, list):
            for item in value:
                yield from self.texts_in(item, parent)
        elif isinstance(value, dict):
            kind = f"type={value.get('type') or value.get('kind')}"
            for key, item in value.items():
                if self.bookkeeping.isdisjoint((kind, key, f"{parent}.{key}")):
                    yield from self.texts_in(item, key)


class Layout(NamedTuple):
    """A format that is a whole folder."""

    # For a folder or a file of this kind, each file and its format. Otherwise None.
    files: Callable[[Path], Iterable[tuple[Path, Format]] | None]
    # A file at the top of such a folder, by which it is known inside a zip.
    sign: str | None = None


def always(source: Source) -> bool:
    """Return True. This is `recognises` for a file whose place tells its format."""
    return True
