"""The history of index and embedding passes. It lies outside memory.db, and survives a rebuild."""

from contextlib import suppress
from typing import Any

from lossless.errors import LosslessError
from lossless.store import state
from lossless.store.files import objects_in, private, read_cache, replace_file
from lossless.store.home import Home
from lossless.store.record import is_real_timestamp, json_line, now_ts

_MAX_BYTES = 300_000
_LATEST = 500


def record(home: Home, kind: str, seconds: float, rows: int, records: int) -> None:
    entry = {
        "ts": now_ts(),
        "kind": kind,
        "seconds": round(seconds, 6),
        "rows": rows,
        "records": records,
        "index_bytes": home.size_of(state.DATABASE),
        "vector_bytes": home.size_of(state.VECTORS),
    }
    # A pass does not fail for want of room to note it.
    with suppress(OSError, LosslessError):
        with open(home.path_to_write(state.PASSES), "ab", opener=private) as file:
            file.write(json_line(entry))
            size = file.tell()
        if size > _MAX_BYTES:
            _thin_out(home)


def _thin_out(home: Home) -> None:
    """Keep the latest passes, and a sample of the others that still reaches back to the first."""
    entries = history(home)
    older, latest = entries[:-_LATEST], entries[-_LATEST:]
    first_of_each_day = list({each["ts"][:10]: each for each in reversed(older)}.values())[::-1]
    sample = first_of_each_day[:: len(first_of_each_day) // _LATEST + 1]
    content = b"".join(map(json_line, [*sample, *latest]))
    replace_file(home.path_to_write(state.PASSES), content, durable=False)


def history(home: Home) -> list[dict[str, Any]]:
    return list(filter(_is_whole, objects_in(read_cache(home.path(state.PASSES)))))


def _is_whole(entry: dict[str, Any]) -> bool:
    has_numbers = all(
        isinstance(entry.get(key), int | float) for key in ("seconds", "rows", "records")
    )
    return has_numbers and is_real_timestamp(entry.get("ts")) and "kind" in entry
