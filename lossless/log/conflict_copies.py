"""Files that a sync tool, git or an editor left beside a home's own, such as conflict copies."""

import re
from pathlib import Path

from lossless.store.home import Home
from lossless.store.record import is_day
from lossless.store.state import DAYS, Kind


def of_file(original: Path) -> list[Path]:
    """Return a file's copies, such as "lll (1).jsonl" or lll.jsonl.orig for lll.jsonl."""
    if not original.parent.is_dir():
        return []
    name = re.compile(rf"{re.escape(original.stem)}[\W_].*")
    return [
        path
        for path in sorted(original.parent.iterdir())
        if path != original and name.fullmatch(path.name) and original.suffix in path.name
    ]


def of_kind(home: Home, kind: Kind) -> list[Path]:
    """Return the copies of a file, or all else that lies in a folder or in a copy of it."""
    place = home.path(kind)
    if not kind.names:
        return of_file(place)
    own = {path for path in home.files(kind) if kind is not DAYS or is_day(path.stem)}
    folders = [each for each in (place, *of_file(place)) if each.is_dir()]
    # Hidden files, such as .DS_Store and our own drafts, are not copies.
    paths = (path for folder in folders for path in sorted(folder.rglob("[!.]*")))
    return [path for path in paths if path not in own and path.is_file()]
