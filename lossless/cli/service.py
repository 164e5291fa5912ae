"""service."""

import shlex
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from lossless import Busy, LosslessError, Memory
from lossless.cli import model_offer
from lossless.cli.common import dry_run_option, open_memory, say
from lossless.cli.proxy import ON_CHARACTERS, proxy_port_option
from lossless.cli.workbench import bundled
from lossless.live import connecting
from lossless.watcher import login_items, servers

_START_SECONDS = 30
_yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


@click.group()
def service() -> None:
    """Keep Lossless running: saving, the workbench and, with an upstream, the proxy."""


@service.command()
@_yes
@dry_run_option
def install(yes: bool, dry_run: bool) -> None:
    """Start it now, and at every login."""
    item = login_items.for_home(connecting.home_folder(click.get_current_context().obj))
    say(f"{item.path} will hold:\n\n{item.text}")
    if not _is_agreed(item.start, yes, dry_run):
        return
    memory = open_memory()
    model_offer.offer(memory, may_ask=not yes)
    if item.path.exists():
        _run_all(item.stop)
    item.path.parent.mkdir(parents=True, exist_ok=True)
    item.path.write_text(item.text, item.encoding)
    if problem := _run_all(item.start):
        _run_all(item.stop)
        item.path.unlink()
        raise LosslessError(f"{problem} Nothing was installed. `lossless service run` works too.")
    deadline = time.monotonic() + _START_SECONDS
    while not (is_up := servers.workbench(memory.home)) and time.monotonic() < deadline:
        time.sleep(0.2)
    if not is_up:
        return say("It is installed, but has not started yet. `lossless status` says when it has.")
    say("It is running. `lossless serve` opens its pages, and `lossless service remove` ends it.")
    if memory.settings.upstream:
        print_base_url(memory)


@service.command()
@_yes
@dry_run_option
def remove(yes: bool, dry_run: bool) -> None:
    """Stop it, and start it no more. The memory stays."""
    item = login_items.for_home(connecting.home_folder(click.get_current_context().obj))
    if not item.path.exists():
        return say("No service is installed for this memory.")
    say(f"{item.path} will be removed.")
    if _is_agreed(item.stop, yes, dry_run):
        problem = _run_all(item.stop)
        item.path.unlink()
        say(f"Removed. {problem or ''}".strip())


@service.command()
@click.option("--port", type=click.IntRange(0, 65535), help="The workbench's. Default: 8001.")
@proxy_port_option("--proxy-port")
def run(port: int | None, proxy_port: int) -> None:
    """Run it here, as the system does at login. It ends after an upgrade, or new settings."""
    from datasette_plugins.launch import launch
    from lossless.proxy import server
    from lossless.watcher import background

    memory = open_memory()
    if servers.workbench(memory.home):
        raise Busy("The service is running already. `lossless serve` opens its pages.")

    @contextmanager
    def beside(url: str) -> Iterator[None]:
        with ExitStack() as stack:
            if upstream := memory.settings.upstream:
                # A port that is taken is no reason to stop saving.
                with background.noting_failure(memory.home, "proxy"):
                    access = server.Access(port=proxy_port)
                    stack.enter_context(server.running(memory.home, upstream, access))
            stack.enter_context(background.watching(memory))
            stack.enter_context(servers.as_the_service(memory.home, url))
            background.end_when_outdated(memory)
            yield

    launch(memory, bundled("metadata.yml"), port, beside)


def print_base_url(memory: Memory) -> None:
    from lossless.proxy import server

    origin = servers.proxy(memory.home) or f"http://127.0.0.1:{servers.PROXY_PORT}"
    say("Paste this into your chat app, as its base URL:")
    say(f"{origin}/{server.token(memory.home)}/v1", bold=True)
    say(ON_CHARACTERS)


def _is_agreed(commands: list[list[str]], yes: bool, dry_run: bool) -> bool:
    for command in commands:
        say(f"This will run: {shlex.join(command)}")
    if dry_run:
        say("This was a dry run; nothing was changed.")
    return not dry_run and (yes or click.confirm("Go ahead?", default=True, abort=True))


def _run_all(commands: list[list[str]]) -> str | None:
    """Run every command, and return a sentence on the first that failed."""
    problems = []
    for command in commands:
        try:
            subprocess.run(command, check=True, capture_output=True, text=True, errors="replace")
        except subprocess.CalledProcessError as error:
            problems.append(f"`{shlex.join(command)}` failed: {error.stderr.strip()}.")
        except OSError as error:
            problems.append(f"`{command[0]}` could not be run: {error.strerror}.")
    return next(iter(problems), None)
