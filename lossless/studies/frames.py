"""A memory's figures as pandas DataFrames."""

from contextlib import closing
from typing import Any

import pandas as pd

from lossless.index import passes
from lossless.memory import Memory
from lossless.store import sqlite
from lossless.store.home import Home


def sql(memory: Memory, query: str, **parameters: Any) -> pd.DataFrame:
    """Run a read-only query, with the same SQL functions as in Datasette."""
    with closing(sqlite.connect(memory.database(), read_only=True)) as db:
        memory.add_sql_functions(db)
        cursor = db.execute(query, parameters)
        return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def growth(memory: Memory) -> pd.DataFrame:
    """Return records and bytes of text, for each UTC day, source and type."""
    frame = sql(
        memory,
        "select day, coalesce(source, 'other') as source, type, sum(activity.records) as records,"
        " sum(bytes) as bytes from activity join sessions using (session) group by 1, 2, 3",
    )
    return frame.assign(day=pd.to_datetime(frame["day"]))


def bytes_by_project(memory: Memory) -> pd.Series:
    query = (
        "select coalesce(project, 'no project') as project, sum(bytes) as bytes"
        " from activity join sessions using (session) group by 1 order by 2 desc"
    )
    return sql(memory, query).set_index("project")["bytes"]


def bytes_by_tool(memory: Memory) -> pd.Series:
    """Return the bytes of each tool's calls and results together."""
    query = """
        select coalesce(tool, actor) as tool, sum(length(cast(text as blob))) as bytes
        from records left join results using (id)
            left join calls on calls.id = coalesce(results.call, records.id)
        where type = 'action' group by 1 order by 2 desc
    """
    return sql(memory, query).set_index("tool")["bytes"]


def usage(memory: Memory) -> pd.DataFrame:
    """Return the tokens of each UTC day, project and model. `read` is all that went in."""
    frame = sql(
        memory,
        "select day, coalesce(project, 'no project') as project, coalesce(model, '?') as model,"
        " total(input) + total(cache_read) + total(cache_write) as read,"
        " total(cache_read) as cached, total(output) as written"
        " from usage left join sessions using (session) group by 1, 2, 3",
    )
    return frame.assign(day=pd.to_datetime(frame["day"]))


def largest(rows: Any, count: int = 9, weights: pd.Series | None = None) -> Any:
    """Return the largest rows, and one for all the others, so that each can have its own colour."""
    if len(rows) <= count + 1:
        return rows
    chosen = (rows if weights is None else weights).nlargest(count).index
    kept = rows.loc[chosen].copy()
    kept.loc["all others"] = rows.drop(chosen).sum()
    return kept


def running_total(rows: pd.DataFrame, by: str, value: str) -> pd.DataFrame:
    """Return a column for each `by`, and a row for every day, quiet ones included."""
    daily = rows.pivot_table(index="day", columns=by, values=value, aggfunc="sum", fill_value=0)
    daily = largest(daily.T, weights=daily.sum()).T
    days = pd.date_range(daily.index.min() - pd.Timedelta(days=1), daily.index.max())
    return daily.reindex(days, fill_value=0).cumsum()


def talking_hours(memory: Memory) -> pd.DataFrame:
    """Return the person's lines, by local weekday (rows, from Monday) and hour (columns)."""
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
    """Return words from the latest conversation, to ask about."""
    found: list[str] = []
    sessions = [each.session for each in memory.sessions(limit=1)]
    for hit in memory.recall(session=sessions[0], limit=50) if sessions else ():
        terms = memory.recall(hit.text[:300], 0, semantic="off").terms
        words = sorted(filter(str.isalpha, terms), key=len, reverse=True)[:count]
        if not memory.recall(" ".join(words), 0, semantic="off").range:
            found = max(found, words, key=len)
        if len(found) == count:
            break
    return found or ["hello"]
