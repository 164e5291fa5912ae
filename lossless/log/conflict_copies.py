"""Files that a sync tool, git or an editor left beside a home's own, such as conflict copies."""

import re
from pathlib import Path

from lossless.log.rejected import CAUSES_FILE, INPUT_FILE
from lossless.store.home import FORMAT_FILE, Home
from lossless.store.record import BLOB_NAME, is_day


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


def of_days(home: Home) -> list[Path]:
    """Return every file under log/, or under a copy of that folder, that is not a day file."""
    return [path for path in _files_under(home.log) if not _is_day_file(home, path)]


def of_blobs(home: Home) -> list[Path]:
    return [
        path
        for path in _files_under(home.blobs)
        if path.parent != home.blobs or not re.fullmatch(BLOB_NAME, path.name)
    ]


def of_rejected(home: Home) -> list[Path]:
    own = (home.rejected / INPUT_FILE, home.rejected / CAUSES_FILE)
    return [path for path in _files_under(home.rejected) if path not in own]


def with_content(home: Home) -> list[Path]:
    """Return the copies that may hold something which the home lacks, and which an import takes."""
    return [*of_days(home), *of_file(home.markers), *of_blobs(home), *of_rejected(home)]


def of_settings(home: Home) -> list[Path]:
    """Return the copies that only the person can judge."""
    originals = (
        home.config,
        home.connections,
        home.origins,
        home.unfinished_forget,
        home.root / FORMAT_FILE,
    )
    return [copy for original in originals for copy in of_file(original)]


def _is_day_file(home: Home, path: Path) -> bool:
    return path.parent == home.log and path.suffix == ".jsonl" and is_day(path.stem)


def _files_under(folder: Path) -> list[Path]:
    # Hidden files, such as .DS_Store and our own drafts, are not copies.
    folders = [each for each in (folder, *of_file(folder)) if each.is_dir()]
    return [path for each in folders for path in sorted(each.rglob("[!.]*")) if path.is_file()]
