"""proxy."""

import signal
import sys

import click

from lossless.cli import model_offer
from lossless.cli.common import open_memory, say


@click.command()
@click.option("--upstream", metavar="URL", required=True, help="The model server's base URL.")
@click.option("--port", type=click.IntRange(0, 65535), default=8002, help="Default: 8002.")
@click.option("--host", default="127.0.0.1", help="0.0.0.0 lets Docker or a phone connect.")
@click.option(
    "--allow-host", "names", metavar="NAME", multiple=True, help="A name of this machine."
)
@click.option(
    "--allow-origin", "origins", metavar="URL", multiple=True, help="A web page that may call it."
)
@click.option("--new-token", is_flag=True, help="Make a new token. The old base URL stops working.")
def proxy(
    upstream: str,
    port: int,
    host: str,
    names: tuple[str, ...],
    origins: tuple[str, ...],
    new_token: bool,
) -> None:
    """Give any chat app a memory, by standing between it and its model."""
    from lossless.proxy import server
    from lossless.watcher.background import watching

    def on_ready(url: str, reach: str) -> None:
        print(url, flush=True)
        say(f"Give your app this base URL. {reach}", err=True)
        say("To give a character a memory of its own, put its name before /v1.", err=True)

    memory = open_memory()
    model_offer.offer(memory)
    server.token(memory.home, renew=new_token)
    access = server.Access(host, port, names, [origin.rstrip("/") for origin in origins])
    # Uvicorn raises the signal again once it has stopped; this lets what is waiting be saved.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    with watching(memory):
        server.serve(memory.home, upstream, access, on_ready)
