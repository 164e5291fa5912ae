"""Which project each session's folder belongs to.

A worktree or a subfolder belongs to its repository. Where no import saw that repository on disk,
it is told from the paths: the outermost folder in which a session began, unless that merely
holds projects, as a home folder does.
"""

import os
from collections.abc import Iterable
from typing import NamedTuple

from lossless.display import project_name
from lossless.index.tokens import fold
from lossless.privacy.projects import (
    codex_worktree_name,
    is_home_folder,
    may_be_one_project,
    parents,
    repository_by_path,
    tidy,
)
from lossless.store.sqlite import Connection


class _Folder(NamedTuple):
    path: str
    has_branch: bool
    repository: str | None = None
    remote: str | None = None

    @property
    def stated_root(self) -> str | None:
        return self.repository or repository_by_path(self.path)


def assign(db: Connection) -> None:
    """Fill `projects`, and each session's `project`, from the sessions' folders."""
    rows = db.execute(
        "select folder, count(branch) > 0, max(repository), max(remote) from sessions"
        " where folder is not null group by folder order by folder"
    )
    folders = [_Folder._make(row) for row in rows]
    known = {tidy(folder.path): folder for folder in folders}
    for root in filter(None, (folder.stated_root for folder in folders)):
        known[tidy(root)] = _Folder(root, has_branch=True)
    assigned = {folder: _project_of(folder, known) for folder in folders}
    orphans = [each for each in folders if codex_worktree_name(each.path) and not each.repository]
    others = {each: project for each, project in assigned.items() if each not in orphans}
    for orphan in orphans:
        assigned[orphan] = _repository_of_worktree(orphan, others)
    db.execute("delete from projects")
    db.executemany("insert into projects values (?, ?)", [(f.path, p) for f, p in assigned.items()])
    project = "(select project from projects where projects.folder = sessions.folder)"
    db.execute(f"update sessions set project = {project} where project is not {project}")


def names(projects: Iterable[str]) -> set[str]:
    """Return the names by which a question may mean these projects, folded."""
    return {fold(project_name(project)) for project in projects if not is_home_folder(project)}


def folders_called(
    rows: list[tuple[str, str]], wanted: str, *, or_around: bool = True
) -> list[str]:
    """Return the folders that a path or a name stands for, among rows of a folder and its project.

    An exact value wins. With `or_around`, a path inside a project stands for that.
    """
    path = os.path.expanduser(wanted)
    if path.startswith(".") or os.path.isabs(path):
        paths = {tidy(path), tidy(os.path.abspath(path)), tidy(os.path.realpath(path))}
    else:
        paths = {tidy(path)}
    ending = f"/{tidy(wanted)}"
    tests = (
        lambda known: tidy(known) in paths,
        lambda known: tidy(known).endswith(ending),
        lambda known: fold(f"/{tidy(known)}").endswith(fold(ending)),
    )
    for test in tests:
        folders = [folder for folder, project in rows if test(project)]
        folders = folders or [folder for folder, _ in rows if test(folder)]
        if folders:
            return folders
    # A folder deeper than any in which a session began, as "." is from inside a repository.
    around = {parent for each in paths for parent in parents(each) if or_around}
    return [
        folder
        for folder, project in rows
        if tidy(project) in around and may_be_one_project(project)
    ]


def _project_of(folder: _Folder, known: dict[str, _Folder]) -> str:
    if folder.stated_root:
        return folder.stated_root
    for parent in reversed(list(parents(tidy(folder.path)))):
        outer = known.get(parent)
        if outer is None or is_home_folder(outer.path):
            continue
        # With no branch of its own, a folder around a repository is not part of one.
        if outer.has_branch or (not folder.has_branch and may_be_one_project(outer.path)):
            return outer.stated_root or outer.path
    return folder.path


def _repository_of_worktree(worktree: _Folder, others: dict[_Folder, str]) -> str:
    # For a Codex worktree that was gone when it was read: by its remote, or else by its name.
    name = codex_worktree_name(worktree.path)
    by_remote = {others[each] for each in others if each.remote and each.remote == worktree.remote}
    ruled_out = {others[each] for each in others if each.remote and worktree.remote}
    by_name = {each for each in others.values() if project_name(each) == name} - ruled_out
    fitting = by_remote or by_name
    return fitting.pop() if len(fitting) == 1 else worktree.path
