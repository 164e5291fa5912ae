"""An assistant's file of settings, which is changed with all else in it left as it is."""

import shutil
from collections.abc import Callable
from copy import deepcopy
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from lossless.assistants import jsonc
from lossless.errors import LosslessError
from lossless.store.files import read_bytes, replace_file

Edit = Callable[[Any], None]


class FileEdit(NamedTuple):
    path: Path
    before: str
    after: str

    def save(self) -> Path | None:
        """Write the edit, and return the backup's path if there was a file to back up."""
        backup = None
        if not self.after:
            self.path.unlink()
            return None
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.path.exists():
            stamp = f"{datetime.now():%Y%m%d-%H%M%S-%f}"
            backup = self.path.with_name(f"{self.path.name}.{stamp}.bak")
            shutil.copy2(self.path, backup)
        replace_file(self.path, self.after.encode("utf-8", "backslashreplace"))
        if backup:
            shutil.copymode(backup, self.path)
        return backup


def change(path: Path, edit: Edit) -> FileEdit:
    """Return what `edit` makes of a JSON or TOML file. Nothing is written yet."""
    path = path.resolve()  # through a link, as dotfile managers make
    try:
        before = read_bytes(path).decode("utf-8-sig")
        edited = _edited_toml if path.suffix == ".toml" else _edited_json
        return FileEdit(path, before, edited(before, edit))
    except (ValueError, OSError) as error:
        cause = str(error)
    except (TypeError, AttributeError):
        cause = "it is not in the documented shape"
    raise LosslessError(
        f"{path} cannot be read ({cause}), so it was left alone. Fix it and try again."
    )


def own_file(path: Path, text: str) -> FileEdit:
    """Return the change to a file that holds only what `setup` wrote. No text removes it."""
    return FileEdit(path, read_bytes(path).decode("utf-8", "replace"), text)


def put(settings: Any, section: str, key: str, value: Any) -> None:
    """Set a key in a section. None takes it out, and with it a section that is then empty."""
    if value is not None:
        if settings.setdefault(section, {}).get(key) != value:
            settings[section][key] = value
    elif key in settings.get(section, {}):
        del settings[section][key]
        if section in settings and not settings[section]:
            del settings[section]


def _edited_json(text: str, edit: Edit) -> str:
    before = jsonc.loads(text if text.strip() else "{}")
    after = deepcopy(before)
    edit(after)
    return text if after == before else jsonc.edited(text if text.strip() else "{}\n", after)


def _edited_toml(text: str, edit: Edit) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    before = document.unwrap()
    edit(document)
    return text if document.unwrap() == before else tomlkit.dumps(document).rstrip("\n") + "\n"
