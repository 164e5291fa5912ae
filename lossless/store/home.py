"""The folder that holds one memory: its layout and its format version."""

import os
import re
from contextlib import suppress
from pathlib import Path

from lossless.errors import BadInput, LosslessError
from lossless.store import state
from lossless.store.files import replace_file
from lossless.store.record import Record
from lossless.store.state import Kind

FORMAT_VERSION = 4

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
        self.log = self.path(state.DAYS)
        self.blobs = self.path(state.BLOBS)
        self.rejected = self.path(state.REJECTED)
        self.markers = self.path(state.MARKERS)
        self.config = self.path(state.SETTINGS)
        self.database = self.path(state.DATABASE)
        self.index = self.database.parent
        self._exists = False

    def exists(self) -> bool:
        """Return whether there is a memory here. Raise if this release cannot read it."""
        if not self._exists:
            self._exists = self.format_version() is not None or self._contains_day_files()
        return self._exists

    def format_version(self) -> int | None:
        """Return the version that the home states, or None if it has no format file."""
        path = self.path(state.FORMAT)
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

    @property
    def is_forgetting(self) -> bool:
        """Whether a `forget` is under way, or was cut short."""
        return self.path(state.FORGET_ORDER).exists()

    def path(self, kind: Kind, name: str = "") -> Path:
        """Return the place of a kind, or of the file with this name in its folder."""
        return self.root.joinpath(kind.place, name)

    def path_to_write(self, kind: Kind, name: str = "") -> Path:
        """Return the place of a file, after making its folder if need be."""
        if not self.exists():
            raise LosslessError(f"There is no memory in {self.root}. Check --home.")
        path = self.path(kind, name)
        self._make_folder(path.parent, replaces_a_file=kind.is_disposable)
        return path

    def lock_file(self, name: str) -> Path:
        return self.path_to_write(state.LOCKS, name)

    def files(self, kind: Kind) -> list[Path]:
        """Return the files of a kind that are here, in order of their names."""
        if not kind.names:
            return [self.path(kind)] if self.path(kind).is_file() else []
        found: list[Path] = []
        for place in filter(None, (kind.former_place, kind.place)):
            folder = self.root / place
            with suppress(FileNotFoundError, NotADirectoryError):
                found += (folder / x for x in os.listdir(folder) if re.fullmatch(kind.names, x))
        return sorted(found, key=lambda path: path.name)

    def size_of(self, kind: Kind) -> int:
        """Return the bytes in the files of a kind."""
        size = 0
        for path in self.files(kind):
            with suppress(FileNotFoundError):
                size += path.stat().st_size
        return size

    def kind_of(self, path: Path) -> Kind | None:
        """Return the kind of a path in the home, or None if it is not one of the home's own."""
        place = path.relative_to(self.root).as_posix()
        place = re.sub(r"(?<=\.db)-(?:wal|shm|journal)\Z", "", place)  # SQLite's side files
        for kind in state.TABLE:
            for folder in filter(None, (kind.place, kind.former_place)):
                pattern = f"{re.escape(folder)}/(?:{kind.names})" if kind.names else None
                if re.fullmatch(pattern or re.escape(folder), place):
                    return kind
        return None

    def _make_folder(self, folder: Path, *, replaces_a_file: bool) -> None:
        if folder == self.root or folder.is_dir():
            return
        self._make_folder(folder.parent, replaces_a_file=replaces_a_file)
        if replaces_a_file and folder.is_file():
            folder.unlink()
        folder.mkdir(mode=0o700, exist_ok=True)

    def state_format(self) -> None:
        replace_file(self.path(state.FORMAT), b"%d\n" % FORMAT_VERSION)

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
