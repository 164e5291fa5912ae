"""What connecting any assistant takes: our command lines, and entries in its settings."""

import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any, NamedTuple

from lossless.assistants import settings_files
from lossless.assistants.settings_files import FileEdit, put

_IS_WINDOWS = os.name == "nt"
_OUR_COMMAND = (
    r"""(?:^|[\s/\\'])lossless(?:\.exe)?["']? (?:'?--home'?[ =].+ )?'?hook'?"""
    r"(?: '?--assistant'? \S+)?$"
)
Handler = dict[str, Any]


class Plan(NamedTuple):
    changes: list[FileEdit]
    commands: tuple[list[str], ...] = ()  # the last must succeed; one before it only clears the way


class Installer:
    """Makes the parts of one assistant's `Plan`. Nothing is written until that is carried out."""

    EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd")
    # This also lifts the 1.5 seconds that Claude Code's SessionEnd hooks otherwise share.
    TIMEOUT_SECONDS = 30

    def __init__(
        self, name: str, hooks_file: Path, home: Path, *, connects: bool, allows_tools: bool
    ) -> None:
        self.home = home
        self.connects = connects  # or it disconnects
        self.allows_tools = allows_tools  # without asking each time
        self.is_windows = _IS_WINDOWS
        self._name = name
        self._hooks_file = hooks_file
        # -P keeps a project's own files from shadowing ours, in the folder where the hook runs.
        command = [sys.executable, "-P", "-m", "lossless", "--home", str(home)]
        self.hook_command = [*command, "hook", "--assistant", name]
        self.server_command = [*command, "mcp"]

    change = staticmethod(settings_files.change)

    @staticmethod
    def plan(*changes: FileEdit, commands: tuple[list[str], ...] = ()) -> Plan:
        return Plan(list(changes), commands)

    @staticmethod
    def as_exec(command: list[str]) -> Handler:
        """Return a command in the form that needs no shell."""
        return {"command": command[0], "args": command[1:]}

    @property
    def hook_for_sh(self) -> str:
        return shlex.join(self.hook_command)

    @property
    def hook_for_powershell(self) -> str:
        words = (word.replace("'", "''") for word in self.hook_command)
        return "& " + " ".join(f"'{word}'" for word in words)

    @property
    def hook_for_the_shell(self) -> str:
        return self.hook_for_powershell if self.is_windows else self.hook_for_sh

    def set_hooks(
        self, settings: Any, handlers: dict[str, Handler], matchers: dict[str, str]
    ) -> None:
        """Put a handler for each event into settings of Claude Code's shape, or take ours out.

        `matchers` name, for an event that follows a tool, the tools that run a shell command.
        """
        ours: dict[str, Handler] = {}
        for event, handler in handlers.items():
            ours[event] = {"matcher": matchers[event]} if event in matchers else {}
            ours[event]["hooks"] = [{"type": "command", **handler}]
        hooks = settings.get("hooks", {})
        if not all(isinstance(hooks.get(event, []), list) for event in ours):
            raise TypeError("An event's hooks are not a list.")
        if self.connects and all(ours[event] in hooks.get(event, ()) for event in ours):
            return
        _remove_hooks(settings)
        if self.connects:
            for event, group in ours.items():
                settings.setdefault("hooks", {}).setdefault(event, []).append(group)

    def set_server(self, settings: Any, section: str, server: Handler) -> None:
        """Put the MCP server into a section of the settings, or take it out."""
        put(settings, section, "lossless", server if self.connects else None)

    def trusted_server(self, **more: bool) -> Handler:
        """Return the MCP server as Gemini and its descendants describe one."""
        server = self.as_exec(self.server_command) | more
        if self.allows_tools:
            server["trust"] = True
        return server

    def own_hooks_file(self, text: str) -> FileEdit:
        """Return the change to a file of hooks that holds ours alone."""
        return settings_files.own_file(self._hooks_file, text if self.connects else "")

    def plugin(self) -> FileEdit:
        """Return the change to a script that hands the assistant's events to the hook."""
        folder = Path(__file__).with_name("plugins")
        start = (folder / "hook.js").read_text("utf-8")
        own_part = (folder / f"{self._name}.js").read_text("utf-8")
        command = json.dumps(self.hook_command)
        return self.own_hooks_file(f"{start.replace('HOOK_COMMAND', command)}\n{own_part}")

    def server_in(self, path: Path, section: str, server: Handler) -> FileEdit:
        """Return the change to a file of settings that takes only the MCP server."""
        return self.change(path, lambda settings: self.set_server(settings, section, server))


def has_our_hook(hooks_file: Path) -> bool:
    found: list[bool] = []
    settings_files.change(hooks_file, lambda each: found.append(_remove_hooks(each)))
    return found[0]


def _is_ours(handler: Handler) -> bool:
    words = [handler.get("command"), *(handler.get("args") or ())]
    return bool(re.search(_OUR_COMMAND, " ".join(map(str, words))))


def _remove_hooks(settings: dict[str, Any]) -> bool:
    """Remove our hooks, and return whether there were any."""
    had_any = False
    for event, groups in list(settings.get("hooks", {}).items()):
        if not isinstance(groups, list):
            continue  # Gemini has switches here too
        for group in groups.copy():
            handlers = group.get("hooks", []) if isinstance(group, dict) else []
            if any(map(_is_ours, handlers)):
                had_any = True
                group["hooks"] = [handler for handler in handlers if not _is_ours(handler)]
                if not group["hooks"]:
                    groups.remove(group)
                if not groups:
                    put(settings, "hooks", event, None)
    return had_any
