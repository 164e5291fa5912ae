"""Where the assistants on this machine keep their history."""

import os
from pathlib import Path


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def claude_folder() -> Path:
    return _folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def codex_folder() -> Path:
    return _folder("CODEX_HOME", Path.home() / ".codex")


def gemini_folder() -> Path:
    return _folder("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def qwen_folder() -> Path:
    return _folder("QWEN_HOME", Path.home() / ".qwen")


def qwen_chats() -> Path:
    return _folder("QWEN_RUNTIME_DIR", qwen_folder()) / "projects"


def pi_folder() -> Path:
    return _folder("PI_CODING_AGENT_DIR", Path.home() / ".pi/agent")


def copilot_folder() -> Path:
    return _folder("COPILOT_HOME", Path.home() / ".copilot")


# opencode keeps to these on macOS and Windows too.
def opencode_settings() -> Path:
    return _folder("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"


def opencode_data() -> Path:
    return _folder("XDG_DATA_HOME", Path.home() / ".local/share") / "opencode"


def histories() -> list[tuple[str, Path]]:
    """Return each assistant's name and history, for those that are there."""
    from click import get_app_dir
    from platformdirs import user_config_path

    codex, cursor = codex_folder(), user_config_path("Cursor", appauthor=False, roaming=True)
    places = [
        ("Claude Code", claude_folder() / "projects"),
        ("Codex CLI", codex / "sessions"),
        ("Codex CLI, archived", codex / "archived_sessions"),
        ("Gemini CLI", gemini_folder() / "tmp"),
        ("opencode", opencode_data()),
        ("Copilot CLI", copilot_folder() / "session-state"),
        ("Qwen Code", qwen_chats()),
        ("pi", pi_folder() / "sessions"),
        # First, because it has the results that the agent's transcripts lack.
        ("Cursor", cursor / "User/globalStorage/state.vscdb"),
        ("Cursor's agent", Path.home() / ".cursor/projects"),
        ("llm", _folder("LLM_USER_PATH", Path(get_app_dir("io.datasette.llm"))) / "logs.db"),
    ]
    return [(name, path.absolute()) for name, path in places if path.exists()]
