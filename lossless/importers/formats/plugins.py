"""Formats that other packages add, under the entry point group "lossless.formats"."""

import logging
from collections.abc import Iterator
from functools import cache, partial
from importlib.metadata import entry_points
from typing import Any

from lossless.errors import BadInput
from lossless.importers.formats.generic import add_turn
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, json_bytes

_FACTS = ("title", "project")


@cache
def load() -> list[Format]:
    found = []
    for point in entry_points(group="lossless.formats"):
        try:
            plugin = point.load()
            recognises = partial(_recognises, point.name, plugin.recognises)
            found.append(
                Format(point.name, point.name, recognises, partial(_read, point.name, plugin))
            )
        except Exception as error:
            logging.getLogger("lossless").warning(f'The format "{point.name}" is broken: {error}')
    return found


def _recognises(name: str, recognises: Any, source: Source) -> bool:
    try:
        return bool(recognises(source.head))
    except Exception as error:
        logging.getLogger("lossless").warning(
            f'The format "{name}" failed on {source.name}: {error}'
        )
        return False


def _read(name: str, plugin: Any, source: Source, sink: Sink) -> None:
    times, described = sink.times(), set()
    for row in _rows(name, plugin, source):
        with sink.reading(None, partial(json_bytes, repr(row))):
            turn = add_turn({k: v for k, v in row.items() if k != "title"}, sink, times)
            if turn.session not in described and row.get("session"):
                described.add(turn.session)
                facts: dict[str, Any] = {key: str(row[key]) for key in _FACTS if row.get(key)}
                sink.describe(turn.ts, turn.session, source=name, **facts)


def _rows(name: str, plugin: Any, source: Source) -> Iterator[Any]:
    with source.open_text(newline=None) as file:
        try:
            yield from plugin.read(file)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise BadInput(f'The format "{name}" stopped ({cause}). Tell its author.') from error
