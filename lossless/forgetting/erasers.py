"""Carrying out an order in every file but the index's databases. Doing it twice does no harm."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path

from lossless.errors import BadInput, LosslessError
from lossless.forgetting import marker_eraser
from lossless.forgetting.erasure import Erasure
from lossless.importers import archives, cursors
from lossless.index.quick_decode import common_fields
from lossless.log import blobs, conflict_copies
from lossless.log.chats.forgotten import Trace, keep_traces, traces_of
from lossless.log.chats.tree import Chat
from lossless.log.days import Log, parsed
from lossless.log.keys import entry_for
from lossless.log.ledger import DayLedger
from lossless.log.origins import Origins
from lossless.pending import entries
from lossless.pending.entries import Entry
from lossless.pending.unsaved_turns import UnsavedRecords
from lossless.privacy.audience import is_unplaced
from lossless.privacy.projects import Location
from lossless.store import failures, state
from lossless.store.files import (
    read_bytes,
    read_objects,
    read_state,
    remove,
    replace_file,
    write_state,
)
from lossless.store.home import Home
from lossless.store.record import (
    Record,
    facts_in,
    facts_stated_by,
    json_line,
    split_id,
    statement_of_loss,
)


def erase(log: Log, erasure: Erasure) -> None:
    """Carry out the order in each kind of file, in the order of the table of state.

    The caller holds the locks of pending/, the log and the markers.
    """
    _remove_drafts(log.home, erasure)
    for kind in state.TABLE:
        if kind.erasing not in ("nothing", "scrub"):
            _ERASERS[kind.erasing](log, erasure)


def _remove_drafts(home: Home, erasure: Erasure) -> None:
    for kind in state.TABLE:
        folder = home.path(kind) if kind.names else home.path(kind).parent
        for draft in folder.glob(".*.draft"):
            # Writers to pending/ take no lock, and one may be at work on its only copy.
            if not kind.is_pending or erasure.masked(read_bytes(draft)) != read_bytes(draft):
                draft.unlink(missing_ok=True)


def remove_strays(home: Home) -> None:
    """Delete what a sync tool left under index/. It is as disposable as its original."""
    for path in home.index.rglob("*"):
        if path.is_file() and not home.kind_of(path):
            remove(path)


def _erase_records(log: Log, erasure: Erasure) -> None:
    for copy in conflict_copies.of_kind(log.home, state.DAYS):
        # One that cannot be changed is named afterwards, and must not stop the rest.
        with suppress(LosslessError, OSError):
            _rewrite(copy, lambda line: _of_copied_line(line, erasure))
    _mask_damaged_lines(log, erasure)
    for record in _statements_of_loss(log, erasure):
        log.write(record.day, entry_for(record), [record.to_line()])
    for day, ids in groupby(erasure.all_changes, lambda record_id: split_id(record_id)[0]):
        changes = {record_id: erasure.all_changes[record_id] for record_id in ids}
        after = (changes[i].after if i in changes else record for i, record in log.records(day))
        outdated = [each.before for each in changes.values()]
        DayLedger(log.home, day).rewrite(after, outdated=outdated)
        lines = {split_id(i)[1]: each.after.to_line() for i, each in changes.items()}
        log.replace_lines(day, lines)


def _statements_of_loss(log: Log, erasure: Erasure) -> Iterator[Record]:
    """Yield what keeps a session from every model, once a record of its folder is gone."""
    gone = {
        record_id: before
        for record_id, (before, after) in erasure.changes.items()
        if before.is_session_facts and after.is_tombstone and before.session not in erasure.sessions
    }
    stated = log.facts_by_session() if gone else {}
    for session in sorted({record.session for record in gone.values()}):
        left = {i: record for i, record in stated.get(session, {}).items() if i not in gone}
        lost = [record for record in gone.values() if record.session == session]
        before, after = (
            Location.of(facts_stated_by(records))
            for records in ([*lost, *left.values()], left.values())
        )
        found = {
            statement_of_loss(x.ts, session, "folder") for x in lost if "folder" in facts_in(x.text)
        }
        if (before[:3] != after[:3] and before.folder) or is_unplaced(before) > is_unplaced(after):
            found.add(statement_of_loss(min(each.ts for each in lost), session, "project"))
        yield from sorted(found.difference(left.values()))


def _keep_traces_of_turns(log: Log, erasure: Erasure) -> None:
    """Note what is needed to know a chat's forgotten lines, when its app sends them again."""
    stated = log.facts_by_session() if erasure.forgotten else {}

    @cache
    def is_a_chat(session: str) -> bool:
        facts = facts_stated_by(stated.get(session, {}).values())
        return Chat.is_one(session, facts)

    gone = {
        record_id: after.text
        for record_id, (before, after) in erasure.changes.items()
        if after.is_tombstone and not before.is_tombstone and is_a_chat(before.session)
    }
    traces: dict[int, Trace] = {}
    for day, ids in groupby(gone, lambda record_id: split_id(record_id)[0]):
        traces |= traces_of(dict(log.records(day)), ids)
    keep_traces(log.home, ((gone[record_id], trace) for record_id, trace in traces.items()))


