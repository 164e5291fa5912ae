"""Another Lossless home: merging two machines, or restoring a backup."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lossless.errors import BadInput
from lossless.files import read_bytes
from lossless.home import FORMAT_FILE, Home
from lossless.importers.sink import Sink
from lossless.importers.source import Source
from lossless.lll.markers import Markers, parse_event
from lossless.log import blobs
from lossless.log.rejected import Rejected
from lossless.record import Record


def recognises(folder: Path) -> bool:
    return (folder / FORMAT_FILE).is_file()


def files(folder: Path) -> Iterator[Path]:
    other = Home(folder)
    other.check_format()
    yield from sorted(other.log.glob("[!.]*.jsonl"))
    yield from filter(Path.is_file, (other.markers, other.rejected / "causes.jsonl"))


def read(folder: Path, source: Source, sink: Sink) -> None:
    other = Home(folder)
    if source.path == other.markers:
        return _merge_markers(source, sink)
    if source.path and source.path.parent == other.rejected:
        with sink.log.lock():
            return Rejected(sink.log.home).merge(Rejected(other))
    for line in source.lines():
        with sink.reading(line.number, partial(bytes, line.raw)):
            record = Record.from_line(line.raw)
            for name in blobs.named_by(record):
                if blobs.is_sound(other, name):
                    sink.named_blob(name, read_bytes(other.blobs / name))
                else:
                    sink.note(f"blobs/{name} is missing or damaged there.")
            sink.add_record(record)


def _merge_markers(source: Source, sink: Sink) -> None:
    events = []
    for line in source.lines():
        with sink.reading(line.number, partial(bytes, line.raw)):
            if not (event := parse_event(line.parse())):
                raise BadInput("It is not a marker event. Mend it and import again.")
            events.append(event)
    sink.note(f"{Markers(sink.log.home).merge(events)} marker events added.")
