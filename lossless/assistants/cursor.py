"""Cursor. It runs Claude Code's hooks with other fields, and the hook ignores it."""

from pathlib import Path

from lossless.assistants.base import Assistant


class Cursor(Assistant):
    name = "cursor"
    title = "Cursor"
    resume = "cursor-agent --resume"

    def histories(self) -> dict[str, Path]:
        from platformdirs import user_config_path

        editor = user_config_path("Cursor", appauthor=False, roaming=True)
        return {
            # First, because it has the results that the agent's transcripts lack.
            self.title: editor / "User/globalStorage/state.vscdb",
            "Cursor's agent": Path.home() / ".cursor/projects",
        }


ASSISTANT = Cursor()
