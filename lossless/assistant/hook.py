"""`lossless hook`: saves the transcript's new lines and tells the model where things stand.

It runs before every prompt, so it imports little, waits for nothing, and always exits with 0.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lossless import config as settings
from lossless import failures
from lossless.assistant import context, references
from lossless.assistant.event import Event
from lossless.config import Config
from lossless.display import visible
from lossless.errors import BadInput, LosslessError
from lossless.files import remove
from lossless.following import connections, waiting_markers
from lossless.following.catch_up import CatchUp
from lossless.following.connections import Connection
from lossless.following.live import LiveSession
from lossless.home import Home, locate
from lossless.importers import cursors
from lossless.lll.markers import Markers, marker_in, prompt_digest
from lossless.log.days import Log

_LOCK_SECONDS = 0.25
# For a backlog. What is left over is saved at the next event.
_SAVE_SECONDS_IN_A_HURRY = 0.5
_SAVE_SECONDS = 20


def main(arguments: list[str]) -> int:
    home, payload = None, {}
    try:
        home = Home(locate(_home_argument(arguments)))
        try:
            payload = _read_payload()
            if "--plugin" in arguments and _is_set_up_too(payload):
                return 0
        except Exception:
            home.create()  # in which to record a failure
            raise
        home.create()
        output = _Hook(home, Event.of(payload)).run()
    except Exception as error:
        output = {}
        if payload.get("hook_event_name") == "SessionStart":
            # There may be no home in which to note that this was said.
            output["systemMessage"] = visible(f"Lossless cannot save. {_described(error)}")
        with suppress(Exception):
            print(f"lossless hook: {_described(error)}", file=sys.stderr)
        if home:
            failures.record(home, "hook", _described(error))
    if output:
        with suppress(OSError):
            print(json.dumps(output), flush=True)
    return 0


def _read_payload() -> dict[str, Any]:
    payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape"))
    if not isinstance(payload, dict):
        raise BadInput("The hook's input is not a JSON object.")
    return payload


def _is_set_up_too(payload: dict[str, Any]) -> bool:
    """If the assistant's own settings run the hook, the plugin's copy would say it all again."""
    from lossless.assistant.adapters import ADAPTERS, has_our_hook

    try:
        return has_our_hook(ADAPTERS["codex" if Event.of(payload).is_codexs else "claude-code"])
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
    def __init__(self, home: Home, event: Event) -> None:
        self._home = home
        self._event = event
        self._log = Log(home, _LOCK_SECONDS)
        self._markers = Markers(home, _LOCK_SECONDS)
        self._model_prompts: set[str] = set()
        self._why_unsaved: str | None = None
        self._compacted = ""

    def run(self) -> dict[str, Any]:
        """The hook's output: context for the model, and a message for the person."""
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
            question = self._question(config) if converses else None
            if question is not None:
                self._keep_index_current(config)  # before saving lines that the model has anyway
            self._save(config, connection, own_transcript=not is_excluded)
            if converses:
                output = self._converse(config, question)
            if self._event.name in ("Stop", "SessionEnd"):
                self._keep_index_current(config)
        message = self._message_for_the_person()
        if message:
            output["systemMessage"] = message
        return output

    def _question(self, config: Config) -> str | None:
        """What the prompt asks of the past, if anything."""
        prompt = self._event.prompt
        if self._event.is_a_prompt and config.recall_on_prompt != "off" and not marker_in(prompt):
            return references.question_in(prompt)
        return None

    def _keep_index_current(self, config: Config) -> None:
        if config.recall_on_prompt != "off":
            from lossless.following import indexing

            with suppress(Exception):  # the next command that reads the index says what is wrong
                indexing.keep_up(self._log, config)

    @contextmanager
    def _step(self, *, saves: bool = False) -> Iterator[None]:
        """A failure to save must not cost the model its topic, nor the other way round."""
        try:
            yield
        except Exception as error:
            failures.record(self._home, f"hook {self._event.own_name}", _described(error))
            if saves:
                self._why_unsaved = _described(error)

    def _note_connection(self) -> Connection | None:
        """Returns a new connection if it could not be written down."""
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
        is_hurried = self._event.is_hurried or self._event.is_cut_short
        seconds = _SAVE_SECONDS_IN_A_HURRY if is_hurried else _SAVE_SECONDS
        catch_up = CatchUp(self._log, config, time.monotonic() + seconds)
        with self._step():
            self._finish_forgetting(with_index=not is_hurried)
        with self._step(saves=True):
            if self._event.transcript and own_transcript:
                catch_up.save_session(
                    self._event.transcript, is_over=self._event.name == "SessionEnd"
                )
            catch_up.save_the_rest(thorough=self._event.name == "SessionEnd", unsaved=connection)
            if self._event.name == "SessionEnd":
                cursors.drop_useless(self._log, check_log=False)
            if catch_up.has_backlog:
                self._why_unsaved = "There is a backlog."
        self._model_prompts |= catch_up.model_prompts
        self._compacted = catch_up.compacted
        with self._step():
            if catch_up.report.problems:
                problem = catch_up.report.problems[0]
                kept = f" It was kept in {self._home.rejected}." if problem.line else ""
                raise BadInput(f"{problem}{kept}")
            expected = (
                self._event.transcript if self._event.name in ("Stop", "PreCompact") else None
            )
            if expected and own_transcript and not expected.exists():
                raise BadInput(f"The transcript {expected} does not exist, so nothing was saved.")

    def _finish_forgetting(self, *, with_index: bool) -> None:
        if not self._home.unfinished_forget.exists():
            return
        from lossless.forgetting.run import finish
        from lossless.index.store import Index

        finish(self._log, Index(self._log, None) if with_index else None)

    def _converse(self, config: Config, question: str | None) -> dict[str, Any]:
        event, live = self._event, LiveSession(self._home, self._event.session)
        self._model_prompts.update(live.state.get("scheduled", ()))
        with self._step():
            waiting_markers.set_all(self._home, config, self._markers, self._model_prompts)
        with self._step():
            self._set_marker()
        context.note_compaction(event, live, self._compacted)
        said = []
        if event.is_hurried:
            with self._step():
                said.append(context.where_things_stand(self._log, config, event, live))
        if question is not None and prompt_digest(event.prompt) not in self._model_prompts:
            with self._step():
                said.append(context.recalled(self._log, config, event, live, question))
        with self._step():
            self._note_session(live)
        added = {
            "hookEventName": event.own_name,
            "additionalContext": "\n".join(filter(None, said)),
        }
        return {"hookSpecificOutput": added} if any(said) else {}

    def _marker_prompt(self) -> str | None:
        """The prompt, if it is the person's own and sets a marker."""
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
            waiting_markers.add(self._home, prompt, event.session, event.places)

    def _note_session(self, live: LiveSession) -> None:
        event, state = self._event, live.state
        if event.name == "SessionEnd":
            return live.end()
        if event.is_hurried:
            state |= {"at": time.time(), "cwd": event.cwd}
        if event.name in ("UserPromptSubmit", "Stop"):
            state["prompt"] = event.prompt if event.is_a_prompt else None
        scheduled = set(map(prompt_digest, event.scheduled))
        state["scheduled"] = sorted(scheduled.union(state.get("scheduled", ())))
        live.save()

    def _message_for_the_person(self) -> str | None:
        """Once for each stretch in which something is unsaved."""
        told = self._home.index / "told"
        if self._why_unsaved is None:
            with suppress(OSError):
                remove(told)
            return None
        # Nothing is shown at a session's end, nor from a subagent.
        if told.exists() or self._event.name == "SessionEnd" or self._event.is_a_subagents:
            return None
        with suppress(OSError):
            self._home.cache("told").touch(0o600)  # empty, so a full disk allows it
        return visible(
            f"Lossless has not saved everything yet. {self._why_unsaved} "
            "It tries again at each turn, and `lossless status` shows what is waiting."
        )
