"""Ways to make one piece of work fail. It runs in a forked child, so that a kill is a real one."""

import contextlib
import fcntl
import io
import os
import random
import resource
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from lossless import LosslessError

Work = Callable[[], object]

_STEPS = {"write", "fsync", "replace", "unlink", "truncate", "execute", "executemany", "open"}
_FAILED, _CRASHED = 3, 4


def in_child(work: Work, prepare: Work = lambda: None) -> bool:
    """Whether the work was killed or gave an error. Any error but ours is the product's fault."""
    child = os.fork()
    if child:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status != _CRASHED, "an unexpected exception, printed above"
        return status != 0
    status = 0
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            prepare()
            work()
    except (LosslessError, OSError):
        status = _FAILED
    except BaseException:
        status = _CRASHED
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        traceback.print_exc()
    finally:
        os._exit(status)


def kill_at_step(steps: int) -> None:
    """Die without warning just before the Nth call that touches a file or a database."""

    def count(frame: object, event: str, function: object) -> None:
        nonlocal steps
        if event != "c_call" or getattr(function, "__name__", "") not in _STEPS:
            return
        if not isinstance(getattr(function, "__self__", None), str | bytes | io.BytesIO):
            steps -= 1
            if steps < 0:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(count)


def fill_disk(room: int) -> None:
    """Past this size every write fails, and the last one is cut short."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))


def kill_in_mid_write(room: int) -> None:
    """Die in the write that passes this size, and leave its first part behind."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    fill_disk(room)


def hold_lock(home: Path) -> None:
    """Take the log's lock and never let go, as another process might."""
    fcntl.flock(os.open(home / "locks/log", os.O_WRONLY | os.O_CREAT, 0o600), fcntl.LOCK_EX)


def damage(path: Path, chance: random.Random, older: bytes | None) -> None:
    """Leave the file gone, empty, cut, zeroed, flipped, or as it was some time ago."""
    content = bytearray(path.read_bytes())
    how = chance.choice(["gone", "cut", "zeroed", "flipped", "flipped", "stale", "stale"])
    if how == "gone":
        path.unlink()
        return
    start = chance.choice([0, chance.randrange(100), chance.randrange(len(content) + 1)])
    if how == "cut":
        del content[start:]
    elif how == "zeroed":
        content[start:] = bytes(len(content[start:]))
    elif how == "stale" and older is not None:
        content = bytearray(older)
    elif content:
        for _ in range(chance.randint(1, 8)):
            content[min(start, len(content) - 1)] ^= 1 << chance.randrange(8)
            start = chance.randrange(len(content))
    path.write_bytes(content)
