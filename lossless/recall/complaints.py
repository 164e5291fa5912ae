"""The lines of a command's output that say what went wrong."""

import re

from lossless.display import without_colours
from lossless.index.tokens import phrase
from lossless.recall import lexicon
from lossless.recall.pasted import TROUBLE

_END_CHARS = 20_000
_MAX_COMPLAINTS = 3
# Less is a line such as "Build failed", which any failure may end with.
_MIN_RARITY = 1.2
# Times, line numbers, addresses and folders differ from run to run.
_PASSING = r"\b(?:0x)?[0-9a-f]*\d[0-9a-f]*(?:ms|s)?\b|(?<![\w@.])(?:[A-Z]:)?[/\\]\S+[/\\]\S+"
_COMPLAINT = re.compile(rf"{TROUBLE}|(?i:could not|couldn't|can't)|\w\.\w+:\d+:\d+: ")
# What a task runner puts before each line, and the assistants' shell tools around any output.
_PREFIX = re.compile(
    r"^\W*?(?:(?:[\w@/.-]+:|@\S+ )[\w:-]*[a-z]: |\[[\w:-]+\] |.*\t\d{4}-\S+Z |[Oo]utput: )*\s*"
)
# Quoted source, a test's name or assertion, a warning, or a wrapper's word that something failed.
_NO_CAUSE = re.compile(
    r"(?i)^(?:\d+ *[|│]|[>#]|at |File \"|\(?(?:pass|fail|skip)\b|failed:|[✓✔✗×]|ok\b|---|===|\$ "
    r"|warn|(?:error: )?command: |traceback|npm warn|hint:)|\bexit(?:ed)?\b.{0,20}\d|\btask failed"
    r"|\b(?:\d+|no) (?:tests? )?(?:errors?|fail|warning)|\bwarn(?:ing)?\b[:\]]|[{;]\s*$"
    r"|\b(?-i:INFO|DEBUG)\b|\bexpect\(|\bassertionerror\b"
)
_SHOWS_A_FAILURE = re.compile(
    r"(?im)\bexit(?:ed)?\b.{0,20}[1-9]|\b[1-9]\d* fail|^\W*(?:fatal|fail\b)|error(?: \w+)?:"
)


def shows_a_failure(output: str) -> bool:
    """Return whether a command failed by its own account, whatever a pipe made of its status."""
    return bool(_SHOWS_A_FAILURE.search(_ends(output)))


def complaints(output: str) -> dict[str, str]:
    """Return the first lines that name a cause, each under the words that last from run to run."""
    found: dict[str, str] = {}
    for whole in filter(_COMPLAINT.search, _ends(output).splitlines()):
        line = _PREFIX.sub("", whole[:400], count=1).strip()
        key = phrase(re.sub(_PASSING, " ", line))
        if _COMPLAINT.search(line) and not _NO_CAUSE.search(line) and _is_particular(key):
            found.setdefault(key, line)
            if len(found) == _MAX_COMPLAINTS:
                break
    return found


def _is_particular(key: str) -> bool:
    return key.count(" ") >= 2 and rarity(key) >= _MIN_RARITY


def rarity(key: str) -> float:
    return sum(lexicon.rarity(word, "en") for word in set(key.split()))


def _ends(output: str) -> str:
    return without_colours(output[:_END_CHARS] + output[_END_CHARS:][-_END_CHARS:])
