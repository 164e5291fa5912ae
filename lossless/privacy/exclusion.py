"""What the `exclude` setting covers: folders, files and plain names, however each is reached."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import translate
from functools import cache
from pathlib import Path

from lossless.errors import BadInput
from lossless.privacy import projects
from lossless.privacy.projects import Location

_VARIABLE = r"\$(?:env:)?([A-Za-z_]\w*)|\$\{(\w+)\}|%([A-Za-z_]\w*)%"
_CANNOT_MATCH = {
    r"\Z": "it is empty. Take it out",
    r"\.\.?(?:[/\\]|\Z)": "it is relative. Write the whole path, such as ~/work/client",
    r"~": "there is no such user. A path in your own home folder starts with ~/",
    r"!": "an entry cannot be negated. List what is to be kept out",
    r"\w\w+://|git@": "it is an address. Name the folder on this machine",
    r".*[\x00-\x1f]": "it contains a control character. Put a Windows path in 'single quotes'",
    r"""["'“‘].*["'”’]\Z""": "it has a second pair of quotes. Take them away",
    r".*[,;] *(?:~|/|[A-Za-z]:[/\\])": 'it is several paths. Write them as ["…", "…"]',
}


def patterns_of(entry: str) -> list[str]:
    """Return the paths and globs that an entry stands for. Raises BadInput if it cannot match."""
    text = re.sub(r"\A～", "~", entry.strip()).removeprefix("file://")
    if not os.path.exists(os.path.expanduser(text).replace("\0", "")):
        text = re.sub(_VARIABLE, lambda match: _value_of(match, entry), text)
    text = os.path.expanduser(text.replace("\0", "\x01"))
    for pattern, cause in _CANNOT_MATCH.items():
        if re.match(pattern, text):
            raise BadInput(f"The exclude entry {entry!r} cannot match anything: {cause}.")
    # A folder's content stands for the folder, in which its sessions begin.
    text = re.sub(r"(?<=.)(?:[/\\](?:\*+|\*\.\*|\.)?)+\Z", "", text)
    text = re.sub(r"\A(?:\*\*[/\\])+(?=.)", "", text)
    if os.path.isabs(text):
        text = os.path.normpath(text)
    return list(dict.fromkeys([text, *_alternatives(text)]))


def _value_of(variable: re.Match[str], entry: str) -> str:
    name = variable[variable.lastindex or 0]
    if name in ("HOME", "USERPROFILE"):
        return os.path.expanduser("~")
    if not os.environ.get(name):
        raise BadInput(
            f"The exclude entry {entry!r} cannot match anything: {name} is not set. "
            "Write the path out."
        )
    return os.environ[name]


def _alternatives(glob: str) -> list[str]:
    """Spell out {a,b}, and the /**/ that may stand for no folder at all."""
    choice = re.search(r"\{([^{}]*,[^{}]*)\}|(?<=[/\\])\*\*[/\\]", glob)
    if not choice:
        return [glob]
    options = choice[1].split(",") if choice[1] else ["", "*/"]
    head, tail = glob[: choice.start()], glob[choice.end() :]
    return [each for option in options for each in _alternatives(head + option.strip() + tail)]


class Exclusion:
    """Some entries, with their links resolved as they stand now."""

    def __init__(self, entries: Iterable[str]) -> None:
        patterns = [pattern for entry in entries for pattern in patterns_of(entry)]
        self.on_disk = [path for pattern in patterns for path in _existing(pattern)]
        forms = [*patterns, *(os.path.realpath(p) for p in patterns if os.path.isabs(p))]
        forms += [os.path.realpath(path) for path in self.on_disk]
        gone = (pattern for pattern in patterns if not _existing(pattern))
        self._names_of_the_gone = {projects.tidy(each).rpartition("/")[2] for each in gone}
        forms += [worktree for path in self.on_disk for worktree in _worktrees_of(path)]
        self._pattern = "|".join(sorted({_as_regex(form) for form in forms}))
        self._real_folder = cache(os.path.realpath)

    def covers(self, path: str) -> bool:
        """Return whether a folder, a file or a plain name is at or under an entry."""
        if not self._pattern or "\0" in path:
            return False
        path = os.path.expanduser(path)
        names = {path}
        if os.path.isabs(path):
            folder, name = os.path.split(path)
            real = os.path.join(self._real_folder(folder), name)
            names.add(os.path.realpath(real) if os.path.islink(real) else real)
        tidied = [projects.tidy(name) + "/" for name in names]
        if any(re.match(self._pattern, name, re.DOTALL) for name in tidied):
            return True
        in_any_case = (re.match(self._pattern, name, re.DOTALL | re.IGNORECASE) for name in tidied)
        return any(in_any_case) and _ignores_case(path)

    def covers_project(self, location: Location) -> bool:
        """Return whether it covers a folder, or the repository of which that is a worktree."""
        folder = location.folder
        if not (self._pattern and folder):
            return False
        root = location.repository or projects.repository_of(folder)
        root = root or projects.repository_by_path(folder)
        if self.covers(folder) or (root and self.covers(root)):
            return True
        name = None if root else projects.codex_worktree_name(folder)
        if not name:
            return False
        # The worktree is gone, and with it the link to its repository.
        nearby = (f"{path}/{way}{name}" for path in self.on_disk for way in ("", "*/", "*/*/"))
        repositories = [*self.on_disk, *(path for each in nearby for path in _existing(each))]
        is_one = any(projects.has_worktree(each, location) for each in repositories)
        return is_one or name in self._names_of_the_gone


def _existing(pattern: str) -> list[str]:
    if not os.path.isabs(pattern):
        return []
    if os.path.exists(pattern):
        return [pattern]
    from glob import glob

    return sorted(glob(pattern))


def _worktrees_of(repository: str) -> list[str]:
    # Git lists a deleted worktree until it is pruned.
    folders = []
    for link in Path(repository).glob(".git/worktrees/*/gitdir"):
        with suppress(OSError, ValueError):
            stated = link.parent / link.read_text("utf-8").strip()
            folders.append(os.path.dirname(os.path.normpath(stated)))
    return folders


def _as_regex(pattern: str) -> str:
    # It is taken both as written and as a glob, since a folder's name may hold brackets.
    folder = projects.tidy(pattern) + "/"
    anywhere = "" if projects.is_path(pattern) else "(?:.*/)?"
    return f"{anywhere}(?:{re.escape(folder)}|{translate(folder + '*')})"


def _ignores_case(path: str) -> bool:
    """Ask the file system, at the deepest part of the path that exists and has letters."""
    if not projects.is_path(path) or re.match(r"[A-Za-z]:[\\/]|\\\\", path):
        return True  # a plain name, or a Windows path on whichever system it is read
    for part in (Path(path), *Path(path).parents):
        other = part.name.swapcase()
        if other != part.name and os.path.exists(part):
            twin = part.with_name(other)
            return os.path.exists(twin) and os.path.samefile(part, twin)
    return False
