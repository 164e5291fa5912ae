"""The public API. It wires the parts together, and imports each only when it is used."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from lossless import config
from lossless.errors import BadInput, LosslessError
from lossless.log.days import Log
from lossless.privacy import projects
from lossless.store.home import Home, StrPath, locate
from lossless.store.record import FIRST_TS, LAST_TS, Line, Record, well_formed
from lossless.store.state import DAYS

if TYPE_CHECKING:
    from threading import Event

    from lossless.browse.digest import Digest
    from lossless.browse.export import Export
    from lossless.browse.file_history import Change, FileText
    from lossless.browse.in_order import Lines
    from lossless.browse.sessions import Session, Sessions
    from lossless.forgetting.steps import ForgetPlan, ForgetReport
    from lossless.health.secrets import Secrets
    from lossless.health.verify import VerifyReport
    from lossless.importers.report import ImportReport
    from lossless.index.store import Index, IndexReport
    from lossless.live.sight import Context
    from lossless.lll.api import LLL
    from lossless.meaning.embedding import EmbedReport
    from lossless.meaning.model import Embedder, ModelSpec
    from lossless.model_view import ModelView
    from lossless.privacy.masking import Masker
    from lossless.recall.question import Asker
    from lossless.recall.result import Hit, Result
    from lossless.recall.scope.sql import Scope
    from lossless.repeats.repeat_list import Repeats
    from lossless.store.sqlite import Connection
    from lossless.toolcalls.calls import Call
    from lossless.watcher.loop import WatchReport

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
        """Open a memory.

        :param home: Its folder. Default: $LOSSLESS_HOME, else your data folder.
        :param timezone: A name such as "Asia/Tokyo", in place of the one in config.toml.
        :param languages: Codes such as "en" for time phrases, in place of those in config.toml.
        :param create: Make the folder now. Otherwise it reads as empty until the first write.
        :param embedder: Your own embedding model, in place of the one in config.toml.
        """
        self._home = Home(locate(home))
        if create:
            self._home.create()
        # The config.toml of some other folder is not ours to read.
        stored = None if self._home.is_another_folder() else self._home.config
        self._overrides = {"timezone": timezone, "languages": languages}
        self._config = config.load(stored, **self._overrides)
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

        return LLL(self._log, self._config, self._before_writing, self._masker)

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
        """Return the lines that answer a question: by time, then words, then meaning.

        :param query: A time, some words or both, such as "budget last week".
        :param limit: The most lines to return, or None for all.
        :param now: The moment from which times such as "yesterday" are counted.
        :param semantic: Whether to search by meaning: "auto", "always" or "off".
        :param offset: How many results to skip.
        :param actor: Only lines by this speaker.
        :param role: Only "user", "assistant" or "system" lines.
        :param type: Only "text" (speech), "action" (tool calls and results) or "meta" lines.
        :param session: Only this conversation, by its id or the start of it.
        :param project: Only this project, by its folder or its name.
        :param source: Only conversations from this format, such as "claude-code".
        :param since: Only lines from this datetime, date or time phrase on.
        :param until: Only lines up to this one. A day is included, and an instant is not.
        :param asked_in: The folder of a conversation in progress, whose lines are left out.
        """
        from lossless.recall import answer
        from lossless.recall.question import Question, moment_of_asking
        from lossless.recall.scope.filters import Filters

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
        semantic: str = "auto",
        asked_in: StrPath | None = None,
        **filters: Any,
    ) -> Sessions:
        """Return conversations: the latest first or, with words, the best first.

        :param query: A time, some words or both.
        :param limit: The most conversations to return, or None for all.
        :param offset: How many results to skip.
        :param now: The moment from which times such as "yesterday" are counted.
        :param semantic: Whether to search by meaning too, as for `recall`.
        :param asked_in: The folder of a conversation in progress, whose lines are left out.
        :param filters: Any of the filters that `recall` takes, from `actor` to `until`.
        """
        from lossless.browse import session_search
        from lossless.recall.question import Question, moment_of_asking
        from lossless.recall.scope.filters import Filters

        asked = Question(query, moment_of_asking(now), Filters.of(filters), limit, offset, semantic)
        question = asked._replace(asker=self._asker(asked_in)).checked()
        index, config, spec = self._index, self._config, self._model
        return self._read(lambda db: session_search.find(db, index, config, spec, question))

    def sessions_of(self, lines: Iterable[Line | Hit]) -> dict[str, Session]:
        """Return the conversations of these lines, by their `session`.

        :param lines: Lines or hits, as `recall`, `lines` and `show` return them.
        """
        from lossless.browse.sessions import describe

        names = {line.session for line in lines}
        found = self._read(lambda db: describe(db, names))
        return {name: found[well_formed(name)] for name in names if well_formed(name) in found}

    def lines(self, *, now: datetime | None = None, **filters: Any) -> Lines:
        """Return every record that passes the filters, streamed in order of time.

        :param now: The moment from which times such as "yesterday" are counted.
        :param filters: Any of the filters that `recall` takes, from `actor` to `until`.
        """
        from lossless.browse.in_order import Lines
        from lossless.recall.question import moment_of_asking
        from lossless.recall.scope.filters import Filters, compile_filters
        from lossless.recall.scope.sql import Scope

        checked, now = Filters.of(filters), moment_of_asking(now)
        scope, notes = self._read(
            lambda db: compile_filters(db, checked, now, self._config, Scope())
        )
        return Lines(self._index, scope, checked.type, self.zone, notes)

    def mentions(
        self, since: datetime | date | str, until: datetime | date | str, *, limit: int = 50
    ) -> list[Hit]:
        """Return lines from other times that mention this one, each with its `about`.

        :param since: The start of the time, as a datetime, a date or a time phrase.
        :param until: Its end.
        :param limit: The most lines to return.
        """
        from lossless.browse import mentioned
        from lossless.recall.question import moment_of_asking
        from lossless.recall.scope.filters import end_of, start_of

        now = moment_of_asking(None)
        start, end = start_of(since, now, self._config), end_of(until, now, self._config)
        return self._read(lambda db: mentioned.hits(db, start, end, limit))

    def for_model(
        self,
        project: StrPath | None = None,
        *,
        session: str | None = None,
        started_in: StrPath | None = None,
    ) -> ModelView:
        """Return the memory as a model may read it: scoped, and with secrets masked.

        :param project: The folder or the name of the project in which the model is asked.
        :param session: The id of the conversation in progress.
        :param started_in: A server's working folder, which is used if it turns out to be a project.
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
        """Return what to remind a model of before it answers.

        :param prompt: What the person is about to send.
        :param session: The conversation in progress, whose last turns inform the search.
        :param project: Its folder or name. Others stay out unless `recall_on_prompt` is "all".
        :param now: When the prompt is sent.
        """
        from lossless.live.conversation import LiveConversation
        from lossless.live.sight import Sight
        from lossless.recall.question import moment_of_asking

        if not isinstance(prompt, str):
            raise BadInput(f"The prompt must be text, not {prompt!r:.80}.")
        conversation = LiveConversation(
            self._log,
            self._config,
            kind="program",
            session=session,
            project=projects.named(project) if project else None,
            sight=Sight(),
            now=moment_of_asking(now),
            model=self._model,
            read=self._read,
        )
        return conversation.on_prompt(prompt)

    def opening(self, project: StrPath | None = None) -> Context:
        """Return what the hook or the proxy tells a model as a new conversation starts.

        :param project: A folder, for a coding assistant. A name, or none, is for a chat.
        """
        from lossless.live.conversation import LiveConversation
        from lossless.live.sight import Sight

        name = projects.named(project) if project else None
        is_for_code = projects.is_path(name or "")
        conversation = LiveConversation(
            self._log,
            self._config,
            kind="coding" if is_for_code else "chat",
            session=None,
            project=name,
            sight=Sight(),
            read=self._read,
        )
        if is_for_code:
            return conversation.on_start(is_new=True)
        return conversation.on_prompt("", is_typed=False, opens=True)

    def projects(self) -> dict[str | None, int]:
        """Return how many conversations each project has, the latest first. None is no project."""
        query = (
            "select nullif(project, ''), count(*) from sessions where speech"
            " group by 1 order by max(last_ts) desc"
        )
        return self._read(lambda db: dict(db.execute(query)))

    def show(self, id: int, around: int = 0, *, actions: bool = False) -> list[Line]:
        """Return a record, with its neighbours in its conversation.

        :param id: The record's id.
        :param around: How many lines to add on each side.
        :param actions: Also return the tool calls and results between those lines.
        """
        from lossless.browse import in_order

        if not 0 <= around < 1 << 62:
            raise BadInput(f"around must be 0 or more, not {around}.")
        lines = self._read(lambda db: in_order.around(db, id, around, actions=actions))
        # The index leaves out a record that a later one corrects, but its id holds.
        return lines or [Line(id, *self._log.by_id([id])[id])]

    def calls_of(self, lines: Iterable[Line | Hit]) -> dict[int, Call]:
        """Return, by each line's id, the call that it is or is a result of.

        :param lines: Lines or hits. Those that belong to no call are left out.
        """
        from lossless.index import call_tables

        ids = [line.id for line in lines]
        return self._read(lambda db: call_tables.load(db, ids))

    def quoted_in(self, lines: Iterable[Line]) -> dict[int, list[Line]]:
        """Return, by each line's id, the earlier lines that it gave a model.

        :param lines: Any lines. Those that quote nothing are left out.
        """
        from lossless.log.quotations import cited_in, is_the_time_of
        from lossless.recall.scope.sql import fetch

        cited = {line.id: cited_in(Record(*line[1:8])) for line in lines}
        found = self._read(lambda db: fetch(db, {i for ids in cited.values() for i in ids}))
        # In a line that came from another home, the id alone would mean some other line.
        quoted = {
            line: [found[i] for i in ids if i in found and is_the_time_of(found[i].ts, ids[i])]
            for line, ids in cited.items()
        }
        return {i: earlier for i, earlier in quoted.items() if earlier}

    def export(
        self,
        format: str = "markdown",
        *,
        actions: bool = False,
        exact: bool = False,
        **filters: Any,
    ) -> Export:
        """Yield a file of the speech that passes the filters, in pieces.

        Raises BadInput if a filter matches nothing, so that no empty file passes for an export.

        :param format: "markdown", "html" or "jsonl".
        :param actions: Include tool calls and their results.
        :param exact: Mask no secrets, and include what `exclude` names. JSON Lines always does.
        :param filters: Any of the filters that `recall` takes, from `actor` to `until`.
        """
        from lossless.browse.export import Export
        from lossless.recall.question import moment_of_asking
        from lossless.recall.scope.filters import Filters

        now = moment_of_asking(filters.pop("now", None))
        asked = format, Filters.of(filters), now
        self._finish_forgetting()
        return Export(self._index, self._config, *asked, actions=actions, exact=exact)

    def digest(self, when: str = "", *, now: datetime | None = None, **filters: Any) -> Digest:
        """Return what was asked, done and left undone in a time, by project and session.

        :param when: A time such as "yesterday". Default: the last day with any speech, unless
            the filters name a time or a session.
        :param now: The moment from which times such as "yesterday" are counted.
        :param filters: Any of the filters that `recall` takes, from `actor` to `until`.
        """
        from lossless.browse import digest
        from lossless.recall.question import Question, moment_of_asking
        from lossless.recall.scope.filters import Filters

        question = Question(when, moment_of_asking(now), Filters.of(filters)).checked()
        markers, masker = self.lll.list(all=True), self._masker()
        return self._read(lambda db: digest.make(db, question, self._config, markers, masker))

    def changes(
        self, path: StrPath | None = None, *, now: datetime | None = None, **filters: Any
    ) -> list[Change]:
        """Return each change to a file, in any worktree, with its prompt and its diff.

        Raises AmbiguousPath, with the `choices`, if several files end in `path`.

        :param path: A path or the end of one. Default: every file.
        :param now: The moment from which times such as "yesterday" are counted.
        :param filters: Any of the filters that `recall` takes, from `actor` to `until`.
        """
        from lossless.browse import file_history

        name = None if path is None else os.fspath(path)
        return self._read(lambda db: file_history.changes(db, self._scope(db, now, filters), name))

    def file_at(
        self,
        path: StrPath,
        when: datetime | date | str | None = None,
        *,
        before: int | None = None,
        after: int | None = None,
        now: datetime | None = None,
        project: StrPath | None = None,
    ) -> FileText:
        """Return the last text of a file that is certain, up to a time or a change.

        Its `since` is empty unless something may have changed it after that. Raises LosslessError
        if no text is certain.

        :param path: A path or the end of one.
        :param when: A datetime, a date or a time phrase. The text is that at its end.
        :param before: In place of `when`, the id of a change.
        :param after: Likewise.
        :param now: The moment from which times such as "yesterday" are counted.
        :param project: Only look in this project.
        """
        from lossless.browse import file_history, touches
        from lossless.recall.question import moment_of_asking
        from lossless.recall.scope.filters import end_of

        if [when, before, after].count(None) != 2:
            raise BadInput("Give one of these: a time, a change to stop before, or one to follow.")

        def read(db: Connection) -> FileText:
            scope = self._scope(db, now, {"project": project})
            found, copy = touches.of_file(db, scope, os.fspath(path))
            if when is None:
                return file_history.text_beside(
                    db, found, before or after or 0, is_after=not before
                )
            end = end_of(when, moment_of_asking(now), self._config)
            return file_history.text_at(db, found, copy, end)

        return self._read(read)

    def repeats(self, *, now: datetime | None = None, **filters: Any) -> Repeats:
        """Return the errors that recur, and what the person keeps saying.

        :param now: The moment from which times such as "last month" are counted.
        :param filters: Any of the filters that `recall` takes, from `actor` to `until`.
        """
        from lossless.repeats import repeat_list

        masker, model = self._masker(), self._model
        return self._read(
            lambda db: repeat_list.make(db, self._scope(db, now, filters), model, masker)
        )

    def retries(self, session: str) -> dict[int, int | None]:
        """Return, by the id of each failed command, its next call that worked, or None.

        :param session: The conversation's id.
        """
        from lossless.browse import retries

        found = self._read(lambda db: retries.failures(db, [session], FIRST_TS, LAST_TS))
        return {each.id: each.worked_at for each in found}

    def secrets(self, *, progress: Callable[[int, int], None] | None = None) -> Secrets:
        """Return the keys and passwords in the log and the markers.

        :param progress: Called with (bytes read, total bytes).
        """
        from lossless.health.secrets import Secrets
        from lossless.lll.markers import Markers

        found = self._read(lambda db: Secrets(db, Markers(self._home)))
        if progress:
            size = self._home.size_of(DAYS)
            progress(size, size)
        return found

    def pins(self, project: StrPath | None = None) -> list[Line]:
        """Return the pinned lines, in order of time.

        :param project: Only this project's, by its folder or its name.
        """
        from lossless.browse import pinned

        return self._read(lambda db: pinned.lines(db, self._scope(db, None, {"project": project})))

    def database(self) -> Path:
        """Bring the index up to date, and return its path for a SQLite client to read."""
        self._read(lambda db: None)
        return self._home.database

    def add_sql_functions(
        self,
        connection: Any,
        *,
        time_limit: float | None = None,
        on_error: Callable[[str], None] | None = None,
    ) -> None:
        """Add recall() and the other SQL functions to a connection.

        :param connection: A SQLite connection.
        :param time_limit: The seconds that its statements may take. The limit starts again
            after a function has loaded the model or rebuilt the index.
        :param on_error: Called with the reason why a function fails, which SQLite drops.
            Default: it is logged.
        """
        import logging

        from lossless.browse import sql_functions

        searchable = sql_functions.Searchable(self.recall, self.zone)
        on_error = on_error or logging.getLogger("lossless").error
        sql_functions.register(connection, searchable, time_limit, on_error)

    def search_condition(self, words: str) -> tuple[str, dict[str, str]]:
        """Return an SQL condition on `records`, and its parameters.

        :param words: The words that a row must all contain.
        """
        from lossless.recall.every_word import condition

        return self._read(lambda db: condition(db, words, self._config))

    def status(self) -> dict[str, Any]:
        """Return counts, span, sizes, freshness, vector coverage and recent failures."""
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
        """Add what the log lacks, and return a report. Bad input is reported, not raised.

        :param paths: Files and folders, or "-" for standard input.
        :param notes: Also import Markdown and text files, as notes.
        :param encoding: That of files with no byte order mark, such as "cp932". Default: UTF-8.
        :param progress: Called with (bytes read, total bytes).
        """
        from lossless.importers.importer import Importer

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

        :param text: What was said.
        :param role: "user", "assistant" or "system".
        :param session: The conversation's id. Default: one for each day and project.
        :param actor: The speaker's name. Default: the role's name in config.toml.
        :param type: "text", "action" or "meta".
        :param model: The model that said it.
        :param ts: When it was said. Default: now.
        :param project: A folder, or a name such as a character's. A session has only one.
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

    def pin(self, id: int) -> Line:
        """Have a line given to its project's model in every conversation, and return the line.

        :param id: The line's id.
        """
        return self._set_pinned(id, is_pinned=True)

    def unpin(self, id: int) -> Line:
        """Take the pin off a line, and return the line.

        :param id: The line's id.
        """
        return self._set_pinned(id, is_pinned=False)

    def move(
        self,
        to: StrPath | None,
        *,
        confirm: Callable[[list[Session]], bool] | None = None,
        **filters: Any,
    ) -> list[Session]:
        """Give conversations to another project, and return them as they were.

        :param to: A folder or a name. "" is no project, and None is where each began.
        :param confirm: Called with the conversations. Nothing changes unless it returns true.
        :param filters: One or more of the filters that `recall` takes, from `actor` to `until`.
        """
        from lossless.browse import moving

        if not any(filters.values()):
            raise BadInput("Say which conversations to move, by a project, a source or a session.")
        project = None if to is None else projects.named(to)
        if self._config.excludes_project(projects.Location(project)):
            raise BadInput(f'`exclude` covers "{project}", so nothing was moved there.')
        found = self.sessions(limit=None, **filters)
        if not found.sessions:
            raise BadInput(" ".join(found.notes))
        if confirm and not confirm(found.sessions):
            return []
        self._before_writing()
        moving.move(self._log, found.sessions, project)
        self.index()
        return found.sessions

    def forget(
        self,
        ids: Iterable[int] = (),
        *,
        session: str | None = None,
        project: StrPath | None = None,
        text: str | Sequence[str] | None = None,
        confirm: Callable[[ForgetPlan], bool] | None = None,
    ) -> ForgetReport:
        """Delete records permanently, or take texts out of them, and return a report.

        :param ids: Records to delete.
        :param session: A conversation to delete, by its id or its `short_id`.
        :param project: A project whose conversations to delete.
        :param text: One or more strings to take out of every record: a short one as a whole word.
        :param confirm: Called with the plan. Nothing changes unless it returns true.
        """
        from lossless.forgetting import composing, steps

        self._save_pending()
        composed = composing.compose(self._index, ids, session, project, text)
        return steps.forget(self._index, composed, confirm)

    def forget_likewise(
        self, report: ImportReport, *, confirm: Callable[[ForgetPlan], bool] | None = None
    ) -> ForgetReport:
        """Forget here what an imported home has forgotten, and return a report.

        :param report: What `import_paths` returned for that home.
        :param confirm: Called with the plan. Nothing changes unless it returns true.
        """
        from lossless.forgetting import composing, steps

        texts = report.strings_taken_out()
        composed = composing.as_in_another_home(self._log, report.forgotten_there, texts)
        return steps.forget(self._index, composed, confirm)

    # Upkeep

    def index(self, rebuild: bool = False) -> IndexReport:
        """Update the index of words and time, and return a report. No model is loaded.

        :param rebuild: Build it again from the whole log.
        """
        self._home.create()
        self._finish_forgetting(must=True)
        return self._index.update(rebuild=rebuild)

    def embed(self, *, progress: Callable[[int, int], None] | None = None) -> EmbedReport:
        """Embed the passages that lack vectors, and return a report. May download the model.

        :param progress: Called with (lines done, total lines).
        """
        from lossless.meaning.embedding import embed

        self._before_writing()
        self.fetch_model()
        return embed(self._index, self._model, progress)

    def has_model(self) -> bool:
        """Return whether the embedding model can be used with no download."""
        from lossless.meaning import model

        return model.is_on_disk(self._model)

    def model_status(self) -> dict[str, Any]:
        """Return whether the model `is_on_disk` or `can_be_fetched`, and `advice` to show."""
        from lossless.meaning import model

        return model.status(self._model)

    def fetch_model(self, *, progress: Callable[[int, int], None] | None = None) -> None:
        """Download the embedding model, if need be. Raises NoModel if that fails.

        :param progress: Called with (bytes downloaded, total bytes).
        """
        from lossless.meaning import model

        model.fetch(self._model, progress)

    def watch(
        self,
        *,
        once: bool = False,
        interval: float | str | None = None,
        embed: bool = True,
        stop: Event | None = None,
    ) -> Iterator[WatchReport]:
        """Keep importing, indexing and embedding, and yield a report after each pass.

        It downloads no model. Raises Busy if the person runs a watcher on this home already.

        :param once: Stop after one pass.
        :param interval: The seconds between passes, or text such as "10m".
        :param embed: Also make vectors.
        :param stop: An event that ends it when set.
        """
        from threading import Event

        from lossless.watcher.loop import Watcher

        seconds = None if interval is None else config.checked_setting("interval", interval)
        self._home.create()
        watcher = Watcher(
            self._index,
            self._config,
            self._embedder,
            stop or Event(),
            embeds=embed,
            overrides=self._overrides,
        )
        return watcher.passes(seconds, once=once)

    def verify(self, *, repair: bool = False) -> VerifyReport:
        """Check the log, blobs and index against each other, and return a report.

        :param repair: Also mend what can be mended. That never drops a record.
        """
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
        from lossless.meaning.model import ModelSpec

        return ModelSpec.of(self._config, self.home, self._embedder)

    def _read(self, reader: Callable[[Connection], T]) -> T:
        self._finish_forgetting()
        return self._index.read(reader)

    def _scope(self, db: Connection, now: datetime | None, filters: dict[str, Any]) -> Scope:
        """Raises BadInput if a filter matches nothing."""
        from lossless.recall.question import moment_of_asking
        from lossless.recall.scope.filters import Filters, compile_filters
        from lossless.recall.scope.sql import Scope

        asked = Filters.of(filters), moment_of_asking(now)
        scope, notes = compile_filters(db, *asked, self._config, Scope())
        if notes and scope.sessions == ():
            raise BadInput(" ".join(notes))
        return scope

    def _set_pinned(self, line: int, *, is_pinned: bool) -> Line:
        from lossless.lll import pinning

        (found,) = self.show(line)
        self._before_writing()
        pinning.set_pinned(self._log, line, is_pinned=is_pinned)
        self.index()  # from which the hook reads the pins, without waiting
        return found

    def _masker(self) -> Masker:
        from lossless.index.known_secrets import masker_for

        return masker_for(self._log)

    def _asker(self, folder: StrPath | None) -> Asker:
        from lossless.live import in_progress
        from lossless.recall.question import Asker

        state = {} if folder is None else in_progress.in_progress(self._home, os.fspath(folder))
        return Asker(state.get("session"), state.get("prompt"))

    def _save_pending(self) -> None:
        """Save the turns that wait, so that a `forget` can find and show them like any other."""
        from lossless.pending import unsaved_turns

        with suppress(LosslessError, OSError):  # they are then erased where they lie
            unsaved_turns.save_all(self._log, self._config)

    def _before_writing(self) -> None:
        self._home.create()
        self._finish_forgetting()

    def _finish_forgetting(self, *, must: bool = False) -> None:
        """Unless it `must` succeed, a failure is a warning: it is no reason to lose new lines."""
        if not self._home.is_forgetting:
            return
        import logging

        from lossless.forgetting.steps import finish

        try:
            finish(self._log, self._index)
        except (LosslessError, OSError) as error:
            message = f"An earlier `forget` is not complete. {error}"
            if must:
                raise LosslessError(message) from error
            logging.getLogger("lossless").warning(message)
