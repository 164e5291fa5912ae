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
from lossless.assistant.live import LiveSession
from lossless.errors import BadInput, LosslessError
from lossless.files import read_bytes
from lossless.health import failures
from lossless.home import Home, locate
from lossless.importers.claude_code import prompt_digest
from lossless.importers.cursors import Cursor
from lossless.importers.report import ImportReport
from lossless.lll import block, trail
from lossless.lll.markers import Markers, marker_in
from lossless.log.days import Log

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd")
_LOCK_SECONDS = 0.25
# For a backlog. What is left over is saved at the next event.
_SAVE_SECONDS = {"SessionStart": 0.5, "UserPromptSubmit": 0.5}
_SAVE_SECONDS_OTHERWISE = 20


def main(arguments: list[str]) -> int:
    home = None
    try:
        home = Home.open(_home_argument(arguments))
        payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape"))
        if not isinstance(payload, dict):
            raise BadInput("The hook's input is not a JSON object.")
        if context := _Hook(home, payload).run():
            output = {"hookEventName": payload["hook_event_name"], "additionalContext": context}
            print(json.dumps({"hookSpecificOutput": output}), flush=True)
    except Exception as error:
        with suppress(Exception):
            print(f"lossless hook: {_described(error)}", file=sys.stderr)
            failures.record(
                home or Home(locate(_home_argument(arguments))), "hook", _described(error)
            )
    return 0


def _home_argument(arguments: list[str]) -> str | None:
    for at, word in enumerate(arguments):
        if word.startswith("--home="):
            return word.removeprefix("--home=")
        if word == "--home":
            if arguments.count("hook") <= (arguments[at + 1 : at + 2] == ["hook"]) or at + 1 == len(
                arguments
            ):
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
        self._config = settings.load(home.config)
        self._log = Log(home, _LOCK_SECONDS)
        self._markers = Markers(home, _LOCK_SECONDS)
        self._live = LiveSession(home, str(payload.get("session_id")))
        self._model_prompts: list[str] = list(self._live.state.get("scheduled", ()))

    def run(self) -> str | None:
        """The context to add, if this event takes any."""
        payload, context = self._payload, None
        if any(self._config.excludes(str(payload.get(key))) for key in ("cwd", "transcript_path")):
            return None
        with self._step():
            self._save_transcripts()
        if payload.get("agent_id"):
            return None
        if self._event == "UserPromptSubmit":
            with self._step():
                self._set_marker(str(payload.get("prompt") or ""))
        if self._event in ("SessionStart", "UserPromptSubmit"):
            context = self._context()
        with self._step():
            self._note_session()
        return context

    @contextmanager
    def _step(self) -> Iterator[None]:
        """A failure to save must not cost the model its topic, nor the other way round."""
        try:
            yield
        except Exception as error:
            failures.record(self._home, f"hook {self._event}", _described(error))

    def _save_transcripts(self) -> None:
        if not (named := self._payload.get("transcript_path")):
            return
        main = Path(named).expanduser().absolute()
        deadline = time.monotonic() + _SAVE_SECONDS.get(self._event, _SAVE_SECONDS_OTHERWISE)
        report = ImportReport()
        # A new session has no transcript until its first line.
        paths = [main] * main.is_file() + sorted(main.with_suffix("").glob("subagents/**/*.jsonl"))
        if not paths and self._event in ("Stop", "PreCompact"):
            raise BadInput(f"The transcript {main} does not exist, so nothing was saved.")
        for path in paths:
            cursor = Cursor(self._log, path)
            try:
                if not cursor.is_current and time.monotonic() < deadline:
                    live = self._event != "SessionEnd"
                    cursor.follow_claude_code(self._config, report, live=live, deadline=deadline)
            finally:
                self._model_prompts += cursor.reader_state.get("model_prompts", ())
        if report.problems:
            raise BadInput(f"{report.problems[0]} It was kept in {self._home.rejected}.")

    def _set_marker(self, prompt: str) -> None:
        if (marker := marker_in(prompt)) and prompt_digest(prompt) not in self._model_prompts:
            self._markers.add(*marker)

    def _context(self) -> str:
        """Always added after what the model has seen, and never a rewrite of it."""
        now = datetime.now(UTC).astimezone(self._config.zone)
        version = sha256(read_bytes(self._home.markers)).hexdigest()[:16]
        markers = self._markers.all()
        unchanged = self._live.state.get("markers", version * (not markers)) == version
        self._live.state["markers"] = version
        if self._event == "UserPromptSubmit" and unchanged:
            return block.render_line(markers, now)
        turns = trail.recent_turns(self._log, now)
        return block.render_block(markers, turns, now, block.DEFAULT_CHARS)

    def _note_session(self) -> None:
        if self._event == "SessionEnd":
            return self._live.end()
        payload, state = self._payload, self._live.state
        if self._event in ("SessionStart", "UserPromptSubmit"):
            state |= {"at": time.time(), "cwd": payload.get("cwd")}
        if self._event in ("UserPromptSubmit", "Stop"):
            state["prompt"] = payload.get("prompt")
        crons = [cron for cron in payload.get("session_crons") or () if isinstance(cron, dict)]
        scheduled = {prompt_digest(str(cron.get("prompt"))) for cron in crons}
        state["scheduled"] = sorted(scheduled.union(state.get("scheduled", ())))
        self._live.save()
