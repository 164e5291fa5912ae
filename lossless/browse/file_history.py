"""A file's changes across sessions and worktrees, and its text as it stood at a time."""

import posixpath
import re
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any, NamedTuple

from lossless.display import local_time, one_line, project_name, some_of
from lossless.errors import BadInput, LosslessError
from lossless.index import call_tables
from lossless.index.actions import file_key
from lossless.privacy.projects import is_path, tidy
from lossless.recall.scope.sql import Scope, fetch
from lossless.store.record import FORGOTTEN, Line, id_bounds, just_after, well_formed
from lossless.store.sqlite import Connection
from lossless.toolcalls import edits
from lossless.toolcalls.calls import Call
from lossless.toolcalls.edits import DoesNotApply

_NUMBERED = re.compile(r" *(\d+)(?:→|\t|$)(.*)")
# Claude Code reads no more lines than this, nor longer ones.
_READ_LIMIT = 2000
# Commands that may write the files that they name, and those that may write any.
_WRITES_NAMED = (
    r"\b(?:sed|perl)\b[^|;&]* -\w*i|\b(?:mv|cp|rm|tee|patch|truncate|python3?|node)\s"
    r"|>\s*[^&\s]"
)
_WRITES_ANY = (
    r"\bgit\s+(?:-C\s+\S+\s+)?(?:(?:checkout|switch)(?!\s+-[bc]\s+\S+\s*(?:$|[;&|]))"
    r"|stash(?! list| show)|reset\s+--hard|pull|merge(?!-)|rebase"
    r"|restore(?! --staged)|revert|cherry-pick|apply|clean)"
    r"|fmt\b(?!\.| -[ld]\b| --check)|(?<![-\w])(?:format|black|isort)\b(?![:=]| --check)"
    r"|\brun lint\b|--(?:fix|write)\b"
    r"|\bsed\b[^|;&]* -i.*(?:\*|\{\})|\bxargs\b.*\bsed\b"
)


class Change(NamedTuple):
    """One call's change to a file."""

    id: int
    ts: str
    session: str
    path: str  # in full, in its own worktree
    action: str  # "edit" or "write"
    failed: bool | None
    withdrawn: bool
    prompt_id: int | None  # of the prompt that it followed
    prompt: str | None
    diff: tuple[str, ...]  # each line with its sign

    @property
    def added(self) -> int:
        return sum(line[:1] == "+" for line in self.diff)

    @property
    def removed(self) -> int:
        return sum(line[:1] == "-" for line in self.diff)

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {
            "diff": "\n".join(self.diff),
            "added": self.added,
            "removed": self.removed,
        }


class AmbiguousPath(BadInput):
    def __init__(self, path: str, choices: list[str]) -> None:
        listed = some_of(choices, separator="\n  ")
        super().__init__(f'"{path}" may be any of these. Give more of its path.\n  {listed}')
        self.choices = choices


class Touch(NamedTuple):
    """A call that names a file."""

    id: int
    ts: str
    session: str
    named: str  # as the call has it
    action: str
    failed: bool | None
    withdrawn: bool
    path: str  # in full
    root: str  # of its worktree, or ""
    file: str  # the same for each worktree of a project

    @property
    def short_path(self) -> str:
        return self.path.removeprefix(f"{self.root}/") if self.root else self.path


def touches(db: Connection, scope: Scope, name: str | None = None) -> list[Touch]:
    """Return, in order of time, the calls on files of this name, or else all that change one."""
    where, values = scope.on_ids("call_files.id")
    named = "call_files.id in (select id from touched where name = ?)" if name else "action != ?"
    rows = db.execute(
        "select id, calls.ts, session, path, action, failed,"
        " exists (select 1 from records where id = calls.id and withdrawn), folder, project"
        " from call_files cross join calls using (id) join sessions using (session)"
        f" where {named} and {where} order by calls.ts, id",
        (file_key(name) if name else "read", *values),
    )
    return [
        Touch(
            line,
            ts,
            session,
            path,
            action,
            None if failed is None else bool(failed),
            bool(withdrawn),
            *_placed(path, folder, project),
        )
        for line, ts, session, path, action, failed, withdrawn, folder, project in rows
    ]


