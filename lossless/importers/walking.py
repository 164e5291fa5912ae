"""The files to import under a path."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from lossless.errors import BadInput
from lossless.importers import file_age, formats
from lossless.importers.protocol import Format

STANDARD_INPUT = Path("-")
TRANSCRIPT_SUFFIXES = (
    ".jsonl",
    ".ndjson",
    ".json",
    ".csv",
    ".tsv",
    ".zip",
    ".zst",
    ".db",
    ".vscdb",
)
MARKDOWN_SUFFIXES = (".md", ".markdown")
NOTE_SUFFIXES = (*MARKDOWN_SUFFIXES, ".txt", ".text")


class FoundFile(NamedTuple):
    path: Path
    named: bool  # by the person, who must then hear if it cannot be read
    known: Format | None = None  # if its place tells


def find(path: Path, on_error: Callable[[OSError], None]) -> Iterator[FoundFile]:
    if path == STANDARD_INPUT:
        yield FoundFile(path, named=True)
        return
    path = path.expanduser().absolute()
    if not path.exists():
        raise BadInput(f"{path} does not exist. Check the path; nothing was imported.")
    if not path.is_dir():
        yield from _by_layout(path) or [FoundFile(path, named=True)]
        return
    for parent, folders, names in os.walk(path, onerror=on_error):
        laid_out = _by_layout(Path(parent))
        if laid_out is not None:
            folders.clear()
            yield from laid_out
            continue
        folders[:] = sorted(set(folders) - set(formats.PASSED_OVER))
        # Codex unpacks a rollout to resume it, and the plain one is then the newer.
        current = set(names) - {f"{name}.zst" for name in names}
        files = [Path(parent, name) for name in current if may_contain_records(name)]
        for file in file_age.oldest_first(filter(Path.is_file, files)):
            yield FoundFile(file, named=False)


def may_contain_records(name: str) -> bool:
    name = name.rpartition("/")[2].lower()
    if name.startswith("._") or name.endswith(".meta.json") or name in formats.PASSED_OVER:
        return False
    return name.endswith((*TRANSCRIPT_SUFFIXES, *NOTE_SUFFIXES, "activity.html")) or "." not in name


def _by_layout(path: Path) -> list[FoundFile] | None:
    for layout in formats.layouts():
        files = layout.files(path)
        if files is not None:
            return [FoundFile(file, named=True, known=known) for file, known in files]
    return None
