"""Which memory a Datasette is serving, and the addresses of its pages."""

from collections import deque
from datetime import date, tzinfo
from pathlib import Path
from secrets import token_urlsafe
from typing import Any
from urllib.parse import urlencode
from weakref import WeakKeyDictionary

from lossless import Memory
from lossless.display import well_formed


class Served:
    def __init__(self, memory: Memory, database: str, base_url: str) -> None:
        self.memory = memory
        self.database = database
        self.zone: tzinfo = memory.zone
        self.token = token_urlsafe(32)
        self._base = base_url
        # The forms that have been acted on, so that one sent twice counts once.
        self.forms_taken: deque[str] = deque(maxlen=200)
        self.sql_error = ""  # why one of our SQL functions last failed, which SQLite drops

    def note_sql_error(self, message: str) -> None:
        self.sql_error = message

    def url(self, path: str, /, **parameters: Any) -> str:
        given = {k: well_formed(str(v)) for k, v in parameters.items() if v not in (None, "")}
        return f"{self._base}{path}?{urlencode(given)}".removesuffix("?")

    def day_url(self, day: date | str, offset: int = 0, *, in_utc: bool = False) -> str:
        return self.url(f"-/day/{day}", offset=offset or None, utc=1 if in_utc else None)

    def conversation_url(self, session: str, offset: int = 0) -> str:
        return self.url("-/conversation", session=session, offset=offset or None)

    def line_url(self, record_id: int, suffix: str = "") -> str:
        return self.url(f"-/line/{record_id}{suffix}")


_served: WeakKeyDictionary[Any, Served | None] = WeakKeyDictionary()


def served_by(datasette: Any) -> Served | None:
    """Return the memory whose index/memory.db this database is, or None."""
    if datasette not in _served:
        _served[datasette] = _find(datasette)
    return _served[datasette]


def _find(datasette: Any) -> Served | None:
    for name, database in datasette.databases.items():
        path = Path(database.path or "").resolve()
        if path.parts[-2:] == ("index", "memory.db"):
            memory = Memory(path.parents[1], create=False)
            if memory.exists:
                return Served(memory, name, datasette.setting("base_url"))
    return None
