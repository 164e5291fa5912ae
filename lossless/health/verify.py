"""Checking the log, the blobs and the index against each other."""

from collections.abc import Iterator
from contextlib import closing
from itertools import zip_longest
from typing import Any, NamedTuple

from lossless import sqlite
from lossless.errors import BadInput
from lossless.files import locked
from lossless.importers.source import Source
from lossless.index import loading, schema, sync, vectors
from lossless.index.store import Index
from lossless.lll.markers import Markers, parse_event
from lossless.log import blobs
from lossless.log.days import Log
from lossless.log.forget import damaged_lines, set_damage_aside
from lossless.log.rejected import Problem, Rejected
from lossless.record import id_bounds, split_id
from lossless.sqlite import Connection, DatabaseError

_REPAIR = "`lossless verify --repair` mends this."


class VerifyReport(NamedTuple):
    records: int
    problems: list[str]  # what is wrong now
    repaired: list[str]

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **self._asdict()}


def verify(index: Index, *, repair: bool) -> VerifyReport:
    log = index.log
    report = _check(index)
    if not (repair and report.problems):
        return report
    with log.lock():
        for day in log.days():
            set_damage_aside(log, day)
        with locked(log.home.lock_file("lll")):
            if damaged := _damaged_marker_lines(log):
                Rejected(log.home).keep(damaged)
                Markers(log.home).drop_lines({problem.line or 0 for problem, _ in damaged})
    for path in log.home.index.glob("vectors-*.db"):
        if not vectors.is_sound(path):
            sqlite.delete_database(path)
    index.update(rebuild=True)
    after = _check(index)
    return after._replace(repaired=[p for p in report.problems if p not in after.problems])


def _check(index: Index) -> VerifyReport:
    log, home = index.log, index.home
    problems: list[str] = []
    records = 0
    named: dict[str, int] = {}
    for day in log.days():
        with log.lock():  # or a line being written would look torn
            problems += (f"{problem} {_REPAIR}" for problem, _ in damaged_lines(log, day))
        for record_id, record in log.records(day):
            records += 1
            named |= dict.fromkeys(blobs.named_by(record), record_id)
    problems += (f"{problem} {_REPAIR}" for problem, _ in _damaged_marker_lines(log))
    days = {log.path(day) for day in log.days()}
    problems += (
        f"{path} is not named like a day file, so it is not read. Import it, then move it away."
        for path in sorted(set(home.log.glob("[!.]*")) - days)
    )
    problems += (
        f"{home.blobs / name}, of record {record_id}, is missing or damaged. "
        "Import its source or a backup again."
        for name, record_id in named.items()
        if not blobs.is_sound(home, name)
    )
    if home.database.exists():
        with locked(home.lock_file("index"), wait=3600):
            try:
                with closing(sqlite.connect(home.database)) as db:
                    problems += [f"{problem} {_REPAIR}" for problem in _index_problems(db, log)]
            except DatabaseError as error:
                problems.append(f"{home.database} cannot be read: {error}. {_REPAIR}")
    return VerifyReport(records, problems, [])


def _damaged_marker_lines(log: Log) -> list[tuple[Problem, bytes]]:
    path, damaged = log.home.markers, []
    for line in Source.of_file(path).lines() if path.exists() else ():
        try:
            if not parse_event(line.parse()):
                raise BadInput("It is not a marker event.")
        except BadInput:
            damaged.append((Problem(str(path), line.number, "It is not a marker event."), line.raw))
    return damaged


def _index_problems(db: Connection, log: Log) -> Iterator[str]:
    """An index that is only behind is not at fault: lines past its last are left out."""
    if not schema.is_current(db):
        if db.execute("select 1 from sqlite_master").fetchone():
            yield "The index is of another version."
        return
    yield from (
        f"The index is damaged: {m}." for (m,) in db.execute("pragma quick_check(3)") if m != "ok"
    )
    files = {name: sync.FileState(*state) for name, *state in db.execute("select * from files")}
    indexed_days = {day for (day,) in db.execute("select distinct substr(ts, 1, 10) from records")}
    for day in sorted({*log.days(), *indexed_days}):
        seen = files.get(day, sync.FileState()).lines
        logged = ((i, *loading.storable(r)) for i, r in log.records(day) if split_id(i)[1] <= seen)
        rows = db.execute(
            "select id, ts, actor, role, type, text, model, session from records"
            " where id between ? and ? order by id",
            id_bounds(day),
        )
        if differing := next(((a or b)[0] for a, b in zip_longest(logged, rows) if a != b), None):
            yield f"The index differs from {log.path(day)}, first at line {split_id(differing)[1]}."
        elif not loading.is_searchable(db, day):
            yield f"The index's words or counts for {day} do not agree with its records."
    for path in sorted(log.home.index.glob("vectors-*.db")):
        if not vectors.is_sound(path):
            yield f"{path} is damaged."
        elif orphans := vectors.orphans(path, db):
            yield f"{path} holds vectors of {len(orphans)} texts that are not in the log."
