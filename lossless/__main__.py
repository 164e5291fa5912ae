"""The `lossless` command."""

import atexit
import gc
import sys


def _is_hook(arguments: list[str]) -> bool:
    """Return whether the subcommand is `hook`, even after options that make no sense."""
    words = iter(arguments)
    for word in words:
        if word == "--home":
            if next(words, None) == "hook" and arguments[2:3] in ([], ["--assistant"]):
                return True  # an unset variable swallowed the folder
        elif not word.startswith("-"):
            return word == "hook" and "--help" not in arguments
    return False


def main() -> None:
    # Starting up makes many objects and little garbage, so frequent collection only slows it.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # nor need they be searched for garbage on the way out
    # The hook goes round Click, which is slow to import and exits with 2 on a usage error:
    # Claude Code would then reject the person's prompt.
    if _is_hook(sys.argv[1:]):
        from lossless.live import hook

        sys.exit(hook.main(sys.argv[1:]))
    from lossless.cli import cli

    cli(prog_name="lossless")


if __name__ == "__main__":
    main()
