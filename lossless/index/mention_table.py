"""The `mentions` table: the times that each line of speech speaks of."""

from bisect import bisect_right
from typing import TYPE_CHECKING

from lossless.config import Config
from lossless.index.faults import Faults
from lossless.index.loading import Row, insert_rows
from lossless.index.schema import FTS_TABLES, PLACE_BITS
from lossless.index.tokens import any_of, phrase
from lossless.store.sqlite import Connection

if TYPE_CHECKING:
    from lossless.when.mentions import Finder

_STEP = "mentions of times"
_FEW_LINES = 200
_ALL_IDS = [(0, 1 << 58)]


def are_current(db: Connection, config: Config) -> bool:
    """Return whether they were resolved under these settings."""
    return db.execute("select settings from mentions_state").fetchall() == [(_stamp(config),)]


def update(
    db: Connection,
    config: Config | None,
    new_ids: list[tuple[int, int]],
    faults: Faults,
    of_every_line: list[Row] | None = None,
) -> None:
    """Find the mentions in new lines whose words are indexed. Without settings, do nothing."""
    if config is None or not are_current(db, config):
        db.execute("delete from mentions")
        db.execute("delete from mentions_state")
        db.execute("delete from faults where step = ?", (_STEP,))
        if config is None:
            return
        db.execute("insert into mentions_state values (1, ?)", (_stamp(config),))
        new_ids = _ALL_IDS
    if of_every_line is not None:
        insert_rows(db, "mentions", of_every_line)
    elif new_ids:
        _add(db, config, sorted(new_ids), faults)


def _stamp(config: Config) -> str:
    zone = str(config.zone).removeprefix("Etc/")  # two names for UTC
    return repr((zone, config.languages, config.week_start, config.date_order))


def _add(db: Connection, config: Config, ranges: list[tuple[int, int]], faults: Faults) -> None:
    from lossless.when.mentions import spotting

    table, firsts = FTS_TABLES["text"], [first for first, _ in ranges]
    span = ranges[0][0], ranges[-1][1]
    if span[1] - span[0] < _FEW_LINES:  # reading them is quicker than so long a search
        query = "select id, ts, text from records where id between ? and ? and type = 'text'"
        lines = db.execute(query, span)
    else:
        lines = db.execute(
            f"select id, ts, records.text from {table} cross join records on id = {table}.rowid"
            f" where {table} match ? and {table}.rowid between ? and ?",
            (any_of(map(phrase, spotting.words_to_look_for())), *span),
        )
    finder = finder_for(config)
    while batch := lines.fetchmany(5000):
        new = [line for line in batch if line[0] <= ranges[bisect_right(firsts, line[0]) - 1][1]]
        insert_rows(db, "mentions", rows_of(finder, new, faults))


def finder_for(config: Config) -> "Finder":
    from lossless.when.mentions import Finder, Settings

    day_first = config.date_order == "dmy"
    return Finder(Settings(config.zone, config.languages, config.first_weekday, day_first))


def rows_of(finder: "Finder", lines: list[tuple[int, str, str]], faults: Faults) -> list[Row]:
    """Return the mention rows for lines given as their id, time and text."""
    return [
        (record_id << PLACE_BITS | place, record_id, *mention)
        for record_id, ts, text in lines
        for place, mention in enumerate(
            faults.attempt(_STEP, record_id, finder.mentions_in, text, ts) or ()
        )
    ]
