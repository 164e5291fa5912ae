"""The public API. It wires the parts together, and imports each only when it is used."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, tzinfo
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from lossless import config, projects
from lossless.errors import BadInput, LosslessError, require_choice
from lossless.home import Home, StrPath, locate
from lossless.log.days import Log
from lossless.record import FIRST_TS, LAST_TS, Line, Record, well_formed

if TYPE_CHECKING:
    from threading import Event

    from lossless.browse.digest import Digest
    from lossless.browse.file_history import Change
    from lossless.browse.reading import Lines
    from lossless.browse.sessions import Session, Sessions
    from lossless.calls import Call
    from lossless.following.watch import WatchReport
    from lossless.forgetting.run import ForgetPlan, ForgetReport
    from lossless.health.secrets import Secrets
    from lossless.health.verify import VerifyReport
    from lossless.importers.report import ImportReport
    from lossless.index.embedding import EmbedReport
    from lossless.index.model import Embedder, ModelSpec
    from lossless.index.store import Index, IndexReport
    from lossless.lll.api import LLL
    from lossless.model_view import ModelView
    from lossless.recall.question import Asker
    from lossless.recall.result import Hit, Result
    from lossless.reminders import Context
    from lossless.scope.sql import Scope
    from lossless.sqlite import Connection

T = TypeVar("T")


class Memory:
    """One person's memory, in one folder. Safe to share between threads and processes."""

    def __init__(
        self,
        home: StrPath | None = None,
        timezone: str | None = None,
        languages: Sequence[str] | None = None,
        *,
        create: bool = True,
        embedder: Embedder | None = None,
    ) -> None:
        """`timezone`, `languages` and `embedder` override config.toml.

        Without `create`, a home that is not there reads as empty until something is written.
        """
        self._home = Home(locate(home))
        if create:
            self._home.create()
        # The config.toml of some other folder is not ours to read.
        stored = None if self._home.is_another_folder() else self._home.config
        self._config = config.load(stored, timezone=timezone, languages=languages)
        self._embedder = embedder
        self._log = Log(self._home)

    def __repr__(self) -> str:
        return f"Memory({str(self.home)!r})"

    @property
    def home(self) -> Path:
        return self._home.root

    @property
    def exists(self) -> bool:
        """Whether there is a memory in the folder."""
        return self._home.exists()

    @property
    def settings(self) -> config.Config:
        """An attribute for each setting."""
        return self._config

    @property
    def zone(self) -> tzinfo:
        return self._config.zone

    @cached_property
    def lll(self) -> LLL:
        """The topic markers."""
        from lossless.lll.api import LLL

        return LLL(self._log, self._config, self._before_writing)

    # Reading

    def recall(
        self,
        query: str = "",
        limit: int | None = 20,
        now: datetime | None = None,
        semantic: str = "auto",
        *,
        offset: int = 0,
        actor: str | None = None,
        role: str | None = None,
        type: str | None = None,
        session: str | None = None,
        project: StrPath | None = None,
        source: str | None = None,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        asked_in: StrPath | None = None,
    ) -> Result:
        """Answer with verbatim lines: by time, then by words, and only then by meaning.

        `asked_in` is the folder of a conversation in progress, which is then no part of the past.
        """
        from lossless.recall import answer
        from lossless.recall.question import Question, moment_of_asking
        from lossless.scope.filters import Filters

        who = {"actor": actor, "role": role, "type": type}
        where = {"session": session, "project": project, "source": source}
        filters = Filters.of(who | where | {"since": since, "until": until})
        asker = self._asker(asked_in)
        question = Question(query, moment_of_asking(now), filters, limit, offset, semantic, asker)
        self._finish_forgetting()
        return answer.recall(self._index, self._config, self._model, question.checked())

    def sessions(
        self,
        query: str = "",
        *,
        limit: int | None = 20,
        offset: int = 0,
        now: datetime | None = None,
        asked_in: StrPath | None = None,
        **filters: Any,
    ) -> Sessions:
        """Conversations by time, by words or both: the latest first or, with words, the best."""
        from lossless.browse import finding
        from lossless.recall.question import Question, moment_of_asking
        from lossless.scope.filters import Filters

        asked = Question(query, moment_of_asking(now), Filters.of(filters), limit, offset)
        question = asked._replace(asker=self._asker(asked_in)).checked()
        return self._read(lambda db: finding.find(db, question, self._config))

    def sessions_of(self, lines: Iterable[Line | Hit]) -> dict[str, Session]:
        """The conversations in which these lines stand, by their `session`."""
        from lossless.browse.sessions import describe

        names = {line.session for line in lines}
        found = self._read(lambda db: describe(db, names))
        return {name: found[well_formed(name)] for name in names if well_formed(name) in found}

    def lines(self, *, now: datetime | None = None, **filters: Any) -> Lines:
        """Every record that passes the filters, in order of time, streamed."""
        from lossless.browse.reading import Lines
        from lossless.recall.question import moment_of_asking
        from lossless.scope.filters import Filters, compile_filters
        from lossless.scope.sql import Scope

        checked, now = Filters.of(filters), moment_of_asking(now)
        scope, notes = self._read(
            lambda db: compile_filters(db, checked, now, self._config, Scope())
        )
        return Lines(self._index, scope, checked.type, self.zone, notes)

    def mentions(
        self, since: datetime | date | str, until: datetime | date | str, *, limit: int = 50
    ) -> list[Hit]:
        """Lines that speak of this time and were said at another, each with its `about`."""
        from lossless.browse import mentions
        from lossless.recall.question import moment_of_asking
        from lossless.scope.filters import end_of, start_of

        now = moment_of_asking(None)
        start, end = start_of(since, now, self._config), end_of(until, now, self._config)
        return self._read(lambda db: mentions.hits(db, start, end, limit))

    def for_model(
        self,
        project: StrPath | None = None,
        *,
        session: str | None = None,
        started_in: StrPath | None = None,
    ) -> ModelView:
        """Return the memory as a model may read it: scoped, and with secrets masked.

        `project` is the folder or the plain name of the project in which the model is asked.
        `session` is the id of the conversation in progress. A server that does not know the
        project gives the folder that it was `started_in`, which may turn out to be one.
        """
        from lossless.model_view import ModelView

        self._finish_forgetting()
        name, folder = (projects.named(each) if each else None for each in (project, started_in))
        return ModelView(self._index, self._config, self._model, name, session, folder)

    def context(
        self,
        prompt: str,
        *,
        session: str | None = None,
        project: StrPath | None = None,
        now: datetime | None = None,
    ) -> Context:
        """Return what to remind a model of before it answers `prompt`. Often that is nothing.

        `session` is the conversation in progress, whose own lines are never recalled. `project` is
        the folder or the plain name of its project; other projects stay out unless
        `recall_on_prompt` is "all". `now` is when the prompt is sent.
        """
        from lossless.audience import Audience
        from lossless.recall.question import moment_of_asking
        from lossless.reminders import Conversation, Reminders

        if not isinstance(prompt, str):
            raise BadInput(f"The prompt must be text, not {prompt!r:.80}.")
        settings, name = self._config, projects.named(project) if project else None
        audience = Audience(self._home, settings, name, sees_all=settings.recall_on_prompt == "all")
        conversation, moment = Conversation(session, audience), moment_of_asking(now)

        def remind(db: Connection) -> Context:
            reminders = Reminders(db, settings, conversation, moment)
            return reminders.a_message(prompt, self._log, self._model)

        return self._read(remind)

    def show(self, id: int, around: int = 0, *, actions: bool = False) -> list[Line]:
        """A record, with up to `around` lines of its session on each side.

        With `actions`, the tool calls and results between those lines come too.
        """
        from lossless.browse import reading

        if not 0 <= around < 1 << 62:
            raise BadInput(f"around must be 0 or more, not {around}.")
        lines = self._read(lambda db: reading.around(db, id, around, actions=actions))
        # The index leaves out a record that a later one corrects, but its id holds.
        return lines or [Line(id, *self._log.by_id([id])[id])]

    def calls_of(self, lines: Iterable[Line | Hit]) -> dict[int, Call]:
        """Return, by each line's id, the call that it is or is a result of. Others are left out."""
        from lossless.index import calls

        ids = [line.id for line in lines]
        return self._read(lambda db: calls.load(db, ids))

    def quoted_in(self, lines: Iterable[Line]) -> dict[int, list[Line]]:
        """Return, by each line's id, the earlier lines that it gave a model. Most gave none."""
        from lossless.display import local_time
        from lossless.log.quotations import cited_in
        from lossless.scope.sql import fetch

        cited = {line.id: cited_in(Record(*line[1:8])) for line in lines}
        found = self._read(lambda db: fetch(db, {i for ids in cited.values() for i in ids}))
        # In a line that came from another home, the id alone would mean some other line.
        named = {(i, local_time(line.ts, self.zone)): line for i, line in found.items()}
        quoted = {i: [named[x] for x in ids.items() if x in named] for i, ids in cited.items()}
        return {i: earlier for i, earlier in quoted.items() if earlier}

    def export(
        self,
        format: str = "markdown",
        *,
        actions: bool = False,
        exact: bool = False,
        **filters: Any,
    ) -> Iterator[str]:
        """The speech that passes the filters, as pieces of a "markdown", "html" or "jsonl" file.

        Keys and passwords are masked in Markdown and HTML, unless it is to be `exact`.
        Raises BadInput if a filter matches nothing, so that no empty file passes for an export.
        """
        from lossless.browse import export, sessions

        require_choice("format", format, export.FORMATS)
        kinds = {filters.pop("type", None) or "text"} | ({"action"} if actions else set())
        lines = self.lines(**filters, type=min(kinds) if len(kinds) == 1 else None)
        if lines.notes and not lines.count():
            raise BadInput(" ".join(lines.notes))
        if format == "jsonl":
            return export.as_json_lines(line for line in lines if line.type in kinds)
        names = {
            x.session for kind in kinds for x in self.sessions(limit=None, type=kind, **filters)
        }
        found = self._read(lambda db: sessions.describe(db, names, masks=not exact))
        conversations: export.Conversations = [
            (each, partial(self.lines, **dict[str, Any](filters, session=each.session)))
            for each in sorted(found.values(), key=lambda each: each.first_ts)
        ]
        setting = export.Setting(
            self.zone, self._home.blobs, kinds, not exact, self.calls_of, lambda i: self.show(i)[0]
        )
        return map(str.__str__, export.DOCUMENTS[format](conversations, setting))

    def digest(self, when: str = "", *, now: datetime | None = None, **filters: Any) -> Digest:
        """Return what was asked, done and left undone in a time, by project and session.

        `when` is a time such as "yesterday". Without one it is the last day with any speech, unless
        the filters name a time or a session. `now` is the moment from which `when` is counted.
        """
        from lossless.browse import digest
        from lossless.recall.question import Question, moment_of_asking
        from lossless.scope.filters import Filters

        question = Question(when, moment_of_asking(now), Filters.of(filters)).checked()
        return self._read(
            lambda db: digest.make(db, question, self._config, self.lll.list(all=True))
        )

    def changes(
        self, path: StrPath | None = None, *, now: datetime | None = None, **filters: Any
    ) -> list[Change]:
        """Return each change to a file, in any worktree, with its prompt and its diff.

        The end of a `path` will do; AmbiguousPath has the `choices` if several files end so.
        Without one, it is the changes to every file that pass the filters.
        """
        from lossless.browse import file_history

        def read(db: Connection) -> list[Change]:
            scope = self._scope(db, now, filters)
            if path is None:
                return file_history.changes(db, file_history.touches(db, scope))
            return file_history.changes(db, file_history.of_file(db, scope, os.fspath(path))[0])

        return self._read(read)

    def file_at(
        self,
        path: StrPath,
        when: datetime | date | str,
        *,
        now: datetime | None = None,
        project: StrPath | None = None,
    ) -> str:
        """Return a file's text at the end of `when`, rebuilt from the calls on it.

        Raises LosslessError, naming the last time that is certain, rather than guess.
        """
        from lossless.browse import file_history
        from lossless.recall.question import moment_of_asking
        from lossless.scope.filters import end_of

        def read(db: Connection) -> str:
            scope = self._scope(db, now, {"project": project})
            found, copy = file_history.of_file(db, scope, os.fspath(path))
            end = end_of(when, moment_of_asking(now), self._config)
            return file_history.text_at(db, found, copy, end, self.zone)

        return self._read(read)

    def retries(self, session: str) -> dict[int, int | None]:
        """Return, by the id of each failed command in a session, its next call that worked."""
        from lossless.browse import retries

        found = self._read(lambda db: retries.failures(db, [session], FIRST_TS, LAST_TS))
        return {each.id: each.worked_at for each in found}

    def secrets(self, *, progress: Callable[[int, int], None] | None = None) -> Secrets:
        """Find the keys and passwords in the log and the markers.

        `progress` is called with (bytes read, total bytes).
        """
        from lossless.health import secrets

        self._finish_forgetting()
        return secrets.find(self._log, progress)

    def database(self) -> Path:
        """The index, brought up to date, for a SQLite client to read."""
        self._read(lambda db: None)
        return self._home.database

    def add_sql_functions(self, connection: Any, *, time_limit: float | None = None) -> None:
        """Give a connection recall() and the others, whose time `time_limit` leaves out."""
        from lossless import sql_functions

        sql_functions.register(
            connection, sql_functions.Searchable(self.recall, self.zone), time_limit
        )

    def search_condition(self, words: str) -> tuple[str, dict[str, str]]:
        """An SQL condition, with its parameters, for the rows of `records` that hold every word."""
        from lossless.recall.every_word import condition

        return self._read(lambda db: condition(db, words, self._config))

    def status(self) -> dict[str, Any]:
        """Counts, span, sizes, freshness, vector coverage and recent failures."""
        from lossless.health.status import status

        self._finish_forgetting()
        return status(self._index, self._config, self._model)

    # Writing

    def import_paths(
        self,
        paths: Iterable[StrPath] | StrPath,
        *,
        notes: bool = False,
        encoding: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> ImportReport:
        """Add what the log lacks from these files and folders; "-" is standard input.

        Input that cannot be read is reported, not raised. `progress` is called with (bytes read,
        total bytes) as the import advances.
        """
        from lossless.importers.run import Importer

        self._before_writing()
        importer = Importer(self._log, self._config, with_notes=notes, encoding=encoding)
        return importer.run([paths] if isinstance(paths, str | os.PathLike) else paths, progress)

    def append(
        self,
        text: str,
        role: str = "user",
        session: str | None = None,
        *,
        actor: str | None = None,
        type: str = "text",
        model: str | None = None,
        ts: datetime | str | None = None,
        project: StrPath | None = None,
    ) -> int:
        """Add one record, and return its id once it is on disk.

        `project` is a folder, or a plain name such as a character's. A session has only one.
        """
        from lossless.importers.timestamps import TimeReader
        from lossless.log import admission

        settings = self._config
        times = TimeReader(settings.zone, lambda: settings.date_order)
        stamp = times.read(datetime.now(UTC) if ts is None else ts)
        actor = settings.actor_for(role) if actor is None else actor
        if not isinstance(project, str | os.PathLike | None):
            raise BadInput(f"project must be a name or a folder, not {project!r:.80}.")
        name = projects.named(project) if project else None
        if settings.excludes_project(projects.Location(name)):
            raise BadInput(f'`exclude` covers "{name}", so the line was not stored.')
        session = settings.default_session(stamp, name) if session is None else session
        self._before_writing()
        record = Record(stamp, actor, role, type, text, model, session)
        return admission.append(self._log, record, name)

    def forget(
        self,
        ids: Iterable[int] = (),
        *,
        session: str | None = None,
        project: StrPath | None = None,
        text: str | Sequence[str] | None = None,
        confirm: Callable[[ForgetPlan], bool] | None = None,
    ) -> ForgetReport:
        """Remove records, a session or a project for good, or take texts out of every record.

        `confirm` is shown what will change, and nothing does unless it returns true.
        """
        from lossless.forgetting import order, run

        composed = order.compose(self._log, ids, session, project, text)
        return run.forget(self._index, composed, confirm)

    def forget_likewise(
        self, report: ImportReport, *, confirm: Callable[[ForgetPlan], bool] | None = None
    ) -> ForgetReport:
        """Forget here what the home that was imported with this `report` has forgotten."""
        from lossless.forgetting import order, run

        texts = report.strings_taken_out()
        composed = order.as_in_another_home(self._log, report.forgotten_there, texts)
        return run.forget(self._index, composed, confirm)

    # Upkeep

    def index(self, rebuild: bool = False) -> IndexReport:
        """Bring the index of words and time level with the log. Never loads the model."""
        self._home.create()
        self._finish_forgetting(must=True)
        return self._index.update(rebuild=rebuild)

    def embed(self, *, progress: Callable[[int, int], None] | None = None) -> EmbedReport:
        """Give vectors to the speech that lacks them. Downloads the model on first use."""
        from lossless.index.embedding import embed

        self._before_writing()
        return embed(self._index, self._model, progress)

    def has_model(self) -> bool:
        """Return whether the embedding model can be used with no download."""
        from lossless.index import model

        return model.is_on_disk(self._model)

    def fetch_model(self) -> None:
        """Download the embedding model, if need be. Raises NoModel if that fails."""
        from lossless.index import model

        model.prepare(self._model, download=True)

    def watch(
        self,
        *,
        once: bool = False,
        interval: float | str | None = None,
        embed: bool = True,
        stop: Event | None = None,
    ) -> Iterator[WatchReport]:
        """Keep importing, indexing and embedding until `stop` is set, and yield after each pass.

        It downloads no model. Raises Busy if the person runs a watcher on this home already.
        """
        from threading import Event

        from lossless.following.watch import Watcher

        seconds = None if interval is None else config.checked_setting("interval", interval)
        self._home.create()
        watcher = Watcher(self._index, self._config, self._embedder, stop or Event(), embeds=embed)
        return watcher.passes(seconds, once=once)

    def verify(self, *, repair: bool = False) -> VerifyReport:
        """Check the log, blobs and index against each other. A repair never drops a record."""
        from lossless.health.verify import verify

        if repair:
            self._finish_forgetting()
        return verify(self._index, repair=repair)

    @cached_property
    def _index(self) -> Index:
        from lossless.index.store import Index

        return Index(self._log, self._config)

    @cached_property
    def _model(self) -> ModelSpec:
        from lossless.index.model import ModelSpec

        return ModelSpec.of(self._config, self.home, self._embedder)

    def _read(self, reader: Callable[[Connection], T]) -> T:
        self._finish_forgetting()
        return self._index.read(reader)

    def _scope(self, db: Connection, now: datetime | None, filters: dict[str, Any]) -> Scope:
        """Raises BadInput if a filter matches nothing."""
        from lossless.recall.question import moment_of_asking
        from lossless.scope.filters import Filters, compile_filters
        from lossless.scope.sql import Scope

        asked = Filters.of(filters), moment_of_asking(now)
        scope, notes = compile_filters(db, *asked, self._config, Scope())
        if notes and scope.sessions == ():
            raise BadInput(" ".join(notes))
        return scope

    def _asker(self, folder: StrPath | None) -> Asker:
        from lossless.following import live
        from lossless.recall.question import Asker

        state = {} if folder is None else live.in_progress(self._home, os.fspath(folder))
        return Asker(state.get("session"), state.get("prompt"))

    def _before_writing(self) -> None:
        self._home.create()
        self._finish_forgetting()

    def _finish_forgetting(self, *, must: bool = False) -> None:
        """Unless it `must` succeed, a failure is a warning: it is no reason to lose new lines."""
        if not self._home.unfinished_forget.exists():
            return
        import logging

        from lossless.forgetting.run import finish

        try:
            finish(self._log, self._index)
        except (LosslessError, OSError) as error:
            message = f"An earlier `forget` is not complete. {error}"
            if must:
                raise LosslessError(message) from error
            logging.getLogger("lossless").warning(message)
