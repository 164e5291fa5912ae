"""Sessions that share their history. The log holds each shared line once, under one of them."""

from collections.abc import Collection

from lossless.importers import formats
from lossless.log import redaction
from lossless.log.days import Log
from lossless.log.identity import UTTERANCE_BYTES, key_of
from lossless.record import Record, facts_in, split_id


def further_copies(log: Log, sessions: Collection[str]) -> dict[int, Record]:
    """Repeats of these sessions' lines that a fork brought in, and that lie under its id.

    Had they come after the `forget`, admission would have kept them out.
    """
    sought = [form for session in sessions for form in redaction.spellings(session)]
    first_ids: dict[bytes, int] = {}
    for record_id, record in log.records_holding(sought):
        if record.session in sessions and _is_conversation(record):
            first_ids.setdefault(key_of(record)[:UTTERANCE_BYTES], record_id)
    copies = {}
    for day in {split_id(record_id)[0] for record_id in first_ids.values()}:
        for record_id, record in log.records(day):
            if record.session not in sessions and _is_conversation(record):
                first_id = first_ids.get(key_of(record)[:UTTERANCE_BYTES])
                if first_id and first_id < record_id:
                    copies[record_id] = record
    if not copies:
        return {}
    # In other tools, two sessions can say the same thing at the same time.
    copying = _sessions_that_copy(log)
    return {i: record for i, record in copies.items() if record.session in copying}


def holding_the_opening(log: Log, forgotten: list[Record]) -> list[str]:
    """The sessions under which the first lines of a forgotten one lie.

    A session's source is stated at the time of its first line, whichever session holds that.
    """
    spoken = {(record.session, record.ts) for record in forgotten if _is_conversation(record)}
    openings = [r for r in forgotten if _opens_a_copier(r) and (r.session, r.ts) not in spoken]
    holders = {
        record.session
        for opening in openings
        for _, record in log.records(opening.day, holding=opening.ts.encode())
        if record.ts == opening.ts and _is_conversation(record)
    }
    return sorted(holders)


def _is_conversation(record: Record) -> bool:
    return not record.is_bookkeeping


def _sessions_that_copy(log: Log) -> set[str]:
    return {
        record.session
        for day in log.days()
        for _, record in log.session_facts(day)
        if _opens_a_copier(record)
    }


def _opens_a_copier(record: Record) -> bool:
    """Whether the record states that its session comes from a tool whose forks copy history."""
    if not record.is_session_facts:
        return False
    return facts_in(record.text).get("source") in formats.copying_history()
