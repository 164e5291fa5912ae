"""The table of state: every kind of file that a home has, and what may be done with it.

`Home` makes paths from these kinds alone. `forget`, `verify`, `status` and a merge walk the
table, so a new kind of file needs a row here, and is then known to all four.
"""

from typing import Literal, NamedTuple

from lossless.store.record import BLOB_NAME

# The eraser in `forgetting/erasers.py` that takes forgotten text out of such a file.
# "nothing" is for files that hold no text of a conversation. "scrub" is for the databases, which
# follow the log and are then rid of what SQLite only marked as deleted.
Erasing = Literal[
    "nothing",
    "scrub",
    "unsaved turns",
    "waiting markers",
    "forgotten turns",
    "additions",
    "live sessions",
    "failures",
    "unpacked",
    "copies of the order",
    "markers",
    "rejected",
    "origins",
    "blobs",
    "records",
    "cursors",
]
# The reader in `importers/formats/other_home.py` that takes such a file in, be it another home's
# or a conflict copy. Only the person can merge what is "by hand". "nothing" needs no merging.
Merging = Literal[
    "nothing",
    "by hand",
    "unsaved turns",
    "waiting markers",
    "forgotten turns",
    "markers",
    "rejected",
    "origins",
    "blobs",
    "records",
]

_ANY_NAME = r"[^.].*"  # a hidden file is a draft of ours, or the system's
_DAY = r"\d{4}-\d\d-\d\d"


class Kind(NamedTuple):
    """One kind of file. Places are relative to the home."""

    place: str  # of the file, or of the folder if there are `names`
    is_disposable: bool  # deleting it loses nothing that the person said or chose
    erasing: Erasing
    merging: Merging = "nothing"
    names: str = ""  # a pattern for the files in the folder
    former_place: str = ""  # where format 3 kept them
    counts_as: str = ""  # the heading under which `status` gives its size

    @property
    def is_pending(self) -> bool:
        """Whether it is the only copy of something that has yet to be saved."""
        return self.place.startswith("pending/")


FORMAT = Kind("lossless-format", is_disposable=False, erasing="nothing", merging="by hand")
SETTINGS = Kind("config.toml", is_disposable=False, erasing="nothing", merging="by hand")
CONNECTIONS = Kind("connected.jsonl", is_disposable=False, erasing="nothing", merging="by hand")
DAYS = Kind(
    "log",
    names=rf"{_DAY}\.jsonl",
    is_disposable=False,
    erasing="records",
    merging="records",
    counts_as="log",
)
BLOBS = Kind(
    "blobs",
    names=BLOB_NAME,
    is_disposable=False,
    erasing="blobs",
    merging="blobs",
    counts_as="blobs",
)
MARKERS = Kind("lll.jsonl", is_disposable=False, erasing="markers", merging="markers")
REJECTED = Kind(
    "rejected",
    names=r"input\.raw|causes\.jsonl",
    is_disposable=False,
    erasing="rejected",
    merging="rejected",
)
ORIGINS = Kind("origins.jsonl", is_disposable=False, erasing="origins", merging="origins")
# Hashes and lengths alone. A conflict copy is read as the original is.
LEDGER = Kind("forgotten", names=_ANY_NAME, is_disposable=False, erasing="nothing")
FORGOTTEN_TURNS = Kind(
    "forgotten-turns.jsonl",
    is_disposable=False,
    erasing="forgotten turns",
    merging="forgotten turns",
)
# Hashes and times alone, by which what is said off the record is known again.
OFF_THE_RECORD = Kind("off-the-record.jsonl", is_disposable=False, erasing="nothing")
FORGET_ORDER = Kind(
    "forgetting.json", is_disposable=False, erasing="copies of the order", merging="by hand"
)

