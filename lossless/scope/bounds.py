"""`since` and `until`: a datetime, a date or a time phrase, as a timestamp."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta

from lossless.config import Config
from lossless.errors import BadInput
from lossless.record import FIRST_TS, aware, format_ts, well_formed
from lossless.when.reading import Reading, read_time

Bound = datetime | date | str


def start_of(since: Bound, now: datetime, config: Config) -> str:
    return _ends("since", since, now, config)[0]


def end_of(until: Bound, now: datetime, config: Config) -> str:
    """A day, a week or a month is included. An instant is not."""
    return _ends("until", until, now, config)[1]


def read_phrase(text: str, now: datetime, config: Config) -> Reading | None:
    """The time that a text speaks of, by this memory's settings."""
    return read_time(
        text,
        now.astimezone(config.zone),
        config.languages,
        week_start=config.first_weekday,
        day_first=config.date_order == "dmy",
    )


def _ends(name: str, value: Bound, now: datetime, config: Config) -> tuple[str, str]:
    if isinstance(value, str):
        value = _from_iso(value.strip(), config) or value
    if isinstance(value, date) and value.year < 100:
        raise BadInput(
            f"{name} has the year {value.year}. Write it in full, as in {2000 + value.year}."
        )
    if isinstance(value, datetime):
        instant = max(format_ts(aware(name, value)), FIRST_TS)
        return instant, instant
    if isinstance(value, date):
        midnight = aware(name, datetime.combine(value, time(), config.zone))
        return max(format_ts(midnight), FIRST_TS), format_ts(midnight + timedelta(days=1))
    reading = read_phrase(well_formed(value[:200]), now, config) if isinstance(value, str) else None
    if not (reading and reading.start and reading.end and reading.is_all_of_the_text):
        raise BadInput(
            f'{name} must be a time, such as 2026-07-21, 2026-07-21T18:00 or "last week", '
            f"not {value!r:.80}."
        )
    return format_ts(reading.instant or reading.start), format_ts(reading.instant or reading.end)


def _from_iso(text: str, config: Config) -> datetime | date | None:
    if "W" in text.upper():
        return None  # a week is more than its Monday
    with suppress(ValueError):
        return date.fromisoformat(text)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=config.zone)
    return None
