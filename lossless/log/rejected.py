"""Input that could not be read: its bytes in input.raw, its origin and cause in causes.jsonl."""

import os
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from lossless.store.files import append_lines, read_bytes, read_objects, replace_file, signature_of
from lossless.store.record import json_line, now_ts

INPUT_FILE = "input.raw"
CAUSES_FILE = "causes.jsonl"
# `forget` overwrites each byte with this one, so that the offsets hold.
MASK = b"*"

Entry = dict[str, Any]


class Problem(NamedTuple):
    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.cause}"


class _Stored(NamedTuple):
    raw: bytes
    line: int | None


class Rejected:
    """Every method that writes expects the log's lock to be held."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._input = folder / INPUT_FILE
        self._causes = folder / CAUSES_FILE
        self._loaded_signature: str | None = None
        self._seen: set[tuple[Any, Any, Any]] = set()
        self._offsets: dict[str, int] = {}
        # Input that holds the mask, by its length.
        self._masked: dict[int, list[_Stored]] = {}

    def entries(self) -> list[Entry]:
        return read_objects(self._causes)

    def keep(self, inputs: Iterable[tuple[Problem, bytes]]) -> None:
        """Store each piece of input, unless it was stored before: that could undo a `forget`."""
        self._load()
        self._loaded_signature = None  # until both files are written
        self._folder.mkdir(mode=0o700, exist_ok=True)
        append_lines(self._input, [])  # ends a torn line, so that the size is the next offset
        end = os.path.getsize(self._input)
        chunks, causes = [], []
        for problem, raw in inputs:
            digest = sha256(raw).hexdigest()
            if digest not in self._offsets:
                if self._was_masked(raw, problem.line):
                    continue
                self._offsets[digest] = end
                chunks.append(raw if raw.endswith(b"\n") else raw + b"\n")
                end += len(chunks[-1])
                self._note_mask(_Stored(raw, problem.line))
            if (problem.file, problem.line, digest) not in self._seen:
                self._seen.add((problem.file, problem.line, digest))
                place = {"offset": self._offsets[digest], "bytes": len(raw), "sha256": digest}
                causes.append(json_line({"ts": now_ts(), **problem._asdict(), **place}))
        append_lines(self._input, chunks)
        append_lines(self._causes, causes)
        self._loaded_signature = signature_of(self._causes)

    def merge(self, files: list[Path]) -> None:
        """Take in the files of another rejected/, or copies of these, whatever their names."""
        inputs = {path: read_bytes(path) for path in files if not _lists_causes(path)}
        entries = [entry for path in files if _lists_causes(path) for entry in read_objects(path)]
        found = list(_with_bytes(entries, inputs.values()))
        problems = [
            (Problem(str(entry.get("file")), entry.get("line"), str(entry.get("cause"))), raw)
            for entry, raw in found
        ]
        accounted = {line for _, raw in found for line in raw.splitlines()}
        for path, content in inputs.items():
            for number, line in enumerate(content.splitlines(), 1):
                if line.strip() and line not in accounted:
                    problem = Problem(str(path), number, "It was rejected for an unknown cause.")
                    problems.append((problem, line + b"\n"))
        if problems:
            self.keep(problems)

    def mask(
        self, files: list[Path], masked: Callable[[bytes], bytes], redacted: Callable[[str], str]
    ) -> None:
        """Pass the input through `masked`, and each cause through `redacted`, for `forget`."""
        before = {path: read_bytes(path) for path in files if not _lists_causes(path)}
        after = {path: masked(content) for path, content in before.items()}
        # The causes go first: once the input is masked, nothing shows which digests were its.
        for path in filter(_lists_causes, files):
            entries = read_objects(path)
            revised = [_revised(entry, redacted) for entry in entries]
            for entry, raw in _with_bytes(revised, before.values()):
                if masked(raw) != raw:
                    # With the rest of the line known, the digest would confirm a guess.
                    entry["sha256"] = sha256(masked(raw)).hexdigest()
            if revised != entries:
                replace_file(path, b"".join(map(json_line, revised)))
        for path in before:
            if after[path] != before[path]:
                replace_file(path, after[path])
        self._loaded_signature = None

    def _load(self) -> None:
        if self._loaded_signature == signature_of(self._causes):
            return
        entries = self.entries()
        self._seen = {(e.get("file"), e.get("line"), e.get("sha256")) for e in entries}
        self._offsets = {str(e.get("sha256")): e.get("offset", 0) for e in entries}
        self._masked = {}
        for entry, raw in _with_bytes(entries, [read_bytes(self._input)]):
            self._note_mask(_Stored(raw, entry.get("line")))

    def _note_mask(self, stored: _Stored) -> None:
        if MASK * 4 in stored.raw:
            self._masked.setdefault(len(stored.raw), []).append(stored)

    def _was_masked(self, raw: bytes, line: int | None) -> bool:
        """Return whether this input is here already, with a part overwritten."""
        for stored in self._masked.get(len(raw), ()):
            if not stored.raw.strip(MASK + b"\r\n") and stored.line != line:
                continue  # nothing but its length is left to know it by
            if all(kept in (given, MASK[0]) for kept, given in zip(stored.raw, raw, strict=True)):
                return True
        return False


def _lists_causes(path: Path) -> bool:
    return path.name.startswith("causes")


def _revised(entry: Entry, redacted: Callable[[str], str]) -> Entry:
    return entry | {key: redacted(str(entry[key])) for key in ("file", "cause") if key in entry}


def _with_bytes(entries: list[Entry], inputs: Iterable[bytes]) -> Iterator[tuple[Entry, bytes]]:
    """Yield each entry with its input.

    Git may have changed the line endings, and so the offsets.
    """
    contents = [form for content in inputs for form in (content, content.replace(b"\r\n", b"\n"))]
    for entry in entries:
        start, size = entry.get("offset"), entry.get("bytes")
        if not (isinstance(start, int) and isinstance(size, int)):
            continue
        slices = [content[start : start + size] for content in contents]
        exact = (raw for raw in slices if sha256(raw).hexdigest() == entry.get("sha256"))
        # Failing that, whole lines of the right length: a mask leaves those.
        aligned = (
            raw
            for raw, content in zip(slices, contents, strict=True)
            if len(raw) == size
            and content[start - 1 : start] in (b"", b"\n")
            and b"\n" in content[start + size - 1 : start + size + 1]
        )
        raw = next(exact, None) or next(aligned, None)
        if raw:
            yield entry, raw
