"""The one place that chooses a SQLite driver.

Datasette and sqlite-utils make the same choice. They must: two copies of SQLite in one process
break each other's locks on a file.
"""

import os
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from lossless.errors import LosslessError
from lossless.store.files import remove

if TYPE_CHECKING:
    import sqlite3 as driver
else:
    try:
        import pysqlite3 as driver
    except ImportError:
        import sqlite3 as driver

VERSION = driver.sqlite_version_info
Connection = driver.Connection
DatabaseError = driver.DatabaseError
OperationalError = driver.OperationalError

_MIN_VERSION = (3, 38)  # for the ->> operator
_BUSY_SECONDS = 60
_SIGNS_OF_DAMAGE = (
    "malformed",
    "not a database",
    "corrupt",
    "no such table",
    "no such column",
    "vtable constructor",
    "file format",
    "could not decode",
    "can't decode",
    "no such module",
    "no such tokenizer",
    "unrecognized option",
    "parse error in",
)
_PASSING_TROUBLE = ("disk is full", "disk i/o error", "locked", "busy", "interrupted")
_FORBIDDEN = ("readonly", "unable to open")


def connect(path: Path, *, read_only: bool = False) -> Connection:
    """Return a connection that opens transactions only when told to."""
    if VERSION < _MIN_VERSION:
        found, needed = (".".join(map(str, each)) for each in (VERSION, _MIN_VERSION))
        raise LosslessError(
            f"This Python has SQLite {found}, and Lossless needs {needed} or later. Install it "
            "with a newer Python, such as one from `uv python install`. Your log is unharmed."
        )
    if read_only:
        return driver.connect(_read_only_uri(path), _BUSY_SECONDS, isolation_level=None, uri=True)
    if not path.exists():
        # SQLite would make it readable by all. Its -wal and -shm files copy this mode.
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    return driver.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)


@lru_cache(maxsize=8)
def _read_only_uri(path: Path) -> str:
    # SQLite takes no host in a URI. A share on Windows becomes file:////server/share.
    uri = path.as_uri()
    return f"{uri if uri.startswith('file:///') else uri.replace('file:', 'file://', 1)}?mode=ro"


def in_memory() -> Connection:
    return driver.connect(":memory:", isolation_level=None)


def is_damage(error: Exception) -> bool:
    """Return whether rebuilding the file would cure this error, as it would not a full disk."""
    return any(sign in str(error).lower() for sign in _SIGNS_OF_DAMAGE)


def is_passing(error: Exception, path: Path) -> bool:
    """Return whether an error in writing this file is the fault of its surroundings."""
    message = str(error).lower()
    if any(sign in message for sign in _FORBIDDEN):
        # A damaged header also makes a file read-only.
        return not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))
    return any(sign in message for sign in _PASSING_TROUBLE)


def delete_database(path: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        try:
            remove(Path(f"{path}{suffix}"))
        except PermissionError as error:  # as on Windows, while it is open
            raise LosslessError(
                f"{path} cannot be replaced: {error.strerror}. Stop `lossless serve`, the MCP "
                "server and whatever else has it open, and try again."
            ) from error
