"""Input that could not be read: its bytes in input.raw, its origin and cause in causes.jsonl."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from lossless.files import append_lines, read_bytes, read_objects, replace_file
from lossless.home import Home
from lossless.record import exact_bytes, json_line, now_ts


class Problem(NamedTuple):
    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.cause}"


class Rejected:
    """Every method that writes expects the log's lock to be held."""

    def __init__(self, home: Home) -> None:
        self._folder = home.rejected
        self._raw = home.rejected / "input.raw"
        self._causes = home.rejected / "causes.jsonl"
        self._seen: set[tuple[Any, Any, Any]] | None = None
        self._offsets: dict[Any, Any] = {}

    def entries(self) -> list[dict[str, Any]]:
        return read_objects(self._causes)

    def keep(self, inputs: list[tuple[Problem, bytes]]) -> None:
        """Bytes seen before are not stored again: that would undo a `forget`."""
        if self._seen is None:
            earlier = self.entries()
            self._seen = {(e.get("file"), e.get("line"), e.get("sha256")) for e in earlier}
            self._offsets = {e.get("sha256"): e.get("offset") for e in earlier}
        self._folder.mkdir(mode=0o700, exist_ok=True)
        append_lines(self._raw, [])  # ends a torn line, so that the size is the next offset
        end = os.path.getsize(self._raw)
        chunks, causes = [], []
        for problem, raw in inputs:
            digest = sha256(raw).hexdigest()
            if digest not in self._offsets:
                self._offsets[digest] = end
                chunks.append(raw if raw.endswith(b"\n") else raw + b"\n")
                end += len(chunks[-1])
            if (problem.file, problem.line, digest) not in self._seen:
                self._seen.add((problem.file, problem.line, digest))
                place = {"offset": self._offsets[digest], "bytes": len(raw), "sha256": digest}
                causes.append(json_line({"ts": now_ts(), **problem._asdict(), **place}))
        append_lines(self._raw, chunks)
        append_lines(self._causes, causes)

    def merge(self, other: "Rejected") -> None:
        raw = read_bytes(other._raw)
        for entry in other.entries():
            with suppress(KeyError, TypeError):
                kept = raw[entry["offset"] : entry["offset"] + entry["bytes"]]
                self.keep([(Problem(entry["file"], entry["line"], entry["cause"]), kept)])

    def blank_out(self, secrets: Iterable[str]) -> None:
        """Overwrite each secret with as many asterisks, so that the offsets hold."""
        forms = {
            form
            for secret in secrets
            for form in (
                exact_bytes(secret),
                json.dumps(secret).encode()[1:-1],
                json_line(secret)[1:-2],
                exact_bytes(secret.replace('"', '""')),
            )
        }
        for path in (self._raw, self._causes):
            before = after = read_bytes(path)
            for form in sorted(forms, key=len, reverse=True):
                after = after.replace(form, b"*" * len(form))
            if after != before:
                replace_file(path, after)
