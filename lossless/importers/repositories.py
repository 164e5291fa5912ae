"""The git repository that a folder on this machine belongs to."""

import os
from pathlib import Path


def root_of(folder: str) -> str | None:
    """For a worktree, that of its main checkout. None if the folder is gone or in no repository."""
    try:
        if not (os.path.isabs(folder) and os.path.isdir(folder)):
            return None
        for parent in (Path(folder), *Path(folder).parents):
            if parent == Path.home():
                return None  # a repository of dotfiles is no project
            if (parent / ".git").is_dir():
                return str(parent)
            if (parent / ".git").is_file():
                return _main_checkout(parent)
    except (OSError, ValueError, RuntimeError):
        return None
    return None


def _main_checkout(checkout: Path) -> str:
    """A worktree's .git file says "gitdir: <repository>/.git/worktrees/<name>"."""
    stated = (checkout / ".git").read_text().removeprefix("gitdir:").strip()
    git_folder = Path(os.path.normpath(checkout / stated))
    if git_folder.parent.name != "worktrees":
        return str(checkout)  # a submodule
    common = git_folder.parents[1]
    return str(common.parent if common.name.startswith(".") else common)
