"""The order in which files were begun, so that a session is read before its forks."""

import os
import struct
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

# From <linux/stat.h> and <fcntl.h>.
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_BYTES = 256
_BTIME_OFFSET = 80


def oldest_first(paths: Iterable[Path]) -> list[Path]:
    """Sort files by creation time. A session that goes on after a fork has the later mtime."""
    paths = list(paths)
    if len(paths) < 2:
        return paths
    return sorted(paths, key=lambda path: (*_times_of(path), path))


def _times_of(path: Path) -> tuple[float, float]:
    """Return when the file was begun, and when it was last written."""
    try:
        stat = path.stat()
    except OSError:
        return 0, 0
    born = _birth_time(path, stat) or stat.st_mtime
    # A copy is born anew, but may have kept its time of writing.
    return min(born, stat.st_mtime), stat.st_mtime


def _birth_time(path: Path, stat: os.stat_result) -> float | None:
    if sys.platform == "linux":
        return _birth_time_on_linux(path)
    if sys.platform == "win32":
        return getattr(stat, "st_birthtime", stat.st_ctime)  # its name before Python 3.12
    return getattr(stat, "st_birthtime", None)


def _birth_time_on_linux(path: Path) -> float | None:
    # `os.stat` leaves it out there.
    import ctypes

    statx, result = _statx(), ctypes.create_string_buffer(_STATX_BYTES)
    if not statx or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, result) != 0:
        return None
    [filled_fields] = struct.unpack_from("I", result)
    if not filled_fields & _STATX_BTIME:
        return None
    seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
    return float(seconds + nanoseconds / 1e9)


@cache
def _statx() -> Callable[..., int] | None:
    import ctypes

    return getattr(ctypes.CDLL(None), "statx", None)
