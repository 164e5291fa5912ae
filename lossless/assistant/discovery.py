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


def histories() -> list[tuple[str, Path]]:
    """Each assistant's name and history, for those that are there."""
    from click import get_app_dir

    codex = codex_folder()
    places = [
        ("Claude Code", claude_folder() / "projects"),
        ("Codex CLI", codex / "sessions"),
        ("Codex CLI, archived", codex / "archived_sessions"),
        ("Gemini CLI", gemini_folder() / "tmp"),
        ("llm", _folder("LLM_USER_PATH", Path(get_app_dir("io.datasette.llm"))) / "logs.db"),
    ]
    return [(name, path.absolute()) for name, path in places if path.exists()]
