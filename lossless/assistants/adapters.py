"""What it takes to connect each assistant: its hooks, and the MCP server."""

import json
import os
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from lossless.assistants import discovery, settings_files
from lossless.assistants.settings_files import FileEdit, put

# This also lifts the 1.5 seconds that Claude Code's SessionEnd hooks otherwise share.
_TIMEOUT_SECONDS = 30
# Codex allows no more, and warns at every start if it is asked for more.
_CODEX_END_SECONDS = 3
_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd")
# PreCompress is left out: it fires on every turn.
_GEMINI_EVENTS = ("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd")
# After a shell command, each with the name of its tool. Only the first is for failures alone.
_AFTER_A_COMMAND = {
    "PostToolUseFailure": "Bash|PowerShell|run_shell_command",
    "PostToolUse": "Bash",
    "AfterTool": "run_shell_command",
}
_OUR_COMMAND = r"""(?:^|[\s/\\'])lossless(?:\.exe)?["']? (?:'?--home'?[ =].+ )?'?hook'?$"""
_ALLOW_RULE = "mcp__lossless"
_IS_WINDOWS = os.name == "nt"


class SetupOptions(NamedTuple):
    home: Path
    connected: bool
    allows_tools: bool  # without asking each time


class Plan(NamedTuple):
    changes: list[FileEdit]
    commands: tuple[list[str], ...] = ()  # the last must succeed; one before it only clears the way


class Adapter(NamedTuple):
    title: str
    hooks_file: Callable[[], Path]
    history: Callable[[], list[Path]]  # new transcripts go to the first
    plan: Callable[[Path, SetupOptions], Plan]
    advice: str = ""


def has_our_hook(adapter: Adapter) -> bool:
    found: list[bool] = []
    settings_files.change(adapter.hooks_file(), lambda each: found.append(_remove_hooks(each)))
    return found[0]


def _command_line(home: Path, subcommand: str) -> list[str]:
    # -P keeps a project's own files from shadowing ours, in the folder where the hook runs.
    return [sys.executable, "-P", "-m", "lossless", "--home", str(home), subcommand]


def _as_exec(home: Path, subcommand: str) -> dict[str, Any]:
    command, *arguments = _command_line(home, subcommand)
    return {"command": command, "args": arguments}


def _for_powershell(words: list[str]) -> str:
    return "& " + " ".join("'{}'".format(word.replace("'", "''")) for word in words)


def _for_a_shell(home: Path, on_windows: Callable[[list[str]], str] = _for_powershell) -> str:
    words = _command_line(home, "hook")
    return on_windows(words) if _IS_WINDOWS else shlex.join(words)


def _for_cmd_or_powershell(words: list[str]) -> str:
    """Return a line that both shells read alike, as in C:/"Program Files"/Python/python.exe.

    PowerShell takes a line that opens with a quote for a string, and cmd knows no `&` to call it.
    """

    def quoted(name: str) -> str:
        return name if re.fullmatch(r"[\w.:-]*", name) else f'"{name}"'

    return " ".join("/".join(map(quoted, re.split(r"[\\/]", word))) for word in words)


def _is_ours(handler: dict[str, Any]) -> bool:
    words = [handler.get("command"), *(handler.get("args") or ())]
    return bool(re.search(_OUR_COMMAND, " ".join(map(str, words))))


def _remove_hooks(settings: dict[str, Any]) -> bool:
    """Remove our hooks, and return whether there were any."""
    had_any = False
    for event, groups in list(settings.get("hooks", {}).items()):
        if not isinstance(groups, list) and event not in (*_EVENTS, *_GEMINI_EVENTS):
            continue  # Gemini has switches here too
        for group in list.copy(groups):
            handlers = group.get("hooks", []) if isinstance(group, dict) else []
            if any(map(_is_ours, handlers)):
                had_any = True
                group["hooks"] = [handler for handler in handlers if not _is_ours(handler)]
                if not group["hooks"]:
                    groups.remove(group)
                if not groups:
                    put(settings, "hooks", event, None)
    return had_any


