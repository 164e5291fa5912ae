"""What the hook does at an event: it saves new lines, and passes the event to the conversation."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

from lossless import config as settings
from lossless.config import Config
from lossless.display import visible
from lossless.errors import BadInput, Busy
from lossless.following import connections
from lossless.following.connections import Connection
from lossless.importers import cursors
from lossless.live.conversation import LiveConversation
from lossless.live.hook_event import HookEvent
from lossless.live.in_progress import LiveSession
from lossless.live.sight import Context, Sight
from lossless.lll.commands import Command, command_in
from lossless.lll.prompts import marker_in, prompt_digest
from lossless.log.claims import Claims
from lossless.log.days import Log
from lossless.pending import waiting_markers
from lossless.store import failures, state
from lossless.store.files import remove
from lossless.store.home import Home
from lossless.store.record import now_ts, split_id

if TYPE_CHECKING:
    from lossless.meaning.model import ModelSpec

_LOCK_SECONDS = 0.25
_LAST_STEP_SECONDS = 0.1
# For a backlog. What is left over is saved at the next event.
_SAVE_SECONDS_IN_A_HURRY = 0.5
_SAVE_SECONDS = 20
# About a twentieth of a second's work, and a second's. More is left to the watcher.
_INDEX_BYTES_IN_A_HURRY = 400_000
_INDEX_BYTES = 8_000_000


class Hook:
    """One event. In the hook's own process, a step that fails is recorded and the rest go on.

    The watcher gives a `deadline`, at which the hook stops waiting for it. There any failure or
    delay is raised, and the hook then does all of it by itself.
    """

    def __init__(self, home: Home, event: HookEvent, deadline: float | None = None) -> None:
        self._home = home
        self._event = event
        self._deadline = deadline
        self._is_in_the_watcher = deadline is not None
        self._is_hurried = event.is_hurried or event.is_cut_short or self._is_in_the_watcher
        self._log = Log(home, _LOCK_SECONDS)
        self._model_prompts: set[str] = set()
        self._why_unsaved: str | None = None
        self._has_failed = False
        self._compacted = ""
        self._outcome = ""  # of a command in the prompt

    def run(self) -> dict[str, Any]:
        """Return the hook's output: context for the model, and a message for the person."""
        output: dict[str, Any] = {}
        connection = self._note_connection()
        config = None
        with self._step(saves=True):
            config = settings.load(self._home.config)
        if config is None:
            # Without `exclude`, nothing may be saved or told. A later hook catches up.
            with self._step():
                self._postpone_marker()
        else:
            output = self._save_and_tell(config, connection)
        message = self._event.output is None and self._message_for_the_person()
        if config and not message and self._event.name == "SessionStart":
            with self._step():
                message = self._notice_of_a_missing_model(config)
        if message or self._outcome:
            output["systemMessage"] = " ".join(filter(None, (self._outcome, message or "")))
        return output

    def _save_and_tell(self, config: Config, connection: Connection | None) -> dict[str, Any]:
        event, told = self._event, Context()
        is_excluded = config.excludes_any(event.places)
        if event.is_hurried:
            self._keep_index_current(config)  # before saving lines that the model has anyway
        if event.output is None:
            self._save(config, connection, own_transcript=not is_excluded)
        if not (is_excluded or event.is_a_subagents):
            told = self._converse(config)
        if event.name in ("Stop", "SessionEnd"):
            self._keep_index_current(config)
        self._start_a_watcher(config)
        return event.reply(told.text) if told.text else {}

    @contextmanager
    def _step(self, *, saves: bool = False) -> Iterator[None]:
        if self._deadline is not None:
            # Nothing may be noted as told that the hook has not waited for.
            if self._why_unsaved or time.time() > self._deadline - _LAST_STEP_SECONDS:
                raise TimeoutError
            yield
            return
        # A failure to save must not cost the model its topic, nor the other way round.
        try:
            yield
        except Exception as error:
            self._record_failure(failures.describe(error))
            if saves:
                self._why_unsaved, self._has_failed = failures.describe(error), True

    def _record_failure(self, message: str) -> None:
        failures.record(self._home, f"hook {self._event.own_name}", message)

    # Saving

    def _note_connection(self) -> Connection | None:
        """Save the assistant's connection. Return a new one if it could not be written."""
        connection = None
        with self._step():
            if self._event.transcript:
                connection = connections.shown_by(
                    self._home, self._event.assistant, self._event.transcript
                )
            if connection:
                connections.save(self._home, connection)
            return None
        return connection

    def _save(self, config: Config, connection: Connection | None, *, own_transcript: bool) -> None:
        from lossless.following.catch_up import CatchUp  # which an event after a command spares

        transcript = self._event.transcript if own_transcript else None
        is_over = self._event.name == "SessionEnd"
        seconds = _SAVE_SECONDS_IN_A_HURRY if self._is_hurried else _SAVE_SECONDS
        catch_up = CatchUp(self._log, config, time.monotonic() + seconds)
        with self._step():
            self._finish_forgetting()
        with self._step(saves=True):
            if transcript:
                catch_up.save_session(transcript, is_over=is_over)
            if not self._is_in_the_watcher:  # which looks at the other transcripts by itself
                catch_up.save_the_rest(thorough=is_over, unsaved=connection)
                if is_over:
                    cursors.drop_useless(self._log, check_log=False)
            if catch_up.has_backlog:
                self._why_unsaved = "There is a backlog."
        self._model_prompts |= catch_up.model_prompts
        self._compacted = catch_up.compacted
        for problem in catch_up.report.problems[:1]:
            kept = f" It was kept in {self._home.rejected}." if problem.line else ""
            self._record_failure(f"{problem}{kept}")
        with self._step():
            is_expected = self._event.name in ("Stop", "PreCompact")
            if transcript and is_expected and not transcript.exists():
                raise BadInput(f"The transcript {transcript} does not exist, so nothing was saved.")

    def _finish_forgetting(self) -> None:
        if self._home.is_forgetting:
            from lossless.forgetting.steps import finish
            from lossless.index.store import Index

            finish(self._log, None if self._is_hurried else Index(self._log, None))

    def _keep_index_current(self, config: Config) -> None:
        from lossless.index.store import Index

        most = _INDEX_BYTES_IN_A_HURRY if self._is_hurried else _INDEX_BYTES
        with suppress(Exception):  # the next command that reads the index says what is wrong
            Index(self._log, config, lock_wait=0).update_if_behind_by(most)

    def _start_a_watcher(self, config: Config) -> None:
        is_wanted = config.background and os.environ.get("LOSSLESS_BACKGROUND") != "false"
        # It would inherit whatever keeps this process from saving.
        can_start = not (self._is_in_the_watcher or self._has_failed)
        if is_wanted and can_start and self._event.name != "SessionEnd":
            from lossless.watcher import launching

            with self._step():
                launching.start_unless_running(self._home)

    def _message_for_the_person(self) -> str | None:
        """Return what is wrong, once for each stretch in which something is unsaved."""
        told = self._home.path(state.TOLD_OF_UNSAVED)
        if self._why_unsaved is None:
            with suppress(OSError):
                remove(told)
            return None
        # Nothing is shown at a session's end, nor from a subagent.
        if told.exists() or self._event.name == "SessionEnd" or self._event.is_a_subagents:
            return None
        with suppress(OSError):
            # Empty, so that a full disk allows it.
            self._home.path_to_write(state.TOLD_OF_UNSAVED).touch(0o600)
        return visible(
            f"Lossless has not saved everything yet. {self._why_unsaved} "
            "It tries again at each turn, and `lossless status` shows what is waiting."
        )

    def _notice_of_a_missing_model(self, config: Config) -> str | None:
        """Return, once, what to run if the home has had search by meaning and now lacks it."""
        told = self._home.path(state.TOLD_OF_THE_MODEL)
        if told.exists() or not self._home.files(state.VECTORS):
            return None
        from lossless.meaning import model

        advice = model.status(model.ModelSpec.of(config, self._home.root))["advice"]
        if not advice:
            return None
        told.touch(0o600)
        return f"Lossless now recalls by words alone. {advice}"

    # Telling

    def _converse(self, config: Config) -> Context:
        event, told = self._event, Context()
        self._model_prompts.update(self._session.state.get("scheduled", ()))
        with self._step():
            waiting_markers.set_all(self._log, config, self._model_prompts)
        conversation = LiveConversation(
            self._log,
            config,
            kind="coding",
            session=event.session,
            project=event.cwd,
            sight=self._sight(config),
            model=self._loaded_model(config),
            guard=self._step,
        )
        if event.is_a_prompt:
            is_typed = not (
                event.is_a_machines or prompt_digest(event.prompt) in self._model_prompts
            )
            if is_typed:
                forget = partial(self._forget_the_last_exchange, config)
                self._outcome = conversation.obey(event.prompt, event.places, forget)
            told = conversation.on_prompt(event.prompt, is_typed=is_typed, outcome=self._outcome)
        elif event.name == "SessionStart":
            told = conversation.on_start(is_new=not event.continues)
        elif event.output:
            told = conversation.on_failure(event.output)
        with self._step():
            self._note_session(conversation.sight)
        return told

    def _forget_the_last_exchange(self, config: Config) -> int:
        from lossless.forgetting import last_exchange
        from lossless.index.store import Index

        if self._why_unsaved:  # the log's last exchange may be an earlier one
            raise Busy(f"Nothing was forgotten, since not all is saved yet. {self._why_unsaved}")
        return last_exchange.forget_the_latest(Index(Log(self._home), config), self._event.session)

    @cached_property
    def _session(self) -> LiveSession:
        return LiveSession(self._home, self._event.session)

    def _sight(self, config: Config) -> Sight:
        transcript = self._event.transcript

        @cache
        def claims() -> Claims:
            if transcript and transcript.is_file():
                return cursors.Cursor(self._log, config, transcript).bookmark().claims
            return Claims()

        sight = Sight.from_json(self._session.state)
        sight.holds = lambda line: claims().has(*split_id(line))
        # Gemini sends no event for a compaction, and only its transcript shows one.
        sight.note_compaction(now_ts() if self._event.follows_a_compaction else self._compacted)
        return sight

    def _loaded_model(self, config: Config) -> "ModelSpec | None":
        if not self._is_in_the_watcher:
            return None  # loading one would take seconds
        from lossless.meaning import model

        spec = model.ModelSpec.of(config, self._home.root)
        return spec if model.is_loaded(spec) else None

    def _postpone_marker(self) -> None:
        event = self._event
        is_scheduled = prompt_digest(event.prompt) in self._session.state.get("scheduled", ())
        is_typed = event.is_a_prompt and not (
            event.is_a_subagents or event.is_a_machines or is_scheduled
        )
        if is_typed and (marker_in(event.prompt) or command_in(event.prompt) is Command.PIN):
            waiting_markers.add(self._log, event.prompt, event.session, event.places)

    def _is_on_the_record(self) -> bool:
        from lossless.importers.off_the_record import OffTheRecord

        command = command_in(self._event.prompt)
        is_off = OffTheRecord(self._log).is_off_for_good(self._event.session)
        return not (is_off or (command and command.is_off_the_record))

    def _note_session(self, sight: Sight) -> None:
        event, known = self._event, self._session.state
        if event.name == "SessionEnd":
            self._session.end()
            return
        known |= sight.to_json()
        if event.is_hurried:
            known |= {"at": time.time(), "cwd": event.cwd}
        if event.name in ("UserPromptSubmit", "Stop"):
            known["prompt"] = (
                event.prompt if event.is_a_prompt and self._is_on_the_record() else None
            )
        scheduled = set(map(prompt_digest, event.scheduled))
        known["scheduled"] = sorted(scheduled.union(known.get("scheduled", ())))
        self._session.save()