def _placed(named: str, folder: str | None, project: str | None) -> tuple[str, str, str]:
    """Return a file's whole path, its worktree's root, and its path in the project's own folder."""
    folder, project, path = tidy(folder or ""), tidy(project or ""), tidy(named)
    path = posixpath.normpath(path if is_path(path) or not is_path(folder) else f"{folder}/{path}")
    is_elsewhere = "worktrees/" in folder or not f"{folder}/".startswith(f"{project}/")
    nested = re.match(rf"{re.escape(project)}/(?:[^/]+/)?\.?worktrees/[^/]+", path)
    roots = [folder] * is_elsewhere + ([nested[0]] if nested else []) + [project]
    root = next((x for x in roots if is_path(x) and path.startswith(f"{x}/")), "")
    return path, root, project + path.removeprefix(root) if root else path


def of_file(db: Connection, scope: Scope, given: str) -> tuple[list[Touch], str | None]:
    """Return the calls on the one file whose path ends so, and the copy, if it names one."""
    wanted = posixpath.normpath(tidy(well_formed(given).strip()) or ".")
    found = touches(db, scope, project_name(wanted))

    def ends_so(path: str) -> bool:
        return path == wanted or (not is_path(wanted) and path.endswith(f"/{wanted}"))

    by_file = [each for each in found if ends_so(each.file)]
    files = sorted({each.file for each in by_file or found if by_file or ends_so(each.path)})
    if len(files) > 1:
        raise AmbiguousPath(given, files)
    if not files:
        raise BadInput(f'No call read or changed a file whose path ends in "{given}".')
    own = [each for each in found if each.file == files[0]]
    # The path that stands for all the worktrees is also the main one's.
    copy = next((x.path for x in own if ends_so(x.path) and (is_path(wanted) or not by_file)), None)
    return own, copy


def changes(db: Connection, found: list[Touch]) -> list[Change]:
    known = call_tables.load(db, (each.id for each in found if each.action != "read"))
    result, written = [], dict[str, str]()
    for each in (each for each in found if each.id in known and each.action != "read"):
        call, prompt = known[each.id], _prompt_before(db, each)
        diff = edits.diff_of(call, each.named, written.get(each.path))
        if not each.failed:
            try:
                written[each.path] = edits.applied(call, each.named, written.get(each.path))
            except DoesNotApply:
                written.pop(each.path, None)
        place = each.id, each.ts, each.session, each.path
        result.append(
            Change(*place, each.action, each.failed, each.withdrawn, *prompt, tuple(diff))
        )
    return result


def _prompt_before(db: Connection, touch: Touch) -> tuple[int | None, str | None]:
    row = db.execute(
        "select id, substr(text, 1, 500) from exchanges cross join records on id = first"
        " where exchanges.session = (select session from actions where id = ?1) and first <= ?1"
        " and (role = 'user' and type = 'text' or id in (select id from plans))"
        " order by first desc limit 1",
        (touch.id,),
    ).fetchone()
    return row or (None, None)


