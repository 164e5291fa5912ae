"""What an order does to a record, to a text, and to bytes that cannot be read as a record."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from typing import AnyStr, NamedTuple

from lossless.forgetting.order import Order
from lossless.log import companions, identity, redaction
from lossless.log.days import Log
from lossless.log.identity import UTTERANCE_BYTES
from lossless.log.redaction import SHORTEST_SECRET, Redactor
from lossless.log.rejected import MASK
from lossless.privacy.needles import Needles
from lossless.store.record import (
    FORGOTTEN,
    SENT_PREFIX,
    UNSENT_PREFIX,
    Record,
    exact_bytes,
    is_statement_of_loss,
    json_line,
    restated,
    split_id,
    without_queue_prefix,
)

# A line that is cut off inside a secret is masked if it ends in at least this much of it.
_SHORTEST_REMNANT = 4
_OPENING_BYTES = len('{"ts": "2026-07-21T12:00:00.000000Z')
_TEXT_FIELD = b'"text": "'


class Rewrite(NamedTuple):
    before: Record
    after: Record


def keys_in(text: str) -> set[str]:
    """Return the words that look like keys: long runs of letters mixed with digits."""
    keys = set()
    for word in re.findall(r"[A-Za-z0-9_+/.-]{12,}", text):
        runs = re.findall(r"[A-Za-z0-9]{12,}", word)
        if any(not (run.isalpha() or run.isdigit()) for run in runs):
            keys.add(word.strip("."))
    return keys


class Erasure:
    """An order, worked out against the log as it stands."""

    def __init__(self, log: Log, order: Order) -> None:
        self.order = order
        self._text_spellings = _longest_first(
            form for text in order.texts for form in redaction.spellings(text)
        )
        self.texts = Redactor(self._text_spellings)
        self.sessions = set(order.sessions)
        self._listed = {i: (key, piece) for i, key, piece in order.copies}
        self._listed |= {i: (key, "") for i, key in order.records}
        self._pieces = dict(self._listed.values())
        self.all_changes = self._find_changes(log)
        # Companions go with their lines, and are neither shown nor counted.
        self.changes = {i: c for i, c in self.all_changes.items() if not c.before.is_companion}
        self.forgotten = [c.before for c in self.changes.values() if c.after.is_tombstone]
        # Chosen by id: their text is sought elsewhere. That of a whole conversation is not, since
        # its paths and its "continue" stand in everything else too.
        chosen = [self.changes[i].before for i, _ in order.records if i in self.changes]
        self._keys = {key for record in chosen for key in keys_in(record.text)}
        texts = {record.text for record in chosen if len(record.text) >= SHORTEST_SECRET}
        self.secrets = {*order.texts, *texts, *self._keys}
        self.spellings = _longest_first(
            form for secret in self.secrets for form in redaction.spellings(secret)
        )
        self.all_secrets = Redactor(self.spellings)
        self._long_spellings = [each for each in self.spellings if len(each) >= SHORTEST_SECRET]
        self._openings_of_secrets = Needles(each[:SHORTEST_SECRET] for each in self._long_spellings)
        self._as_bytes = _longest_first(map(exact_bytes, self._long_spellings))
        self._utterances = {
            bytes.fromhex(key)[:UTTERANCE_BYTES]
            for key, piece in self._listed.values()
            if not piece
        }
        self._openings = {_opening(record.ts) for record in self.forgotten}
        # As each text stands on its line, up to and with the closing quote.
        self._written = sorted(
            json_line(without_queue_prefix(record.text))[1:-1] for record in self.forgotten
        )

    def of_copy(self, record: Record) -> Record:
        """Return what becomes of a record in a copy of a day file, where ids mean nothing."""
        if record.is_tombstone:
            return self._of_record(record)
        if identity.key_of(record)[:UTTERANCE_BYTES] in self._utterances:
            return identity.tombstone_for(record)
        return (
            self._of_listed(record)
            if identity.key_of(record).hex() in self._pieces
            else self._of_record(record)
        )

    def of_marker(self, text: str) -> str:
        """Redact a marker.

        The person wrote it, so it loses only keys and what was named outright.
        """
        text = self.texts.redact(text)
        for key in _longest_first(self._keys):
            whole_word = rf"(?<![A-Za-z0-9]){re.escape(key)}(?![A-Za-z0-9])"
            text = re.sub(whole_word, FORGOTTEN, text)
        return text

    def of_message(self, text: str) -> str:
        """Redact a message that Lossless wrote, which may quote input."""
        text = self.all_secrets.redact(text)
        for secret in self._long_spellings if self._openings_of_secrets.is_in(text) else ():
            text = _without_cut_quotation(text, secret)
        return text

    def is_in(self, text: str) -> bool:
        """Return whether a text that Lossless wrote holds something that is forgotten."""
        return self.of_message(text) != text

    def masked(self, content: bytes) -> bytes:
        """Return unreadable input with each forgotten part overwritten.

        Its length stays the same.
        """
        lines = [self._without_torn_record(line) for line in content.split(b"\n")]
        text = b"\n".join(lines).decode("utf-8", "surrogateescape")
        content = self.texts.redact(text, _as_long_as).encode("utf-8", "surrogateescape")
        for secret in self._as_bytes:
            content = content.replace(secret, MASK * len(secret))
        return b"\n".join(map(self._without_remnants, content.split(b"\n")))

    def _find_changes(self, log: Log) -> dict[int, Rewrite]:
        changes = {}
        wanted = [form for session in self.sessions for form in redaction.spellings(session)]
        for record_id, record in log.records_containing([*wanted, *self._text_spellings]):
            after = self._of_record(record)
            if after != record:
                changes[record_id] = Rewrite(record, after)
        for day in {split_id(record_id)[0] for record_id in self._listed}:
            for record_id, record in log.records(day):
                key = self._listed.get(record_id, (None,))[0]
                is_listed = key and key == identity.key_of(record).hex()
                if is_listed and not (record.is_tombstone or is_statement_of_loss(record)):
                    changes[record_id] = Rewrite(record, self._of_listed(record))
        for day in {split_id(record_id)[0] for record_id in changes}:
            left = {i: changes[i].after if i in changes else x for i, x in log.records(day)}
            for i in companions.outlived(left):
                changes[i] = Rewrite(left[i], companions.forgotten(left[i]))
        return dict(sorted(changes.items()))

    def _of_listed(self, record: Record) -> Record:
        piece = self._pieces[identity.key_of(record).hex()]
        if piece and record.session not in self.sessions:
            return self._of_record(record._replace(text=redaction.redact(record.text, [piece])))
        return self._of_record(identity.tombstone_for(record))

    def _of_record(self, record: Record) -> Record:
        if record.session in self.sessions and not record.is_tombstone:
            return identity.tombstone_for(record)
        session = self.texts.redact(record.session)
        if record.is_companion and companions.contains_text(record, self.texts):
            record = companions.forgotten(record)
        if record.is_tombstone or record.is_companion:
            return record._replace(session=session)
        redact = self.texts.redact
        return record._replace(
            text=restated(record.text, redact) if record.is_session_facts else redact(record.text),
            session=session,
            actor=redact(record.actor),
            model=record.model and redact(record.model),
        )

    def _without_torn_record(self, line: bytes) -> bytes:
        # A killed write leaves the start of a record's line, whose text may be of any length.
        kept = line.rstrip(b"\r\0")
        if any(_names_session(kept, session) for session in self.sessions):
            return MASK * len(kept) + line[len(kept) :]
        opening, field, rest = kept.partition(_TEXT_FIELD)
        for prefix in (UNSENT_PREFIX, SENT_PREFIX):
            rest = rest.removeprefix(json_line(prefix)[1:-2])
        text = rest.partition(b', "model": ')[0]
        # A few letters begin other texts too, so the time must then be the record's own.
        is_telling = len(text) >= 2 * SHORTEST_SECRET or opening[:_OPENING_BYTES] in self._openings
        if field and text and is_telling and self._begins_a_forgotten_text(text):
            start = len(kept) - len(rest)
            return kept[:start] + MASK * len(text) + line[start + len(text) :]
        return line

    def _begins_a_forgotten_text(self, text: bytes) -> bool:
        """Return whether it starts a forgotten text, or is one and then the next field."""
        at = bisect_left(self._written, text)
        beside = self._written[max(at - 1, 0) : at + 1]
        return any(each.startswith(text) or text.startswith(each) for each in beside)

    def _without_remnants(self, line: bytes) -> bytes:
        """Mask the start of a secret at the line's end, and the end of one at its start."""
        kept = line.rstrip(b"\r\0")
        for secret in self._as_bytes:
            at_end = _overlap(kept, secret)
            at_start = _overlap(secret, kept[: len(kept) - at_end])
            kept = MASK * at_start + kept[at_start : len(kept) - at_end] + MASK * at_end
        return kept + line[len(kept) :]


