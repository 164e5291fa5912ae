"""Whether a prompt refers to an earlier conversation, and which of its words say to what.

A time alone is no reference ("the commits from yesterday"), nor is "remember to". It takes a
question about the shared past, or talk that is placed in it.
"""

import re

from lossless.assistant.ways_of_referring import (
    CJK_WORDS_THAT_ONLY_REFER,
    NAMES_A_THING,
    POINTS_ELSEWHERE,
    SUBJECTS,
    WAYS,
    WORDS_THAT_ONLY_REFER,
)

_MOST_CHARS = 1200
_SHORT_PROMPT_CHARS = 240
# A short question such as "Why was that?" stays with the sentence that it asks about.
_BETWEEN_SENTENCES = r"(?<=[.?!])\s+(?!\w+(?: \w+){0,3}\?)|(?<=[。？！\n])"


def question_in(prompt: str) -> str | None:
    """What to ask the memory, or None if the prompt is about the present."""
    prose = _prose(prompt)
    lowered = prose.lower()
    ways = (way for way in WAYS if any(clue in lowered for clue in way.clues.split("|")))
    patterns = [pattern for way in ways for pattern in way.patterns]
    if not patterns:
        return None
    sentences = [each.strip() for each in re.split(_BETWEEN_SENTENCES, prose)]
    referring = [each for each in sentences if _refers(each.lower(), patterns)]
    if not referring:
        return None
    question = " ".join(referring[:2])
    if len(prose) <= _SHORT_PROMPT_CHARS and not _names_its_subject(question):
        question = prose
    if " about" in lowered:
        question = _narrowed(question)
    if not question.isascii():
        question = re.sub(CJK_WORDS_THAT_ONLY_REFER, " ", question)
    return " ".join(re.sub(WORDS_THAT_ONLY_REFER, " ", question).split())


def _names_its_subject(sentence: str) -> bool:
    """If so, the rest of the prompt is news that no earlier line can hold."""
    if not sentence.isascii() or re.search(POINTS_ELSEWHERE, sentence):
        return False
    return bool(re.search(NAMES_A_THING, sentence))


def _narrowed(question: str) -> str:
    """From "the interview I told you about went well", only the interview is sought."""
    for pattern in SUBJECTS:
        found = re.search(pattern, question)
        if found:
            return f"what did we say about {found[1].strip()}?"
    return question


def _refers(sentence: str, patterns: list[str]) -> bool:
    return any(re.search(pattern, sentence) for pattern in patterns)


def _prose(prompt: str) -> str:
    """The person's own words stand around what they paste, and are not indented or quoted."""
    lines = "".join(prompt.split("```")[::2]).strip().splitlines()
    own = [line for line in lines if line.strip() and line[0] not in " \t>$+|#/[{"]
    ends = own if len(own) <= 5 else own[:3] + own[-2:]
    return "\n".join(ends).replace("’", "'")[:_MOST_CHARS]
