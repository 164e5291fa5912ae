"""A hook's event: saving the transcript's new lines, and telling the model where things stand."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from lossless import config as settings
from lossless.assistants.event import HookEvent, is_to_be_ignored
from lossless.config import Config
from lossless.display import visible
from lossless.errors import BadInput, LosslessError
from lossless.following import connections
from lossless.following.catch_up import CatchUp
from lossless.following.connections import Connection
from lossless.importers import cursors
from lossless.live import context
from lossless.live.in_progress import LiveSession
from lossless.lll.markers import Markers, marker_in, prompt_digest
from lossless.log.days import Log
from lossless.pending import waiting_markers
from lossless.store import failures, state
from lossless.store.files import remove
from lossless.store.home import Home, locate
from lossless.watcher import client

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


def handle_here(arguments: list[str], content: bytes, *, has_asked: bool) -> bytes:
    """Return the hook's output, from the hook's own process. Nothing is raised."""
    home, payload = None, {}
    try:
        home = Home(locate(_home_argument(arguments)))
        try:
            payload = _parsed(content)
            if is_to_be_ignored(payload) or ("--plugin" in arguments and _is_set_up_too(payload)):
                return b""
        except Exception:
            home.create()  # in which to record a failure
            raise
        answer = None if has_asked else client.ask(str(home.root), "hook", content)
        if answer is not None:
            return answer
        home.create()
        output = _Hook(home, HookEvent.of(payload)).run()
    except Exception as error:
        output = {}
        if payload.get("hook_event_name") == "SessionStart":
            # There may be no home in which to note that this was said.
            output["systemMessage"] = visible(f"Lossless cannot save. {_described(error)}")
        with suppress(Exception):
            print(f"lossless hook: {_described(error)}", file=sys.stderr)
        if home:
            failures.record(home, "hook", _described(error))
    return _encoded(output)


def handle_for_a_hook(home: Home, content: bytes, deadline: float) -> bytes | None:
    """Return the hook's output, from the watcher. None or an error leaves it to the hook."""
    payload = _parsed(content)
    if is_to_be_ignored(payload):
        return b""
    event, paths = HookEvent.of(payload), (payload.get("transcript_path"), payload.get("cwd"))
    # A marker must be set once, and a hook that gave up waiting would set it again.
    if marker_in(event.prompt) or not all(map(os.path.isabs, filter(None, paths))):
        return None
    if not home.exists() or home.is_forgetting or home.path(state.TOLD_OF_UNSAVED).exists():
        return None
    return _encoded(_WatchersHook(home, event, deadline).run())


def _encoded(output: dict[str, Any]) -> bytes:
    return f"{json.dumps(output)}\n".encode() if output else b""


def _parsed(content: bytes) -> dict[str, Any]:
    payload = json.loads(content.decode("utf-8-sig", "surrogateescape"))
    if not isinstance(payload, dict):
        raise BadInput("The hook's input is not a JSON object.")
    return payload


def _is_set_up_too(payload: dict[str, Any]) -> bool:
    # If the assistant's own settings run the hook, the plugin's copy would say it all again.
    from lossless.assistants.adapters import ADAPTERS, has_our_hook

    try:
        return has_our_hook(ADAPTERS["codex" if HookEvent.of(payload).is_codexs else "claude-code"])
    except LosslessError:
        return False


def _home_argument(arguments: list[str]) -> str | None:
    for at, word in enumerate(arguments):
        if word.startswith("--home="):
            return word.removeprefix("--home=")
        if word == "--home":
            # An unset variable leaves `--home hook`, where "hook" is the command.
            others = arguments[:at] + arguments[at + 2 :]
            if at + 1 == len(arguments) or "hook" not in others:
                raise BadInput(
                    "--home needs a folder. Run `lossless setup` for this assistant again."
                )
            return arguments[at + 1]
    return None


