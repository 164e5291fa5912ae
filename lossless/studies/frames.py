"""A memory's figures as pandas DataFrames."""

from contextlib import closing
from typing import Any

import pandas as pd

from lossless import sqlite
from lossless.home import Home
from lossless.index import passes
from lossless.memory import Memory


def sql(memory: Memory, query: str, **parameters: Any) -> pd.DataFrame:
    """A read-only query, with the same SQL functions as in Datasette."""
    with closing(sqlite.connect(memory.database(), read_only=True)) as db:
        memory.add_sql_functions(db)
        cursor = db.execute(query, parameters)
        return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def growth(memory: Memory) -> pd.DataFrame:
    """Records and bytes of text, for each UTC day, source and type."""
    frame = sql(
        memory,
        "select day, coalesce(source, 'other') as source, type, sum(activity.records) as records,"
        " sum(bytes) as bytes from activity join sessions using (session) group by 1, 2, 3",
    )
    return frame.assign(day=pd.to_datetime(frame["day"]))


def running_total(rows: pd.DataFrame, by: str, value: str) -> pd.DataFrame:
    """A column for each `by`, and a row for every day, quiet ones included."""
    daily = rows.pivot_table(index="day", columns=by, values=value, aggfunc="sum", fill_value=0)
    days = pd.date_range(daily.index.min() - pd.Timedelta(days=1), daily.index.max())
    return daily.reindex(days, fill_value=0).cumsum()


def talking_hours(memory: Memory) -> pd.DataFrame:
    """The person's lines, by local weekday (rows, from Monday) and hour (columns)."""
    table = pd.DataFrame(
        0, index=["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"], columns=range(24)
    )
    for local, count in memory.lines(role="user", type="text").over_time().items():
        table.iloc[local.weekday(), local.hour] += count
    return table


def recorded_passes(memory: Memory) -> pd.DataFrame:
    return pd.DataFrame(
        passes.history(Home(memory.home)), columns=["ts", "kind", "seconds", "rows", "records"]
    )


def typical_words(memory: Memory, count: int = 2) -> list[str]:
    """Words from a recent line, to ask about."""
    query = "select text from records where type = 'text' order by id desc limit 50"
    lines = (
        memory.recall(text[:300], 0, semantic="off").terms for text in sql(memory, query)["text"]
    )
    return next((words[:count] for words in lines if len(words) >= count), ["hello"])
