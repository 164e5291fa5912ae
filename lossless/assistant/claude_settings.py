"""Adding our hooks to Claude Code's settings, and taking them out, with all else left as it is."""

import json
import re
import shlex
import shutil
import sys
from copy import deepcopy
from datetime import datetime
from pathlib import Path
from typing import Any

from lossless.assistant.hook import EVENTS
from lossless.errors import LosslessError
from lossless.files import read_bytes, replace_file

# This also lifts the 1.5 seconds that SessionEnd hooks otherwise share.
_TIMEOUT_SECONDS = 30
_OUR_COMMAND = re.compile(r"""(?:^|[\s/\\])lossless(?:\.exe)?["']? (?:--home[ =].+ )?hook$""")


def command_line(home: Path, subcommand: str) -> list[str]:
    """-P keeps a project's own files from shadowing ours, in the folder where the hook runs."""
    return [sys.executable, "-P", "-m", "lossless", "--home", str(home), subcommand]


class Settings:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()  # through a link, as dotfile managers make
        try:
            self.text = read_bytes(self.path).decode("utf-8-sig")
            self._content = json.loads(self.text.strip() or "{}")
            self.without_hooks()
        except (ValueError, OSError) as error:
            raise self._unreadable(str(error)) from error
        except (TypeError, AttributeError) as error:
            raise self._unreadable('its "hooks" are not in the documented shape') from error

    def _unreadable(self, cause: str) -> LosslessError:
        return LosslessError(
            f"{self.path} cannot be read ({cause}), so it was left alone. Mend it and try again."
        )

    def without_hooks(self) -> dict[str, Any]:
        content: dict[str, Any] = deepcopy(self._content)
        events = content.get("hooks", {})
        for event, groups in list(events.items()):
            for group in list.copy(groups):
                handlers = group.get("hooks", [])
                others = [h for h in handlers if not _OUR_COMMAND.search(str(h.get("command")))]
                if others != handlers:
                    group["hooks"] = others
                    if not others:
                        groups.remove(group)
                    if not groups:
                        del events[event]
                    if not events:
                        del content["hooks"]
        return content

    def with_hooks(self, home: Path) -> dict[str, Any]:
        content = self.without_hooks()
        command = shlex.join(command_line(home, "hook"))
        ours = {"hooks": [{"type": "command", "command": command, "timeout": _TIMEOUT_SECONDS}]}
        if all(ours in self._content.get("hooks", {}).get(event, ()) for event in EVENTS):
            return dict(self._content)
        for event in EVENTS:
            content.setdefault("hooks", {}).setdefault(event, []).append(ours)
        return content

    def rendered(self, content: dict[str, Any]) -> str:
        """The file's own text if nothing changes; otherwise JSON in the file's own indentation."""
        if content == self._content:
            return self.text
        indent = re.search(r'\n([ \t]+)"', self.text)
        return json.dumps(content, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"

    def save(self, text: str) -> Path | None:
        """Returns the backup, if there was a file to back up."""
        backup = None
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.path.exists():
            stamp = f"{datetime.now():%Y%m%d-%H%M%S-%f}"
            backup = self.path.with_name(f"{self.path.name}.{stamp}.bak")
            shutil.copy2(self.path, backup)
        replace_file(self.path, text.encode("utf-8", "backslashreplace"))
        if backup:
            shutil.copymode(backup, self.path)
        return backup
