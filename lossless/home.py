"""The folder that holds one memory: its layout and its format version."""

import os
from pathlib import Path

from lossless.errors import BadInput, LosslessError
from lossless.files import replace_file
from lossless.record import Record

FORMAT_VERSION = 2
FORMAT_FILE = "lossless-format"

StrPath = str | os.PathLike[str]


def locate(path: StrPath | None = None) -> Path:
    """The given folder, else $LOSSLESS_HOME, else the person's data folder."""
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
        self.unfinished_forget = root / "forgetting.json"
        self.index = root / "index"
        self.database = self.index / "memory.db"
        self._exists = False

    def exists(self) -> bool:
        """Whether there is a memory here. Refuses one that this release cannot read."""
        if not self._exists:
            self._exists = self.format_version() is not None or self._holds_day_files()
        return self._exists

    def format_version(self) -> int | None:
        """The version that the home states, or None if it has no format file."""
        path = self.root / FORMAT_FILE
        try:
            stated = path.read_text("utf-8-sig", "replace").strip()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise self._unusable(error) from error
        if not stated.isdecimal():
            raise LosslessError(
                f"{path} must hold the format number alone. Restore it to {FORMAT_VERSION}."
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
                self._state_format()
            self.log.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise self._unusable(error) from error

    def migrate(self) -> None:
        """Call before storing anything, so that a release that would misread it stays out.

        Every file of format 1 is valid in format 2, so only the number changes.
        """
        if self.format_version() != FORMAT_VERSION:
            self._state_format()

    def is_another_folder(self) -> bool:
        """Whether the folder holds files of its own, and no memory."""
        if self.exists() or not self.root.is_dir():
            return False
        return any(name != self.config.name and name[0] != "." for name in os.listdir(self.root))

    def cache(self, *parts: str) -> Path:
        """A path under index/ whose folder exists, even if index/ was deleted a moment ago."""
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

    def _state_format(self) -> None:
        replace_file(self.root / FORMAT_FILE, b"%d\n" % FORMAT_VERSION)

    def _holds_day_files(self) -> bool:
        """True for a copy of a home that came without its format file."""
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
