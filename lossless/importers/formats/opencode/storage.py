"""opencode's data folder, and the `storage` in it, with a file for each message and part."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lossless.importers.formats.opencode import database, session_parts
from lossless.importers.protocol import Format, Layout, always
from lossless.importers.sink import Sink
from lossless.importers.source import Source


def files(path: Path) -> list[tuple[Path, Format]] | None:
    """Return the files with conversations, and not the keys, logs and snapshots beside them."""
    storage = path if path.name == "storage" else path / "storage"
    found = []
    if (storage / "message").is_dir():
        found += [(file, _FORMAT) for file in sorted(storage.glob("session/*/ses_*.json"))]
    if path.name == "opencode":
        found += [(file, database.FORMAT) for file in sorted(path.glob("opencode*.db"))]
    return found or None


def read(source: Source, sink: Sink) -> None:
    assert source.path
    storage = source.path.parents[2]

    def values_in(kind: str, owner: str) -> Iterator[dict[str, Any]]:
        for file in sorted((storage / kind / Path(owner).name).glob("*.json")):
            with sink.reading(None, file.read_bytes):
                yield json.loads(file.read_bytes())

    with sink.reading(None, source.path.read_bytes):
        info = json.loads(source.path.read_bytes())
        messages = [
            {"info": about, "parts": list(values_in("part", about["id"]))}
            for about in values_in("message", info["id"])
        ]
        session_parts.read_session(sink, info, messages)


_FORMAT = session_parts.format_of(always, read)
LAYOUT = Layout(files)
