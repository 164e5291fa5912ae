"""What companion records add to the index: withdrawn and pinned lines, calls and usage."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lossless.index import call_tables
from lossless.index.faults import Faults
from lossless.index.loading import insert_rows
from lossless.log import companions
from lossless.log.companions import About, Position, Tokens
from lossless.store.record import ABOUT_USAGE_PREFIX, id_bounds, well_formed
from lossless.store.sqlite import Connection


def remove_day(db: Connection, day: str) -> None:
    """Delete a day's rows, before it is read again."""
    for table in ("companions", "superseded", "pins"):
        db.execute(f"delete from {table} where id between ? and ?", id_bounds(day))
    query = "update records set withdrawn = 0 where withdrawn and id between ? and ?"
    db.execute(query, id_bounds(day))


def apply(db: Connection, first_ids: dict[str, int], faults: Faults) -> None:
    """Take in each day's lines from this id on, once all days are loaded."""
    for day, first_id in first_ids.items():
        span = first_id, id_bounds(day)[1]
        targets = _link(db, span, day)
        stated = call_tables.stated_about(db, targets)
        marks = [(about.change % 2, i) for i, about in stated.items() if about.change]
        db.executemany("update records set withdrawn = ? where id = ?", marks)
        pins = [(i, about.pin % 2) for i, about in stated.items() if about.pin]
        db.executemany("delete from pins where id = ?1 and not ?2", pins)
        db.executemany("insert or ignore into pins select ?1 where ?2", pins)
        results = _ids_of(db, (p for about in stated.values() for p in about.results or ()))
        call_tables.update(db, span, stated, results, faults)
        _count_usage(db, day)


def _link(db: Connection, span: tuple[int, int], day: str) -> set[int]:
    """Find the lines of the new companions, and of those with a result on this day."""
    rows = db.execute(
        "select id, ts, session, text from companions where id between ? and ?"
        " union select id, ts, session, text from companions where reaches = ?",
        (*span, day),
    )
    stated: dict[int, tuple[Position, About]] = {
        companion_id: found
        for companion_id, *fields in rows
        if (found := companions.parse(*fields))
    }
    ids = _ids_of(db, (place for place, _ in stated.values()))
    db.executemany(
        "update companions set target = ?, reaches = ? where id = ?",
        [(ids.get(place), _other_day(place, about), i) for i, (place, about) in stated.items()],
    )
    return set(ids.values())


def _other_day(call: Position, about: About) -> str | None:
    return next((x.ts[:10] for x in about.results or () if x.ts[:10] != call.ts[:10]), None)


def _ids_of(db: Connection, places: Iterable[Position]) -> dict[Position, int]:
    """Return the id of each place at which a line stands."""
    by_day = defaultdict(set)
    for place in places:
        by_day[place.ts[:10]].add(place)
    ids: dict[Position, int] = {}
    at_those_times = "where id between ?1 and ?2 and ts in (select value from json_each(?3))"
    for day, wanted in by_day.items():
        lines = db.execute(
            f"select id, ts, session from records {at_those_times}"
            f" union all select id, ts, session from superseded {at_those_times} order by id",
            (*id_bounds(day), json.dumps([place.ts for place in wanted])),
        )
        ids |= {place: i for place, i in companions.places_of(lines) if place in wanted}
    return ids


def tallies(db: Connection, first: int, last: int) -> Iterator[tuple[str, str, str | None, Tokens]]:
    """Yield the time, session, model and tokens of each run of replies in this span of ids."""
    rows = db.execute(
        "select ts, session, text from companions where id between ? and ? and target is null",
        (first, last),
    )
    # Of the tallies since one reply, the largest is the latest. It counts for the first session.
    latest: dict[tuple[str, str], tuple[str, str | None, Tokens]] = {}
    for ts, session, text in rows:
        if tally := text.startswith(ABOUT_USAGE_PREFIX) and companions.read_tally(text):
            owner, model, tokens = latest.get((ts, tally.since), (session, *tally[1:]))
            latest[ts, tally.since] = owner, model, max(tokens, tally.tokens, key=_total)
    return ((ts, *found) for (ts, _), found in latest.items())


def _count_usage(db: Connection, day: str) -> None:
    groups = defaultdict(list)
    for _, session, model, tokens in tallies(db, *id_bounds(day)):
        groups[session, day, model and well_formed(model)].append(tokens)
    db.execute("delete from usage where day = ?", (day,))
    sums = [(*group, *added_up(each)) for group, each in groups.items()]
    insert_rows(db, "usage", sums)


def _total(tokens: Tokens) -> int:
    return sum(filter(None, tokens))


def added_up(tokens: Iterable[Tokens]) -> Tokens:
    """Return the sum of each count, or None for one that none of them states."""
    counts = zip(*tokens, strict=True)
    return Tokens(*(None if set(each) == {None} else sum(filter(None, each)) for each in counts))