class _Rebuilding:
    """A file's text as the calls on it go by."""

    def __init__(self) -> None:
        self.text: str | None = None
        self.doubt: tuple[str, int, str] | None = (
            None  # the first since it was known: when, id, why
        )
        self.certain: str | None = None  # the time of the last call after which it was known

    def know(self, text: str, ts: str) -> None:
        if FORGOTTEN in text:
            raise DoesNotApply("some of its text was forgotten")
        self.text, self.doubt, self.certain = text, None, ts

    def lose(self, ts: str, line: int, why: str) -> None:
        self.text, self.doubt = None, self.doubt or (ts, line, why)

    def take(self, touch: Touch, call: Call, result: str) -> None:
        if touch.action == "read":
            return self._compare(touch, call, result)
        if touch.withdrawn:
            raise DoesNotApply("a change was rewound, with or without the file")
        if touch.failed is None:
            raise DoesNotApply("it is not known whether a change succeeded")
        if "user modified" in result[:400].lower():
            raise DoesNotApply("the person altered a change before accepting it")
        self.know(edits.applied(call, touch.named, self.text), touch.ts)

    def _compare(self, touch: Touch, call: Call, result: str) -> None:
        shown = result.partition("\n\n<system-reminder>")[0].rstrip("\n").split("\n")
        rows = [_NUMBERED.fullmatch(line) for line in shown]
        lines = {int(row[1]): row[2] for row in rows if row}
        if call.tool != "Read" or not lines:
            return
        is_whole = all(rows) and list(lines) == list(range(1, len(rows) + 1))
        is_whole &= not {"offset", "limit"} & call.arguments.keys()
        is_whole &= max(len(lines), *map(len, lines.values())) < _READ_LIMIT
        # A read hides carriage returns, so a text that agrees with it is kept.
        own = dict(enumerate((self.text or "").replace("\r\n", "\n").split("\n"), 1))
        agrees = all(own.get(n, "\0")[:_READ_LIMIT] == x[:_READ_LIMIT] for n, x in lines.items())
        if self.text is not None and agrees and not (is_whole and len(own) > len(lines) + 1):
            self.know(self.text, touch.ts)
        elif is_whole:
            self.know("\n".join(lines.values()), touch.ts)
        elif self.text is not None:
            raise DoesNotApply("a read shows that it was changed elsewhere")


def text_at(db: Connection, found: list[Touch], copy: str | None, end: str, zone: tzinfo) -> str:
    """Return the text just before `end`: of this `copy`, or else of the worktree last worked in.

    Raises LosslessError unless the calls show all that happened to it.
    """
    found = [each for each in found if each.ts <= end and not each.failed]
    copy = copy or (found[-1].path if found else None)
    found = [each for each in found if each.path == copy]
    if not found:
        raise LosslessError("No call had read or written that file by then. Try a later time.")
    known, state = call_tables.load(db, (each.id for each in found)), _Rebuilding()
    results = fetch(db, (i for call in known.values() for i in call.result_ids or ()))
    steps: list[Touch | Line] = [*found, *_commands_on(db, found[-1], found[0].ts, end)]
    for step in sorted(steps, key=lambda each: (each.ts, each.id)):
        try:
            if isinstance(step, Line):
                raise DoesNotApply(f"`{one_line(step.text, 60)}` may have changed it")
            call = known[step.id]
            state.take(step, call, "\n".join(results[i].text for i in call.result_ids or ()))
        except DoesNotApply as why:
            state.lose(step.ts, step.id, str(why))
    if state.text is not None:
        return state.text
    message = f"{copy} cannot be rebuilt for that time"
    if not (state.certain and state.doubt):
        raise LosslessError(f"{message}: no call had shown all of it.")
    ts, line, cause = state.doubt
    raise LosslessError(
        f"{message}: at {local_time(ts, zone)}, {cause} (#{line}). The last time that is certain "
        f"is {local_time(state.certain, zone)}: --at {just_after(state.certain)}"
    )


def _commands_on(db: Connection, touch: Touch, start: str, end: str) -> Iterator[Line]:
    """Yield the commands, in any session of its worktree, that may have changed the file."""
    name = re.compile(rf"(?<![\w.-]){re.escape(project_name(touch.path))}(?![\w.-])")
    rows = db.execute(
        "select id, ts, session, command, folder, project from calls join sessions using (session)"
        " where id between ? and ? and ts >= ? and ts <= ? and command not null"
        " and (exit_code not null or failed is not 1)"
        " and not exists (select 1 from call_files where id = calls.id)",
        (id_bounds(start)[0], id_bounds(end)[1], start, end),
    )
    for line, ts, session, command, folder, project in rows:
        # What a commit's message says, or where errors go, changes no file.
        bare = re.sub(r"(?s)git commit .*|\d?>&\d|\d?> ?/dev/null", "", command)
        is_here = session == touch.session or _placed("x", folder, project)[1] == touch.root != ""
        is_named = name.search(bare) and (is_here or touch.path in bare)
        if (is_named and re.search(_WRITES_NAMED, bare)) or (
            is_here and re.search(_WRITES_ANY, bare)
        ):
            yield Line(line, ts, "", "assistant", "action", command, None, session)
