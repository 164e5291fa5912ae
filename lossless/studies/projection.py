"""How much disk a memory will take, at its present pace."""

from typing import NamedTuple

import pandas as pd

from lossless.memory import Memory
from lossless.studies import frames, sizes, subject

_PACE_DAYS = 90
_FEWEST_DAYS = 7
_VECTOR_BYTES = 430


class Projection(NamedTuple):
    days: int  # over which the pace was taken
    records_a_day: float
    bytes_by_year: pd.DataFrame  # a row for each year from now, and a column for each part


def ten_years(memory: Memory) -> Projection | None:
    """Project ten years of growth. If the memory is too small or young, say so and return None."""
    if not subject.is_large_enough(memory):
        return None
    growth = frames.growth(memory)
    first, last = growth["day"].min(), growth["day"].max()
    days = min(_PACE_DAYS, (last - first).days + 1)
    if days < _FEWEST_DAYS:
        print(f"This memory is too young to measure a pace. Ask again after {_FEWEST_DAYS} days.")
        return None
    recent = growth[growth["day"] > last - pd.Timedelta(days=days)]
    share = recent["bytes"].sum() / growth["bytes"].sum()

    copy = subject.copy_days(memory, subject.latest_days(memory))
    tables, fixed = sizes.growing_bytes_by_table(copy)
    index_per_byte = tables.sum() / frames.growth(copy)["bytes"].sum()
    on_disk = memory.status()["bytes"]
    today = pd.Series({"fixed cost": fixed, "log": on_disk["log"], "blobs": on_disk["blobs"]})
    today["index"] = round(index_per_byte * growth["bytes"].sum())
    in_those_days = today * share
    in_those_days["fixed cost"] = 0
    name = "vectors, if embedded"
    today[name] = _VECTOR_BYTES * growth.loc[growth["type"] == "text", "records"].sum()
    in_those_days[name] = _VECTOR_BYTES * recent.loc[recent["type"] == "text", "records"].sum()
    years = [today + in_those_days * 365 / days * year for year in range(11)]
    return Projection(days, recent["records"].sum() / days, pd.DataFrame(years))
