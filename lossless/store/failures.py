"""Failures of the hook and the watcher, which have nobody to tell at the time."""

from collections.abc import Callable
from contextlib import suppress

from lossless.errors import LosslessError
from lossless.store import state
from lossless.store.files import objects_in, private, read_cache, remove, replace_file
from lossless.store.home import Home
from lossless.store.record import is_real_timestamp, json_line, now_ts

_MAX_BYTES = 100_000


def describe(error: Exception) -> str:
    """Return an error's message, with its class if it is not one of ours."""
    return str(error) if isinstance(error, LosslessError) else f"{type(error).__name__}: {error}"


def record(home: Home, origin: str, message: str) -> None:
    with suppress(OSError, LosslessError):
        path = home.path_to_write(state.FAILURES)
        is_full = path.exists() and path.stat().st_size > _MAX_BYTES
        with open(path, "wb" if is_full else "ab", opener=private) as file:
            # On a line of its own, even after a write that was cut short.
            file.write(
                b"\n" + json_line({"ts": now_ts(), "origin": origin, "message": message[:1000]})
            )


def latest(home: Home, count: int = 5) -> list[dict[str, str]]:
    return _entries(home)[-count:]


def rewrite(home: Home, change: Callable[[str], str]) -> None:
    """Pass each message through `change`. Lines that cannot be read are dropped."""
    entries = [entry | {"message": change(entry["message"])} for entry in _entries(home)]
    if entries:
        replace_file(home.path(state.FAILURES), b"".join(map(json_line, entries)), durable=False)
    else:
        remove(home.path(state.FAILURES))


def _entries(home: Home) -> list[dict[str, str]]:
    return [
        entry
        for entry in objects_in(read_cache(home.path(state.FAILURES)))
        if is_real_timestamp(entry.get("ts"))
        and all(isinstance(entry.get(key), str) for key in ("origin", "message"))
    ]
