"""The calls that name a file, and which file that is across a project's worktrees."""

import posixpath
import re
from typing import NamedTuple

from lossless.display import project_name, some_of
from lossless.errors import BadInput
from lossless.index.actions import file_key
from lossless.privacy.projects import is_path, tidy
from lossless.recall.scope.sql import Scope
from lossless.store.record import well_formed
from lossless.store.sqlite import Connection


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
    def name(self) -> str:
        return project_name(self.path)

    @property
    def short_path(self) -> str:
        return self.path.removeprefix(f"{self.root}/") if self.root else self.path


def touches(db: Connection, scope: Scope, name: str | None = None) -> list[Touch]:
    """Return, in order of time, the calls on files of this name, or else on any file."""
    where, values = scope.on_ids("call_files.id")
    named = "call_files.id in (select id from touched where name = ?)" if name else "?"
    rows = db.execute(
        "select id, calls.ts, session, path, action, failed,"
        " exists (select 1 from records where id = calls.id and withdrawn), folder, project"
        " from call_files cross join calls using (id) join sessions using (session)"
        f" where {named} and {where} order by calls.ts, id",
        (file_key(name) if name else True, *values),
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
            *placed(path, folder, project),
        )
        for line, ts, session, path, action, failed, withdrawn, folder, project in rows
    ]


def placed(named: str, folder: str | None, project: str | None) -> tuple[str, str, str]:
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
