"""The tables of memory.db. Raise VERSION to rebuild, after a change to what any of them holds."""

from lossless.index import tokens
from lossless.store.record import TYPES
from lossless.store.sqlite import VERSION as SQLITE_VERSION
from lossless.store.sqlite import Connection

VERSION = 8
# One for each type, so that a search of speech never wades through tool output.
FTS_TABLES = {kind: f"words_{kind}" for kind in TYPES}
PASSAGE_WORDS = "words_passages"
WORD_TABLES = (*FTS_TABLES.values(), PASSAGE_WORDS)
# They store no text. A table with content='' could not be counted, which Datasette does to each.
FTS_OPTIONS = "content='no_content', columnsize=0, tokenize='porter ascii'"
# FTS5 can then take a word out of its pages, and not merely mark it as deleted.
DELETES_SECURELY = SQLITE_VERSION >= (3, 45)
# A mention's key is its line's id, and then these bits for its place in the line.
PLACE_BITS = 4
# Their rows come and go with the record whose id they have.
TABLES_BY_ID = (
    *("records", "exact_lines", "session_facts", "actions", "plans", "commands", "originals"),
    *("secrets", "faults"),
)

# The primary key, and the columns.
_TABLES: dict[str, tuple[str | tuple[str, ...], dict[str, type]]] = {
    # The text is last, so that reading the other columns never follows overflow pages.
    "records": (
        "id",
        {"id": int}
        | dict.fromkeys(("ts", "actor", "role", "type", "session", "model"), str)
        | {"withdrawn": int, "text": str},
    ),
    "days": ("day", {"day": str, "records": int, "speech": int, "bytes": int}),
    "sessions": (
        "session",
        dict.fromkeys(("session", "title", "source", "project", "first_ts", "last_ts"), str)
        | {"records": int, "speech": int, "first_speech_ts": str, "last_speech_ts": str}
        | dict.fromkeys(("branch", "folder", "repository", "remote"), str),
    ),
    "calls": (
        "id",
        {"id": int}
        | dict.fromkeys(("session", "ts", "tool", "command"), str)
        | dict.fromkeys(("result_id", "failed", "exit_code"), int),
    ),
    "call_files": (("id", "path"), {"id": int, "path": str, "action": str}),
    "commits": (
        ("id", "hash"),
        {"id": int} | dict.fromkeys(("session", "ts", "hash", "branch", "subject"), str),
    ),
    "usage": (
        ("day", "session", "model"),
        dict.fromkeys(("session", "day", "model"), str)
        | dict.fromkeys(("input", "output", "cache_read", "cache_write"), int),
    ),
    # `target` is the line that each is about. `reaches` is the day of a result, if that is another.
    "companions": (
        "id",
        {"id": int, "ts": str, "session": str, "target": int, "reaches": str, "text": str},
    ),
    "results": ("id", {"id": int, "call": int}),
    # Lines that a later one corrects. They count where a companion names a place.
    "superseded": ("id", {"id": int, "ts": str, "session": str}),
    "pins": ("id", {"id": int}),
    "projects": ("folder", {"folder": str, "project": str}),
    "markers": (
        "id",
        {"id": int, "ts": str, "text": str, "priority": str, "done": int}
        | dict.fromkeys(("until", "project", "folder", "session"), str),
    ),
    "mentions": ("key", {"key": int, "id": int, "phrase": str, "start": str, "end": str}),
    "mentions_state": ("id", {"id": int, "settings": str}),
    # Each change of a project's current topic, in order. Under null are the markers for all.
    "stretches": ("id", {"id": int, "project": str, "start": str, "marker": int, "set_as": str}),
    # A rollup from which sessions, days and speakers follow without reading the records.
    "activity": (
        ("day", "session", "actor", "role", "type"),
        dict.fromkeys(("day", "session", "actor", "role", "type", "first_ts", "last_ts"), str)
        | {"first_id": int, "last_id": int, "records": int, "bytes": int},
    ),
    "session_facts": ("id", {"id": int, "session": str, "ts": str, "facts": str}),
    # A plan that was handed over in place of a prompt, and its heading.
    "plans": ("id", {"id": int, "session": str, "ts": str, "title": str}),
    # Slash commands. One that `is_a_prompt` is answered by the model, as /model is not.
    "commands": ("id", {"id": int, "session": str, "ts": str, "is_a_prompt": int}),
    # The records that state a file's text before a change.
    "originals": ("id", {"id": int, "session": str, "ts": str}),
    # Places in a line's text. `context` is where the words begin that show it to be a secret.
    "secrets": (
        ("id", "start"),
        dict.fromkeys(("id", "start", "end", "context"), int) | {"kind": str, "digest": int},
    ),
    "speakers": (("actor", "role"), {"actor": str, "role": str}),
    # What ranking needs of each line of speech: how far its neighbours' ids lie, and a few traits.
    "turns": (
        "id",
        dict.fromkeys(
            ("id", "before", "after", "length", "asks", "is_prompt", "session", "actor"), int
        ),
    ),
    # Places in a line's text. `digest` names the vector, whichever lines hold the passage.
    "passages": ("key", dict.fromkeys(("key", "start", "end", "session", "digest"), int)),
    "actions": ("id", dict.fromkeys(("id", "session", "kind", "length"), int)),
    # A prompt and the work that followed it, as a range of ids, and the reply that closed it.
    "exchanges": (
        ("session", "first"),
        dict.fromkeys(("session", "first", "last", "closing"), int),
    ),
    # The files that each call names.
    "touched": (("id", "path"), {"id": int, "name": str, "path": str}),
    # Whole log lines, for the records whose lone surrogates SQLite cannot hold.
    "exact_lines": ("id", {"id": int, "line": bytes}),
    "faults": (("id", "step"), {"id": int, "step": str, "cause": str}),
    "no_content": ("id", {"id": int, "text": str}),
    "files": (
        "name",
        {
            "name": str,
            "signature": str,
            "bytes": int,
            "lines": int,
            "checksum": str,
            "damaged": int,
        },
    ),
}
# A command's arguments, a queued /help and an answer to a question are typed, but ask for nothing.
_PROMPTS = """
    select id, line.session, ts, 'typed' as kind from turns cross join records line using (id)
    where is_prompt and not withdrawn
    and not (text glob '/[a-z]*' and text not glob '/*[^a-z:-]*' or text glob '/model *')
    and not exists (select 1 from commands where (session, ts) = (line.session, line.ts))
    and not exists (
        select 1 from results cross join records result using (id)
        where id between line.id - 9 and line.id
        and (result.session, result.ts) = (line.session, line.ts)
    )
    union all
    select id, session, ts, 'plan' from plans join records using (id, session, ts)
    where not withdrawn and type = 'action'
    union all
    select id, session, ts, 'command' from commands join records using (id, session, ts)
    where is_a_prompt and not withdrawn
"""


