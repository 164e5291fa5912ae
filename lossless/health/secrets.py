"""The keys and passwords that a memory holds."""

from collections.abc import Callable, Iterator
from typing import Any

from lossless.lll.markers import Markers
from lossless.log.days import Log
from lossless.log.redaction import FORGOTTEN, SHORTEST_SECRET
from lossless.privacy import masking

_LONG_CHARS = 30


class Secret:
    """One key or password, and where it stands. Printing it does not show its value."""

    def __init__(self, kind: str, value: str, ts: str) -> None:
        self.kind = kind
        is_a_key = len(value) >= _LONG_CHARS and "password" not in kind and "private" not in kind
        self.masked = f"{value[:4]}…{value[-4:]}" if is_a_key else "••••••"
        self.ids: list[int] = []
        self.markers: list[int] = []
        self.first_ts = self.last_ts = ts

    def __repr__(self) -> str:
        return f"<Secret: {self.kind} {self.masked}>"

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


class Secrets:
    """Iterating gives each `Secret`, in the order in which they were first said."""

    def __init__(self) -> None:
        self._by_value: dict[str, Secret] = {}
        self._texts: set[str] = set()

    def __iter__(self) -> Iterator[Secret]:
        return iter(sorted(self._by_value.values(), key=lambda secret: secret.first_ts))

    def __len__(self) -> int:
        return len(self._by_value)

    def __repr__(self) -> str:
        return f"<Secrets: {len(self)}>"

    def to_dict(self) -> dict[str, Any]:
        return {"secrets": [secret.to_dict() for secret in self]}

    def texts(self) -> list[str]:
        """Return what to give `Memory.forget` as `text`, to take all of them out."""
        return sorted(self._texts)

    def search(self, text: str, ts: str) -> list[Secret]:
        """Take in the secrets of one more text, and return them."""
        in_text = {}
        for kind, start, end, context in masking.find(text):
            value = text[start:end]
            secret = in_text[value] = self._by_value.setdefault(value, Secret(kind, value, ts))
            secret.first_ts, secret.last_ts = min(secret.first_ts, ts), max(secret.last_ts, ts)
            # A password such as "postgres" is a word too, and goes only with the words before it.
            if len(value) < SHORTEST_SECRET or not masking.is_distinctive(value):
                start = max(min(context, end - 2 * SHORTEST_SECRET), 0)
                end = max(end, start + SHORTEST_SECRET)
            piece = max(text[start:end].split(FORGOTTEN), key=len)
            if len(piece.strip()) >= SHORTEST_SECRET:
                self._texts.add(piece)
        return list(in_text.values())


def find(log: Log, progress: Callable[[int, int], None] | None) -> Secrets:
    secrets = Secrets()
    sizes = {day: log.path(day).stat().st_size for day in log.days()}
    done, total = 0, sum(sizes.values())
    for day, size in sizes.items():
        for record_id, record in log.records(day):
            for secret in secrets.search(record.text, record.ts):
                secret.ids.append(record_id)
        done += size
        if progress:
            progress(done, total)
    markers = Markers(log.home)
    numbers = {key: marker.id for key, marker in markers.by_key().items()}
    for event in markers.events():  # also what an edit or a removal has left in the file
        for secret in secrets.search(event.text or "", event.ts):
            if event.marker in numbers and numbers[event.marker] not in secret.markers:
                secret.markers.append(numbers[event.marker])
    return secrets
