"""What Lossless must know of an assistant. The defaults are Claude Code's, which most follow."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from lossless.assistants.installing import Installer, Plan

Payload = dict[str, Any]


def folder_from(variable: str, default: Path) -> Path:
    """Return the folder that an environment variable names, or else the default."""
    return Path(os.environ.get(variable) or default).expanduser()


class TranscriptLayout(NamedTuple):
    """How transcripts lie under the folder of an assistant's history."""

    folder: str  # the end of its path
    levels: tuple[str, ...] = ()  # patterns for the folders under it
    least_depth: int = 1  # how many of those stand above a transcript, at least
    files: str = r".*\.jsonl"

    def folder_of(self, transcript: Path) -> Path | None:
        """Return the folder of the history that a transcript lies in, if its path fits."""
        for depth, folder in enumerate(transcript.parents[: len(self.levels) + 1]):
            between = transcript.parts[-1 - depth : -1]
            fits = depth >= self.least_depth and all(map(re.fullmatch, self.levels, between))
            if fits and folder.as_posix().endswith(f"/{self.folder}"):
                return folder
        return None


class Assistant:
    """One whose history can be found and imported."""

    name: str  # as its sessions' `source` has it
    title: str
    resume: str  # the command that reopens a session, ahead of its id

    def histories(self) -> dict[str, Path]:
        """Return where it keeps conversations, by the names to show. New ones go to the first."""
        raise NotImplementedError


class HookedAssistant(Assistant):
    """One that `setup` connects, so that it runs the hook and has the MCP server."""

    format: str  # its module in `importers/formats`
    layout: TranscriptLayout
    advice = ""  # for the person, after `setup`
    can_allow_tools = False  # whether `setup` can let the read-only tools run without asking
    borrowed_by: tuple[str, ...] = ()  # other assistants that run or copy its hooks
    hurried_events: tuple[str, ...] = ()  # at which it kills the hook within seconds
    server_variable = ""  # by which its MCP server can tell that it was started in the project

    def hooks_file(self) -> Path:
        raise NotImplementedError

    def plan(self, installer: "Installer") -> "Plan":
        """Return the changes that connect it, or disconnect it."""
        raise NotImplementedError

    def ignores(self, payload: Payload) -> bool:
        """Return whether an event only looks like one that the hook handles."""
        return False

    def event_name(self, own_name: str) -> str:
        """Return Claude Code's name for one of its events."""
        return own_name

    def command_output(self, own_name: str, payload: Payload) -> str | None:
        """Return what a shell command printed, "" if it is known to have worked, or None.

        None is for an event that does not follow a command.
        """
        if own_name != "PostToolUseFailure":
            return None
        return "" if payload.get("is_interrupt") else str(payload.get("error") or "")

    def reply(self, own_name: str, text: str) -> Payload:
        """Return the hook's output that adds a text to the model's context."""
        return {"hookSpecificOutput": {"hookEventName": own_name, "additionalContext": text}}
