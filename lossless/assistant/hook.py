"""`lossless hook`: saves the transcript's new lines and tells the model where things stand.

It runs before every prompt, so it imports little, waits for nothing, and always exits with 0.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any

from lossless import config as settings
from lossless import failures
from lossless.config import Config
from lossless.display import visible
from lossless.errors import BadInput, LosslessError
from lossless.files import read_bytes, remove
from lossless.following import connections, waiting_markers
from lossless.following.catch_up import CatchUp
from lossless.following.connections import Connection
from lossless.following.live import LiveSession
from lossless.home import Home, locate
from lossless.importers import cursors
from lossless.lll import block, trail
from lossless.lll.markers import Markers, marker_in, prompt_digest
from lossless.log.days import Log

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd")
# At these the person is waiting for the model, which is waiting for the hook.
_HURRIED_EVENTS = ("SessionStart", "UserPromptSubmit")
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
        finally:
            home.create()  # in which to record a failure
        output = _Hook(home, payload).run()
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


def _home_argument(arguments: list[str]) -> str | None:
    for at, word in enumerate(arguments):
        if word.startswith("--home="):
            return word.removeprefix("--home=")
        if word == "--home":
            # An unset variable leaves `--home hook`, where "hook" is the command.
            others = arguments[:at] + arguments[at + 2 :]
            if at + 1 == len(arguments) or "hook" not in others:
                raise BadInput("--home needs a folder. Run `lossless setup claude-code` again.")
            return arguments[at + 1]
    return None


def _described(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"The hook's input is not JSON: {error}."
    return str(error) if isinstance(error, LosslessError) else f"{type(error).__name__}: {error}"


class _Hook:
    def __init__(self, home: Home, payload: dict[str, Any]) -> None:
        self._home = home
        self._payload = payload
        self._event = str(payload.get("hook_event_name"))
        self._session = str(payload.get("session_id"))
        named = payload.get("transcript_path")
        self._transcript = Path(named).expanduser().absolute() if named else None
        self._folders = [
            str(payload[key]) for key in ("cwd", "transcript_path") if payload.get(key)
        ]
        self._log = Log(home, _LOCK_SECONDS)
        self._markers = Markers(home, _LOCK_SECONDS)
        self._model_prompts: set[str] = set()
        self._why_unsaved: str | None = None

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
            is_excluded = any(map(config.excludes, self._folders))
            self._save(config, connection, own_transcript=not is_excluded)
            if not (is_excluded or self._payload.get("agent_id")):
                output = self._converse(config)
        if message := self._message_for_the_person():
            output["systemMessage"] = message
        return output

    @contextmanager
    def _step(self, *, saves: bool = False) -> Iterator[None]:
        """A failure to save must not cost the model its topic, nor the other way round."""
        try:
            yield
        except Exception as error:
            failures.record(self._home, f"hook {self._event}", _described(error))
            if saves:
                self._why_unsaved = _described(error)

    def _note_connection(self) -> Connection | None:
        """Returns a new connection if it could not be written down."""
        connection = None
        with self._step():
            connection = self._transcript and connections.shown_by(self._home, self._transcript)
            if connection:
                connections.save(self._home, connection)
            return None
        return connection

    def _save(self, config: Config, connection: Connection | None, *, own_transcript: bool) -> None:
        is_hurried = self._event in _HURRIED_EVENTS
        seconds = _SAVE_SECONDS_IN_A_HURRY if is_hurried else _SAVE_SECONDS
        catch_up = CatchUp(self._log, config, time.monotonic() + seconds)
        with self._step():
            self._finish_forgetting(with_index=not is_hurried)
        with self._step(saves=True):
            if self._transcript and own_transcript:
                catch_up.save_session(self._transcript, is_over=self._event == "SessionEnd")
            catch_up.save_the_rest(thorough=self._event == "SessionEnd", unsaved=connection)
            if self._event == "SessionEnd":
                cursors.drop_useless(self._log, check_log=False)
            if catch_up.has_backlog:
                self._why_unsaved = "There is a backlog."
        self._model_prompts |= catch_up.model_prompts
        with self._step():
            if catch_up.report.problems:
                problem = catch_up.report.problems[0]
                kept = f" It was kept in {self._home.rejected}." if problem.line else ""
                raise BadInput(f"{problem}{kept}")
            expected = self._transcript if self._event in ("Stop", "PreCompact") else None
            if expected and own_transcript and not expected.exists():
                raise BadInput(f"The transcript {expected} does not exist, so nothing was saved.")

    def _finish_forgetting(self, *, with_index: bool) -> None:
        if not self._home.unfinished_forget.exists():
            return
        from lossless.forgetting.run import finish
        from lossless.index.store import Index

        finish(self._log, Index(self._log) if with_index else None)

    def _converse(self, config: Config) -> dict[str, Any]:
        output = {}
        live = LiveSession(self._home, self._session)
        self._model_prompts.update(live.state.get("scheduled", ()))
        with self._step():
            waiting_markers.set_all(self._home, config, self._markers, self._model_prompts)
        with self._step():
            self._set_marker()
        if self._event in ("SessionStart", "UserPromptSubmit"):
            with self._step():
                context = self._context(config, live)
                output["hookSpecificOutput"] = {
                    "hookEventName": self._event,
                    "additionalContext": context,
                }
        with self._step():
            self._note_session(live)
        return output

    def _marker_prompt(self) -> str | None:
        """The prompt, if it is the person's own and sets a marker."""
        prompt = str(self._payload.get("prompt") or "")
        if self._event != "UserPromptSubmit" or self._payload.get("agent_id"):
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
        self._model_prompts.update(
            LiveSession(self._home, self._session).state.get("scheduled", ())
        )
        if prompt := self._marker_prompt():
            waiting_markers.add(self._home, prompt, self._session, self._folders)

    def _context(self, config: Config, live: LiveSession) -> str:
        """Always added after what the model has seen, and never a rewrite of it."""
        now = datetime.now(UTC).astimezone(config.zone)
        version = sha256(read_bytes(self._home.markers)).hexdigest()[:16]
        markers = self._markers.all()
        seen = live.state.get("markers")
        unchanged = seen == version if seen else not markers
        live.state["markers"] = version
        if self._event == "UserPromptSubmit" and unchanged:
            return block.render_line(markers, now)
        turns = trail.recent_turns(self._log, now)
        return block.render_block(markers, turns, now, block.DEFAULT_CHARS)

    def _note_session(self, live: LiveSession) -> None:
        if self._event == "SessionEnd":
            return live.end()
        payload, state = self._payload, live.state
        if self._event in ("SessionStart", "UserPromptSubmit"):
            state |= {"at": time.time(), "cwd": payload.get("cwd")}
        if self._event in ("UserPromptSubmit", "Stop"):
            state["prompt"] = payload.get("prompt")
        crons = [cron for cron in payload.get("session_crons") or () if isinstance(cron, dict)]
        scheduled = {prompt_digest(str(cron.get("prompt"))) for cron in crons}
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
        if told.exists() or self._event == "SessionEnd" or self._payload.get("agent_id"):
            return None
        with suppress(OSError):
            self._home.cache("told").touch(0o600)  # empty, so a full disk allows it
        return visible(
            f"Lossless has not saved everything yet. {self._why_unsaved} "
            "It tries again at each turn, and `lossless status` shows what is waiting."
        )
