"""setup, hook and mcp."""

import shlex
import shutil
import subprocess
import sys
from difflib import unified_diff
from pathlib import Path

import click

from lossless.assistant import connecting, discovery
from lossless.assistant.claude_settings import Settings, command_line
from lossless.cli.common import open_memory, peek_memory, read_memory, say
from lossless.cli.writing import import_with_progress, print_report

_yes = click.option("--yes", "-y", is_flag=True, help="Accept everything without asking.")
_dry_run = click.option("--dry-run", is_flag=True, help="Show what would change, and stop.")


@click.group(invoke_without_command=True)
@_yes
@_dry_run
@click.pass_context
def setup(ctx: click.Context, yes: bool, dry_run: bool) -> None:
    """Find the assistants' histories here, and add them to `sources`."""
    if ctx.invoked_subcommand:
        return
    before = peek_memory().settings.sources
    sources, known = list(before), {Path(source).expanduser() for source in before}
    histories = discovery.histories()
    if not histories:
        say("No assistant's history was found. `lossless import PATH` takes one from anywhere.")
    for name, path in histories:
        say(f"{name}: {path} (already a source)" if path in known else f"{name}: {path}")
        if not (path in known or dry_run) and (yes or click.confirm("  Add it?", default=True)):
            sources.append(str(path))
    if sources != list(before):
        settings_file = connecting.save_sources(open_memory().home, sources)
        say(f"Saved in {settings_file}. `lossless watch --once` imports them now.")
    if discovery.claude_folder().exists():
        say("`lossless setup claude-code` also saves each Claude Code turn as it happens.")


@setup.command("claude-code")
@_yes
@_dry_run
@click.option("--remove", is_flag=True, help="Take the hooks and the MCP server out again.")
@click.pass_context
def claude_code(ctx: click.Context, yes: bool, dry_run: bool, remove: bool) -> None:
    """Connect Claude Code: hooks, the MCP server, and its history."""
    outer = ctx.parent.params if ctx.parent else {}
    yes, dry_run = yes or outer["yes"], dry_run or outer["dry_run"]
    home, history = connecting.home_folder(ctx.obj), discovery.claude_folder() / "projects"
    settings = Settings(discovery.claude_folder() / "settings.json")
    text = settings.rendered(settings.without_hooks() if remove else settings.with_hooks(home))
    unregister = ["claude", "mcp", "remove", "--scope", "user", "lossless"]
    register = ["claude", "mcp", "add", "--transport", "stdio", "--scope", "user", "lossless"]
    commands = (
        [unregister] if remove else [unregister, [*register, "--", *command_line(home, "mcp")]]
    )

    say(f"{settings.path}: {'no change is needed.' if text == settings.text else 'will change.'}")
    for line in list(unified_diff(settings.text.splitlines(), text.splitlines(), lineterm=""))[2:]:
        say(line, fg={"+": "green", "-": "red"}.get(line[:1]))
    say(f"For the MCP server: {shlex.join(commands[-1])}")
    if dry_run:
        return say("This was a dry run; nothing was changed.")
    if not yes:
        click.confirm("Go ahead?", default=True, abort=True)
    if text != settings.text:
        backup = settings.save(text)
        say(f"Saved. The old settings are in {backup}." if backup else "Saved.")
    connecting.note(home, history.absolute(), is_connected=not remove)
    if not _run_claude(commands):
        say("`claude` could not do that from here. Run the MCP command above yourself.")
    question = f"Import the history in {history}? Claude Code deletes it after 30 days."
    if not remove and history.is_dir() and (yes or click.confirm(question, default=True)):
        memory = open_memory()
        print_report(memory, import_with_progress(memory, [str(history)]))
        memory.index()


def _run_claude(commands: list[list[str]]) -> bool:
    """Whether the last succeeded. One before it only clears an earlier registration."""
    if not (program := shutil.which("claude")):
        return False
    try:
        runs = [
            subprocess.run(
                [program, *command[1:]], capture_output=True, stdin=subprocess.DEVNULL, timeout=60
            )
            for command in commands
        ]
    except (OSError, subprocess.TimeoutExpired):
        return False
    return runs[-1].returncode == 0


@click.command()
@click.pass_obj
def hook(home: str | None) -> None:
    """Handle a Claude Code hook event from standard input."""
    from lossless.assistant.hook import main

    sys.exit(main([f"--home={home or ''}", "hook"]))


@click.command()
def mcp() -> None:
    """Serve recall to an assistant over stdio, read-only."""
    from lossless.assistant.server import build

    build(read_memory()).run()
