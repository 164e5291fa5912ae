"""Whose title a `summary` line is: that of the session which holds its `leafUuid`."""

import json
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from lossless.importers import json_stream
from lossless.importers.source import Source
from lossless.importers.timestamps import tool_ts

_UUID = re.compile(rb'"uuid": ?"([^"]+)"')


class Leaf(NamedTuple):
    session: str
    ts: str
    project: str | None


def ids_in(source: Source) -> set[bytes]:
    with closing(json_stream.lines_of(source)) as lines:
        return {found for line in lines for found in _UUID.findall(line.raw)}


def beside(path: Path, leaf: str) -> Leaf | None:
    """In another transcript of the same folder."""
    other = _files_by_id(path.parent, path.parent.stat().st_mtime_ns).get(leaf.encode())
    for line in _lines_of(other) if other else ():
        if leaf.encode() in line:
            with suppress(ValueError, LookupError, AttributeError):
                entry = json.loads(line)
                if entry.get("uuid") == leaf:
                    ts = tool_ts(entry["timestamp"])
                    return Leaf(str(entry["sessionId"]), ts, entry.get("cwd"))
    return None


@lru_cache(maxsize=1)
def _files_by_id(folder: Path, changed: int) -> dict[bytes, Path]:
    """`changed` only keeps the cache fresh."""
    paths = sorted(folder.glob("*.jsonl"), reverse=True)
    return {found: p for p in paths for line in _lines_of(p) for found in _UUID.findall(line)}


def _lines_of(path: Path) -> Iterator[bytes]:
    with suppress(OSError), path.open("rb") as file:
        yield from file