UNSAVED_TURNS = Kind(
    "pending/turns",
    names=_ANY_NAME,
    former_place="index/outbox",
    is_disposable=False,
    erasing="unsaved turns",
    merging="unsaved turns",
)
WAITING_MARKERS = Kind(
    "pending/markers",
    names=_ANY_NAME,
    former_place="index/waiting",
    is_disposable=False,
    erasing="waiting markers",
    merging="waiting markers",
)

DATABASE = Kind("index/memory.db", is_disposable=True, erasing="scrub", counts_as="index")
VECTORS = Kind(
    "index",
    names=r"vectors-[0-9a-f]+\.db",
    is_disposable=True,
    erasing="scrub",
    counts_as="vectors",
)
VECTOR_AIDS = Kind("index", names=r"aids-[0-9a-f]+\.db", is_disposable=True, erasing="scrub")
# Digests alone, which are dropped whenever their day file is rewritten.
KEYS = Kind("index/keys", names=_DAY, is_disposable=True, erasing="nothing")
CURSORS = Kind("index/cursors", names=_ANY_NAME, is_disposable=True, erasing="cursors")
LAST_SWEEP = Kind("index/swept", is_disposable=True, erasing="nothing")
LIVE_SESSIONS = Kind("index/live", names=_ANY_NAME, is_disposable=True, erasing="live sessions")
ADDITIONS = Kind("index/additions", names=_ANY_NAME, is_disposable=True, erasing="additions")
# Present while the person has been told that something is unsaved.
TOLD_OF_UNSAVED = Kind("index/told", is_disposable=True, erasing="nothing")
# Present once the person has been told that the model of their vectors is missing.
TOLD_OF_THE_MODEL = Kind("index/told-of-the-model", is_disposable=True, erasing="nothing")
UNPACKED = Kind("index/unpacked", names=_ANY_NAME, is_disposable=True, erasing="unpacked")
FAILURES = Kind("index/failures.jsonl", is_disposable=True, erasing="failures")
PASSES = Kind("index/passes.jsonl", is_disposable=True, erasing="nothing")

# Not under index/, which may be deleted while a lock is held.
LOCKS = Kind(
    "locks",
    names="log|lll|pending|index|vectors|embed|forget|watch|background|service",
    is_disposable=True,
    erasing="nothing",
)
CHANGE_STAMP = Kind("locks/stamp", is_disposable=True, erasing="nothing")
# Touched when a `forget` ends, so that a running proxy drops what it has read.
FORGET_STAMP = Kind("locks/forgot", is_disposable=True, erasing="nothing")
WATCHER_ADDRESS = Kind("locks/address", is_disposable=True, erasing="nothing")
SERVICE_ADDRESS = Kind("locks/service-address", is_disposable=True, erasing="nothing")
PROXY_ADDRESS = Kind("locks/proxy-address", is_disposable=True, erasing="nothing")
# It lies with the locks, which are neither synced nor deleted with the index.
PROXY_TOKEN = Kind("locks/proxy-token", is_disposable=False, erasing="nothing")

# In the order in which `forget` erases. The day files come late, since until then a second run
# still knows what to look for. Cursors are checked against the days as they are afterwards.
TABLE = (
    FORMAT,
    SETTINGS,
    CONNECTIONS,
    FORGET_ORDER,
    UNSAVED_TURNS,
    WAITING_MARKERS,
    ADDITIONS,
    LIVE_SESSIONS,
    FAILURES,
    UNPACKED,
    MARKERS,
    REJECTED,
    ORIGINS,
    BLOBS,
    FORGOTTEN_TURNS,
    OFF_THE_RECORD,
    LEDGER,
    DAYS,
    KEYS,
    CURSORS,
    DATABASE,
    VECTORS,
    VECTOR_AIDS,
    LAST_SWEEP,
    TOLD_OF_UNSAVED,
    TOLD_OF_THE_MODEL,
    PASSES,
    LOCKS,
    CHANGE_STAMP,
    FORGET_STAMP,
    WATCHER_ADDRESS,
    SERVICE_ADDRESS,
    PROXY_ADDRESS,
    PROXY_TOKEN,
)
