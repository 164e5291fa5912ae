"""pi. It has no hooks, so `plugins/pi.js` turns its events into Claude Code's."""

from pathlib import Path
from typing import TYPE_CHECKING

from lossless.assistants.base import HookedAssistant, TranscriptLayout, folder_from

if TYPE_CHECKING:
    from lossless.assistants.installing import Installer, Plan


def _folder() -> Path:
    return folder_from("PI_CODING_AGENT_DIR", Path.home() / ".pi/agent")


class Pi(HookedAssistant):
    name = "pi"
    title = "pi"
    resume = "pi --session"
    format = "pi"
    layout = TranscriptLayout("sessions", ("--.*--",))

    def histories(self) -> dict[str, Path]:
        return {self.title: _folder() / "sessions"}

    def hooks_file(self) -> Path:
        return _folder() / "extensions/lossless.js"

    def plan(self, installer: "Installer") -> "Plan":
        server = installer.as_exec(installer.server_command) | {"exposure": "direct"}
        return installer.plan(
            installer.plugin(), installer.server_in(_folder() / "mcp.json", "mcpServers", server)
        )


ASSISTANT = Pi()
