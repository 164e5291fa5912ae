"""Where forgotten text still stands afterwards, so that the person can be told."""

import os
from collections.abc import Iterator
from pathlib import Path

from lossless.forgetting.erasure import Erasure
from lossless.lll.markers import Markers
from lossless.log import copies
from lossless.log.days import Log
from lossless.log.redaction import SHORTEST_SECRET
from lossless.record import exact_bytes

_CHUNK_BYTES = 8 << 20


def other_records(log: Log, erasure: Erasure) -> list[int]:
    """The ids of records that were not chosen, and hold a chosen one's text or a key from it."""
    return [
        record_id
        for record_id, record in log.records_holding(erasure.spellings)
        if record_id not in erasure.changes and any(s in record.text for s in erasure.spellings)
    ]


def other_markers(log: Log, erasure: Erasure) -> list[int]:
    texts = [(marker.id, erasure.of_marker(marker.text)) for marker in Markers(log.home).all()]
    return [number for number, text in texts if any(s in text for s in erasure.secrets)]


def files(log: Log, erasure: Erasure) -> list[str]:
    """The files that hold the text still, other than through those records and markers."""
    home, order = log.home, erasure.order
    sought = list(erasure.spellings)
    if order.sessions:
        long_texts = (r.text for r in erasure.forgotten if len(r.text) >= 4 * SHORTEST_SECRET)
        sought += [text.partition("\n")[0][:200] for text in long_texts if "\n" not in text[:32]]
    accounted = set()
    if order.records or order.sessions:
        accounted = {home.markers, *map(log.path, log.days()), *home.index.glob("*")}
    if order.sessions:
        # These were searched by session, and other conversations may share its words.
        accounted |= {*copies.with_content(home), *home.rejected.glob("*"), *home.blobs.glob("*")}
        accounted |= {home.config, home.connections, home.origins, *home.index.glob("*/*")}
    needles = set(map(exact_bytes, sought))
    needles |= {text.encode("utf-16-le", "surrogatepass") for text in erasure.secrets}
    return [
        str(path)
        for path in _every_file(home.root)
        if path not in accounted and needles and _holds(path, needles)
    ]


def _every_file(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names)))


def _holds(path: Path, needles: set[bytes]) -> bool:
    """A file that cannot be read may."""
    overlap, window = max(map(len, needles)), b""
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                window = window[-overlap:] + chunk
                if any(needle in window for needle in needles):
                    return True
    except FileNotFoundError:
        return False
    except OSError:
        return True
    return False
