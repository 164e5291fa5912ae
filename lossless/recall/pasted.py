"""Output that was pasted into a question. Its lines are sought as they stand.

Quotation marks and dates in it are the program's, and say nothing about what is asked.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lossless.index.tokens import words
from lossless.recall import lexicon
from lossless.recall.query import Term
from lossless.when.text import QUOTED

TROUBLE = (
    r"(?i:\b(?:errors?|err|fatal|panic|panicked|fail(?:ed|ure)?|undefined|exception|warning|denied"
    r"|cannot|unable to|not found|no such|refused|timed out|segmentation fault|traceback)\b)"
    r"|\w(?:Error|Exception)\b|\bE[A-Z]{4,}\b|エラー|错误|錯誤"
)
_PUNCTUATED_BY_A_PROGRAM = r":\s|:[A-Za-z_'\"/]|：|\w\(|[\[{=]|^\W*[A-Z]{3,}\b"
_OUTPUT = (
    r"^\s*(?:[$>]+ \S|at \S+ ?\(|File \"|Traceback \()|\w\.\w+[:(]\d+[:,)]"
    r"|\d:\d\d:\d\d\S* +\[?(?:DEBUG|INFO|WARN|WARNING|ERROR)\b"
)
# "I got … again", "why am I seeing …?"
_AROUND_A_MESSAGE = (
    r"(?i:(?:[\w']+ ){1,5}?(?:got|get(?:ting)?|s(?:ee|aw|een|eeing)|hit(?:ting)?|says|keeps saying"
    r"|shows|prints|throws|gives(?: me)?|(?:fail|exit|die)\w* with)(?: an?| this| that)?:? )"
    r"(?!(?:the|my|our|to|some|it|rid) )(?P<message>.+?)(?: error)?(?: again| before)?[?.!]*"
)
_ASKS = r"(?i)(?:wh\w+|how|did|do|have|show|tell|find|give)\b|.*[?？]$"
_MIN_WORDS = 3
_MIN_WORDS_ALONE = 5
_MAX_WORDS_TYPED = 150  # in a line of a question
# Of a longer line, this many words make its phrase.
_LINE_WORDS = 40
_RUN_WORDS = 4
_MAX_LINES = 150
_MAX_RUNS = 80
# The line that names the trouble is the one to find, whatever is pasted around it.
_TROUBLE_WEIGHT = 20


class Pasted(NamedTuple):
    prose: str  # the person's own words, in which a time may be read
    most_telling_first: str
    runs: tuple[Term, ...]


def parse_pasted(question: str) -> Pasted | None:
    """Parse a program's output or a long paste in the question. Return None if there is neither."""
    lines = [line.strip() for line in question.splitlines() if line.strip()]
    output = [line for line in lines if _is_output(line)]
    return _of_lines(lines, output) if output or len(lines) >= 3 else None


def possible_message(question: str) -> str | None:
    """Return what may be a program's message in plain words. Only the memory can tell."""
    question = question.strip()
    framed = re.fullmatch(_AROUND_A_MESSAGE, question)
    message = framed["message"] if framed else question
    # What the person quotes is a quotation like any other.
    if len(words(QUOTED.sub(" ", message))) < _MIN_WORDS:
        return None
    is_a_statement = not re.match(_ASKS, question) and len(words(question)) >= _MIN_WORDS_ALONE
    return message if framed or is_a_statement else None


def of_message(message: str) -> Pasted:
    return _of_lines([message], [message])._replace(prose="")


def _of_lines(lines: list[str], output: list[str]) -> Pasted:
    troubles = [line for line in lines if re.search(TROUBLE, line)]
    # The person's "it failed again" is no match for the program's own words.
    troubles = [line for line in troubles if line in output] or troubles
    ordered = list(dict.fromkeys([*troubles, *output, *lines]))
    runs: dict[str, float] = {}
    runs_left = _MAX_RUNS
    for line in ordered[:_MAX_LINES]:
        weight, its_words = _TROUBLE_WEIGHT if line in troubles else 1, words(line)
        if len(its_words) >= (2 if line in troubles else 3):
            whole = its_words[:_LINE_WORDS]
            runs.setdefault(" ".join(whole), weight * len(whole))
        for run in list(_runs(line))[:runs_left]:
            runs.setdefault(run, weight)
            runs_left -= 1
    ends = dict.fromkeys([lines[0], lines[-1]])
    return Pasted(
        prose="\n".join(_own_words(line) if line in output else line for line in ends),
        most_telling_first="\n".join(QUOTED.sub(lambda q: q[0][1:-1], x) for x in ordered),
        runs=tuple(Term(text, (text,), weight) for text, weight in runs.items()),
    )


def _is_output(line: str) -> bool:
    # A message that the person put in quotation marks is a quotation like any other.
    outside = QUOTED.sub('""', line)
    if re.search(_OUTPUT, outside) or len(words(outside)) > _MAX_WORDS_TYPED:
        return True
    return bool(re.search(TROUBLE, line) and re.search(_PUNCTUATED_BY_A_PROGRAM, outside))


def _runs(line: str) -> Iterator[str]:
    """Yield runs of a few words that may be a message, those nearest the error first."""
    its_words = words(line)
    trouble = [len(words(line[: found.start()])) for found in re.finditer(TROUBLE, line)][:20]
    starts = range(len(its_words) - _RUN_WORDS + 1)
    for start in sorted(starts, key=lambda at: min((abs(at - t - 2) for t in trouble), default=0)):
        run = its_words[start : start + _RUN_WORDS]
        if any(lexicon.rarity(word, "en") > lexicon.COMMON for word in run):
            yield " ".join(run)


def _own_words(line: str) -> str:
    """Return the words ahead of pasted output, as in "what failed on 7/19: …"."""
    opening = re.split(r":\s", line)[0]
    asks = re.match(
        r"(?i)(?:what|when|where|why|how|which|did|yesterday|today|last)\b(?! login)", opening
    )
    return opening if asks else ""