def _longest_first(items: Iterable[AnyStr]) -> list[AnyStr]:
    return sorted(set(items), key=lambda item: (-len(item), item))


def _as_long_as(secret: str) -> str:
    return MASK.decode() * len(secret.encode("utf-8", "surrogateescape"))


def _opening(ts: str) -> bytes:
    return b'{"ts": "' + ts.encode()


def _names_session(line: bytes, session: str) -> bool:
    """Return whether a line of JSON, however broken, gives this as a session's id."""
    value = exact_bytes(session)
    pattern = rb'(?i:session|conversation|thread)\w*"\s*:\s*"' + re.escape(value) + b'"'
    return value in line and bool(re.search(pattern, line))


def _overlap(first: bytes, second: bytes) -> int:
    """Return how much of `first`'s end starts `second`, if that is a remnant."""
    seed = second[:_SHORTEST_REMNANT]
    if len(seed) < _SHORTEST_REMNANT:
        return 0
    position = first.find(seed, max(len(first) - len(second), 0))
    while position >= 0:
        if second.startswith(first[position:]):
            return len(first) - position
        position = first.find(seed, position + 1)
    return 0


def _without_cut_quotation(text: str, secret: str) -> str:
    # A message quotes only the first so many characters of a value.
    start = text.find(secret[:SHORTEST_SECRET])
    if start < 0:
        return text
    length = SHORTEST_SECRET
    while length < len(secret) and text.startswith(secret[: length + 1], start):
        length += 1
    return text[:start] + FORGOTTEN + text[start + length :]
