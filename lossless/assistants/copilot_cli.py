"""GitHub Copilot CLI."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

from lossless.assistants.base import HookedAssistant, Payload, TranscriptLayout, folder_from

if TYPE_CHECKING:
    from lossless.assistants.installing import Installer, Plan


def _folder() -> Path:
    return folder_from("COPILOT_HOME", Path.home() / ".copilot")


class CopilotCli(HookedAssistant):
    name = "copilot-cli"
    title = "Copilot CLI"
    resume = "copilot --resume"
    format = "copilot_cli"
    layout = TranscriptLayout("session-state", (".*",), files=r"events\.jsonl")

    def histories(self) -> dict[str, Path]:
        return {self.title: _folder() / "session-state"}

    def hooks_file(self) -> Path:
        return _folder() / "hooks/lossless.json"

    def plan(self, installer: "Installer") -> "Plan":
        handler = {
            "type": "command",
            "bash": installer.hook_for_sh,
            "powershell": installer.hook_for_powershell,
        }
        hooks = {event: [handler] for event in (*installer.EVENTS, "PostToolUse")}
        server = {"type": "local", **installer.as_exec(installer.server_command), "tools": ["*"]}
        return installer.plan(
            installer.own_hooks_file(json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"),
            installer.server_in(_folder() / "mcp-config.json", "mcpServers", server),
        )

    def command_output(self, own_name: str, payload: Payload) -> str | None:
        if own_name != "PostToolUse":
            return None
        result = payload.get("tool_result")
        text = str(result.get("text_result_for_llm")) if isinstance(result, dict) else ""
        return text if re.search(r"with exit code (?!0)-?\d+>\s*\Z", text) else ""

    def reply(self, own_name: str, text: str) -> Payload:
        return {"hookEventName": own_name, "additionalContext": text}


ASSISTANT = CopilotCli()
