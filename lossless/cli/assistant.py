"""setup, hook and mcp."""

import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from difflib import unified_diff
from pathlib import Path

import click

from lossless import LosslessError, Memory, assistants
from lossless.assistants.base import HookedAssistant
from lossless.assistants.installing import Installer, Plan
from lossless.cli import model_offer
from lossless.cli.common import dry_run_option, open_memory, peek_memory, read_memory, say
from lossless.cli.writing import import_with_progress, print_report
from lossless.live import connecting

_yes = click.option("--yes", "-y", is_flag=True, help="Accept everything without asking.")
_OLLAMA = "http://127.0.0.1:11434/v1"
_ON_RECALL = (
    "A model is told only of the project that it is working in, with keys and passwords masked.\n"
    "- When earlier lines may help with a prompt or a failure, the hook sends a few, unasked. "
    'The setting recall_on_prompt says from where: "project", "all" or "off".\n'
    '- It can also search by itself. recall_on_request says where: "project" or "all".\n'
    "The options --recall-on-prompt and --recall-on-request set them.\n"
    "The hook starts `lossless watch` in the background, unless you set background = false."
)


@click.group(invoke_without_command=True)
@_yes
@dry_run_option
@click.pass_context
def setup(ctx: click.Context, yes: bool, dry_run: bool) -> None:
    """Find the assistants' histories here, and add them to `sources`."""
    if ctx.invoked_subcommand:
        return
    before = peek_memory().settings.sources
    sources, known = list(before), {Path(source).expanduser() for source in before}
    histories = _histories()
    if not histories:
        say("No assistant's history was found. `lossless import PATH` takes one from anywhere.")
    for name, path in histories:
        say(f"{name}: {path} (already a source)" if path in known else f"{name}: {path}")
        if not (path in known or dry_run) and (yes or click.confirm("  Add it?", default=True)):
            sources.append(str(path))
    if sources != list(before):
        settings_file = connecting.save_setting(open_memory().home, "sources", sources)
        say(f"Saved in {settings_file}. `lossless watch --once` imports them now.")
    for each in map(assistants.hooked, sorted(assistants.HOOKED)):
        if each.hooks_file().parent.exists() or _history_of(each).exists():
            say(f"`lossless setup {each.name}` also saves each turn of {each.title} as it happens.")
    is_new_to_chat = not (yes or dry_run or peek_memory().settings.upstream) and sys.stdin.isatty()
    if is_new_to_chat and click.confirm("Do you use a chat app, such as SillyTavern?"):
        ctx.invoke(chat)


@setup.command()
@click.option("--upstream", metavar="URL", help="The model server's base URL. Default: ask.")
def chat(upstream: str | None) -> None:
    """Connect a chat app: save its model's address, and print the one to paste."""
    from lossless.cli.service import print_base_url

    question = "Which address does your app use for its model now?"
    upstream = upstream or click.prompt(question, peek_memory().settings.upstream or _OLLAMA)
    connecting.save_setting(open_memory().home, "upstream", upstream)
    print_base_url(open_memory())
    say("`lossless service install` keeps it running. Your key stays in your app.")


def _histories() -> list[tuple[str, Path]]:
    """Return the title and the place of each history that is on this machine."""
    places = (
        each for name in assistants.NAMES for each in assistants.named(name).histories().items()
    )
    return [(title, path.absolute()) for title, path in places if path.exists()]


def _history_of(assistant: HookedAssistant) -> Path:
    """Return the folder to which its new transcripts go."""
    return next(iter(assistant.histories().values())).absolute()


