"""The hook's input and output, in its own process or in the watcher."""

import json
import os
import sys
from contextlib import suppress
from typing import Any

from lossless.display import visible
from lossless.errors import BadInput, LosslessError
from lossless.live.hook_event import HookEvent
from lossless.live.hook_steps import Hook
from lossless.lll.commands import is_for_lossless
from lossless.store import failures, state
from lossless.store.home import Home, locate
from lossless.watcher import client


def handle_here(arguments: list[str], content: bytes, *, has_asked: bool) -> bytes:
    """Return the hook's output, from the hook's own process. Nothing is raised."""
    home, payload = None, {}
    try:
        home = Home(locate(_option("--home", arguments)))
        try:
            payload, installed_for = _parsed(content), _option("--assistant", arguments) or ""
            event = HookEvent.of(payload, installed_for)
            if not event or ("--plugin" in arguments and _is_set_up_too(event)):
                return b""
        except Exception:
            home.create()  # in which to record a failure
            raise
        answer = (
            None if has_asked else client.ask_for_a_hook(str(home.root), installed_for, content)
        )
        if answer is not None:
            return answer
        home.create()
        output = Hook(home, event).run()
    except Exception as error:
        output, cause = {}, failures.describe(error)
        if payload.get("hook_event_name") == "SessionStart":
            # There may be no home in which to note that this was said.
            output["systemMessage"] = visible(f"Lossless cannot save. {cause}")
        with suppress(Exception):
            print(f"lossless hook: {cause}", file=sys.stderr)
        if home:
            failures.record(home, "hook", cause)
    return _encoded(output)


def handle_for_a_hook(home: Home, request: bytes, deadline: float) -> bytes | None:
    """Return the hook's output, from the watcher. None or an error leaves it to the hook."""
    installed_for, _, content = request.partition(b"\n")
    payload = _parsed(content)
    event = HookEvent.of(payload, installed_for.decode())
    if not event:
        return b""
    paths = filter(None, (payload.get("transcript_path"), payload.get("cwd")))
    # A command must be obeyed once, and a hook that gave up waiting would obey it again.
    if is_for_lossless(event.prompt) or not all(map(os.path.isabs, paths)):
        return None
    if not home.exists() or home.is_forgetting or home.path(state.TOLD_OF_UNSAVED).exists():
        return None
    return _encoded(Hook(home, event, deadline).run())


def _encoded(output: dict[str, Any]) -> bytes:
    return f"{json.dumps(output)}\n".encode() if output else b""


def _parsed(content: bytes) -> dict[str, Any]:
    try:
        payload = json.loads(content.decode("utf-8-sig", "surrogateescape"))
    except json.JSONDecodeError as error:
        raise BadInput(f"The hook's input is not JSON: {error}.") from None
    if not isinstance(payload, dict):
        raise BadInput("The hook's input is not a JSON object.")
    return payload


def _is_set_up_too(event: HookEvent) -> bool:
    # If the assistant's own settings run the hook, the plugin's copy would say it all again.
    from lossless.assistants.installing import has_our_hook

    try:
        return has_our_hook(event.assistant.hooks_file())
    except LosslessError:
        return False


def _option(name: str, arguments: list[str]) -> str | None:
    """Return the value of an option, if it is given."""
    for at, word in enumerate(arguments):
        if word.startswith(f"{name}="):
            return word.removeprefix(f"{name}=")
        if word == name:
            # An unset variable leaves `--home hook`, where "hook" is the command.
            others = arguments[:at] + arguments[at + 2 :]
            if at + 1 == len(arguments) or "hook" not in others:
                raise BadInput(
                    f"{name} needs a value. Run `lossless setup` for this assistant again."
                )
            return arguments[at + 1]
    return None
