"""Private, durable file writes, and locks between processes."""

import json
import os
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lossless.errors import Busy, LosslessError

if sys.platform == "win32":
    import msvcrt

    def _take_lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def sync_folder(folder: Path) -> None:
        """Do nothing: Windows cannot open a folder, and journals its entries itself."""

else:
    import fcntl

    def _take_lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def sync_folder(folder: Path) -> None:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


_PAUSES_ON_WINDOWS = (0.01, 0.05, 0.2, 0.5, 1)


def private(path: str | Path, flags: int) -> int:
    """Open a file that only its owner may read. Pass it to `open` as `opener`."""
    return os.open(path, flags, 0o600)


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":
        # There, fsync stops at the drive's cache. Network volumes refuse the stronger call.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


@contextmanager
def locked(path: Path, wait: float = 600) -> Iterator[None]:
    """Hold a lock that the system releases if the process dies."""
    deadline = time.monotonic() + wait
    with open(path, "ab", opener=private) as file:
        while True:
            try:
                _take_lock(file.fileno())
                break
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= deadline:
                    raise Busy(
                        f"Another Lossless process has locked {path}. Try again when it is done."
                    ) from None
                time.sleep(0.01)
        yield


def cannot_write(path: Path, error: OSError) -> LosslessError:
    return LosslessError(
        f"Cannot write {path}: {error.strerror}. Nothing stored was lost. "
        "Free some space or fix the permissions, then run the command again."
    )


def append_lines(path: Path, chunks: Iterable[bytes]) -> None:
    """Add lines and put them on disk, or leave the file as it was. The caller holds a lock."""
    try:
        with open(path, "a+b", buffering=0, opener=private) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 1, 0))
            torn = file.read(1) not in (b"", b"\n")
            try:
                if torn:
                    file.write(b"\n")
                for chunk in chunks:
                    rest = memoryview(chunk)
                    while rest:
                        rest = rest[file.write(rest) :]
                _sync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
        if size == 0:
            sync_folder(path.parent)
    except OSError as error:
        raise cannot_write(path, error) from error


def replace_file(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace a file atomically: readers see the old content or the new, never a part."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.draft")
    try:
        with open(draft, "wb", opener=private) as file:
            file.write(content)
            file.flush()
            if durable:
                _sync(file.fileno())
        _retry_on_windows(os.replace, draft, path)
        if durable:
            sync_folder(path.parent)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise cannot_write(path, error) from error


def _retry_on_windows(change: Callable[..., object], *arguments: object) -> None:
    # Windows refuses to replace or delete a file while a reader or a virus scanner has it open.
    for pause in _PAUSES_ON_WINDOWS if os.name == "nt" else ():
        try:
            change(*arguments)
            return
        except PermissionError:
            time.sleep(pause)
    change(*arguments)


def read_bytes(path: Path) -> bytes:
    """Return a file's content, or nothing if there is no such file."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def read_cache(path: Path) -> bytes:
    """Return a disposable file's content, or nothing if it cannot be read."""
    try:
        return path.read_bytes()
    except OSError:
        return b""


def read_objects(path: Path) -> list[dict[str, Any]]:
    """Return the JSON objects of one of our own line files, passing over torn lines."""
    return objects_in(read_bytes(path))


def objects_in(content: bytes) -> list[dict[str, Any]]:
    objects = []
    for line in content.split(b"\n"):
        with suppress(ValueError, RecursionError):
            value = json.loads(line)
            if isinstance(value, dict):
                objects.append(value)
    return objects


def with_checksum(state: dict[str, Any]) -> bytes:
    """Return a line of JSON behind its checksum, by which damage shows."""
    content = json.dumps(state).encode()
    return b"%08x %s\n" % (zlib.crc32(content), content)


def from_checksummed(line: bytes) -> dict[str, Any]:
    """Return what `with_checksum` was given, or nothing if the line is damaged."""
    checksum, _, content = line.rstrip(b"\r\n").partition(b" ")
    if not content or checksum != b"%08x" % zlib.crc32(content):
        return {}
    state: dict[str, Any] = json.loads(content)
    return state


def read_state(path: Path) -> dict[str, Any]:
    """Return a disposable state file's content, or nothing if it is missing or damaged."""
    return from_checksummed(read_cache(path))


def write_state(path: Path, state: dict[str, Any]) -> None:
    replace_file(path, with_checksum(state), durable=False)


def remove(path: Path) -> None:
    """Delete whatever is at this path, be it a folder."""
    if path.is_dir() and not path.is_symlink():
        import shutil

        shutil.rmtree(path, ignore_errors=True)
    else:
        _retry_on_windows(path.unlink, True)


def signature_of(path: str | Path) -> str:
    """Return a file's signature, or nothing if there is no such file."""
    try:
        return signature(os.stat(path))
    except FileNotFoundError:
        return ""


def signature(stat: os.stat_result) -> str:
    """Return a text that changes with the file's content, even if its mtime is restored."""
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}:{stat.st_ino}"
