"""Gemini CLI."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from lossless.assistants.base import HookedAssistant, Payload, TranscriptLayout, folder_from

if TYPE_CHECKING:
    from lossless.assistants.installing import Installer, Plan

# PreCompress is left out: it fires on every turn.
_EVENTS = ("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd")
_USUAL_NAMES = {"BeforeAgent": "UserPromptSubmit", "AfterAgent": "Stop"}


def _folder() -> Path:
    return folder_from("GEMINI_CLI_HOME", Path.home()) / ".gemini"


class Gemini(HookedAssistant):
    name = "gemini"
    title = "Gemini CLI"
    resume = "gemini --resume"
    format = "gemini"
    layout = TranscriptLayout(".gemini/tmp", (".*", "chats", ".*"))
    advice = (
        "Gemini deletes a transcript after 30 days. It starts the MCP server only in a folder "
        "that you have trusted: it asks at its first start there, and /permissions changes that."
    )
    can_allow_tools = True
    server_variable = "GEMINI_CLI"

    def histories(self) -> dict[str, Path]:
        return {self.title: _folder() / "tmp"}

    def hooks_file(self) -> Path:
        return _folder() / "settings.json"

    def plan(self, installer: "Installer") -> "Plan":
        def edit(settings: Any) -> None:
            handler = {
                "name": "lossless",
                "command": installer.hook_for_the_shell,
                "timeout": 1000 * installer.TIMEOUT_SECONDS,
            }
            matchers = {"AfterTool": "run_shell_command"}
            installer.set_hooks(settings, dict.fromkeys(_EVENTS, handler), matchers)
            installer.set_server(settings, "mcpServers", installer.trusted_server())

        return installer.plan(installer.change(self.hooks_file(), edit))

    def event_name(self, own_name: str) -> str:
        return _USUAL_NAMES.get(own_name, own_name)

    def command_output(self, own_name: str, payload: Payload) -> str | None:
        if own_name != "AfterTool":
            return None
        response = payload.get("tool_response")
        text = str(response.get("llmContent")) if isinstance(response, dict) else ""
        return text if "\nExit Code: " in text else ""  # which it states only if that is not 0


ASSISTANT = Gemini()
