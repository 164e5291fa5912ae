"""proxy."""

import signal
import sys
import time
from functools import partial

import click

from lossless.cli import model_offer
from lossless.cli.common import open_memory, say
from lossless.watcher.servers import PROXY_PORT

ON_CHARACTERS = "To give a character a memory of its own, put its name before /v1."
proxy_port_option = partial(
    click.option, type=click.IntRange(0, 65535), default=PROXY_PORT, help=f"Default: {PROXY_PORT}."
)


@click.command()
@click.option(
    "--upstream", metavar="URL", help="The model server's base URL. Default: the setting."
)
@proxy_port_option("--port")
@click.option("--host", default="127.0.0.1", help="0.0.0.0 lets Docker or a phone connect.")
@click.option(
    "--allow-host", "names", metavar="NAME", multiple=True, help="A name of this machine."
)
@click.option(
    "--allow-origin", "origins", metavar="URL", multiple=True, help="A web page that may call it."
)
@click.option("--new-token", is_flag=True, help="Make a new token. The old base URL stops working.")
def proxy(
    upstream: str | None,
    port: int,
    host: str,
    names: tuple[str, ...],
    origins: tuple[str, ...],
    new_token: bool,
) -> None:
    """Give any chat app a memory, by standing between it and its model."""
    from lossless.proxy import server
    from lossless.watcher.background import watching

    memory = open_memory()
    upstream = upstream or memory.settings.upstream
    if not upstream:
        raise click.UsageError("Give --upstream, or run `lossless setup chat` to save one.")
    model_offer.offer(memory)
    server.token(memory.home, renew=new_token)
    access = server.Access(host, port, names, [origin.rstrip("/") for origin in origins])
    # So that what is waiting is saved.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    with watching(memory), server.running(memory.home, upstream, access) as (url, reach):
        print(url, flush=True)
        say(f"Give your app this base URL. {reach}", err=True)
        say(ON_CHARACTERS, err=True)
        while True:
            time.sleep(3600)
