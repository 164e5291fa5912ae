"""The list of repeats. Every word of it is a count, or an excerpt with its id."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from lossless.display import counted, one_line
from lossless.meaning import model
from lossless.meaning.model import ModelSpec
from lossless.notes import Note
from lossless.privacy.audience import Audience
from lossless.privacy.masking import Masker
from lossless.recall import fixes
from lossless.recall.scope import visible
from lossless.recall.scope.sql import Scope, fetch
from lossless.repeats import recurring_errors, sayings
from lossless.store.record import Line, id_bounds, well_formed
from lossless.store.sqlite import Connection

MAX_REPEATS = 30
_MAX_ERRORS = 10
_BY_WORDS = "What you said was grouped by its words. With the model, meaning counts too."


class Repeat(NamedTuple):
    """An error that recurs, or something that the person keeps saying."""

    kind: str  # "error" or "said"
    id: int  # of the line that `text` is from
    text: str
    sessions: int  # for what was said, each day of a conversation counts
    first_ts: str
    last_ts: str
    lines: list[int]  # each time, in order
    wordings: list[str]  # other ways in which it was said
    fix: str | None = None  # the command that worked next
    fix_id: int | None = None
    fix_sessions: int = 0
    is_steady: bool = False  # it worked in a third of those sessions, and in two at least

    @property
    def summary(self) -> str:
        """Such as "12 times in 5 sessions"."""
        return f"{counted(len(self.lines), 'time')} in {counted(self.sessions, 'session')}"

    @property
    def fix_label(self) -> str:
        return f"Worked next, in {self.fix_sessions} of them"

    @property
    def instruction(self) -> str:
        """A line for CLAUDE.md or AGENTS.md."""
        if self.kind == "said":
            return f"- {self.text}"
        advice = (
            f"Run: {one_line(self.fix or '', 200)}" if self.is_steady else "This error recurs here."
        )
        return f"- {self.text} → {advice}"


class Repeats:
    """Iterate for the errors, and then what was said, each with the commonest first."""

    def __init__(self, repeats: list[Repeat], notes: list[Note]) -> None:
        self._repeats = repeats
        self.notes = notes

    def __iter__(self) -> Iterator[Repeat]:
        return iter(self._repeats)

    def __len__(self) -> int:
        return len(self._repeats)

    def to_dict(self) -> dict[str, Any]:
        return {"repeats": [each._asdict() for each in self], "notes": self.notes}


def make(
    db: Connection, scope: Scope, spec: ModelSpec, masker: Masker, audience: Audience | None = None
) -> Repeats:
    """Return the repeats, with secrets masked, since they are made to be copied."""
    errors = list(islice(_errors(db, scope, masker, audience), _MAX_ERRORS))
    has_model = model.is_on_disk(spec)
    lines = (x._replace(text=masker.mask(x.text)) for x in _typed(db, scope, audience))
    groups = islice(sayings.grouped(lines, spec if has_model else None), MAX_REPEATS - len(errors))
    said = sorted(map(_said, groups), key=lambda each: -each.sessions)
    notes = [] if has_model or not said else [Note("meaning", _BY_WORDS)]
    found = [*errors, *said]
    return Repeats(found, notes if found else [Note("nothing", "Nothing has come up twice.")])


def _errors(
    db: Connection, scope: Scope, masker: Masker, audience: Audience | None
) -> Iterator[Repeat]:
    def released(line: int, part: str) -> str | None:
        whole = visible.released(db, audience, fetch(db, [line]).values())
        return masker.mask(well_formed(part), may_be_cut=True) if whole else None

    runs = fixes.runs(db, scope)
    for key, met in recurring_errors.grouped(runs):
        if text := released(met[-1].result, met[-1].complaints[key]):
            sessions, lines = len({run.session for run in met}), [run.result for run in met]
            error = Repeat("error", lines[-1], text, sessions, met[0].ts, met[-1].ts, lines, [])
            fix = fixes.usual_fix(met, runs)
            if fix and (command := released(fix.run.id, fix.run.command)):
                error = error._replace(
                    fix=command,
                    fix_id=fix.run.id,
                    fix_sessions=fix.sessions,
                    is_steady=fix.is_steady,
                )
            yield error


def _typed(db: Connection, scope: Scope, audience: Audience | None) -> Iterator[Line]:
    """Yield the person's lines, the latest first."""
    where, values = scope.on_records()
    rows = db.execute(
        "select id from (select id from turns where id between ? and ? and is_prompt)"
        f" cross join records using (id) where not withdrawn and {where} order by id desc",
        (id_bounds(scope.start)[0], id_bounds(scope.end)[1], *values),
    )
    while batch := [line for (line,) in rows.fetchmany(500)]:
        found = fetch(db, batch)
        yield from visible.released(db, audience, (found[line] for line in batch))


def _said(group: list[sayings.Clause]) -> Repeat:
    typical, times = group[0], sorted(each.line.ts for each in group)
    others = dict.fromkeys(well_formed(x.text) for x in group if x.text != typical.text)
    return Repeat(
        *("said", typical.line.id, well_formed(typical.text)),
        *(len({each.occasion for each in group}), times[0], times[-1]),
        sorted({each.line.id for each in group}),
        list(others),
    )
