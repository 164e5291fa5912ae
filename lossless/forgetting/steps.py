"""A `forget` from start to end, finishing one that was cut short, and finding what it left."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from lossless.display import some_of
from lossless.errors import Busy, LosslessError
from lossless.forgetting import composing, copies, erasers, marker_eraser
from lossless.forgetting.erasure import Erasure
from lossless.forgetting.order import FILES, INDEX, OLD_PAGES, Order, close
from lossless.lll.markers import Markers
from lossless.log import conflict_copies
from lossless.log.days import Log
from lossless.log.redaction import SHORTEST_SECRET
from lossless.pending import entries
from lossless.privacy.needles import Needles
from lossless.store import state
from lossless.store.files import locked, read_bytes
from lossless.store.home import Home
from lossless.store.record import Line, exact_bytes

if TYPE_CHECKING:
    from lossless.index.scrubbing import Traces
    from lossless.index.store import Index

_SOURCES_NOTE = (
    "The source transcript, and any backup, still has the text. If it was a secret, change it."
)
_READER_WAIT_SECONDS = 20
_CHUNK_BYTES = 8 << 20


class ForgetPlan(NamedTuple):
    """What a `forget` is about to change."""

    lines: list[Line]  # as they will read if a text is taken out, and otherwise as they read now
    markers: int
    notes: tuple[str, ...] = ()  # on what it leaves


class ForgetReport(NamedTuple):
    forgotten: int  # records that were removed, or had the text taken out
    also_in: list[int]  # other records that hold the same text, or a key from it
    notes: list[str]
    left_in: tuple[str, ...] = ()  # files that still hold the text

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"left_in": list(self.left_in)}


def forget(
    index: "Index", order: Order, confirm: Callable[[ForgetPlan], bool] | None
) -> ForgetReport:
    log, home = index.log, index.home
    order = _with_copies(log, order)
    if confirm and not confirm(_plan(log, order)):
        return ForgetReport(0, [], ["Nothing was changed."])
    if not home.exists():
        return ForgetReport(0, [], [])
    with locked(home.lock_file("forget"), wait=3600):
        follows_another = home.is_forgetting
        Markers(home, log.lock_wait).settle()  # while the log still has their prompts
        _finish_files(log)  # of an earlier one, whose other steps are also this one's
        try:
            order.save(log)
        except LosslessError as error:
            raise LosslessError(f"Nothing was forgotten. {error}") from error
        try:
            erasure = _finish_files(log)
            assert erasure
            also_in = _leftover_records(log, erasure)
            traces = None if follows_another else _traces(erasure, is_elsewhere=bool(also_in))
            _finish_index(index, _READER_WAIT_SECONDS, traces)
        except (LosslessError, OSError) as error:
            raise LosslessError(
                f"Forgetting has begun, but is not complete. {error} "
                "The next command that writes or indexes will finish it."
            ) from error
    return _report(log, erasure, also_in)


def finish(log: Log, index: "Index | None") -> None:
    """Complete a `forget` that was cut short. Without `index`, leave the index to a later call."""
    # A held lock means that it was not cut short, and is still going on.
    with suppress(Busy), locked(log.home.lock_file("forget"), wait=0):
        _finish_files(log)
        if index:
            _finish_index(index, reader_wait=1, traces=None)


def _with_copies(log: Log, order: Order) -> Order:
    changes = Erasure(log, order).changes
    found: copies.Copies = {}
    for whole in (False, True):
        originals = {i: c.before for i, c in changes.items() if c.after.is_tombstone == whole}
        if originals or (order.texts and not whole):
            found |= copies.find(log, originals, order.texts, whole)
    return order.with_copies(found)


def _plan(log: Log, order: Order) -> ForgetPlan:
    erasure = Erasure(log, order)
    lines = []
    for record_id, (before, after) in erasure.changes.items():
        # A copy of a line with a secret is not shown, since it may hold a part of that.
        is_shown_whole = after.is_tombstone and (order.records or order.sessions)
        lines.append(Line(record_id, *(before if is_shown_whole else after)))
    return ForgetPlan(lines, marker_eraser.count_changed(log.home, erasure), order.notes)


def _traces(erasure: Erasure, *, is_elsewhere: bool) -> "Traces":
    from lossless.index.scrubbing import Traces

    secrets = () if is_elsewhere else tuple(erasure.secrets)
    texts = [c.before.text for c in erasure.changes.values() if c.after.is_tombstone]
    return Traces((*texts, *erasure.order.texts), secrets)


def _finish_files(log: Log) -> Erasure | None:
    order = Order.unfinished(log.home)
    if not order or order.step != FILES:
        return None
    with entries.lock(log), log.lock(), Markers(log.home, log.lock_wait).lock():
        erasure = Erasure(log, order)
        erasers.erase(log, erasure)
        Order(step=INDEX).save(log)
    return erasure


def _finish_index(index: "Index", reader_wait: float, traces: "Traces | None") -> None:
    """Remove the forgotten text from the index, or rebuild it if there are no `traces`."""
    from lossless.index import scrubbing

    order = Order.unfinished(index.home)
    if not order:
        return
    if order.step == INDEX:
        erasers.remove_strays(index.home)
        if not (traces and scrubbing.remove_in_place(index, traces)):
            scrubbing.rebuild_afresh(index)
        Order(step=OLD_PAGES).save(index.log)
    scrubbing.drop_old_pages(index, reader_wait)
    close(index.home)


def _report(log: Log, erasure: Erasure, also_in: list[int]) -> ForgetReport:
    notes = [_SOURCES_NOTE, *erasure.order.notes]
    if also_in:
        notes.append(f"Other records contain the same text, or a key from it: {some_of(also_in)}")
    if erasure.order.sessions:
        notes += [
            f'The conversation\'s first lines are shared with the session "{other}", as in a fork. '
            "They are stored under that id, and were left."
            for other in composing.sessions_with_same_opening(log, erasure.forgotten)
        ]
    if marker_ids := _leftover_markers(log, erasure):
        notes.append(
            f"Markers in {log.home.markers} contain the same text: {some_of(marker_ids)}. "
            "`lossless forget --text` takes it out of those."
        )
    left_in = _leftover_files(log, erasure)
    notes += [f"{path} still contains the text. Delete or edit it." for path in left_in]
    for history in (".git", ".stversions"):
        if (log.home.root / history).exists():
            notes.append(f"{log.home.root / history} may contain earlier versions of the files.")
    return ForgetReport(len(erasure.changes), also_in, notes, tuple(left_in))


def _leftover_records(log: Log, erasure: Erasure) -> list[int]:
    """Return the ids of other records that contain a forgotten text, or a key from one."""
    return [
        record_id
        for record_id, record in log.records_containing(erasure.spellings)
        if record_id not in erasure.changes
        and not (record.is_bookkeeping and erasure.order.texts)  # the names of its fields are ours
        and erasure.all_secrets.spans(record.text)
    ]


def _leftover_markers(log: Log, erasure: Erasure) -> list[int]:
    texts = [(marker.id, erasure.of_marker(marker.text)) for marker in Markers(log.home).all()]
    return [number for number, text in texts if erasure.all_secrets.spans(text)]


def _leftover_files(log: Log, erasure: Erasure) -> list[str]:
    """Return the files that hold the text still, other than through those records and markers."""
    home, order = log.home, erasure.order
    # A short word stands in any large file by chance.
    wanted = [form for form in erasure.spellings if len(form) >= SHORTEST_SECRET]
    if order.sessions:
        long_texts = (r.text for r in erasure.forgotten if len(r.text) >= 4 * SHORTEST_SECRET)
        wanted += [text.partition("\n")[0][:200] for text in long_texts if "\n" not in text[:32]]
    accounted = _accounted_for(home, order)
    forms = set(map(exact_bytes, wanted))
    forms |= {x.encode("utf-16-le", "surrogatepass") for x in erasure.secrets.intersection(wanted)}
    needles, overlap = Needles.of_bytes(forms), max(map(len, forms), default=0)
    settings = read_bytes(home.config).decode("utf-8", "replace")
    return [
        str(path)
        for path in _every_file(home.root)
        if (path not in accounted and needles and _contains_any(path, needles, overlap))
        or (path == home.config and erasure.texts.spans(settings))
    ]


def _accounted_for(home: Home, order: Order) -> set[Path]:
    """Return the files that may rightly hold the words of what is forgotten."""
    kinds: list[state.Kind] = []
    if order.sessions:  # they were searched by session, and other conversations may share its words
        kinds = list(state.TABLE)
    elif order.records:  # other records and markers with the same text are left, and named
        kinds = [state.DAYS, state.MARKERS, *(x for x in state.TABLE if x.erasing == "scrub")]
    accounted = {path for path in _every_file(home.root) if home.kind_of(path) in kinds}
    for kind in state.TABLE if order.sessions else ():
        if kind.merging not in ("nothing", "by hand"):
            accounted.update(conflict_copies.of_kind(home, kind))
    return accounted


def _every_file(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names)))


def _contains_any(path: Path, needles: Needles, overlap: int) -> bool:
    """Return whether the file contains any of these. An unreadable file counts as yes."""
    window = b""
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                window = window[-overlap:] + chunk
                if needles.is_in(window.decode("latin-1")):
                    return True
    except FileNotFoundError:
        return False
    except OSError:
        return True
    return False
