"""What a Datasette user would write: insert_all, an index on ts, and a porter FTS table."""

import json
import sys
from pathlib import Path

from sqlite_utils import Database

_SEARCH = """
    select records.* from records join records_fts on records.rowid = records_fts.rowid
    where records_fts match ? and ts >= ? and ts < ? order by rank limit 20
"""


def build(log: Path, path: Path) -> None:
    database = Database(path, recreate=True)
    days = sorted(log.glob("*.jsonl"))
    records = database.table("records")
    records.insert_all(json.loads(line) for day in days for line in day.read_bytes().splitlines())
    records.create_index(["ts"])
    records.enable_fts(["text"], tokenize="porter")


def search(database: Database, words: list[str], start: str = "0", end: str = "9") -> list[object]:
    query = " OR ".join(f'"{word}"' for word in words)
    return database.execute(_SEARCH, (query, start, end)).fetchall()


if __name__ == "__main__":
    build(Path(sys.argv[1]), Path(sys.argv[2]))
