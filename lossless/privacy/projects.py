"""What a project is: a repository, a folder, or a plain name such as a character's."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

_HOME_FOLDER = r"(?i)(?:[a-z]:|/mnt/[a-z])?(?:/(?:home|users|var/home)(?:/[^/]+)?|/root|/tmp|/)?|~"
_PROJECT_CONTAINERS = """
    code src source dev git github repos projects work workspace workspaces documents desktop
    downloads sites tmp
"""
_WORKTREE = r"(.{1,1000}?)(?:[/\\]\.claude)?(?:[/\\]\.?|[.-])worktrees[/\\].+"
_CODEX_WORKTREE = r"[/\\][^/\\]{0,99}codex[^/\\]*[/\\]worktrees[/\\][^/\\]+[/\\]([^/\\]+)"


class Location(NamedTuple):
    """Where a session began, as its records state it."""

    folder: str | None = None  # or a plain name
    repository: str | None = None
    remote: str | None = None
    source: str | None = None

    @classmethod
    def of(cls, facts: Mapping[str, str]) -> "Location":
        return cls._make(map(facts.get, ("project", "repository", "remote", "source")))


def named(project: str | os.PathLike[str]) -> str:
    """Return a project as it is stored: a plain name as it stands, and a path in full."""
    text = os.fspath(project).strip()
    is_relative = isinstance(project, os.PathLike) or re.match(r"(?:~|\.\.?)(?:[/\\]|\Z)", text)
    return os.path.abspath(os.path.expanduser(text)) if is_relative else text


def is_path(project: str) -> bool:
    """Return whether it is a folder, on any system, and not a plain name."""
    return project.startswith(("/", "\\", "~")) or project[1:3] in (":/", ":\\")


def tidy(path: str) -> str:
    # macOS stores an accent apart from its letter, and editors write the two as one.
    return normalize("NFC", path).replace("\\", "/").rstrip("/")


def parents(folder: str) -> Iterator[str]:
    """Yield the folders around a tidy one, the nearest first. A plain name has none."""
    while is_path(folder) and "/" in folder:
        folder = folder.rpartition("/")[0]
        yield folder


def is_home_folder(folder: str) -> bool:
    folder = tidy(folder)
    return bool(re.fullmatch(_HOME_FOLDER, folder)) or folder == tidy(os.path.expanduser("~"))


def may_be_one_project(folder: str) -> bool:
    """Return whether what lies under the folder may be parts of one project, and not several."""
    is_container = tidy(folder).rpartition("/")[2].lower() in _PROJECT_CONTAINERS.split()
    return not (is_container or is_home_folder(folder))


def repository_of(folder: str) -> str | None:
    """Return the repository on disk that holds a folder: for a worktree, its main checkout."""
    try:
        if not (os.path.isabs(folder) and os.path.isdir(folder)):
            return None
        for parent in (Path(folder), *Path(folder).parents):
            if parent == Path.home():
                return None  # a repository of dotfiles is no project
            if (parent / ".git").is_dir():
                return str(parent)
            if (parent / ".git").is_file():
                return _main_checkout(parent)
    except (OSError, ValueError, RuntimeError):
        return None
    return None


def _main_checkout(checkout: Path) -> str:
    # A worktree's .git file says "gitdir: <repository>/.git/worktrees/<name>".
    stated = (checkout / ".git").read_text("utf-8").removeprefix("gitdir:").strip()
    git_folder = Path(os.path.normpath(checkout / stated))
    if git_folder.parent.name != "worktrees":
        return str(checkout)  # a submodule
    common = git_folder.parents[1]
    return str(common.parent if common.name.startswith(".") else common)


def repository_by_path(folder: str) -> str | None:
    """Return the repository that a worktree's path names, as in shop/.claude/worktrees/x."""
    worktree = re.fullmatch(_WORKTREE, folder) if "worktrees" in folder else None
    if not worktree or codex_worktree_name(folder) or not may_be_one_project(worktree[1]):
        return None
    return None if tidy(worktree[1]).rpartition("/")[2].startswith(".") else worktree[1]


def codex_worktree_name(folder: str) -> str | None:
    """Return the repository's name from a path such as ~/.codex/worktrees/1f2e/shop."""
    worktree = re.search(_CODEX_WORKTREE, folder) if "worktrees" in folder else None
    return worktree[1] if worktree else None


def remote_name(url: str) -> str:
    """Return a remote's host and path, which its ssh and https addresses share. No password."""
    address = re.sub(r"^(?:[\w+]+://)?(?:[^/]*@)?", "", url.strip())
    return address.replace(":", "/").rstrip("/").removesuffix(".git").lower()


def remotes_of(repository: str) -> set[str]:
    return set(map(remote_name, re.findall(r"(?m)^\s*url\s*=\s*(\S+)", _git_settings(repository))))


def origin_of(repository: str) -> str | None:
    """Return the remote that it was cloned from. Another may be a template that many share."""
    found = re.search(r'\[remote "origin"\][^\[]*?\burl\s*=\s*(\S+)', _git_settings(repository))
    return remote_name(found[1]) if found else None


def _git_settings(repository: str) -> str:
    try:
        return Path(repository, ".git", "config").read_text("utf-8", "replace")
    except (OSError, ValueError):
        return ""


def has_worktree(repository: str, location: Location) -> bool:
    """Return whether a deleted Codex worktree was this repository's, by remote or name."""
    name = codex_worktree_name(location.folder or "")
    if name is None:
        return False
    remotes = remotes_of(repository) if location.remote else None
    return location.remote in remotes if remotes else name == tidy(repository).rpartition("/")[2]


class Project:
    """The project in which someone works. In doubt, a session is not taken for one of its own."""

    def __init__(self, folder: str) -> None:
        self._folder = _comparable(folder)
        self._repository = repository_of(folder) or repository_by_path(folder)
        self._root = self._repository and _comparable(self._repository)

    def contains(self, location: Location) -> bool:
        """Return whether a session that began there belongs to this project."""
        if not location.folder:
            return False
        folder = _comparable(location.folder)
        if folder == self._folder:
            return True
        root = location.repository or repository_of(location.folder)
        root = root or repository_by_path(location.folder)
        if self._repository and root:
            return _comparable(root) == self._root or self._is_a_clone(root, location)
        if self._repository:
            is_inside = self._root in (folder, *parents(folder))
            is_a_clone = bool(location.remote) and location.remote == self._origin
            return is_inside or is_a_clone or has_worktree(self._repository, location)
        # Outside a repository, a folder's subfolders may each be a project of their own.
        outer = _comparable(root) if root else folder
        return outer == self._folder or (
            outer in parents(self._folder) and may_be_one_project(outer)
        )

    @cached_property
    def _origin(self) -> str | None:
        return origin_of(self._repository) if self._repository else None

    def _is_a_clone(self, root: str, location: Location) -> bool:
        return bool(self._origin) and self._origin == (location.remote or origin_of(root))


def _comparable(project: str) -> str:
    if os.path.isabs(project) and "\0" not in project:
        project = os.path.realpath(project)
    has_case = is_path(project) and project[1:2] != ":"
    return tidy(project) if has_case else tidy(project).casefold()
