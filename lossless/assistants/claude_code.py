"""Claude Code."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from lossless.assistants.base import HookedAssistant, TranscriptLayout, folder_from

if TYPE_CHECKING:
    from lossless.assistants.installing import Installer, Plan

_ALLOW_RULE = "mcp__lossless"


def _folder() -> Path:
    return folder_from("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


class ClaudeCode(HookedAssistant):
    name = "claude-code"
    title = "Claude Code"
    resume = "claude --resume"
    format = "claude_code"
    layout = TranscriptLayout("projects", (".*",))
    advice = "Claude Code deletes a transcript after 30 days."
    can_allow_tools = True
    borrowed_by = ("codex", "gemini", "copilot-cli", "cursor")
    server_variable = "CLAUDE_CODE_SESSION_ID"

    def histories(self) -> dict[str, Path]:
        return {self.title: _folder() / "projects"}

    def hooks_file(self) -> Path:
        return _folder() / "settings.json"

    def plan(self, installer: "Installer") -> "Plan":
        def edit(settings: Any) -> None:
            handler = installer.as_exec(installer.hook_command)
            handler["timeout"] = installer.TIMEOUT_SECONDS
            matchers = {"PostToolUseFailure": "Bash|PowerShell|run_shell_command"}
            handlers = dict.fromkeys((*installer.EVENTS, *matchers), handler)
            installer.set_hooks(settings, handlers, matchers)
            _set_allow_rule(settings, installer)

        # Its servers lie in a file that it rewrites all the time, so its own command changes that.
        commands = [["claude", "mcp", "remove", "--scope", "user", "lossless"]]
        if installer.connects:
            add = ["claude", "mcp", "add", "--transport", "stdio", "--scope", "user", "lossless"]
            commands.append([*add, "--", *installer.server_command])
        return installer.plan(installer.change(self.hooks_file(), edit), commands=tuple(commands))


def _set_allow_rule(settings: Any, installer: "Installer") -> None:
    from lossless.assistants.settings_files import put

    rules = settings.get("permissions", {}).get("allow", [])
    if installer.connects and installer.allows_tools and _ALLOW_RULE not in rules:
        put(settings, "permissions", "allow", [*rules, _ALLOW_RULE])
    elif not installer.connects and _ALLOW_RULE in rules:
        others = [rule for rule in rules if rule != _ALLOW_RULE]
        put(settings, "permissions", "allow", others or None)


ASSISTANT = ClaudeCode()
