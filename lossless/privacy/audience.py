"""What a model or an export may be given. All that either gets passes through an `Audience`."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from lossless import assistants
from lossless.config import Config
from lossless.log.ledger import DayLedger
from lossless.log.origins import Origins
from lossless.log.quotations import without_quotations
from lossless.privacy.masking import Masker
from lossless.privacy.projects import Location, Project
from lossless.store import state
from lossless.store.home import Home
from lossless.store.record import FORGOTTEN, NOTE_PREFIX, Line, Record, is_replay, moves

if TYPE_CHECKING:
    from lossless.privacy.exclusion import Exclusion
    from lossless.recall.result import Hit

L = TypeVar("L", Line, "Hit")
# Gives what the log states of a session, as `merged_facts` has it.
FactsOf = Callable[[str], Mapping[str, str]]


def is_unplaced(location: Location) -> bool:
    """Return whether a session was in a folder that is unknown or forgotten."""
    if location.folder:
        return FORGOTTEN in location.folder or FORGOTTEN in (location.repository or "")
    return location.source in assistants.CODING_SOURCES or FORGOTTEN in (location.source or "")


class Audience:
    """A model, and the project in which it is asked. Make a new one for each request."""

    def __init__(
        self, home: Home, config: Config, masker: Masker, project: str | None, *, sees_all: bool
    ) -> None:
        """`project` is a folder or a plain name. Without one, it gets the sessions with none."""
        self.masker = masker
        self.has_exclusions = bool(config.exclude)
        self._home = home
        self._config = config
        self._project = Project(project) if project else None
        self._sees_all = sees_all
        self.is_own = cache(self._is_own)
        self._is_excluded = cache(self._covers)

    def may_see(self, session: str, location: Location) -> bool:
        # Nothing shows that `exclude` does not cover a session whose folder is unknown.
        if is_unplaced(location) or self.excludes(session, location):
            return False
        return self._sees_all or self.is_own(location)

    def excludes(self, session: str, location: Location) -> bool:
        """Return whether `exclude` names the session's project, or a file that it was read from."""
        if not self._config.exclude:
            return False
        is_a_note = session.startswith(NOTE_PREFIX)
        if is_a_note and self._exclusion.covers(session.removeprefix(NOTE_PREFIX)):
            return True
        return self._is_excluded(location) or session in self._from_excluded_files

    def closed_times(self, facts: Mapping[str, str]) -> list[tuple[str, str]]:
        """Return the start and end of each stay of a session in an excluded or forgotten folder."""
        return [
            (start, end)
            for start, end, folder in moves(facts)
            if FORGOTTEN in folder or (self.has_exclusions and self._is_excluded(Location(folder)))
        ]

    def release(self, lines: Iterable[L], facts_of: FactsOf) -> list[L]:
        """Return those of the lines that it may have, whole, with secrets masked in every field."""
        facts_of, ledger_of = cache(facts_of), cache(partial(DayLedger, self._home))
        closed = cache(lambda session: self.closed_times(facts_of(session)))
        kept = []
        for line in lines:
            facts, record = facts_of(line.session), Record(*line[1:8])
            # A sync tool may have put a forgotten line back, and old homes hold copies of others.
            record = without_quotations(ledger_of(record.day).applied_to(record))
            is_withheld = (
                record.is_bookkeeping
                or is_replay(record, facts)
                or any(start <= line.ts < end for start, end in closed(line.session))
            )
            if self.may_see(line.session, Location.of(facts)) and not is_withheld:
                kept.append(self.masker.mask_fields(line._replace(text=record.text)))
        return kept

    def _is_own(self, location: Location) -> bool:
        return self._project.contains(location) if self._project else not location.folder

    def _covers(self, location: Location) -> bool:
        return self._exclusion.covers_project(location)

    @cached_property
    def _exclusion(self) -> "Exclusion":
        return self._config.exclusion()

    @cached_property
    def _from_excluded_files(self) -> set[str]:
        files = Origins(self._home.path(state.ORIGINS)).sessions_by_file
        return {
            session for file in filter(self._exclusion.covers, files) for session in files[file]
        }


class ExportAudience(Audience):
    """Whoever reads a masked export: any project but those that `exclude` names."""

    def __init__(self, home: Home, config: Config, masker: Masker) -> None:
        super().__init__(home, config, masker, None, sees_all=True)

    def may_see(self, session: str, location: Location) -> bool:
        is_in_doubt = self.has_exclusions and is_unplaced(location)
        return not (is_in_doubt or self.excludes(session, location))