def _add_command(assistant: HookedAssistant) -> None:
    summary = f"Connect {assistant.title}: hooks, the MCP server, and its history."

    @setup.command(assistant.name, help=summary)
    @_yes
    @dry_run_option
    @click.option("--remove", is_flag=True, help="Take the hooks and the MCP server out again.")
    @click.option("--no-allow", is_flag=True, help="Add no rule that allows the read-only tools.")
    @click.option(
        "--recall-on-prompt",
        type=click.Choice(["project", "all", "off"]),
        help="Which lines a prompt may recall. Default: project.",
    )
    @click.option(
        "--recall-on-request",
        type=click.Choice(["project", "all"]),
        help="Which lines the model may search. Default: project.",
    )
    @click.pass_context
    def connect(
        ctx: click.Context,
        /,
        yes: bool,
        dry_run: bool,
        remove: bool,
        no_allow: bool,
        **reach: str | None,
    ) -> None:
        outer = ctx.parent.params if ctx.parent else {}
        yes, dry_run = yes or outer["yes"], dry_run or outer["dry_run"]
        home = connecting.home_folder(ctx.obj)
        installer = Installer(
            assistant.name,
            assistant.hooks_file(),
            home,
            connects=not remove,
            allows_tools=not no_allow,
        )
        plan = assistant.plan(installer)
        _show(plan, installer, assistant)
        if dry_run:
            return say("This was a dry run; nothing was changed.")
        if not yes:
            click.confirm("Go ahead?", default=True, abort=True)
        _carry_out(plan)
        connecting.note(
            home, assistant.name, _history_of(assistant), is_connected=installer.connects
        )
        if installer.connects:
            if not (yes or reach["recall_on_request"]) and sys.stdin.isatty():
                reach["recall_on_request"] = _ask_for_reach(assistant, home)
            for setting, value in reach.items():
                if value:
                    connecting.save_setting(home, setting, value)
            if assistant.advice:
                say(assistant.advice)
            _offer_to_import(
                [path for path in assistant.histories().values() if path.is_dir()], yes
            )
            with suppress(LosslessError):  # broken settings are no reason to fail here
                model_offer.offer(open_memory(), may_ask=not yes)


for _name in assistants.HOOKED:
    _add_command(assistants.hooked(_name))


def _ask_for_reach(assistant: HookedAssistant, home: Path) -> str | None:
    """Return the new value of `recall_on_request`, or None if it stays."""
    was_all = False
    with suppress(LosslessError):
        was_all = Memory(home).settings.recall_on_request == "all"
    question = f"May {assistant.title}, and any other assistant, search your other projects too?"
    is_all = click.confirm(question, default=was_all)
    return None if is_all == was_all else "all" if is_all else "project"


def _show(plan: Plan, installer: Installer, assistant: HookedAssistant) -> None:
    for path, before, after in plan.changes:
        say(f"{path}: {'no change is needed.' if before == after else 'will change.'}")
        for line in list(unified_diff(before.splitlines(), after.splitlines(), lineterm=""))[2:]:
            say(line, fg={"+": "green", "-": "red"}.get(line[:1]))
    if plan.commands:
        say(f"For the MCP server: {shlex.join(plan.commands[-1])}")
    if installer.connects and installer.allows_tools and assistant.can_allow_tools:
        say("The read-only tools will run without asking. --no-allow leaves that rule out.")
    if installer.connects:
        say(_ON_RECALL)


def _carry_out(plan: Plan) -> None:
    for change in plan.changes:
        if change.before != change.after:
            backup = change.save()
            done = f"{'Saved' if change.after else 'Removed'} {change.path}."
            say(f"Saved. The old settings are in {backup}." if backup else done)
    succeeded = [_runs(command) for command in plan.commands]
    if succeeded and not succeeded[-1]:
        program = plan.commands[-1][0]
        say(f"`{program}` could not do that from here. Run the MCP command above yourself.")


def _runs(command: list[str]) -> bool:
    program = shutil.which(command[0])
    if not program:
        return False
    try:
        done = subprocess.run(
            [program, *command[1:]], capture_output=True, stdin=subprocess.DEVNULL, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0


def _offer_to_import(history: list[Path], yes: bool) -> None:
    if history and (yes or click.confirm(f"Import the history in {history[0]}?", default=True)):
        memory = open_memory()
        print_report(memory, import_with_progress(memory, list(map(str, history))))
        memory.index()


@click.command()
@click.option("--plugin", is_flag=True, help="Do nothing if `setup` has installed the hook too.")
@click.option("--assistant", metavar="NAME", default="", help="Whose hook it is. Default: a guess.")
@click.pass_obj
def hook(home: str | None, plugin: bool, assistant: str) -> None:
    """Handle an assistant's hook event from standard input."""
    from lossless.live.hook import main

    arguments = [f"--home={home or ''}", "hook", f"--assistant={assistant}"]
    sys.exit(main([*arguments, "--plugin"] if plugin else arguments))


@click.command()
def mcp() -> None:
    """Serve recall to an assistant over stdio, read-only."""
    from lossless.mcp.stdio_server import build

    build(read_memory().home).run()
