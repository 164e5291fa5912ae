"""What a shell command is for, as far as its words show."""

import re

CHECK = "check"
# They only prepare for a command, trim its output, or look at something.
_BESIDE_THE_POINT = re.compile(
    r"(?:cd|head|tail|[ef]?grep|rg|cat|echo|printf|export|tee|sort|uniq|wc|true|ls|find|fd|tree|pwd"
    r"|which|type|file|stat|diff|awk|cut|tr|jq|xargs|sleep|test|sed(?! -i)"
    r"|for|do|done|if|then|else|fi"
    r"|git(?: -C \S+)? (?:log|diff|show|status|blame|grep|ls-\w+|rev-\w+|cat-file|branch|remote)"
    r"|gh (?:pr|issue) (?:view|diff|list)|gh api)(?![\w-])|[#\[]|\w+=\S*$"
)
_QUOTED = re.compile(r"""(?s)<<-? *["']?(\w+)["']?.*?\n\s*\1\b|"(?:[^"\\]|\\.)*"|'[^']*'""")
_CHECK = re.compile(
    r"(?<![\w/.-])(?:(?:py|vi)?tests?|jest|tox|(?:es|golangci-)?lint|ruff|mypy|tsc|typecheck|vet"
    r"|clippy|build|verify|checks?|ci)(?![\w/.])"
)


def steps(command: str) -> list[str]:
    """Return the parts of a command line that do something. One that only looks has none."""
    # What is quoted may hold any sign, and is put back after the cutting.
    hidden = _QUOTED.sub(lambda found: re.sub(r"[;|&\n]", "\0", found[0]), command)
    parts = re.split(r"&&|[;|\n]", re.sub(r"\d?>&\d|2> ?/dev/null|\\\n", "", hidden))
    parts = [" ".join(part.replace("\0", " ").split()) for part in parts]
    return [part for part in parts if part and not _BESIDE_THE_POINT.match(part)]


def purpose(step: str) -> str:
    """Return CHECK for a test, a linter or a build, and else the step's first two words."""
    bare = re.sub(r"^(?:\w+=\S* )+", "", _QUOTED.sub("", step))
    is_a_check = _CHECK.search(bare) and not bare.startswith(("git ", "gh "))
    return CHECK if is_a_check else " ".join(bare.split()[:2])