def _set_hooks(settings: Any, options: SetupOptions, handlers: dict[str, dict[str, Any]]) -> None:
    ours: dict[str, dict[str, Any]] = {
        event: {"hooks": [{"type": "command", **each}]} for event, each in handlers.items()
    }
    for event in ours.keys() & _AFTER_A_COMMAND.keys():
        ours[event] = {"matcher": _AFTER_A_COMMAND[event], **ours[event]}
    hooks = settings.get("hooks", {})
    if options.connected and all(ours[event] in hooks.get(event, ()) for event in ours):
        return
    _remove_hooks(settings)
    for event in ours if options.connected else ():
        settings.setdefault("hooks", {}).setdefault(event, []).append(ours[event])


def _claude_code(hooks_file: Path, options: SetupOptions) -> Plan:
    def edit(settings: Any) -> None:
        handler = _as_exec(options.home, "hook") | {"timeout": _TIMEOUT_SECONDS}
        _set_hooks(settings, options, dict.fromkeys((*_EVENTS, "PostToolUseFailure"), handler))
        rules = settings.get("permissions", {}).get("allow", [])
        if options.connected and options.allows_tools and _ALLOW_RULE not in rules:
            put(settings, "permissions", "allow", [*rules, _ALLOW_RULE])
        elif not options.connected and _ALLOW_RULE in rules:
            put(settings, "permissions", "allow", [r for r in rules if r != _ALLOW_RULE] or None)

    # Its servers lie in a file that it rewrites all the time, so its own command changes that.
    remove = ["claude", "mcp", "remove", "--scope", "user", "lossless"]
    add = ["claude", "mcp", "add", "--transport", "stdio", "--scope", "user", "lossless", "--"]
    commands = (
        (remove, add + _command_line(options.home, "mcp")) if options.connected else (remove,)
    )
    return Plan([settings_files.change(hooks_file, edit)], commands)


def _codex(hooks_file: Path, options: SetupOptions) -> Plan:
    def edit_hooks(settings: Any) -> None:
        line = _for_a_shell(options.home, on_windows=_for_cmd_or_powershell)
        handler = {"command": line, "timeout": _TIMEOUT_SECONDS}
        at_the_end = {"SessionEnd": handler | {"timeout": _CODEX_END_SECONDS}}
        _set_hooks(
            settings, options, dict.fromkeys((*_EVENTS, "PostToolUse"), handler) | at_the_end
        )

    def edit_servers(settings: Any) -> None:
        server = _as_exec(options.home, "mcp") if options.connected else None
        put(settings, "mcp_servers", "lossless", server)

    servers = settings_files.change(hooks_file.with_name("config.toml"), edit_servers)
    return Plan([settings_files.change(hooks_file, edit_hooks), servers])


def _gemini(hooks_file: Path, options: SetupOptions) -> Plan:
    def edit(settings: Any) -> None:
        handler = {"command": _for_a_shell(options.home), "timeout": 1000 * _TIMEOUT_SECONDS}
        _set_hooks(settings, options, dict.fromkeys(_GEMINI_EVENTS, {"name": "lossless"} | handler))
        _put_trusted_server(settings, options)

    return Plan([settings_files.change(hooks_file, edit)])


def _qwen(hooks_file: Path, options: SetupOptions) -> Plan:
    def edit(settings: Any) -> None:
        handler = {"command": _for_a_shell(options.home), "timeout": _TIMEOUT_SECONDS}
        handler |= {"shell": "powershell"} if _IS_WINDOWS else {}
        _set_hooks(settings, options, dict.fromkeys((*_EVENTS, "PostToolUseFailure"), handler))
        _put_trusted_server(settings, options, alwaysLoadTools=True)

    return Plan([settings_files.change(hooks_file, edit)])


def _put_trusted_server(settings: Any, options: SetupOptions, **extra: bool) -> None:
    server = (
        _as_exec(options.home, "mcp") | extra | ({"trust": True} if options.allows_tools else {})
    )
    put(settings, "mcpServers", "lossless", server if options.connected else None)


