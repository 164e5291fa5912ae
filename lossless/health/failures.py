"""Failures of the hook and the watcher, which have nobody to tell at the time."""

from contextlib import suppress
from typing import Any

from lossless.files import private, read_objects
from lossless.home import Home
from lossless.record import json_line, now_ts

_FILE = "failures.jsonl"
_MOST_BYTES = 100_000


def record(home: Home, origin: str, message: str) -> None:
    with suppress(OSError):
        path = home.cache(_FILE)
        is_full = path.exists() and path.stat().st_size > _MOST_BYTES
        with open(path, "wb" if is_full else "ab", opener=private) as file:
            file.write(json_line({"ts": now_ts(), "origin": origin, "message": message[:1000]}))


def latest(home: Home, count: int = 5) -> list[dict[str, Any]]:
    return read_objects(home.index / _FILE)[-count:]


def clear(home: Home) -> None:
    (home.index / _FILE).unlink(missing_ok=True)
