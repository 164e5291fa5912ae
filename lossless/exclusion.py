"""Whether a folder or a file lies under an `exclude` entry, by whichever name it is reached."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from unicodedata import normalize


def covers(entries: Iterable[str], path: str) -> bool:
    """Both sides are compared as written, and with their symbolic links resolved."""
    if "\0" in path:
        return False
    path = os.path.expanduser(path)
    names = {_tidy(path)}
    if os.path.isabs(path):
        names.add(_tidy(os.path.realpath(path)))
    patterns = {_tidy(form) for entry in entries for form in _forms(os.path.expanduser(entry))}
    if any(_matches(name, pattern) for name in names for pattern in patterns):
        return True
    folded = (_matches(name.casefold(), each.casefold()) for name in names for each in patterns)
    return any(folded) and _ignores_case(path)


def _tidy(path: str) -> str:
    # macOS stores an accent apart from its letter, and editors write the two as one.
    return normalize("NFC", path).replace("\\", "/").rstrip("/") + "/"


def _forms(entry: str) -> list[str]:
    """An entry, and where it leads. A glob also leads through the links that it matches."""
    if not os.path.isabs(entry):
        return [entry]
    forms = [entry, os.path.realpath(entry)]
    if re.search(r"[*?\[]", entry):
        from glob import glob

        forms += map(os.path.realpath, glob(entry))
    return forms


def _matches(name: str, pattern: str) -> bool:
    is_anchored = pattern.startswith(("/", "*")) or pattern[1:2] == ":"
    glob = f"{pattern}*" if is_anchored else f"*/{pattern}*"
    return name.startswith(pattern) or fnmatchcase(name, glob)


def _ignores_case(path: str) -> bool:
    """Asks the file system, at the deepest part of the path that exists and has letters."""
    if re.match(r"[A-Za-z]:[\\/]|\\\\", path):
        return True  # a Windows path, on whichever system it is read
    for part in (Path(path), *Path(path).parents):
        other = part.name.swapcase()
        if other != part.name and os.path.exists(part):
            twin = part.with_name(other)
            return os.path.exists(twin) and os.path.samefile(part, twin)
    return False
