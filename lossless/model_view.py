"""The memory as a model may read it on request."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from lossless.browse import digest, file_history, in_order, pinned, session_search
from lossless.browse.digest import Digest
from lossless.browse.file_history import Change
from lossless.browse.sessions import Session, Sessions, describe
from lossless.config import Config
from lossless.display import project_name
from lossless.errors import BadInput, Busy
from lossless.index.known_secrets import masker_for
from lossless.index.store import Index
from lossless.live import in_progress, quoting
from lossless.lll import block, trail
from lossless.lll.markers import Marker, Markers, for_audience
from lossless.meaning.model import ModelSpec
from lossless.notes import Note
from lossless.privacy.audience import Audience
from lossless.privacy.projects import Location, Project, is_home_folder, repository_of
from lossless.recall import answer
from lossless.recall.question import Asker, Question, moment_of_asking, require_count
from lossless.recall.result import Hit, Result
from lossless.recall.scope import visible
from lossless.recall.scope.filters import Filters, compile_filters
from lossless.recall.scope.sql import Scope, fetch
from lossless.store.record import Line, well_formed
from lossless.store.sqlite import Connection

if TYPE_CHECKING:
    from lossless.repeats.repeat_list import Repeats

_HOW_TO_WIDEN = 'The person can open them with recall_on_request = "all" in config.toml.'
_OF_A_NAMESAKE = (
    "A project of the same name at another path has history that you cannot see. If it is this "
    "one, the person can run `lossless move --project OLD_PATH --to .`"
)
_IS_BEHIND = "The index is being updated, so lines may be missing here. Ask again in a minute."
T = TypeVar("T")


class ModelView:
    """Keeps to one project, leaves out what `exclude` names, and masks secrets.

    The methods are those of `Memory`. Make a new one for each request, with `Memory.for_model`.
    """

    def __init__(
        self,
        index: Index,
        config: Config,
        model: ModelSpec,
        project: str | None,
        session: str | None,
        started_in: str | None,
    ) -> None:
        self._index = index.without_waiting()
        self._config = config
        self._model = model
        state = in_progress.in_progress(index.home, project or started_in, session)
        if session and state.get("session") != session:
            state = {}
        # The hook is told the folder outright, while a server only inherits one.
        if state.get("cwd") and (session or state["cwd"] == started_in):
            project = project or state["cwd"]
        if started_in and not project and (session or self._is_a_project(started_in)):
            project = started_in
        self._project = project
        self._masker = masker_for(index.log)
        self._audience_for = partial(Audience, index.home, config, self._masker, project)
        self._audience = self._audience_for(sees_all=config.recall_on_request == "all")
        self._asker = Asker(session or state.get("session"), state.get("prompt"), self._audience)

    def _is_a_project(self, folder: str) -> bool:
        # A desktop chat client is started in some folder too, in which nobody has worked.
        if repository_of(folder) or self._config.excludes_project(Location(folder)):
            return True
        query = "select distinct folder, repository, remote from sessions"
        locations = self._read(lambda db: db.execute(query).fetchall())
        contains = Project(folder).contains
        return not is_home_folder(folder) and any(contains(Location(*each)) for each in locations)

    def recall(
        self,
        query: str = "",
        limit: int | None = 20,
        now: datetime | None = None,
        semantic: str = "auto",
        *,
        offset: int = 0,
        **filters: Any,
    ) -> Result:
        """Return what `Memory.recall` would, limited to what the model may see."""
        asked = query, moment_of_asking(now), Filters.of(filters), limit, offset, semantic
        question = Question(*asked, self._asker).checked()
        result = answer.recall(self._index, self._config, self._model, question)
        self._require_no_forgotten_text()
        result.notes = self._released_notes(result.notes)
        return result

    def sessions(
        self,
        query: str = "",
        *,
        limit: int | None = 20,
        offset: int = 0,
        now: datetime | None = None,
        **filters: Any,
    ) -> Sessions:
        """Return what `Memory.sessions` would, limited to what the model may see."""
        asked = query, moment_of_asking(now), Filters.of(filters), limit, offset
        question = Question(*asked, asker=self._asker).checked()
        index, config, spec = self._index, self._config, self._model
        found = self._read(lambda db: session_search.find(db, index, config, spec, question))
        found.notes = self._released_notes(found.notes)
        return found

    def digest(self, when: str = "", *, now: datetime | None = None, **filters: Any) -> Digest:
        """Return what `Memory.digest` would, limited to what the model may see."""
        asked = Question(when, moment_of_asking(now), Filters.of(filters), asker=self._asker)
        given = asked.checked(), self._config, self._markers(), self._masker
        found = self._read(lambda db: digest.make(db, *given))
        return found._replace(notes=self._released_notes(found.notes))

    def changes(self, path: str) -> list[Change]:
        """Return the changes of `Memory.changes` that stand and that the model may see.

        A diff has only its signs, since a part of a secret would pass unmasked.
        """

        def read(db: Connection) -> list[Change]:
            try:
                found = file_history.changes(db, self._scope(db, {}), path, self._audience)
            except BadInput as error:
                raise BadInput(self._masker.mask(str(error))) from None
            calls = fetch(db, (x.id for x in found if not (x.failed or x.withdrawn))).values()
            allowed = {line.id: line for line in visible.released(db, self._audience, calls)}
            return [
                each._replace(
                    session=allowed[each.id].session,
                    path=self._masker.mask(each.path),
                    diff=tuple(line[:1] for line in each.diff),
                )
                for each in found
                if each.id in allowed
            ]

        return self._read(read)

    def repeats(self, **filters: Any) -> "Repeats":
        """Return what `Memory.repeats` would, limited to what the model may see."""
        from lossless.repeats import repeat_list

        given = self._model, self._masker, self._audience
        found = self._read(lambda db: repeat_list.make(db, self._scope(db, filters), *given))
        found.notes = self._released_notes(found.notes)
        return found

    def sessions_of(self, lines: Iterable[Line | Hit]) -> dict[str, Session]:
        """Return what `Memory.sessions_of` would, limited to what the model may see."""
        # By their ids, since a line's `session` may have been masked.
        keys = {line.id: line.session for line in lines}

        def read(db: Connection) -> dict[str, Session]:
            stored = fetch(db, keys)
            allowed = visible.released(db, self._audience, stored.values())
            names = {keys[line.id]: well_formed(stored[line.id].session) for line in allowed}
            found = describe(db, names.values(), self._audience)
            return {key: found[name] for key, name in names.items()}

        return self._read(read)

    def show(self, id: int, around: int = 0, *, actions: bool = False) -> list[Line]:
        """Return what `Memory.show` would, limited to what the model may see."""
        require_count("around", around)
        lines = self._read(
            lambda db: visible.released(
                db, self._audience, in_order.around(db, id, around, actions=actions)
            )
        )
        # The same words whether it is missing or withheld.
        if not any(line.id == id for line in lines):
            raise BadInput(
                f"No line that can be shown here has the id {id}. Use an id from recall."
            )
        return lines

    def block(self) -> str:
        """Return the block and the pins. They leave the project only if both settings allow it."""
        config, now = self._config, datetime.now(UTC).astimezone(self._config.zone)
        sees_all = config.recall_on_request == config.recall_on_prompt == "all"
        turns = trail.recent_turns(self._index.log, self._audience_for(sees_all=sees_all), now)
        standing = block.render_block(self._markers(), turns, now, block.DEFAULT_CHARS)
        audience = self._audience_for(sees_all=sees_all)
        pins = quoting.pins(*self._read(lambda db: pinned.for_a_model(db, audience)))
        return f"{standing}\n{pins}".strip()

    def _read(self, reader: Callable[[Connection], T]) -> T:
        found = self._index.read(reader)
        self._require_no_forgotten_text()
        return found

    def _scope(self, db: Connection, filters: dict[str, Any]) -> Scope:
        within, now = visible.scope_for(db, self._audience), moment_of_asking(None)
        return compile_filters(db, Filters.of(filters), now, self._config, within)[0]

    def _require_no_forgotten_text(self) -> None:
        if self._index.is_behind and self._index.home.is_forgetting:
            raise Busy("Something is being forgotten just now. Ask again in a minute.")

    def _markers(self) -> list[Marker]:
        return for_audience(Markers(self._index.home).all(), self._audience)

    def _released_notes(self, notes: list[Note]) -> list[Note]:
        # A note may quote a marker, a speaker or a project.
        notes = [Note(note.kind, self._masker.mask(note), note.spellings) for note in notes]
        if self._index.is_behind:
            notes.append(Note("index", _IS_BEHIND))
        if self._config.recall_on_request == "all":
            return notes
        others = "Other projects" if self._project else "Conversations in projects"
        notes.append(Note("filters", f"{others} were not searched. {_HOW_TO_WIDEN}"))
        return [*notes, Note("filters", _OF_A_NAMESAKE)] if self._has_a_namesake() else notes

    def _has_a_namesake(self) -> bool:
        """Return whether a project of the same name, at another path, has history."""
        if not self._project:
            return False
        name = project_name(repository_of(self._project) or self._project)
        query = (
            "select min(session), project, folder, repository, remote from sessions group by folder"
        )
        return any(
            project_name(project) == name
            and not self._audience.is_own(Location(*place))
            and not self._audience.excludes(session, Location(*place))
            for session, project, *place in self._read(lambda db: db.execute(query).fetchall())
            if project
        )
