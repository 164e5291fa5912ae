"""What `setup` writes into the home. It works even while the settings there are broken."""

import time
from pathlib import Path

from lossless import config
from lossless.following import connections
from lossless.following.connections import Connection
from lossless.store.home import Home, locate


def home_folder(given: str | None) -> Path:
    return locate(given)


def save_setting(folder: Path, name: str, value: str | list[str]) -> Path:
    """Save one setting, and return the path of config.toml."""
    path = Home(folder).config
    config.checked_setting(name, value)
    config.save_setting(path, name, value)
    return path


def note(folder: Path, assistant: str, transcripts: Path, *, is_connected: bool) -> None:
    """Record whether an assistant is connected, and so whether to look for unsaved transcripts."""
    home = Home(folder)
    if is_connected:
        home.create()
    known = connections.load(home).get(transcripts)
    if is_connected != bool(known and known.since):
        since = time.time() if is_connected else None
        connections.save(home, Connection(transcripts, since, assistant))
