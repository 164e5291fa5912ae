"""What each system needs in order to start the service at login, and again if it ends."""

import os
import plistlib
import re
import sys
from hashlib import sha256
from pathlib import Path
from subprocess import list2cmdline
from typing import NamedTuple
from xml.sax.saxutils import escape

# They say where the model lies and what the time is, and a login's own shell may lack them.
_PASSED_ON = ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME", "XDG_DATA_HOME", "TZ")
_UNIT = """[Unit]
Description=Lossless

[Service]
ExecStart={command}
{environment}Restart=always
RestartSec=5

[Install]
WantedBy=default.target
"""
# Each minute's start is ignored while it runs, and so brings it back if it has ended.
_TASK = """<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <LogonTrigger><UserId>{user}</UserId></LogonTrigger>
    <TimeTrigger>
      <Repetition><Interval>PT1M</Interval></Repetition>
      <StartBoundary>2000-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions><Exec><Command>{program}</Command><Arguments>{arguments}</Arguments></Exec></Actions>
</Task>
"""


class LoginItem(NamedTuple):
    path: Path
    text: str
    encoding: str
    start: list[list[str]]  # commands, for when the file has been written
    stop: list[list[str]]  # for before it is removed or replaced. They fail if nothing runs.


def for_home(home: Path, system: str = sys.platform) -> LoginItem:
    """Return the item of this home's service. Each home has a name of its own."""
    name = f"lossless-{sha256(os.fsencode(home)).hexdigest()[:8]}"
    command = [sys.executable, "-P", "-m", "lossless", "--home", str(home), "service", "run"]
    variables = {key: os.environ[key] for key in _PASSED_ON if key in os.environ}
    if system == "win32":
        return _scheduled_task(name, command)
    return (_launch_agent if system == "darwin" else _systemd_unit)(name, command, variables)


def _systemd_unit(name: str, command: list[str], variables: dict[str, str]) -> LoginItem:
    def quoted(word: str) -> str:
        escaped = re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%").replace("\n", "\\n")
        return f'"{escaped}"'

    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"
    text = _UNIT.format(
        command=" ".join(quoted(word).replace("$", "$$") for word in command),
        environment="".join(f"Environment={quoted(f'{k}={x}')}\n" for k, x in variables.items()),
    )
    unit, systemctl = f"{name}.service", ["systemctl", "--user"]
    start = [[*systemctl, "daemon-reload"], [*systemctl, "enable", "--now", unit]]
    return LoginItem(folder / unit, text, "utf-8", start, [[*systemctl, "disable", "--now", unit]])


def _launch_agent(name: str, command: list[str], variables: dict[str, str]) -> LoginItem:
    path = Path.home() / "Library/LaunchAgents" / f"{name}.plist"
    job = {"Label": name, "ProgramArguments": command, "EnvironmentVariables": variables}
    text = plistlib.dumps(job | {"RunAtLoad": True, "KeepAlive": True}).decode()
    start, stop = (["launchctl", action, "-w", str(path)] for action in ("load", "unload"))
    return LoginItem(path, text, "utf-8", [start], [stop])


def _scheduled_task(name: str, command: list[str]) -> LoginItem:
    path = Path(os.environ.get("LOCALAPPDATA") or Path.home()) / f"{name}.xml"
    user = "\\".join(filter(None, map(os.environ.get, ("USERDOMAIN", "USERNAME"))))
    without_a_window = re.sub(r"python\.exe$", "pythonw.exe", command[0])
    text = _TASK.format(
        user=escape(user),
        program=escape(without_a_window),
        arguments=escape(list2cmdline(command[1:])),
    )

    def schtasks(action: str, *more: str) -> list[str]:
        return ["schtasks", action, "/TN", name, *more]

    start = [schtasks("/Create", "/XML", str(path), "/F"), schtasks("/Run")]
    return LoginItem(path, text, "utf-16", start, [schtasks("/End"), schtasks("/Delete", "/F")])
