"""The keys and passwords that a memory holds."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from lossless.index import tokens
from lossless.index.schema import FTS_TABLES
from lossless.lll.markers import Markers
from lossless.log.redaction import SHORTEST_SECRET
from lossless.privacy import recognising
from lossless.privacy.recognising import Found
from lossless.recall.scope.sql import fetch
from lossless.store.record import FORGOTTEN, Record, facts_in, well_formed
from lossless.store.sqlite import Connection

_LONG_CHARS = 30
# So many words of a secret find the lines that may repeat it.
_TELLING_WORDS = 6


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

    def __init__(self, db: Connection, markers: Markers) -> None:
        self._by_value: dict[str, Secret] = {}
        self._texts: set[str] = set()
        self._read_lines(db)
        self._read_markers(markers)
        self._add_repeats(db)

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

    def _take_in(self, text: str, found: Found, ts: str) -> Secret:
        kind, start, end, context = found
        value = text[start:end]
        secret = self._by_value.setdefault(value, Secret(kind, value, ts))
        secret.first_ts, secret.last_ts = min(secret.first_ts, ts), max(secret.last_ts, ts)
        # A password such as "postgres" is a word too, and goes only with the words before it.
        if len(value) < SHORTEST_SECRET or not recognising.is_distinctive(value):
            start = max(min(context, end - 2 * SHORTEST_SECRET), 0)
            end = max(end, start + SHORTEST_SECRET)
        piece = max(text[start:end].split(FORGOTTEN), key=len)
        if len(piece.strip()) >= SHORTEST_SECRET:
            self._texts.add(piece)
        return secret

    def _read_lines(self, db: Connection) -> None:
        rows = db.execute("select id, kind, start, end, context from secrets order by id, start")
        for record_id, of_a_line in groupby(rows.fetchall(), lambda row: row[0]):
            line = fetch(db, [record_id])[record_id]
            found = [(line.text, Found(*row[1:])) for row in of_a_line]
            if Record(*line[1:8]).is_session_facts:  # the JSON around its values must stay
                found = [
                    (x, each) for x in facts_in(line.text).values() for each in recognising.find(x)
                ]
            for secret in {self._take_in(text, each, line.ts) for text, each in found}:
                secret.ids.append(record_id)

    def _read_markers(self, markers: Markers) -> None:
        numbers = {key: marker.id for key, marker in markers.by_key().items()}
        for event in markers.events():  # also what an edit or a removal has left in the file
            for each in recognising.find(event.text or ""):
                secret = self._take_in(event.text or "", each, event.ts)
                if event.marker in numbers and numbers[event.marker] not in secret.markers:
                    secret.markers.append(numbers[event.marker])

    def _add_repeats(self, db: Connection) -> None:
        for value, secret in self._by_value.items():
            if recognising.is_distinctive(value):
                repeats = _lines_with(db, value)
                secret.ids = sorted({*secret.ids, *repeats})
                times = [secret.first_ts, secret.last_ts, *repeats.values()]
                secret.first_ts, secret.last_ts = min(times), max(times)


def _lines_with(db: Connection, value: str) -> dict[int, str]:
    """Return the time of each line in which a text stands, by the line's id."""
    words = sorted(dict.fromkeys(tokens.words(value)), key=len)[-_TELLING_WORDS:]
    found: dict[int, str] = {}
    for table in FTS_TABLES.values() if words else ():
        found |= db.execute(
            f"select id, ts from {table}(?) cross join records on id = {table}.rowid"
            " where instr(records.text, ?)",
            (" AND ".join(tokens.any_of([word]) for word in words), well_formed(value)),
        )
    return found