def _described(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"The hook's input is not JSON: {error}."
    return str(error) if isinstance(error, LosslessError) else f"{type(error).__name__}: {error}"


class _Hook:
    def __init__(self, home: Home, event: HookEvent) -> None:
        self._home = home
        self._event = event
        self._log = Log(home, _LOCK_SECONDS)
        self._markers = Markers(home, _LOCK_SECONDS)
        self._model_prompts: set[str] = set()
        self._why_unsaved: str | None = None
        self._has_failed = False
        self._compacted = ""
        self._is_hurried = event.is_hurried or event.is_cut_short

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
            is_excluded = config.excludes_any(self._event.places)
            converses = not (is_excluded or self._event.is_a_subagents)
            if self._event.is_hurried:
                self._keep_index_current(config)  # before saving lines that the model has anyway
            if self._event.output is None:
                self._save(config, connection, own_transcript=not is_excluded)
            if converses:
                output = self._converse(config)
            if self._event.name in ("Stop", "SessionEnd"):
                self._keep_index_current(config)
            self._start_a_watcher(config)
        message = self._event.output is None and self._message_for_the_person()
        if message:
            output["systemMessage"] = message
        return output

    def _keep_index_current(self, config: Config) -> None:
        if config.recall_on_prompt != "off":
            from lossless.index.store import Index

            most = _INDEX_BYTES_IN_A_HURRY if self._is_hurried else _INDEX_BYTES
            with suppress(Exception):  # the next command that reads the index says what is wrong
                Index(self._log, config, lock_wait=0).update_if_behind_by(most)

    def _start_a_watcher(self, config: Config) -> None:
        is_wanted = config.background and os.environ.get("LOSSLESS_BACKGROUND") != "false"
        # It would inherit whatever keeps this process from saving.
        if is_wanted and self._event.name != "SessionEnd" and not self._has_failed:
            from lossless.watcher import launching

            with self._step():
                launching.start_unless_running(self._home)

    def _model(self, config: Config) -> "ModelSpec | None":
        # Loading one would take seconds.
        return None

    @contextmanager
    def _step(self, *, saves: bool = False) -> Iterator[None]:
        # A failure to save must not cost the model its topic, nor the other way round.
        try:
            yield
        except Exception as error:
            failures.record(self._home, f"hook {self._event.own_name}", _described(error))
            if saves:
                self._why_unsaved, self._has_failed = _described(error), True

    def _note_connection(self) -> Connection | None:
        """Save the assistant's connection. Return a new one if it could not be written."""
        connection = None
        with self._step():
            connection = self._event.transcript and connections.shown_by(
                self._home, self._event.transcript
            )
            if connection:
                connections.save(self._home, connection)
            return None
        return connection

    def _save(self, config: Config, connection: Connection | None, *, own_transcript: bool) -> None:
        seconds = _SAVE_SECONDS_IN_A_HURRY if self._is_hurried else _SAVE_SECONDS
        catch_up = CatchUp(self._log, config, time.monotonic() + seconds)
        with self._step():
            self._finish_forgetting(with_index=not self._is_hurried)
        with self._step(saves=True):
            if self._event.transcript and own_transcript:
                catch_up.save_session(
                    self._event.transcript, is_over=self._event.name == "SessionEnd"
                )
            self._save_the_rest(catch_up, connection)
            if catch_up.has_backlog:
                self._why_unsaved = "There is a backlog."
        self._model_prompts |= catch_up.model_prompts
        self._compacted = catch_up.compacted
        for problem in catch_up.report.problems[:1]:
            kept = f" It was kept in {self._home.rejected}." if problem.line else ""
            failures.record(self._home, f"hook {self._event.own_name}", f"{problem}{kept}")
        with self._step():
            expected = (
                self._event.transcript if self._event.name in ("Stop", "PreCompact") else None
            )
            if expected and own_transcript and not expected.exists():
                raise BadInput(f"The transcript {expected} does not exist, so nothing was saved.")

    def _save_the_rest(self, catch_up: CatchUp, connection: Connection | None) -> None:
        catch_up.save_the_rest(thorough=self._event.name == "SessionEnd", unsaved=connection)
        if self._event.name == "SessionEnd":
            cursors.drop_useless(self._log, check_log=False)

    def _finish_forgetting(self, *, with_index: bool) -> None:
        if not self._home.is_forgetting:
            return
        from lossless.forgetting.steps import finish
        from lossless.index.store import Index

        finish(self._log, Index(self._log, None) if with_index else None)

    def _converse(self, config: Config) -> dict[str, Any]:
        event, live = self._event, LiveSession(self._home, self._event.session)
        self._model_prompts.update(live.state.get("scheduled", ()))
        with self._step():
            waiting_markers.set_all(self._log, config, self._model_prompts)
        with self._step():
            self._set_marker()
        context.note_compaction(event, live, self._compacted)
        said = []
        if event.is_hurried:
            with self._step():
                said.append(context.where_things_stand(self._log, config, event, live))
        is_the_models = event.is_a_prompt and prompt_digest(event.prompt) in self._model_prompts
        if (event.is_hurried or event.output) and not is_the_models:
            with self._step():
                said.append(context.recalled(self._log, config, event, live, self._model(config)))
        with self._step():
            self._note_session(live)
        added = {
            "hookEventName": event.own_name,
            "additionalContext": "\n".join(filter(None, said)),
        }
        if not any(said):
            return {}
        return added if event.is_copilots else {"hookSpecificOutput": added}

    def _marker_prompt(self) -> str | None:
        """Return the prompt, if it is the person's own and sets a marker."""
        prompt = self._event.prompt
        if not self._event.is_a_prompt or self._event.is_a_subagents:
            return None
        if not marker_in(prompt) or prompt_digest(prompt) in self._model_prompts:
            return None
        return prompt

    def _set_marker(self) -> None:
        marker = marker_in(self._marker_prompt() or "")
        if marker:
            try:
                self._markers.add(*marker)
            except LosslessError:
                self._postpone_marker()
                raise

    def _postpone_marker(self) -> None:
        event = self._event
        self._model_prompts.update(
            LiveSession(self._home, event.session).state.get("scheduled", ())
        )
        prompt = self._marker_prompt()
        if prompt:
            waiting_markers.add(self._log, prompt, event.session, event.places)

    def _note_session(self, live: LiveSession) -> None:
        event, known = self._event, live.state
        if event.name == "SessionEnd":
            return live.end()
        if event.is_hurried:
            known |= {"at": time.time(), "cwd": event.cwd}
        if event.name in ("UserPromptSubmit", "Stop"):
            known["prompt"] = event.prompt if event.is_a_prompt else None
        scheduled = set(map(prompt_digest, event.scheduled))
        known["scheduled"] = sorted(scheduled.union(known.get("scheduled", ())))
        live.save()

    def _message_for_the_person(self) -> str | None:
        # Once for each stretch in which something is unsaved.
        told = self._home.path(state.TOLD_OF_UNSAVED)
        if self._why_unsaved is None:
            with suppress(OSError):
                remove(told)
            return None
        # Nothing is shown at a session's end, nor from a subagent.
        if told.exists() or self._event.name == "SessionEnd" or self._event.is_a_subagents:
            return None
        with suppress(OSError):
            self._home.path_to_write(state.TOLD_OF_UNSAVED).touch(
                0o600
            )  # empty, so a full disk allows it
        return visible(
            f"Lossless has not saved everything yet. {self._why_unsaved} "
            "It tries again at each turn, and `lossless status` shows what is waiting."
        )


class _WatchersHook(_Hook):
    """The same in the watcher, which has the model, and looks at other transcripts by itself."""

    def __init__(self, home: Home, event: HookEvent, deadline: float) -> None:
        super().__init__(home, event)
        self._deadline = deadline
        self._is_hurried = True

    @contextmanager
    def _step(self, *, saves: bool = False) -> Iterator[None]:
        # Any failure ends it. So does delay: nothing may be noted as told that was not.
        if self._why_unsaved or time.time() > self._deadline - _LAST_STEP_SECONDS:
            raise TimeoutError
        yield

    def _save_the_rest(self, catch_up: CatchUp, connection: Connection | None) -> None:
        pass

    def _start_a_watcher(self, config: Config) -> None:
        pass

    def _model(self, config: Config) -> "ModelSpec | None":
        from lossless.meaning import model

        spec = model.ModelSpec.of(config, self._home.root)
        return spec if model.is_loaded(spec) else None
