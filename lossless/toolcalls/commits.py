"""The commits that a command made, told from the command and what it printed."""

import re
from typing import NamedTuple

# What git prints for a new commit. Some tools put a word ahead of the output's first line.
_REPORTED = re.compile(
    r"^(?:[Oo]utput: )?\[(detached HEAD|[^\s\[\]]+)(?: \([^()\n]+\))? ([0-9a-f]{7,40})\] (.*?)\r?$",
    re.MULTILINE,
)
_BY_NAME = r"commit|cherry-pick|revert|rebase|\bgit\b.*\b(?:ci|am|merge)\b"
_A_SCRIPT = r"(?:^|[;&] *)(?:(?:ba)?sh |\./)"
_GIT_COMMIT = re.compile(
    r"(?m)(?:^|[;&|(] *)(?:\w+=\S* +)*(?:(?!echo|grep|rg)[\w./-]+ +){0,3}?"
    r"git(?: +-[cC] +\S+)* +commit\b"
)
_MESSAGE = re.compile(
    r"""[^\n]*?(?:<<-? *["']?\w+["']?[^\n]*\n\s*([^\n]*)"""
    r"""|(?: -[a-z]*m|--message)[ =]*(?:"(?!\$\()((?:[^"\\\n]|\\.)*)|'([^'\n]*)|([^\s"';&|]+)))"""
)
_REFUSED = (
    r"(?m)nothing (?:added )?to commit|no changes added to commit|^(?:fatal|error):|hook.* failed"
    r"|^Command running in background"
)
_HASH = r"\b(?=\d*[a-f])[0-9a-f]{7,40}\b"
_TEMPORARY = r"""["']?((?:/private)?/(?:tmp|var/folders)\b[^\s"';&]*|\$\(mktemp|\$\{?TE?MP\w*)"""


class Commit(NamedTuple):
    hash: str  # empty if nothing showed it
    branch: str | None
    subject: str


def made_by(command: str | None, output: str, failed: bool | None) -> list[Commit]:
    """Return a command's commits. Without the `command`, only git's own report counts."""
    if command is not None and not re.search(f"{_BY_NAME}|{_A_SCRIPT}", command):
        return []
    reported = [
        Commit(digest, None if branch == "detached HEAD" else branch, subject)
        for branch, digest, subject in _REPORTED.findall(output)
    ]
    is_a_script = command is not None and not re.search(_BY_NAME, command)
    if is_a_script and ("(root-commit)" in output or "Initialized empty Git" in output):
        return []  # a test, with a repository of its own
    if reported or not command or "--dry-run" in command:
        return reported
    found = (_quietly(command[each.end() :], output) for each in _GIT_COMMIT.finditer(command))
    is_made = failed is not None and not failed and not re.search(_REFUSED, output)
    return [commit for commit in found if commit and is_made]


def _quietly(arguments: str, output: str) -> Commit | None:
    """Return a commit by its message, with the hash that a log, a wrapper or a push shows."""
    message = _MESSAGE.match(arguments)
    subject = next(filter(None, message.groups()), "").strip() if message else ""
    ways = (
        rf"({_HASH}) (?:\([^()]*\) )?{re.escape(subject)}",
        rf"(?mi)^\W*(?:ok|committed|created commit)\W+({_HASH})",
        rf"\.\.({_HASH}) +\S+ -> ",
        rf"(?m)^({_HASH})$",
    )
    shown = next(filter(None, (re.search(way, output) for way in ways)), None)
    return Commit(shown[1] if shown else "", None, subject) if subject else None


def is_in_a_scratch_folder(command: str, own_folder: str) -> bool:
    """Return whether a command works in a temporary folder, other than its session's own."""
    moved = re.search(rf"(?:\bcd|\bpushd|git -C|git init) +{_TEMPORARY}|=\$\(mktemp -d", command)
    return bool(moved) and not (own_folder and moved and (moved[1] or "").startswith(own_folder))


def amends(command: str) -> bool:
    return bool(re.search(r"git\b[^\n;&|]* commit\b[^\n;&|]* --amend\b", command))
