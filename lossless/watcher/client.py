"""Asking the home's watcher, which has everything loaded.

Every hook imports this first, so it keeps to modules that Python has loaded anyway.
"""

import _socket
import os
import sys
import time

ADDRESS_FILE = os.path.join("locks", "address")
_WAIT_SECONDS = 1.0


def address(home: str) -> tuple[int, str]:
    """Return the id and the socket of the latest watcher to have started, or 0 and ""."""
    process, _, path = _read(os.path.join(home, ADDRESS_FILE)).partition("\n")
    return (int(process), path) if process.isdecimal() else (0, "")


def surroundings(home: str) -> bytes:
    """Return all that an answer depends on beside the request. Both sides must agree on it."""
    settings = _read(os.path.join(home, "config.toml")).replace("\0", "").replace("${", "$")
    variables = sorted(
        (name, value)
        for name, value in os.environ.items()
        if name in ("TZ", "HOME") or f"${name}" in settings or f"%{name}%" in settings
    )
    return ascii((os.path.realpath(home), __file__, variables)).encode()


def ask(home: str, kind: str, request: bytes, wait: float = _WAIT_SECONDS) -> bytes | None:
    """Return the watcher's answer, or None if it is absent, slow or declines."""
    path = address(home)[1]
    if not path or sys.platform == "win32":
        return None
    heading = f"{kind} {time.time() + wait} ".encode() + surroundings(home)
    connection, answer = _socket.socket(_socket.AF_UNIX), b""
    try:
        # After a restart, another user could have taken the name.
        if os.stat(path).st_uid != os.getuid():
            return None
        connection.settimeout(wait)
        connection.connect(path)
        connection.sendall(heading + b"\n" + request)
        connection.shutdown(_socket.SHUT_WR)
        while piece := connection.recv(1 << 16):
            answer += piece
    except OSError:
        return None
    finally:
        connection.close()
    return answer[:-1] if answer.endswith(b"\0") else None


def ask_for_a_hook(home: str, assistant: str, payload: bytes) -> bytes | None:
    """Return the hook's output for an event. `assistant` is "" if the hook was not told it."""
    return ask(home, "hook", os.fsencode(assistant) + b"\n" + payload)


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except (OSError, ValueError):
        return ""
