"""Times in input, from epoch numbers to the ways that people spell dates."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Any

from lossless.errors import BadInput
from lossless.store.record import storable_ts

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_AS_JAVASCRIPT_WRITES_IT = re.compile(r"2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z").fullmatch
_SLACK = timedelta(seconds=59)
_USE_ISO = "Write it like 2026-07-21T18:00:00+09:00."
# Abbreviations with one meaning. CST, IST and BST have several.
_HOURS_EAST = {"UTC": 0, "GMT": 0, "Z": 0, "JST": 9, "KST": 9, "HKT": 8, "SGT": 8, "CET": 1}
_HOURS_EAST |= {"CEST": 2, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


def tool_ts(value: Any) -> str:
    """Parse a time that a program wrote: ISO 8601 or an epoch number, in UTC unless it says."""
    if isinstance(value, str) and _AS_JAVASCRIPT_WRITES_IT(value):
        with suppress(ValueError):
            datetime.fromisoformat(value)
            return f"{value[:-1]}000Z"
    moment = _machine_time(value)
    if moment is None:
        raise BadInput(f"{value!r:.80} is not a time. {_USE_ISO}")
    return storable_ts(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def _machine_time(value: Any) -> datetime | None:
    if isinstance(value, datetime):
        return value
    if isinstance(value, str):
        if not re.fullmatch(r"\d{9,19}(\.\d+)?", value):
            with suppress(ValueError):
                return datetime.fromisoformat(value)
            return None
        if len(value) == 14:
            with suppress(ValueError):
                return datetime.strptime(value, "%Y%m%d%H%M%S")
        value = float(value) if "." in value else int(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    # Seconds up to nanoseconds: the size tells which, for any date from 1973 to 2286.
    for per_second in (1, 10**3, 10**6, 10**9):
        if 1e8 <= value / per_second < 1e10:
            microseconds = value * 10**6
            whole = microseconds // per_second if isinstance(value, int) else None
            return _EPOCH + timedelta(microseconds=whole or round(microseconds / per_second))
    return None


def day_month_evidence(value: Any) -> str | None:
    """Return the order that a date such as 19/07/2026 proves."""
    if match := re.search(r"(?<![\d/.:-])(\d\d?)[/.-](\d\d?)[/.-]\d{2,4}", str(value)):
        first, second = int(match[1]), int(match[2])
        return "dmy" if first > 12 >= second else "mdy" if second > 12 >= first else None
    return None


class TimeReader:
    """Reads times that people wrote. Refuses what has two readings."""

    def __init__(
        self,
        zone: tzinfo,
        date_order: Callable[[], str | None],
        on_local_time: Callable[[datetime], None] = lambda moment: None,
    ) -> None:
        self._zone = zone
        self._date_order = date_order
        self._on_local_time = on_local_time

    def read(self, value: Any, after: str | None = None) -> str:
        """Return a time as a timestamp.

        A source that is in order gives the time that came before, or "". It then tells which
        reading is meant in the hour that daylight saving repeats.
        """
        moment = _machine_time(value.strip() if isinstance(value, str) else value)
        if moment is None and isinstance(value, str):
            moment = self._spelled(value)
        if moment is None:
            is_serial = re.fullmatch(r"[3-6]\d{4}([.,]\d+)?", str(value))
            advice = "If it is a spreadsheet's day number, format the column as a date."
            raise BadInput(
                f"{value!r:.80} is not a full date and time. {advice if is_serial else _USE_ISO}"
            )
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=self._zone)
            is_unclear = moment.utcoffset() != moment.replace(fold=1).utcoffset()
            if is_unclear and after is not None:
                # Some times have only minutes, and then seem to step back a little.
                moment = moment.replace(fold=int(storable_ts(moment + _SLACK) < after))
            elif is_unclear:
                raise BadInput(
                    f"{value} falls in the hour that {self._zone} skips or repeats for daylight "
                    "saving. Add its UTC offset."
                )
            storable_ts(moment)
            self._on_local_time(moment)
        return storable_ts(moment)

    def _spelled(self, value: str) -> datetime | None:
        if len(value) > 100:
            return None
        text = _in_western_form(value)
        first = _with_dateutil(text, day_first=False)
        if first is None or re.match(r"\d{4}", text):
            return first
        other = _with_dateutil(text, day_first=True)
        if first == other:
            return first
        if order := self._date_order():
            return other if order == "dmy" else first
        raise BadInput(
            f'"{value}" could be day/month or month/day. '
            'Set date_order = "dmy" or "mdy" in config.toml, and import again.'
        )


def _in_western_form(value: str) -> str:
    text = unicodedata.normalize("NFKC", value).strip().strip("'")
    text = re.sub(r"\([^)]*\)|星期.|.曜日", " ", text)
    text = re.sub(r"(\d+)\s*[年년]\s*(\d+)\s*[月월]\s*(\d+)\s*[日号일]", r"\1-\2-\3 ", text)
    text = re.sub(r"(\d+)[時时点](?:(\d+)分)?(?:(\d+)秒)?", _clock, text)
    text = re.sub(r"(?:午前|上午)\s*([\d:]+)", r"\1 am", text)
    text = re.sub(r"(?:午後|下午|晚上)\s*([\d:]+)", r"\1 pm", text)
    # dateutil gives "GMT+9" the reversed sign of POSIX.
    return re.sub(r"(?:GMT|UTC)\s*(?=[+-]\d)", "", text)


def _clock(match: re.Match[str]) -> str:
    return ":".join(f"{int(part or 0):02}" for part in match.groups())


def _named_zone(name: str | None, seconds: int | None) -> tzinfo | None:
    if seconds is None and name:
        if name not in _HOURS_EAST:
            raise BadInput(f'The zone "{name}" has no single meaning. Write an offset, as +08:00.')
        seconds = _HOURS_EAST[name] * 3600
    return None if seconds is None else timezone(timedelta(seconds=seconds))


def _with_dateutil(text: str, *, day_first: bool) -> datetime | None:
    from dateutil.parser import parse

    try:
        # A part that is missing takes its default, and so differs between the two.
        one, other = (
            parse(text, default=default, dayfirst=day_first, tzinfos=_named_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except BadInput:
        raise
    except (ValueError, ArithmeticError):
        return None
    return one if one == other else None
