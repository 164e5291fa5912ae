"""Codex CLI."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lossless.assistants.base import HookedAssistant, Payload, TranscriptLayout, folder_from

if TYPE_CHECKING:
    from lossless.assistants.installing import Installer, Plan

# It allows no more, and warns at every start if it is asked for more.
_END_SECONDS = 3


def _folder() -> Path:
    return folder_from("CODEX_HOME", Path.home() / ".codex")


class Codex(HookedAssistant):
    name = "codex"
    title = "Codex CLI"
    resume = "codex resume"
    format = "codex"
    layout = TranscriptLayout("sessions", (".*", ".*", ".*"))
    advice = "Codex runs new hooks only once you trust them. It asks at its next start."
    hurried_events = ("SessionEnd",)

    def histories(self) -> dict[str, Path]:
        return {
            self.title: _folder() / "sessions",
            f"{self.title}, archived": _folder() / "archived_sessions",
        }

    def hooks_file(self) -> Path:
        return _folder() / "hooks.json"

    def plan(self, installer: "Installer") -> "Plan":
        def edit(settings: Any) -> None:
            line = installer.hook_for_sh
            if installer.is_windows:
                line = _for_cmd_or_powershell(installer.hook_command)
            handler = {"command": line, "timeout": installer.TIMEOUT_SECONDS}
            matchers = {"PostToolUse": "Bash"}
            handlers = dict.fromkeys((*installer.EVENTS, *matchers), handler)
            handlers["SessionEnd"] = handler | {"timeout": _END_SECONDS}
            installer.set_hooks(settings, handlers, matchers)

        server = installer.as_exec(installer.server_command)
        return installer.plan(
            installer.change(self.hooks_file(), edit),
            installer.server_in(_folder() / "config.toml", "mcp_servers", server),
        )

    def command_output(self, own_name: str, payload: Payload) -> str | None:
        if own_name != "PostToolUse":
            return None
        response = payload.get("tool_response")  # it states no exit code
        return response if isinstance(response, str) else ""


def _for_cmd_or_powershell(words: list[str]) -> str:
    """Return a line that both shells read alike, as in C:/"Program Files"/Python/python.exe.

    PowerShell takes a line that opens with a quote for a string, and cmd knows no `&` to call it.
    """

    def quoted(name: str) -> str:
        return name if re.fullmatch(r"[\w.:-]*", name) else f'"{name}"'

    return " ".join("/".join(map(quoted, re.split(r"[\\/]", word))) for word in words)


ASSISTANT = Codex()
