"""Starting Datasette on a memory, for this person alone."""

import signal
import socket
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from datasette_plugins.served import served_by
from lossless import LosslessError, Memory

_USUAL_PORT = 8001
_SETTINGS = {
    "sql_time_limit_ms": 10_000,
    "facet_time_limit_ms": 10_000,
    "max_csv_mb": 0,
    "suggest_facets": False,
    "allow_download": False,
}


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise LosslessError(
            f"Port {port} cannot be used: {error.strerror}. Try another --port."
        ) from error


def launch(
    memory: Memory,
    metadata_file: Path,
    port: int | None,
    beside: Callable[[str], AbstractContextManager[None]],
) -> None:
    """Serve until a signal comes. Once the index is ready, `beside` is given the address."""
    import uvicorn
    from datasette import app as datasette_app
    from datasette.utils import parse_metadata

    _silence_rich()
    listener = _listen(port)
    # Or a page's body would wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    for note in memory.index().notes:
        print(note, file=sys.stderr)
    metadata = parse_metadata(metadata_file.read_text("utf-8"))
    datasette = datasette_app.Datasette(
        [str(memory.database())], metadata=metadata, settings=_SETTINGS
    )
    served = served_by(datasette)
    assert served
    # No access log: its lines would hold the token, and what the person searched for.
    config = uvicorn.Config(
        datasette.app(),
        log_level="warning",
        access_log=False,
        lifespan="on",
        use_colors=False,  # or it asks for a terminal, which a service may lack
        timeout_graceful_shutdown=3,
    )
    # Uvicorn raises the signal again once it has stopped; this lets the callers clean up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    with beside(f"http://127.0.0.1:{port}/?token={served.token}"):
        uvicorn.Server(config).run(sockets=[listener])


def _silence_rich() -> None:
    # With rich, Datasette prints tracebacks with local variables, which hold private text.
    from datasette import handle_exception

    handle_exception.rich = None
