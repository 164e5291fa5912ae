"""A data folder of aru-labs/lossless-memory, topics included."""

import json
from contextlib import suppress
from datetime import UTC, tzinfo
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from lossless.importers.formats import generic
from lossless.importers.protocol import Format, Layout, always
from lossless.importers.sink import Sink
from lossless.importers.source import Source
from lossless.importers.timestamps import TimeReader
from lossless.lll.events import FOR_ALL, MarkerEvent
from lossless.lll.markers import Markers
from lossless.store.files import read_bytes, read_objects
from lossless.store.record import exact_bytes


def _settings(folder: Path) -> dict[str, Any]:
    for place in (folder, folder.parent):
        with suppress(ValueError, OSError):
            settings = json.loads(read_bytes(place / "config.json"))
            if isinstance(settings, dict) and isinstance(settings.get("data_dir"), str):
                return settings | {"data_dir": place / Path(settings["data_dir"]).expanduser()}
    return {}


def _contains_data(folder: Path) -> bool:
    return any(folder.glob("main/????-??-??.jsonl")) or (folder / "topics.jsonl").is_file()


def _data_folder(folder: Path) -> Path:
    if _contains_data(folder) or not (folder / "config.json").is_file():
        return folder
    return Path(_settings(folder).get("data_dir", folder))


def _files(folder: Path) -> list[tuple[Path, Format]] | None:
    data = _data_folder(folder)
    if not _contains_data(data):
        return None
    known = Format("aru-labs", "aru-labs/lossless-memory", always, partial(_read, folder))
    patterns = ("main/[!._]*.jsonl", "corpus/[!._]*/[!._]*.jsonl", "topics.jsonl")
    return [(path, known) for pattern in patterns for path in sorted(data.glob(pattern))]


def _read(folder: Path, source: Source, sink: Sink) -> None:
    if source.path and source.path == _data_folder(folder) / "topics.jsonl":
        return _read_topics(source, source.path, _zone(folder, sink), sink)
    times = TimeReader(UTC, lambda: None)
    for line in source.lines():
        with sink.reading(line.number, partial(bytes, line.raw)):
            entry = line.parse()
            if entry.get("model") == "unknown":
                entry["model"] = None
            generic.add_turn(entry, sink, times)


def _zone(folder: Path, sink: Sink) -> tzinfo:
    with suppress(LookupError, ValueError, TypeError, OSError):
        return ZoneInfo(_settings(folder)["timezone"])
    sink.note(f"No config.json names a zone, so topic times were read in {sink.config.zone}.")
    return sink.config.zone


def _read_topics(source: Source, path: Path, zone: tzinfo, sink: Sink) -> None:
    times = TimeReader(zone, lambda: None)
    finished = read_objects(path.with_name("topics_done.jsonl"))
    events = []
    for line in source.lines():
        with sink.reading(line.number, partial(bytes, line.raw)):
            entry = line.parse()
            ts, topic = times.read(entry["ts"]), entry["topic"].strip()
            marker = sha256(exact_bytes(f"{entry['ts']}{topic}")).hexdigest()[:16]
            events.append(MarkerEvent(ts, marker, "add", topic, "normal", place=FOR_ALL))
            if done := next((d for d in finished if d.get("match") and d["match"] in topic), None):
                events.append(MarkerEvent(max(ts, times.read(done["ts"])), marker, "done"))
    sink.note(f"{Markers(sink.log.home).merge(events)} marker events added.")


LAYOUT = Layout(_files)
