"""What a model may be told. Every line for a model passes `Audience.release`."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from lossless.config import Config
from lossless.log.ledger import DayLedger
from lossless.log.origins import Origins
from lossless.log.quotations import without_quotations
from lossless.privacy import masking
from lossless.privacy.projects import Location, Project
from lossless.store import state
from lossless.store.home import Home
from lossless.store.record import NOTE_PREFIX, Line, Record, folder_at, is_replay

if TYPE_CHECKING:
    from lossless.privacy.exclusion import Exclusion
    from lossless.recall.result import Hit

L = TypeVar("L", Line, "Hit")
# Gives what the log states of a session, as `merged_facts` has it.
FactsOf = Callable[[str], Mapping[str, str]]


class Audience:
    """A model, and the project in which it is asked. Make a new one for each request."""

    def __init__(self, home: Home, config: Config, project: str | None, *, sees_all: bool) -> None:
        """`project` is a folder or a plain name. Without one, it gets the sessions with none."""
        self._home = home
        self._config = config
        self._project = Project(project) if project else None
        self._sees_all = sees_all
        self.is_own = cache(self._is_own)
        self._is_excluded = cache(self._covers)

    @property
    def sees_everything(self) -> bool:
        return self._sees_all and not self._config.exclude

    def may_see(self, session: str, location: Location) -> bool:
        return (self._sees_all or self.is_own(location)) and not self.excludes(session, location)

    def excludes(self, session: str, location: Location) -> bool:
        """Return whether `exclude` names the session's project, or a file that it was read from."""
        if not self._config.exclude:
            return False
        is_a_note = session.startswith(NOTE_PREFIX)
        if is_a_note and self._exclusion.covers(session.removeprefix(NOTE_PREFIX)):
            return True
        return self._is_excluded(location) or session in self._from_excluded_files

    def release(self, lines: Iterable[L], facts_of: FactsOf) -> list[L]:
        """Return those of the lines that the model may have, whole and with secrets masked."""
        facts_of, ledger_of = cache(facts_of), cache(partial(DayLedger, self._home))
        kept, texts = [], []
        for line in lines:
            facts, record = facts_of(line.session), Record(*line[1:8])
            # A sync tool may have put a forgotten line back, and old homes hold copies of others.
            record = without_quotations(ledger_of(record.day).applied_to(record))
            is_withheld = record.is_bookkeeping or is_replay(record, facts)
            if self._config.exclude and (folder := folder_at(record.ts, facts)):
                is_withheld = is_withheld or self._is_excluded(Location(folder))
            if self.may_see(line.session, Location.of(facts)) and not is_withheld:
                kept.append(line)
                texts.append(record.text)
        masked = masking.mask_all(texts)
        return [line._replace(text=text) for line, text in zip(kept, masked, strict=True)]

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
