"""The folder that holds one memory: its layout and its format version."""

import os
from contextlib import suppress
from pathlib import Path

from lossless.errors import BadInput, LosslessError
from lossless.store.files import replace_file
from lossless.store.record import Record

FORMAT_VERSION = 3
FORMAT_FILE = "lossless-format"

StrPath = str | os.PathLike[str]


def locate(path: StrPath | None = None) -> Path:
    """Return the given folder, else $LOSSLESS_HOME, else the person's data folder."""
    path = path or os.environ.get("LOSSLESS_HOME")
    if not path:
        from platformdirs import user_data_dir

        path = user_data_dir("lossless", appauthor=False)
    return Path(path).expanduser().absolute()


class Home:
    """The paths of a home. Making this object touches nothing on disk."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.log = root / "log"
        self.blobs = root / "blobs"
        self.rejected = root / "rejected"
        self.markers = root / "lll.jsonl"
        self.config = root / "config.toml"
        self.connections = root / "connected.jsonl"
        self.origins = root / "origins.jsonl"
        self.ledger = root / "forgotten"
        self.unfinished_forget = root / "forgetting.json"
        self.index = root / "index"
        self.database = self.index / "memory.db"
        self._exists = False

    def exists(self) -> bool:
        """Return whether there is a memory here. Raise if this release cannot read it."""
        if not self._exists:
            self._exists = self.format_version() is not None or self._contains_day_files()
        return self._exists

    def format_version(self) -> int | None:
        """Return the version that the home states, or None if it has no format file."""
        path = self.root / FORMAT_FILE
        try:
            stated = path.read_text("utf-8-sig", "replace").strip()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise self._unusable(error) from error
        if not stated.isdecimal():
            raise LosslessError(
                f"{path} must contain the format number alone. Restore it to {FORMAT_VERSION}."
            )
        if int(stated) > FORMAT_VERSION:
            raise LosslessError(
                f"{self.root} has format version {stated}, newer than this release reads "
                f"({FORMAT_VERSION}). Upgrade Lossless; nothing was changed."
            )
        return int(stated)

    def create(self) -> None:
        """Make the folder a home, unless it is one."""
        try:
            if self.format_version() is None:
                self.root.mkdir(parents=True, exist_ok=True)
                self.root.chmod(0o700)
                self.state_format()
            self.log.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise self._unusable(error) from error

    def make_private(self) -> None:
        """Close a home to others, as git and sync tools leave it open to them."""
        if os.name == "nt" or not self.root.stat().st_mode & 0o077:
            return
        for parent, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for path in (Path(parent, name) for name in (*folders, *names)):
                with suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(path.stat().st_mode & 0o700)
        # Last, since it is the sign that the rest is done. Some file systems have no modes.
        with suppress(PermissionError):
            self.root.chmod(0o700)

    def is_another_folder(self) -> bool:
        """Return whether the folder holds files of its own, and no memory."""
        if self.exists() or not self.root.is_dir():
            return False
        return any(name != self.config.name and name[0] != "." for name in os.listdir(self.root))

    def cache(self, *parts: str) -> Path:
        """Return a path under index/, and create its folder if need be."""
        path = self.index.joinpath(*parts)
        self._make_folder(self.index)
        self._make_folder(path.parent)
        return path

    def lock_file(self, name: str) -> Path:
        # Not under index/, which may be deleted while a lock is held.
        folder = self.root / "locks"
        self._make_folder(folder)
        return folder / name

    def _make_folder(self, folder: Path) -> None:
        if not self.exists():
            raise LosslessError(f"There is no memory in {self.root}. Check --home.")
        if not folder.is_dir():
            if folder.is_file():
                folder.unlink()  # these folders are disposable, and so is what took their place
            folder.mkdir(mode=0o700, exist_ok=True)

    def state_format(self) -> None:
        replace_file(self.root / FORMAT_FILE, b"%d\n" % FORMAT_VERSION)

    def _contains_day_files(self) -> bool:
        # True for a copy of a home that came without its format file.
        for path in self.log.glob("????-??-??.jsonl"):
            try:
                with path.open("rb") as file:
                    Record.from_line(file.readline())
            except (BadInput, OSError):
                continue
            return True
        return False

    def _unusable(self, error: OSError) -> LosslessError:
        return LosslessError(
            f"Cannot use {self.root} as the home: {error.strerror}. "
            "Choose a folder you can write to, with --home or LOSSLESS_HOME."
        )
