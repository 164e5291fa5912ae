"""Commands as they ran, and the one that tends to work after an error."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from lossless.recall.complaints import complaints, shows_a_failure
from lossless.recall.scope.sql import Scope
from lossless.store.sqlite import Connection
from lossless.toolcalls import shell

_NEXT_COMMANDS = 4


class Run:
    """A command that did more than look, and what it printed."""

    def __init__(
        self, id: int, ts: str, session: str, command: str, failed: bool, result: int, output: str
    ) -> None:
        self.id, self.ts, self.session, self.result = id, ts, session, result
        self.command, self.steps = command, shell.steps(command)
        self.failed, self._output = failed, output
        self.next: Run | None = None  # in its session

    @cached_property
    def worked(self) -> bool:
        return not (self.failed or shows_a_failure(self._output))

    @cached_property
    def complaints(self) -> dict[str, str]:
        return {} if self.worked else complaints(self._output)


class Fix(NamedTuple):
    run: Run  # the latest time that it worked
    after: Run  # the error that it followed then
    sessions: int  # in which it did
    is_steady: bool


def runs(db: Connection, scope: Scope) -> list[Run]:
    """Return the commands that did something, in order of time."""
    where, values = scope.on_ids("calls.id")
    # Only a failure's output matters, and that of a command whose status a pipe may have hidden.
    rows = db.execute(
        "select id, ts, session, command, failed, result_id, coalesce((select text from records"
        " where id = result_id and (failed or command glob '*[|;\n]*')), '') from calls"
        f" where command not null and failed not null and {where}"
        " and not (select withdrawn from records where id = calls.id) order by ts, id",
        values,
    )
    found, last = [], dict[str, Run]()
    for run in (Run(*row) for row in rows):
        if run.steps:
            if run.session in last:
                last[run.session].next = run
            last[run.session] = run
            found.append(run)
    return found


def usual_fix(errors: Iterable[Run], among: list[Run]) -> Fix | None:
    """Return the command that worked soon after these errors, more than it does at any time."""
    followed: dict[str, dict[str, tuple[Run, Run]]] = defaultdict(dict)  # by step and session
    nearness: dict[str, float] = defaultdict(float)
    errors = list(errors)
    for error in errors:
        run = error.next
        for distance in range(1, _NEXT_COMMANDS + 1):
            if run is None:
                break
            for step in run.steps if run.worked else ():
                is_akin = step.split()[0] == error.steps[0].split()[0]
                if error.session not in followed[step]:
                    nearness[step] += (1 + is_akin) / distance
                followed[step][error.session] = run, error
            # Once the same command works, what follows is other work.
            run = None if run.worked and run.steps == error.steps else run.next
    if not followed:
        return None
    anyway = Counter(step for run in among for step in run.steps if step in followed)
    best = max(followed, key=lambda x: nearness[x] * (len(followed[x]) / anyway[x]) ** 0.5)
    run, error = max(followed[best].values(), key=lambda pair: pair[0].id)
    count, met = len(followed[best]), len({each.session for each in errors})
    is_steady = count >= 2 and 3 * count >= met and best not in error.steps
    return Fix(run, error, count, is_steady)
