"""The watcher's side of `client`: a socket that only the owner can open."""

import errno
import os
import socket
import socketserver
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from lossless.store import failures, state
from lossless.store.files import replace_file
from lossless.store.home import Home
from lossless.watcher import client

# From a request's kind, its content and the time at which the asker gives up. None declines.
Answerer = Callable[[str, bytes, float], bytes | None]


def is_the_latest(home: Home) -> bool:
    """Return whether this process is still the one that the home's hooks ask."""
    return client.address(str(home.root))[0] == os.getpid()


@contextmanager
def listening(home: Home, answer: Answerer) -> Iterator[None]:
    """Answer requests in threads, and take over from any earlier watcher."""
    address_file = home.path_to_write(state.WATCHER_ADDRESS)
    _remove_if_dead(client.address(str(home.root))[1])
    with ExitStack() as stack:
        path = ""
        try:
            path = stack.enter_context(_socket_for(home, answer))
        except OSError as error:
            failures.record(home, "watch", f"It has no socket, so hooks go by words: {error}")
        replace_file(address_file, os.fsencode(f"{os.getpid()}\n{path}"), durable=False)
        try:
            yield
        finally:
            if is_the_latest(home):
                address_file.unlink(missing_ok=True)


def _remove_if_dead(path: str) -> None:
    # A watcher that was killed leaves its socket behind.
    if sys.platform != "win32" and path:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
            if Path(path).is_socket() and probe.connect_ex(path) == errno.ECONNREFUSED:
                os.unlink(path)
                os.rmdir(os.path.dirname(path))


if sys.platform == "win32":

    @contextmanager
    def _socket_for(home: Home, answer: Answerer) -> Iterator[str]:
        yield ""  # Python has no Unix sockets there

else:

    @contextmanager
    def _socket_for(home: Home, answer: Answerer) -> Iterator[str]:
        class Handler(socketserver.StreamRequestHandler):
            timeout = 5

            def handle(self) -> None:
                # Whatever goes wrong, the asker does the work itself, and reports what it meets.
                with suppress(Exception):
                    kind, deadline, surroundings = self.rfile.readline().rstrip().split(b" ", 2)
                    request = self.rfile.read()
                    if surroundings == client.surroundings(str(home.root)):
                        reply = answer(kind.decode(), request, float(deadline))
                        self.wfile.write(b"" if reply is None else reply + b"\0")

        class Server(socketserver.ThreadingUnixStreamServer):
            request_queue_size = 64

        # Not in the home: a socket's path must be short, and copying tools stumble over one.
        runtime = os.environ.get("XDG_RUNTIME_DIR") or None
        with (
            tempfile.TemporaryDirectory(prefix="lossless-", dir=runtime) as folder,
            Server(path := os.path.join(folder, "socket"), Handler) as server,
        ):
            os.chmod(path, 0o600)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield path
            finally:
                server.shutdown()