def _erase_rejected(log: Log, erasure: Erasure) -> None:
    home = log.home
    files = [*home.files(state.REJECTED), *conflict_copies.of_kind(home, state.REJECTED)]
    log.rejected.mask(files, erasure.masked, erasure.of_message)


def _erase_cursors(log: Log, erasure: Erasure) -> None:
    cursors.drop_useless(log, check_log=True)
    cursors.erase(log, erasure.texts)


def _erase_origins(log: Log, erasure: Erasure) -> None:
    def is_kept(file: str, session: str) -> bool:
        return session not in erasure.sessions and not erasure.texts.spans(f"{file} {session}")

    for path in (*log.home.files(state.ORIGINS), *conflict_copies.of_kind(log.home, state.ORIGINS)):
        Origins(path).keep_only(is_kept)


def _remove_copies_of_the_order(log: Log, erasure: Erasure) -> None:
    for copy in conflict_copies.of_kind(log.home, state.FORGET_ORDER):
        remove(copy)


def _rewrite(path: Path, change: Callable[[bytes], bytes]) -> None:
    before = read_bytes(path)
    after = b"\n".join(map(change, before.split(b"\n")))
    if after != before:
        replace_file(path, after)


def _of_copied_line(line: bytes, erasure: Erasure) -> bytes:
    try:
        record = Record.from_line(line)
    except BadInput:
        return erasure.masked(line)
    after = erasure.of_copy(record)
    return line if after == record else after.to_line().removesuffix(b"\n")


def _mask_damaged_lines(log: Log, erasure: Erasure) -> None:
    for day in log.days():
        damaged = {
            number: line
            for number, line in log.lines(day)
            if not common_fields(line, day) and not any(parsed(day, [(number, line)]))
        }
        masked = {number: erasure.masked(line) for number, line in damaged.items()}
        if masked != damaged:
            log.replace_lines(day, masked)


def _erase_blobs(log: Log, erasure: Erasure) -> None:
    """Delete the blobs that only forgotten records refer to."""
    names = {name for record in erasure.forgotten for name in blobs.named_by(record)}
    if not names:
        return
    for record_id, record in log.records_containing(["[blobs/"]):
        if record_id not in erasure.changes:
            names.difference_update(blobs.named_by(record))
    digests = tuple(name.partition(".")[0] for name in names)
    for path in (
        *(log.home.blobs / name for name in names),
        *conflict_copies.of_kind(log.home, state.BLOBS),
    ):
        if path.name.startswith(digests):
            path.unlink(missing_ok=True)


