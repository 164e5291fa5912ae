"""Holidays that move or last several days. The `holidays` package loads when one is asked for."""

from datetime import date
from functools import lru_cache
from typing import NamedTuple


class Listed(NamedTuple):
    """By its English name in the package."""

    country: str
    name: str


class Fixed(NamedTuple):
    month: int
    first_day: int
    days: int


Holiday = Listed | Fixed

EASTER = Listed("US", "Easter Sunday")
SPRING_FESTIVAL = Listed("CN", "Spring Festival")
MID_AUTUMN = Listed("CN", "Mid-Autumn Festival")
GOLDEN_WEEK = Fixed(4, 29, 7)


def days_in(year: int, holiday: Holiday) -> tuple[date, int]:
    """Return its first day, and how many it has. Raises ValueError for a year that is not known."""
    if isinstance(holiday, Fixed):
        return date(year, holiday.month, holiday.first_day), holiday.days
    days = [day for day, name in _listed(holiday.country, year).items() if holiday.name in name]
    if not days:
        raise ValueError("no such holiday")
    return min(days), (max(days) - min(days)).days + 1


@lru_cache(maxsize=64)
def _listed(country: str, year: int) -> dict[date, str]:
    from holidays import country_holidays

    categories = ("public", "unofficial") if country == "US" else ("public",)
    options = {"observed": False, "language": "en_US", "categories": categories}
    return dict(country_holidays(country, years=year, **options))
