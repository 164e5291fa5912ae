"""What makes two records the same, and a cache of that for each day.

A key is a digest of the utterance (time, role and text) followed by a digest of the session.
Actor, model and type are left out: a changed name in config.toml, or an importer that has
learnt to type a line better, must not turn an old line into a new one.
"""

from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from lossless.errors import BadInput, LosslessError
from lossless.files import private, read_bytes, replace_file, signature
from lossless.record import OWN_ACTOR, TOMBSTONE_PREFIX, Record, exact_bytes

UTTERANCE_BYTES = 12
KEY_BYTES = 16
_HEADER_BYTES = 16


def key_of(record: Record) -> bytes:
    if record.is_tombstone:
        with suppress(ValueError):
            key = bytes.fromhex(record.text.removeprefix(TOMBSTONE_PREFIX).removesuffix("]"))
            if len(key) == KEY_BYTES:
                return key
    utterance = exact_bytes(f"{record.ts}{record.role}:{record.text}")
    return (
        blake2b(utterance, digest_size=UTTERANCE_BYTES).digest()
        + blake2b(exact_bytes(record.session), digest_size=KEY_BYTES - UTTERANCE_BYTES).digest()
    )


def tombstone_for(record: Record) -> Record:
    """Stands in for a forgotten record and keeps its key, so that no import brings it back."""
    text = f"{TOMBSTONE_PREFIX}{key_of(record).hex()}]"
    return Record(record.ts, OWN_ACTOR, "system", "meta", text, None, record.session)


def _header(day_file: Path, key_bytes: int) -> bytes:
    state = f"{signature(day_file.stat())}:{key_bytes}"
    return blake2b(state.encode(), digest_size=_HEADER_BYTES).digest()


def load(day_file: Path, cache: Path) -> bytes:
    """One key for each line of the day file. The caller holds the log's lock."""
    if not day_file.exists():
        return b""
    cached = read_bytes(cache)
    if cached[:_HEADER_BYTES] == _header(day_file, len(cached) - _HEADER_BYTES):
        return cached[_HEADER_BYTES:]
    keys = bytearray()
    with day_file.open("rb") as file:
        for line in file:
            try:
                keys += key_of(Record.from_line(line))
            except BadInput:
                keys += bytes(KEY_BYTES)
    with suppress(LosslessError):
        replace_file(cache, _header(day_file, len(keys)) + keys, durable=False)
    return bytes(keys)


def extend(day_file: Path, cache: Path, known: bytes, added: bytes) -> None:
    """Bring the cache up to a day file that has just grown. A stale cache is only slower."""
    with suppress(OSError), open(cache, "r+b" if known else "wb", opener=private) as file:
        if known and file.seek(0, 2) != _HEADER_BYTES + len(known):
            return
        file.seek(_HEADER_BYTES + len(known))
        file.write(added)
        file.seek(0)
        file.write(_header(day_file, len(known) + len(added)))
