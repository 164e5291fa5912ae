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
    # As `setup` writes it, now or in earlier releases. Any other form takes more imports to read.
    names = arguments[:1] + arguments[2:4]
    is_plain = len(arguments) in (3, 5) and names == ["--home", "hook", "--assistant"][: len(names)]
    output = None
    if is_plain:
        output = client.ask_for_a_hook(arguments[1], "".join(arguments[4:]), payload)
    if output is None:
        from lossless.live import handling

        output = handling.handle_here(arguments, payload, has_asked=is_plain)
    with suppress(OSError):
        print(output.decode(), end="", flush=True)
    return 0
