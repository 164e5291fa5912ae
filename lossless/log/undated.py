"""Finding again a record that states no time, and was stored under its file's time."""

from functools import cached_property

from lossless.log.claims import Claims, DayMatcher
from lossless.log.days import Log
from lossless.log.identity import session_digest
from lossless.record import Record


class EarlierTimes:
    """Serves one import, and reads the keys of the whole log at most once for it."""

    def __init__(self, log: Log) -> None:
        self._log = log

    def of_session(self, session: str) -> list[str]:
        """The times at which the log has records of this session, earliest first."""
        digest = session_digest(session)
        times: set[str] = set()
        with self._log.lock():
            for day in self._days_by_session.get(digest, ()):
                times |= self._log.keys(day).times_of(digest)
        return sorted(times)

    def backdated(self, record: Record, times: list[str]) -> Record:
        """The record at the first of these times at which the log has it, else as it is."""
        with self._log.lock():
            for ts in times:
                earlier = record._replace(ts=ts)
                if DayMatcher(self._log, earlier.day, Claims()).find(earlier, any_session=False):
                    return earlier
        return record

    @cached_property
    def _days_by_session(self) -> dict[bytes, list[str]]:
        days: dict[bytes, list[str]] = {}
        for day in self._log.days():
            for digest in self._log.keys(day).session_digests():
                days.setdefault(digest, []).append(day)
        return days