def _revise_pending(
    log: Log, kind: state.Kind, erasure: Erasure, revise: Callable[[Entry], Entry | None]
) -> None:
    """Pass each waiting entry of a kind through `revise`. None removes it."""
    for path in log.home.files(kind):
        entry = entries.read(path)
        if not entry:
            _rewrite(path, erasure.masked)
        elif (revised := revise(entry)) is None:
            remove(path)
        elif revised != entry:
            entries.write(path, revised)


def _erase_unsaved_turns(log: Log, erasure: Erasure) -> None:
    def revise(entry: Entry) -> Entry | None:
        batch = UnsavedRecords.of(entry)
        left = (each for each in batch.records if each.session not in erasure.sessions)
        records = list(map(erasure.of_copy, left))
        if not records:
            return None
        named = {name for record in records for name in blobs.named_by(record)}
        return {
            "project": batch.project and erasure.of_marker(batch.project),
            "records": list(map(list, records)),
            "blobs": {name: content for name, content in batch.blobs.items() if name in named},
        }

    _revise_pending(log, state.UNSAVED_TURNS, erasure, revise)


def _erase_waiting_markers(log: Log, erasure: Erasure) -> None:
    def revise(entry: Entry) -> Entry | None:
        # Without its whole place, it could no longer be checked against `exclude`.
        places = [entry["session"], *entry["folders"]]
        if _is_of_a_forgotten_prompt(entry, erasure) or any(map(erasure.is_in, places)):
            return None
        return entry | {"prompt": erasure.of_message(entry["prompt"] or "")}

    _revise_pending(log, state.WAITING_MARKERS, erasure, revise)


def _erase_live_sessions(log: Log, erasure: Erasure) -> None:
    """Take out the prompts in progress that the hook has noted."""
    for path in log.home.files(state.LIVE_SESSIONS):
        noted = read_state(path)
        if not noted or erasure.is_in(f"{noted.get('session')} {noted.get('cwd')}"):
            remove(path)
        elif _is_of_a_forgotten_prompt(noted, erasure) or erasure.is_in(noted.get("prompt") or ""):
            write_state(path, noted | {"prompt": None})


def _is_of_a_forgotten_prompt(noted: Entry, erasure: Erasure) -> bool:
    prompt = (noted.get("prompt") or "").strip()
    is_forgotten = any(record.text.strip() == prompt for record in erasure.forgotten)
    return is_forgotten or noted.get("session") in erasure.sessions


def _erase_additions(log: Log, erasure: Erasure) -> None:
    """Drop what the proxy added to earlier messages, where it holds something forgotten."""
    # Any of them may name a topic, and may have cut it short.
    changes_markers = marker_eraser.count_changed(log.home, erasure)

    def is_kept(addition: Entry) -> bool:
        if changes_markers or addition.get("session") in erasure.sessions:
            return False
        quotes_a_line = any(line in erasure.changes for line in addition.get("ids", ()))
        return not (quotes_a_line or erasure.is_in(addition.get("text", "")))

    for path in log.home.files(state.ADDITIONS):
        content = b"".join(b"\n" + json_line(x) for x in read_objects(path) if is_kept(x))
        if not content:
            remove(path)
        elif content != read_bytes(path):
            replace_file(path, content, durable=False)


_ERASERS: dict[state.Erasing, Callable[[Log, Erasure], None]] = {
    "unsaved turns": _erase_unsaved_turns,
    "waiting markers": _erase_waiting_markers,
    "additions": _erase_additions,
    "live sessions": _erase_live_sessions,
    "failures": lambda log, erasure: failures.rewrite(log.home, erasure.of_message),
    "unpacked": lambda log, _: archives.clear_unpacked(log.home),
    "copies of the order": _remove_copies_of_the_order,
    "markers": marker_eraser.erase,
    "rejected": _erase_rejected,
    "origins": _erase_origins,
    "blobs": _erase_blobs,
    "forgotten turns": _keep_traces_of_turns,
    "records": _erase_records,
    "cursors": _erase_cursors,
}
