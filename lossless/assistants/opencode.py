"""opencode. It has no hooks, so `plugins/opencode.js` turns its events into Claude Code's."""

from pathlib import Path
from typing import TYPE_CHECKING

from lossless.assistants.base import HookedAssistant, TranscriptLayout, folder_from

if TYPE_CHECKING:
    from lossless.assistants.installing import Installer, Plan


def _settings_folder() -> Path:
    # It keeps to the XDG folders on macOS and Windows too.
    return folder_from("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"


class Opencode(HookedAssistant):
    name = "opencode"
    title = "opencode"
    resume = "opencode --session"
    format = "opencode.database"
    layout = TranscriptLayout("opencode", least_depth=0, files=r"opencode.*\.db")

    def histories(self) -> dict[str, Path]:
        return {self.title: folder_from("XDG_DATA_HOME", Path.home() / ".local/share") / "opencode"}

    def hooks_file(self) -> Path:
        return _settings_folder() / "plugins/lossless.js"

    def plan(self, installer: "Installer") -> "Plan":
        settings = _settings_folder() / "opencode.jsonc"
        if not settings.exists():
            settings = settings.with_suffix(".json")
        server = {"type": "local", "command": installer.server_command}
        return installer.plan(installer.plugin(), installer.server_in(settings, "mcp", server))


ASSISTANT = Opencode()
