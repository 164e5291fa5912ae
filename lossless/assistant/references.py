"""Whether a prompt refers to an earlier conversation, and which of its words say to what.

A time alone is no reference ("the commits from yesterday"), nor is "remember to". It takes a
question about the shared past, or talk that is placed in it.
"""

import re

_MOST_CHARS = 1200
_SHORT_PROMPT_CHARS = 240
_BACK_THEN = (
    r"(?:yesterday|the other (?:day|night|week)|\bago\b|a while back"
    r"|last (?:time|night|week|weekend|month|year|summer|winter|spring|\w+day))"
)
_SAID = r"(?:said|told|mentioned|suggested|recommended|showed|gave|explained|proposed|asked)"
_DID = r"(?:\w+ed|hit|had|did|wrote|made|built|ran|found|set|saw|were|got|said|told)"
_IN_JAPANESE = (
    "この前|この間|こないだ|前に|前回|以前|先日|先週|先月|去年|昨日|昨夜|おととい|日前|週間前|月前"
)
_IN_CHINESE = "上次|上回|之前|以前|上周|上週|上个月|上個月|昨天|昨晚|前天|那天|前几天|前幾天|去年"
# Under clues divided by bars. A pattern is compiled only if the prompt holds one of its clues.
_PATTERNS = {
    "remember|recall": (
        r"\byou (?:still |happen to )?(?:remember|recall)\b(?! to\b)",
        r"^(?:\w+,? )?remember (?:when|how|what|why|where|which|who|our|my|those|the)\b",
        r"^(?:\w+,? )?remember that (?:\w+ ){1,3}(?:we|i|you)\b|^remember\b.*\?$",
        r"\bi (?:can't|don't) (?:remember|recall) (?:what|which|how|why|where|the name)",
    ),
    "remind me": (r"\bremind me(?:,| (?:what|why|how|which|when|where|who|of|again)\b)",),
    "i forg": (r"\bi forg[oe]t (?:what|which|how|why|where|the name)",),
    "agreed|decided|discussed|talked|spoke|settled|came up|went with|landed|chose": (
        r"\bwe(?:'ve|'d| had| have)? (?:already |previously |once )?(?:agreed|decided|discussed"
        r"|talked about|spoke about|settled on|came up with|went with|landed on|chose)\b",
    ),
    "did we|had we|n't we|have we|were we": (
        r"\b(?:what|why|how|when|where|which)(?: \w+){0,3} (?:did|had) we\b",
        r"\b(?:didn't|haven't) we\b|\bwhere were we\b|\bhave we\b.*\bbefore\b",
        r"\b(?:did|have) we (?:already|ever|talk|discuss|decide|agree)",
    ),
    "did i |did you|didn't i |didn't you|have i ": (
        r"\b(?:what|which|when)(?: \w+){0,3} did (?:i|you) "
        r"(?:say|tell|mention|suggest|recommend|call|name|decide|ask)\b",
        r"\b(?:did|have|didn't) i (?:already|ever|tell|told|mention)",
        r"\bdidn't you (?:once|say|tell)",
    ),
    "was that|were those|was the|were the": (
        r"\bwhat (?:was that|were those) \w",
        r"\b(?:what|which|who) (?:was|were) the\b.*(?:\b(?:we|i|you) \w|again\?)",
    ),
    "leave off|left off": (r"\b(?:leave|left) off\b",),
    "conversation|chat|discussion|session": (
        r"\b(?:our|from|in|during)(?: the| an?)? (?:last|previous|earlier|prior|other|yesterday's) "
        r"(?:conversation|chat|discussion|session)\b",
    ),
    "before|once|previously": (
        rf"\b(?:i|you)(?:'ve)? {_SAID}\b.*(?:\b(?:you|me|this|it) (?:before|once)\b|previously)",
    ),
    "yesterday|the other|ago|while back|last ": (
        r"\b(?:like|as|from) last time\b",
        rf"\b(?:(?:we|you) {_DID}|i {_SAID})\b.*{_BACK_THEN}",
        rf"{_BACK_THEN},? (?:(?:we|you) {_DID}|i {_SAID})\b",
        rf"^wh\w+\b.*\b(?:(?:did|was|were) (?:i|we|you)|happened)\b.*{_BACK_THEN}",
    ),
    _IN_JAPANESE: (
        rf"(?:{_IN_JAPANESE}).{{0,20}}(?:話し|話題|言っ|言わ|決め|決まっ|教え|相談し|聞い|提案し|勧め"
        r"|すすめ|くれ|もらっ|やっ|作っ).{0,4}た|前回の",
    ),
    "覚えて|思い出せ|っけ|どこまで": (
        r"覚えて(?:る|い[るまな]|ます|ない|[?？])|思い出せ|っけ|どこまで(?:やっ|話し|進)",
    ),
    _IN_CHINESE: (
        rf"(?:{_IN_CHINESE}).{{0,12}}"
        r"(?:[说說聊提讲講]|[讨討][论論]|推[荐薦]|解[决決]|[决決]定|商量|告[诉訴]|怎[么麼])",
    ),
    "得|着|著|过|過|到哪": (
        r"[还還][记記]得|[记記]不[记記]得|[记記]得.*[吗嗎]|[来來][着著]|[说說提聊][过過]|[聊做说說]到哪",
    ),
}
# They make the reference, and the lines that answer it need not hold them.
_WAYS_OF_REFERRING = (
    r"(?i)\b(?:already|again|once|previously|originally|still|exactly|actually|maybe|hey|ok(?:ay)?"
    r"|the other (?:day|night|week)|a while (?:back|ago)|(?:came|come|end|ended) up(?: with)?"
    r"|pick(?:ed)? up(?! where)|(?:settled?|land(?:ed)?) on|forg[oe]t|tr(?:y|ied)|hit|fix(?:ed)?"
    r"|solved?|called|call|showed|gave|suggest(?:ed)?|recommend(?:ed)?|proposed?|explained|like"
    r"|one|way)\b|方[针針案]"
)


def question_in(prompt: str) -> str | None:
    """What to ask the memory, or None if the prompt is about the present."""
    prose = _prose(prompt)
    lowered = prose.lower()
    groups = (clues for clues in _PATTERNS if any(clue in lowered for clue in clues.split("|")))
    patterns = [pattern for clues in groups for pattern in _PATTERNS[clues]]
    if not patterns:
        return None
    sentences = [each.strip() for each in re.split(r"(?<=[.?!])\s+|(?<=[。？！\n])", prose)]
    referring = [each for each in sentences if _refers(each.lower(), patterns)]
    if not referring:
        return None
    question = prose if len(prose) <= _SHORT_PROMPT_CHARS else " ".join(referring[:2])
    return " ".join(re.sub(_WAYS_OF_REFERRING, " ", question).split())


def _refers(sentence: str, patterns: list[str]) -> bool:
    return any(re.search(pattern, sentence) for pattern in patterns)


def _prose(prompt: str) -> str:
    """The person's own words stand around what they paste, and are not indented or quoted."""
    lines = "".join(prompt.split("```")[::2]).strip().splitlines()
    own = [line for line in lines if line.strip() and line[0] not in " \t>$+|#/[{"]
    ends = own if len(own) <= 5 else own[:3] + own[-2:]
    return "\n".join(ends).replace("’", "'")[:_MOST_CHARS]