def recreate(db: Connection) -> None:
    """Drop and create every table, inside the caller's transaction."""
    from sqlite_utils import Database

    database = Database(db, execute_plugins=False, recursive_triggers=False)
    db.execute("drop view if exists prompts")
    # Virtual tables first, since they take their shadow tables with them.
    for kind in ("CREATE VIRTUAL TABLE%", "CREATE TABLE%"):
        query = "select name from sqlite_master where sql like ? and name not like 'sqlite_%'"
        for (name,) in db.execute(query, (kind,)).fetchall():
            database.table(name).drop()
    for name, (key, columns) in _TABLES.items():
        defaults = {"withdrawn": 0} if name == "records" else None
        database.table(name).create(columns, pk=key, defaults=defaults)
    database.execute("create index withdrawn_records on records (id) where withdrawn")
    database.execute("create index later_results on companions (reaches) where reaches not null")
    database.table("companions").create_index(["target"])
    database.table("exchanges").create_index(["first"])
    database.table("plans").create_index(["session"])
    database.table("commands").create_index(["session", "ts"])
    database.table("originals").create_index(["session", "ts"])
    database.create_view("prompts", _PROMPTS)
    database.table("results").create_index(["call"])
    database.table("touched").create_index(["name"])
    database.table("mentions").create_index(["start", "end"])
    database.table("activity").create_index(["session"])
    database.table("session_facts").create_index(["session"])
    for table in WORD_TABLES:
        database.execute(f"create virtual table {table} using fts5(text, {FTS_OPTIONS})")
        # Gathering more before each write makes fewer segments to merge, and to search.
        database.execute(f"insert into {table} ({table}, rank) values ('hashsize', {8 << 20})")
        database.execute(f"insert into {table} ({table}, rank) values ('crisismerge', 200)")
        if DELETES_SECURELY:
            database.execute(f"insert into {table} ({table}, rank) values ('secure-delete', 1)")
        _set_automerge(db, table, 0)  # until `optimize`, which merges everything once
    database.execute(f"pragma user_version = {VERSION}")
    database.execute(f"pragma application_id = {tokens.dictionaries()}")


def optimize(db: Connection) -> None:
    """Optimise the index, as the last step of a rebuild."""
    # Filling it row by row, in no order, would take several times as long.
    db.execute("create index passages_by_digest on passages (digest)")
    for table in WORD_TABLES:
        db.execute(f"insert into {table} ({table}) values ('optimize')")
        _set_automerge(db, table, 4)


def _set_automerge(db: Connection, table: str, segments: int) -> None:
    db.execute(f"insert into {table} ({table}, rank) values ('automerge', {segments})")


def version(db: Connection) -> int:
    return int(db.execute("pragma user_version").fetchone()[0])


def is_current(db: Connection) -> bool:
    return version(db) == VERSION


def can_be_written(db: Connection) -> bool:
    """Return whether the tokens are current too. Reading needs only the tables to be."""
    return is_current(db) and db.execute("pragma application_id").fetchone() == (
        tokens.dictionaries(),
    )
