"""`lossless hook`. It runs before every prompt, so it first lets the watcher do the work."""

import sys
from contextlib import suppress

from lossless.watcher import client


def main(arguments: list[str]) -> int:
    """Handle the event on standard input, and return 0 whatever happens."""
    try:
        payload = sys.stdin.buffer.read()
    except (AttributeError, OSError):
        payload = b""
    # As `setup` writes it. Any other form takes more imports to read.
    is_plain = len(arguments) == 3 and arguments[0] == "--home"
    output = client.ask(arguments[1], "hook", payload) if is_plain else None
    if output is None:
        from lossless.live import handling

        output = handling.handle_here(arguments, payload, has_asked=is_plain)
    with suppress(OSError):
        print(output.decode(), end="", flush=True)
    return 0
