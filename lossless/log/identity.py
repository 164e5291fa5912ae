"""What makes two records the same, also when one of them was forgotten or redacted.

A key is a digest of the utterance (time, role and text) followed by a digest of the session.
Actor and model are left out: a changed name in config.toml must not make an old line new.
"""

import json
import re
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from lossless.log import companions, redaction
from lossless.store.record import FORGOTTEN, OWN_ACTOR, TOMBSTONE_PREFIX, Record

UTTERANCE_BYTES = 12
KEY_BYTES = 16
_TOMBSTONE = re.escape(TOMBSTONE_PREFIX) + r"([0-9a-f]{32})(?: (\d{1,12}) (\d{1,12}))?\]"


class _Tombstone(NamedTuple):
    key: bytes
    # Set if the record had been redacted: the lengths of its outline, which the key then covers.
    outline: tuple[int, int] | None


def key_of(record: Record) -> bytes:
    """Return the record's key. That of a tombstone is the key of the record that it stands for."""
    tombstone = _read_tombstone(record)
    if tombstone:
        return tombstone.key
    return _key(record, _without_key_order(record))


def verbatim_key(record: Record) -> bytes:
    """Return the key as format 1 made it, which its tombstones still hold."""
    return _key(record, record.text)


@lru_cache(maxsize=1024)
def session_digest(session: str) -> bytes:
    """Return the end of the key of each of the session's records."""
    return blake2b(_as_read_back(session), digest_size=KEY_BYTES - UTTERANCE_BYTES).digest()


def tombstone_for(record: Record) -> Record:
    """Return the tombstone for a record. It keeps the key, so that no import brings it back."""
    if record.is_companion:
        return companions.forgotten(record)
    if is_partial(record):
        head, tail = record.text, ""
        if FORGOTTEN in record.text:
            head, tail = redaction.outline(record.text)
        body = f"{_key(record, head + FORGOTTEN + tail).hex()} {len(head)} {len(tail)}"
    else:
        body = key_of(record).hex()
    text = f"{TOMBSTONE_PREFIX}{body}]"
    return Record(record.ts, OWN_ACTOR, "system", "meta", text, None, record.session)


def is_partial(record: Record) -> bool:
    """Return whether a string was taken out of the record, so that its key is not its source's."""
    tombstone = _read_tombstone(record)
    if tombstone:
        return tombstone.outline is not None
    return FORGOTTEN in record.text or FORGOTTEN in record.session


def are_versions(one: Record, other: Record, *, any_session: bool) -> bool:
    """Return whether two records of the same time may be one, whole, redacted or forgotten."""
    if not (any_session or redaction.may_be_same(one.session, other.session)):
        return False
    first, second = _read_tombstone(one), _read_tombstone(other)
    if first and second:
        return first.key[:UTTERANCE_BYTES] == second.key[:UTTERANCE_BYTES]
    if first:
        return _stands_for(first, other)
    if second:
        return _stands_for(second, one)
    if one.role != other.role:
        return False
    if redaction.may_be_same(one.text, other.text):
        return True
    if one.type == "text":
        return False
    return redaction.may_be_same_lines(_without_key_order(one), _without_key_order(other))


def stands_exactly_for(tombstone: Record, record: Record) -> bool:
    """Return whether a tombstone is this very record's, and not merely of its time."""
    stone = _read_tombstone(tombstone)
    if not stone or stone.key[UTTERANCE_BYTES:] != session_digest(record.session):
        return False
    if is_partial(record):
        return tombstone_for(record).text == tombstone.text
    return _stands_for(stone, record)


def _stands_for(tombstone: _Tombstone, record: Record) -> bool:
    if is_partial(record):
        return True  # neither has the whole text, so the time has to do
    if tombstone.outline:
        head, tail = tombstone.outline
        text = record.text[:head] + FORGOTTEN + record.text[len(record.text) - tail :]
        keys = [_key(record, text)]
    else:
        keys = [key_of(record), verbatim_key(record)]
    return any(key[:UTTERANCE_BYTES] == tombstone.key[:UTTERANCE_BYTES] for key in keys)


def _read_tombstone(record: Record) -> _Tombstone | None:
    match = re.fullmatch(_TOMBSTONE, record.text) if record.is_tombstone else None
    if not match:
        return None
    outline = (int(match[2]), int(match[3])) if match[2] else None
    return _Tombstone(bytes.fromhex(match[1]), outline)


def _without_key_order(record: Record) -> str:
    # Importers write an object as JSON, or as a line for each key. Both are sorted here.
    text = record.text
    if record.type == "text" or record.is_companion:
        return text
    if "\n" in text:
        return "\n".join(sorted(text.split("\n")))
    if record.type == "meta" and text.startswith('{"'):
        try:
            return json.dumps(json.loads(text), ensure_ascii=False, sort_keys=True)
        except (ValueError, RecursionError):
            return text
    return text


def _key(record: Record, text: str) -> bytes:
    utterance = _as_read_back(f"{record.ts}{record.role}:{text}")
    return blake2b(utterance, digest_size=UTTERANCE_BYTES).digest() + session_digest(record.session)


def _as_read_back(text: str) -> bytes:
    # Two halves of a surrogate pair come back from JSON as one character.
    try:
        return text.encode()
    except UnicodeEncodeError:
        joined = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        return joined.encode("utf-8", "surrogatepass")
