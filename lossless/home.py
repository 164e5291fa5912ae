"""The folder that holds one memory: its layout and its format version."""

import os
from pathlib import Path

from lossless.errors import LosslessError
from lossless.files import replace_file

FORMAT_VERSION = 1
FORMAT_FILE = "lossless-format"

StrPath = str | os.PathLike[str]


def locate(path: StrPath | None = None) -> Path:
    if not (path := path or os.environ.get("LOSSLESS_HOME")):
        from platformdirs import user_data_dir

        path = user_data_dir("lossless", appauthor=False)
    return Path(path).expanduser().absolute()


class Home:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.log = root / "log"
        self.blobs = root / "blobs"
        self.rejected = root / "rejected"
        self.markers = root / "lll.jsonl"
        self.config = root / "config.toml"
        self.index = root / "index"
        self.database = self.index / "memory.db"

    @classmethod
    def open(cls, path: StrPath | None) -> "Home":
        """The home at this path, created if need be."""
        home = cls(locate(path))
        try:
            if not home.check_format():
                home.root.mkdir(parents=True, exist_ok=True)
                home.root.chmod(0o700)
                replace_file(home.root / FORMAT_FILE, b"%d\n" % FORMAT_VERSION)
            home.log.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise LosslessError(
                f"Cannot use {home.root} as the home: {error.strerror}. "
                "Choose a folder you can write to, with --home or LOSSLESS_HOME."
            ) from error
        return home

    def check_format(self) -> bool:
        """Whether the folder is a home already. Refuses one that this release cannot read."""
        path = self.root / FORMAT_FILE
        try:
            stated = path.read_text("utf-8-sig", "replace").strip()
        except FileNotFoundError:
            return False
        if not stated.isdecimal():
            raise LosslessError(f"{path} must hold the format number alone. Restore it to 1.")
        if int(stated) > FORMAT_VERSION:
            raise LosslessError(
                f"{self.root} has format version {stated}, newer than this release reads "
                f"({FORMAT_VERSION}). Upgrade Lossless; nothing was changed."
            )
        return True

    def cache(self, *parts: str) -> Path:
        """A path under index/ whose folder exists, even if index/ was deleted a moment ago."""
        path = self.index.joinpath(*parts)
        self.index.mkdir(mode=0o700, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        return path

    def lock_file(self, name: str) -> Path:
        # Not under index/, which may be deleted while a lock is held.
        folder = self.root / "locks"
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder / name
