"""Where a home's service and its proxy listen, if they are running."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from lossless.errors import Busy
from lossless.store import state
from lossless.store.files import locked, read_bytes, replace_file
from lossless.store.home import Home

PROXY_PORT = 8002


@contextmanager
def as_the_service(folder: Path, url: str) -> Iterator[None]:
    """Be the home's one service, with its workbench at this address. Raises Busy."""
    home = Home(folder)
    with locked(home.lock_file("service"), wait=1), _stating(home, state.SERVICE_ADDRESS, url):
        yield


@contextmanager
def as_a_proxy(folder: Path, origin: str) -> Iterator[None]:
    with _stating(Home(folder), state.PROXY_ADDRESS, origin):
        yield


def workbench(folder: Path) -> str | None:
    """Return the address of the service's workbench, with its token."""
    home = Home(folder)
    url = read_bytes(home.path(state.SERVICE_ADDRESS)).decode()
    try:
        # The lock shows that the port is still ours, and so may be sent the token.
        if url:
            with locked(home.lock_file("service"), wait=0):
                pass
    except Busy:
        return url
    return None


def proxy(folder: Path) -> str | None:
    """Return the address of the latest proxy, without its token, if anything listens there."""
    origin = read_bytes(Home(folder).path(state.PROXY_ADDRESS)).decode()
    parts = urlsplit(origin)
    with suppress(OSError, ValueError):
        if parts.port:
            socket.create_connection((parts.hostname, parts.port), timeout=0.2).close()
            return origin
    return None


@contextmanager
def _stating(home: Home, kind: state.Kind, address: str) -> Iterator[None]:
    path = home.path_to_write(kind)
    replace_file(path, address.encode(), durable=False)
    try:
        yield
    finally:
        if read_bytes(path) == address.encode():
            path.unlink(missing_ok=True)
