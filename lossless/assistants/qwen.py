"""Qwen Code."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from lossless.assistants.base import HookedAssistant, Payload, TranscriptLayout, folder_from

if TYPE_CHECKING:
    from lossless.assistants.installing import Installer, Plan


def _folder() -> Path:
    return folder_from("QWEN_HOME", Path.home() / ".qwen")


class Qwen(HookedAssistant):
    name = "qwen"
    title = "Qwen Code"
    resume = "qwen --resume"
    format = "qwen"
    layout = TranscriptLayout("projects", (".*", "chats|subagents", ".*"), least_depth=2)
    can_allow_tools = True

    def histories(self) -> dict[str, Path]:
        return {self.title: folder_from("QWEN_RUNTIME_DIR", _folder()) / "projects"}

    def hooks_file(self) -> Path:
        return _folder() / "settings.json"

    def plan(self, installer: "Installer") -> "Plan":
        def edit(settings: Any) -> None:
            handler = {
                "command": installer.hook_for_the_shell,
                "timeout": installer.TIMEOUT_SECONDS,
            }
            if installer.is_windows:
                handler["shell"] = "powershell"
            matchers = {"PostToolUseFailure": "Bash|PowerShell|run_shell_command"}
            handlers = dict.fromkeys((*installer.EVENTS, *matchers), handler)
            installer.set_hooks(settings, handlers, matchers)
            server = installer.trusted_server(alwaysLoadTools=True)
            installer.set_server(settings, "mcpServers", server)

        return installer.plan(installer.change(self.hooks_file(), edit))

    def ignores(self, payload: Payload) -> bool:
        # It takes the results of its tools for an empty prompt.
        return payload.get("prompt") == "" and "prompt_id" in payload


ASSISTANT = Qwen()
