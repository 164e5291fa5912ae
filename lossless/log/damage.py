"""Lines of a day file that cannot be read: finding them, and setting them aside."""

from lossless.errors import BadInput
from lossless.log.days import Log
from lossless.log.merging import is_marker
from lossless.log.rejected import Problem
from lossless.store.record import Record


def damaged_lines(
    log: Log, day: str, *, in_a_conflict: bool = False
) -> list[tuple[Problem, bytes]]:
    damaged = []
    for number, line in log.lines(day):
        try:
            if line.strip() and not (in_a_conflict and is_marker(line)):
                Record.on_day(day, line)
        except BadInput as error:
            damaged.append((Problem(str(log.path(day)), number, str(error)), line))
    return damaged


def set_damage_aside(log: Log, day: str) -> None:
    """Move a day's unreadable lines to rejected/. Blank lines remain, so that ids hold."""
    if damaged := damaged_lines(log, day):
        log.rejected.keep(damaged)
        log.replace_lines(day, {problem.line or 0: b"\n" for problem, _ in damaged})