def _copilot_cli(hooks_file: Path, options: SetupOptions) -> Plan:
    words = _command_line(options.home, "hook")
    handler = {"type": "command", "bash": shlex.join(words), "powershell": _for_powershell(words)}
    hooks = {event: [handler] for event in (*_EVENTS, "PostToolUse")}
    text = json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"
    server = {"type": "local", **_as_exec(options.home, "mcp"), "tools": ["*"]}
    servers_file = hooks_file.parents[1] / "mcp-config.json"
    return _with_own_file(options, hooks_file, text, servers_file, "mcpServers", server)


def _pi(plugin: Path, options: SetupOptions) -> Plan:
    server = _as_exec(options.home, "mcp") | {"exposure": "direct"}
    servers_file = plugin.parents[1] / "mcp.json"
    return _with_own_file(
        options, plugin, _plugin("pi", options), servers_file, "mcpServers", server
    )


def _opencode(plugin: Path, options: SetupOptions) -> Plan:
    server = {"type": "local", "command": _command_line(options.home, "mcp")}
    settings = plugin.parents[1] / "opencode.jsonc"
    settings = settings if settings.exists() else settings.with_suffix(".json")
    return _with_own_file(options, plugin, _plugin("opencode", options), settings, "mcp", server)


def _plugin(name: str, options: SetupOptions) -> str:
    """Return the source of a plugin that hands the assistant's events to the hook."""
    folder = Path(__file__).with_name("plugins")
    hook = json.dumps(_command_line(options.home, "hook"))
    start = (folder / "hook.js").read_text("utf-8").replace("HOOK_COMMAND", hook)
    return f"{start}\n{(folder / f'{name}.js').read_text('utf-8')}"


def _with_own_file(
    options: SetupOptions,
    own: Path,
    text: str,
    servers_file: Path,
    section: str,
    server: dict[str, Any],
) -> Plan:
    def edit(settings: Any) -> None:
        put(settings, section, "lossless", server if options.connected else None)

    own_change = settings_files.own_file(own, text if options.connected else "")
    return Plan([own_change, settings_files.change(servers_file, edit)])


ADAPTERS = {
    "claude-code": Adapter(
        "Claude Code",
        lambda: discovery.claude_folder() / "settings.json",
        lambda: [discovery.claude_folder() / "projects"],
        _claude_code,
        "Claude Code deletes a transcript after 30 days.",
    ),
    "codex": Adapter(
        "Codex CLI",
        lambda: discovery.codex_folder() / "hooks.json",
        lambda: [discovery.codex_folder() / name for name in ("sessions", "archived_sessions")],
        _codex,
        "Codex runs new hooks only once you trust them. It asks at its next start.",
    ),
    "gemini": Adapter(
        "Gemini CLI",
        lambda: discovery.gemini_folder() / "settings.json",
        lambda: [discovery.gemini_folder() / "tmp"],
        _gemini,
        "Gemini deletes a transcript after 30 days. It starts the MCP server only in a folder "
        "that you have trusted: it asks at its first start there, and /permissions changes that.",
    ),
    "opencode": Adapter(
        "opencode",
        lambda: discovery.opencode_settings() / "plugins/lossless.js",
        lambda: [discovery.opencode_data()],
        _opencode,
    ),
    "copilot-cli": Adapter(
        "Copilot CLI",
        lambda: discovery.copilot_folder() / "hooks/lossless.json",
        lambda: [discovery.copilot_folder() / "session-state"],
        _copilot_cli,
    ),
    "qwen": Adapter(
        "Qwen Code",
        lambda: discovery.qwen_folder() / "settings.json",
        lambda: [discovery.qwen_chats()],
        _qwen,
    ),
    "pi": Adapter(
        "pi",
        lambda: discovery.pi_folder() / "extensions/lossless.js",
        lambda: [discovery.pi_folder() / "sessions"],
        _pi,
    ),
}
