"""Which project each session's folder belongs to.

A worktree or a subfolder belongs to its repository. Where no import saw that repository on disk,
it is told from the paths: the outermost folder in which a session began, unless that merely
holds projects, as a home folder does.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from lossless.display import project_name
from lossless.index.tokens import fold
from lossless.sqlite import Connection

_HOME_FOLDER = r"(?i)(?:[a-z]:|/mnt/[a-z])?(?:/(?:home|users|var/home)(?:/[^/]+)?|/root|/tmp|/)?|~"
_HOLDERS_OF_PROJECTS = """
    code src source dev git github repos projects work workspace workspaces documents desktop
    downloads sites tmp
"""
_WORKTREE = r"(.+?)(?:[/\\]\.claude)?(?:[/\\]\.?|[.-])worktrees[/\\].+"


class _Folder(NamedTuple):
    path: str
    has_branch: bool
    repository: str | None


def is_home_folder(folder: str) -> bool:
    tidy = _tidy(folder)
    return bool(re.fullmatch(_HOME_FOLDER, tidy)) or tidy == _tidy(os.path.expanduser("~"))


def assign(db: Connection) -> None:
    """Fill `projects`, and each session's `project`, from the sessions' folders."""
    rows = db.execute(
        "select folder, count(branch) > 0, max(repository) from sessions"
        " where folder is not null group by folder order by folder"
    )
    folders = [_Folder._make(row) for row in rows]
    known = {_tidy(folder.path): folder for folder in folders}
    for folder in folders:
        root = _stated_root(folder)
        if root:
            known[_tidy(root)] = _Folder(root, has_branch=True, repository=None)
    db.execute("delete from projects")
    assigned = [(folder.path, _project_of(folder, known)) for folder in folders]
    db.executemany("insert into projects values (?, ?)", assigned)
    project = "(select project from projects where projects.folder = sessions.folder)"
    db.execute(f"update sessions set project = {project} where project is not {project}")


def all_projects(db: Connection) -> list[str]:
    return [
        project for (project,) in db.execute("select distinct project from projects order by 1")
    ]


def names(db: Connection) -> set[str]:
    """The names by which a question may mean a project, folded."""
    return {
        fold(project_name(project)) for project in all_projects(db) if not is_home_folder(project)
    }


def folders_called(db: Connection, wanted: str) -> list[str]:
    """The folders of the sessions that a path or a name stands for. An exact value wins."""
    rows = db.execute("select folder, project from projects").fetchall()
    path = os.path.expanduser(wanted)
    if path.startswith(".") or os.path.isabs(path):
        paths = {_tidy(path), _tidy(os.path.abspath(path)), _tidy(os.path.realpath(path))}
    else:
        paths = {_tidy(path)}
    ending = f"/{_tidy(wanted)}"
    tests = (
        lambda known: _tidy(known) in paths,
        lambda known: _tidy(known).endswith(ending),
        lambda known: fold(_tidy(known)).endswith(fold(ending)),
    )
    for test in tests:
        folders = [folder for folder, project in rows if test(project)]
        folders = folders or [folder for folder, _ in rows if test(folder)]
        if folders:
            return folders
    # A folder deeper than any in which a session began, as "." is from inside a repository.
    around = {parent for each in paths for parent in _parents(each)}
    return [
        folder for folder, project in rows if _tidy(project) in around and _may_hold_parts(project)
    ]


def folders_beside(db: Connection, folder: str, repository: str | None) -> list[str]:
    """Those of the project in which this folder lies. Unlike a name, it is never guessed at."""
    projects = dict(db.execute("select folder, project from projects"))
    known = {_tidy(path): project for path, project in projects.items()}
    known |= {_tidy(project): project for project in projects.values()}
    outer = (parent for parent in _parents(_tidy(folder)) if _may_hold_parts(parent))
    places = [folder, repository] if repository else [folder, *outer]
    project = next((known[_tidy(place)] for place in places if _tidy(place) in known), None)
    return [path for path in projects if projects[path] == project]


def _project_of(folder: _Folder, known: dict[str, _Folder]) -> str:
    root = _stated_root(folder)
    if root:
        return root
    for parent in reversed(list(_parents(_tidy(folder.path)))):
        outer = known.get(parent)
        if outer is None or is_home_folder(outer.path):
            continue
        # With no branch of its own, a folder around a repository is not part of one.
        if outer.has_branch or (not folder.has_branch and _may_hold_parts(outer.path)):
            return _stated_root(outer) or outer.path
    return folder.path


def _stated_root(folder: _Folder) -> str | None:
    if folder.repository:
        return folder.repository
    worktree = re.fullmatch(_WORKTREE, folder.path)
    if worktree and _may_hold_parts(worktree[1]) and not project_name(worktree[1]).startswith("."):
        return worktree[1]
    return None


def _may_hold_parts(folder: str) -> bool:
    """Whether what lies under the folder may be parts of one project, and not several."""
    is_holder = project_name(folder).lower() in _HOLDERS_OF_PROJECTS.split()
    return not (is_holder or is_home_folder(folder))


def _parents(tidy: str) -> Iterator[str]:
    """The nearest first."""
    while "/" in tidy:
        tidy = tidy.rpartition("/")[0]
        yield tidy


def _tidy(path: str) -> str:
    return path.replace("\\", "/").rstrip("/")
