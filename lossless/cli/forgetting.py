"""forget and secrets."""

import sys
from collections import Counter
from datetime import tzinfo

import click

from lossless import BadInput, ForgetPlan, ForgetReport, ImportReport, Line, Memory
from lossless.cli.common import json_option, print_json, read_memory, say
from lossless.cli.printing import print_line
from lossless.display import counted, cut, local_time, some_of

_PLACEHOLDER = "[forgotten]"
_SHOWN_LINES = 10
_TERMINAL = "CONIN$" if sys.platform == "win32" else "/dev/tty"


@click.command()
@click.argument("ids", nargs=-1, type=int)
@click.option("--session", metavar="ID", help="Every record of this session.")
@click.option("--project", metavar="DIR", help="Every session and marker of this project.")
@click.option("--text", help="This string, or a short one as a word. - reads standard input.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@json_option
def forget(
    ids: tuple[int, ...],
    session: str | None,
    project: str | None,
    text: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Remove records for good, or take a secret out of them."""
    given = [value for value in (ids or None, session, project, text) if value is not None]
    if len(given) != 1:
        raise click.UsageError("Give ids, --session, --project or --text: one of the four.")
    memory = read_memory()
    used_up_input = text == "-" and not sys.stdin.isatty()
    if text == "-":
        text = _read_secret()

    def confirm(plan: ForgetPlan) -> bool:
        if not (yes and (ids or as_json)):
            _show(plan, memory.zone, by_id=bool(ids), err=as_json)
        if not yes:
            records = counted(len(plan.lines), "record")
            action = f"Take the text out of {records}" if text else f"Forget {records}"
            _ask(f"{action}? This cannot be undone.", at_terminal=used_up_input)
        return True

    report = memory.forget(ids, session=session, project=project, text=text, confirm=confirm)
    if as_json:
        print_json(report.to_dict())
    else:
        _print_report(report, "Took the text out of" if text else "Forgot")
    sys.exit(1 if report.left_in else 0)


@click.command()
@click.option("--forget", "forgets", is_flag=True, help="Take them out of every record.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@json_option
def secrets(forgets: bool, yes: bool, as_json: bool) -> None:
    """List the keys and passwords in the memory, masked."""
    memory = read_memory()
    found = memory.secrets()
    for secret in found if forgets or not as_json else ():
        times = (secret.first_ts, secret.last_ts)
        days = " to ".join(dict.fromkeys(local_time(ts, memory.zone, "%Y-%m-%d") for ts in times))
        places = [*(f"#{i}" for i in secret.ids), *(f"marker {i}" for i in secret.markers)]
        say(f"{secret.kind}  {secret.masked}  {days}  {some_of(places, most=10)}", err=as_json)
    if not as_json:
        advice = " `lossless secrets --forget` takes them out." if found and not forgets else ""
        say(f"{counted(len(found), 'secret')} found.{advice}")
    if not (forgets and found):
        return print_json(found.to_dict()) if as_json else None

    def confirm(plan: ForgetPlan) -> bool:
        if not yes:
            _show(plan, memory.zone, by_id=False, err=as_json)
            records = counted(len(plan.lines), "record")
            _ask(f"Take them out of {records}? This cannot be undone.", at_terminal=False)
        return True

    report = memory.forget(text=found.texts(), confirm=confirm)
    if as_json:
        print_json(found.to_dict() | report.to_dict())
    else:
        _print_report(report, "Took them out of")
    sys.exit(1 if report.left_in else 0)


def offer_to_forget(memory: Memory, imported: ImportReport, *, yes: bool, err: bool) -> None:
    """Offer to forget here what an imported home has forgotten."""
    if not (yes or sys.stdin.isatty()):
        return say("Import it again with --forget to forget them here too.", err=err)

    def confirm(plan: ForgetPlan) -> bool:
        if not yes:
            _show(plan, memory.zone, by_id=False, err=err)
        question = "Forget them here too? This cannot be undone."
        return yes or click.confirm(question, err=True)

    _print_report(memory.forget_likewise(imported, confirm=confirm), "Changed", err=err)


def _print_report(report: ForgetReport, deed: str, *, err: bool = False) -> None:
    say(f"{deed} {counted(report.forgotten, 'record')}.", err=err)
    for note in report.notes:
        say(note, err=err)


def _read_secret() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Text to forget", hide_input=True, err=True))
    text = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    return text.rstrip("\r\n")


def _show(plan: ForgetPlan, zone: tzinfo, *, by_id: bool, err: bool) -> None:
    shown = plan.lines
    if not by_id:
        speech_first = sorted(plan.lines, key=lambda line: line.type != "text")
        shown = sorted(speech_first[:_SHOWN_LINES])
    for line in shown:
        print_line(line, zone, None, _excerpt(line, 2000 if by_id else 200), err=err)
    if len(shown) < len(plan.lines):
        say(f"… and {len(plan.lines) - len(shown):,} more.", err=err)
    if plan.lines and not by_id:
        types = Counter(line.type for line in plan.lines)
        sessions = sorted({line.session for line in plan.lines})
        say(f"Records: {', '.join(f'{count:,} {kind}' for kind, count in types.items())}", err=err)
        say(f"In {counted(len(sessions), 'session')}: {some_of(sessions, most=10)}", err=err)
    if plan.markers:
        say(f"{counted(plan.markers, 'marker')} will change too.", err=err)
    for note in plan.notes:
        say(note, err=err)


def _excerpt(line: Line, width: int) -> list[tuple[str, bool]]:
    """Return the start of the text, or the part around the place where a string is taken out."""
    start = max(min(line.text.find(_PLACEHOLDER) - width // 4, len(line.text) - width), 0)
    before, placeholder, after = cut(line.text, start, width).partition(_PLACEHOLDER)
    return [(before, False), (placeholder, True), (after, False)]


def _ask(question: str, *, at_terminal: bool) -> None:
    """Ask for confirmation, and abort unless the answer is yes."""
    if not at_terminal:
        click.confirm(question, abort=True, err=True)
        return
    try:
        with open(_TERMINAL) as terminal:
            click.echo(f"{question} [y/N]: ", nl=False, err=True)
            answer = terminal.readline()
    except OSError:
        raise BadInput("Nothing was changed: there is no terminal to ask at. Add --yes.") from None
    if answer.strip().lower() not in ("y", "yes"):
        raise click.Abort
