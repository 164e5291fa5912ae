"""The kinds of sentence that point at an earlier conversation. Patterns match lower-case text.

"The fix you suggested" and "the file we added" are left out: they mostly mean this conversation.
"""

from typing import NamedTuple


class Way(NamedTuple):
    clues: str  # divided by bars. The patterns are compiled only if the prompt holds one.
    patterns: tuple[str, ...]


_DAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_BACK_THEN = (
    r"(?:yesterday|the other (?:day|night|week|time)|\bago\b|(?:while|days|weeks|months) back"
    r"|last (?:time|night|week|weekend|month|year|sprint|session|summer|autumn|fall|winter|spring"
    rf"|{_DAY})|\bon {_DAY}|earlier this (?:week|month|year)|over the weekend|back in \w"
    r"|at some point)"
)
_CLUES_TO_THEN = "day|the other|ago|back|last |earlier this|weekend|some point"
_SAID = (
    r"(?:said|told|mentioned|suggested|recommended|showed|gave|explained|proposed|asked|described"
    r"|shared|taught|warned|advised|promised|brought up)"
)
_CLUES_TO_SAID = (
    "said|told|mention|suggested|recommended|showed|gave|explained|proposed|asked|described"
    "|shared|taught|warned|advised|promised|brought up|telling"
)
_SAY = r"(?:say|tell|mention|suggest|recommend|call|name|decide|ask|advise|propose|promise)"
_DID = (
    r"(?:\w+(?<!e)ed|hit|had|did|wrote|made|built|ran|found|set|saw|were|got|said|told|gave|chose"
    r"|came|went|took|put|left|began|sent|drew|spoke|taught|brought|agreed|sped|broke|kept|lost"
    r"|met|spent|thought|threw|bought)"
)
_DECIDED = (
    r"(?:agreed|decided|discussed|talked|spoke|chatted|settled|came up with|went (?:with|over)"
    r"|landed on|chose|concluded|figured out|worked out|brainstormed|ruled out|said we"
    r"|established|picked|planned|covered (?:this|that|it)(?=\W*$| already| before))"
)
_HAVE = r"(?:'ve|'d| had| have)?(?: already| previously| once| ever| both| originally)?"
_OPENS_A_CLAUSE = r"(?:the|a|an|all|every|it|is|was)\b"
_ASKS = r"\b(?:what|why|how|when|where|which|who)"

_IN_ENGLISH = (
    # Asking the other to remember
    Way(
        "remember|recall",
        (
            r"\byou (?:still |happen to |might |may )?(?:remember|recall)\b(?! to\b)",
            r"^(?:\w+,? )?remember (?:when|how|what|why|where|which|who|our|my|those|the)\b",
            r"^(?:\w+,? )?remember that (?:\w+ ){1,3}(?:we|i|you)\b|\bremember\?$",
            r"^(?:\w+,? )?remember\b(?! to\b).*\?$|\b(?:if|as) i (?:remember|recall)\b",
            r"\bi(?:'m trying to| can't| cannot| don't) (?:remember|recall) (?:wh|how|the |if )",
            r"\bi (?:\w+ly |seem to |do )?(?:remember|recall) (?:that )?(?:we|you|us)\b",
            rf"^(?:\w+,? )?remember,? (?:i|we|you) {_DID}\b",
        ),
    ),
    Way(
        "remind me|i forg|forgotten|memory of|recollection|my memory|still know"
        "|i thought we|reason we",
        (
            r"\bremind me(?:,| (?:what|why|how|which|when|where|who|of|again)\b)",
            r"\bi(?:'ve)? forg[oe]t(?:ten)?,? (?:wh|how|the name)|\b(?:refresh|jog) my memory",
            r"\bdo you still know\b|\bi thought we\b|\bwas a reason we\b",
            r"\b(?:any|you have an?) (?:memory|recollection) of\b",
        ),
    ),
    # What was discussed or decided together
    Way(
        "agreed|decid|discuss|talk|spoke|chat|settled|came up|went |landed|chose|conclu| out"
        "|brainstormed|said we|established|picked|planned|covered|decision|verdict",
        (
            rf"\bwe{_HAVE} {_DECIDED}\b|\bwe were (?:talking|discussing|chatting)",
            r"\b(?:as|like) (?:previously )?(?:discussed|agreed|decided)\b(?! (?:in|by|above))",
            r"\b(?:was|were) (?:our|the) (?:final )?(?:decision|conclusion|verdict)",
            r"\bper our\b|\bour (?:earlier|previous|past|last) decision",
        ),
    ),
    Way(
        "conversation|chat|discussion|session|thread",
        (
            r"\b(?:our|from|in|during)(?: the| an?)? (?:last|previous|earlier|prior|other|past|old"
            r"|yesterday's|last \w+'s) (?:conversation|chat|discussion|session|thread)",
            r"\b(?:in|from) (?:another|a different) (?:conversation|chat|session)",
            r"\bour (?:conversation|chat|discussion) (?:about|on|from)\b",
        ),
    ),
    # A question about what we did
    Way(
        "did we|had we|n't we|have we|were we|was i |did i |n't there",
        (
            rf"{_ASKS}(?: [\w-]+){{0,4}} (?:did|had|were) we\b",
            r"\b(?:didn't|haven't|hadn't|weren't) we\b|\bhave we\b.*\bbefore\b",
            r"\b(?:did|have) we (?:already|ever|tr[yi]|talk|discuss|decide|agree|settle|end up)",
            r"\bwhat (?:have we been|was i) (?:working|doing|talking)",
            r"\b(?:when|(?:what|which) \w+) did i\b",
            rf"{_ASKS}(?: \w+){{0,3}} was i (?:going|planning|thinking)\b",
            r"\b(?:wasn't|weren't) there\b.*\b(?:we|you)\b",
        ),
    ),
    Way(
        "was that|were those|was it|was the|were the|was our|was my|was your|again|is that|'s that",
        (
            r"\b(?:what|who|where) (?:was that|were those|was (?:our|my|your)) \w",
            r"\b(?:what|who|where) was it (?:you|we|i)\b",
            rf"\b(?:what|which|who) (?:was|were) the\b.*\b(?:(?:we|i) \w|you (?:{_SAID}|used))",
            r"\b(?:what|which|who|where)(?:'s| is| was| were) (?:the|that|my|our)\b.* again\?",
        ),
    ),
    Way(
        "we ",
        (
            rf"^(?:\w+ you )?(?:what|which|find|dig up|look up|pull up)\b.* (?:the|that) "
            rf"(?:\w+ ){{1,4}}we {_DID}\b",
            rf"\bthat (?!{_OPENS_A_CLAUSE})(?:\w+ ){{1,3}}we {_DID}\b|\bwe(?:'ve)? already {_DID}",
            rf"\bback to (?:\w+ ){{1,4}}we {_DID}\b|\bwe were (?:in the middle|working on)",
            # Doing as was done before
            r"\b(?:same (?:\w+ ){1,3}(?:as |that )?|like |the way (?:that )?)we (?:did|used)\b",
        ),
    ),
    # What one told the other
    Way(
        "did i |did you|n't i |didn't you|have i ",
        (
            rf"{_ASKS}(?: \w+){{0,3}} did (?:i|you) {_SAY}\b",
            r"\b(?:did|have|didn't|haven't) i (?:already|ever|tell|told|mention|say)",
            rf"\bdidn't you (?:once|{_SAY})\b|\bdid you (?:once|ever)\b",
        ),
    ),
    Way(
        _CLUES_TO_SAID,
        (
            rf"\bi{_HAVE} (?:mentioned|told you (?:about|how|that|my|i)\b)|\bwas telling you\b",
            rf"\b(?:what|which|who) (?:i|you){_HAVE} {_SAID}(?: you| me)? (?:about|for|on)\b",
            rf"\b(?:that|those) (?!{_OPENS_A_CLAUSE})(?:\w+ ){{1,3}}(?:i|you) {_SAID}\b",
            rf"\byou{_HAVE} {_SAID}\b.*{_ASKS}\b.*\?|^{_ASKS}\b.*\byou {_SAID}\b",
            rf"\b(?:i|you){_HAVE} {_SAID}\b.*\b(?:before(?=\W*$|,)|once|previously|at some point)",
            rf"\b(?:i|you)(?:'ve)? (?:once|previously) {_SAID}\b",
            rf"\b(?:i|you){_HAVE} {_SAID} (?:you|me) before (?:how|that|wh|to |not |about)",
            rf"\b(?:what|which)(?:'s| is| was) the (?:\w+ ){{1,3}}(?:i|you) {_SAID}\b",
        ),
    ),
    Way(
        " about",
        (r"\b(?:the|that) (?:\w+ ){1,2}i (?:(?:was )?\w+(?:ed|ing)|was \w+) about\b(?! to\b)",),
    ),
    # Something that has come up again
    Way(
        "before|in the past",
        (
            r"\b(?:we|you|i)(?:'ve|'d| have)? (?:had|hit|seen|saw|r[au]n into|fixed|solved|done|did"
            r"|dealt with|debugged|tried)\b.*\b(?:before(?=\W*$|,)|in the past)",
            r"\b(?:happened|c[ao]me up) before\b(?! \w)",
        ),
    ),
    # Taking up work again
    Way(
        "off|where we|where i",
        (r"\b(?:leave|left) off\b|\bwhere (?:we|i) (?:stopped|were|left|ended|got to)\b",),
    ),
    # Our own words or deeds, placed in the past
    Way(
        _CLUES_TO_THEN,
        (
            r"\b(?:like|as|from) (?:last time|the other day)\b|\bsame\b.* as (?:yesterday|last )",
            rf"\b(?:like|same as) (?:the|that) (?:\w+ ){{1,2}}from {_BACK_THEN}",
            rf"\b(?:(?:we|you){_HAVE} {_DID}|i {_SAID})\b.*{_BACK_THEN}",
            rf"{_BACK_THEN},? (?:(?:we|you) {_DID}|i {_SAID})\b",
            rf"(?:^|, )(?:wh\w+|how)\b.*\b(?:did|was|were|\w+(?<!e)ed)\b.*{_BACK_THEN}",
            rf"\b(?:continue|carry on|resume|pick up|get back to)\b.* from {_BACK_THEN}",
            rf"\b(?:this|it|same \w+) (?:also )?happened {_BACK_THEN}",
            r"\blast time,? (?:it|that|this|there|the \w+) (?:was|turned out to be) "
            r"(?:an?|the|some\w*|because|caused|due)\b",
        ),
    ),
)

_THEN_IN_JAPANESE = (
    "この前|この間|こないだ|前に|前回|以前|先日|先週|先月|去年|昨日|昨夜|おととい|日前|週間前|月前"
    "|あのとき|あの時|いつか|前も|曜"
)
_IN_JAPANESE = (
    Way(
        _THEN_IN_JAPANESE,
        (
            rf"(?:{_THEN_IN_JAPANESE}).{{0,20}}(?:話し|話題|言っ|言わ|決め|決まっ|教え|相談し|聞い|提案し"
            r"|勧め|すすめ|くれ|もらっ|やっ|作っ|直し|書い|使っ|試し|調べ|伝え|考え).{0,4}た",
            rf"(?:{_THEN_IN_JAPANESE})(?:の(?:続き|話|件|会話)|と同じ|みたいに|のように)",
            r"前回の|(?:この前|この間|こないだ|先日)の|前(?:に)?も(?:同じ|あっ|出|起き)",
        ),
    ),
    Way(
        "覚えて|思い出せ|っけ|どこまで|例の|言ってた|話してた|話した|くれた",
        (
            r"(?:教えて|勧めて|すすめて|すすめし|ススメし|提案して)て?くれた.*(?:だった|でした|[?？])",
            r"覚えて(?:る|い[るまな]|ます|ない|[?？])|思い出せ|っけ|どこまで(?:やっ|話し|進)",
            r"(?<![一-鿿])(?<!この)例の|(?:言って|話して?)た(?:よね|と思う|こと(?:ある|あっ))",
        ),
    ),
)

_THEN_IN_CHINESE = (
    "上次|上回|之前|以前|上周|上週|上个月|上個月|昨天|昨晚|前天|那天|前几天|前幾天|去年"
    "|那次|当时|當時"
)
_IN_CHINESE = (
    Way(
        _THEN_IN_CHINESE,
        (
            rf"(?:{_THEN_IN_CHINESE}).{{0,12}}(?:[说說聊提讲講]|[讨討][论論]|推[荐薦]|解[决決]|[决決]定"
            r"|商量|告[诉訴]|怎[么麼]|建[议議]|[给給]我|定[的好下]|[到做用试試见見][过過])",
            rf"[我咱][们們](?:{_THEN_IN_CHINESE}).*[?？吗嗎呢]",
            rf"(?:{_THEN_IN_CHINESE})(?!的).{{0,15}}(?:是|[为為])(?:什[么麼]|多少|哪)",
            rf"[继繼][续續](?:{_THEN_IN_CHINESE})|(?:{_THEN_IN_CHINESE})(?:那[个個家本部]|一[样樣])",
        ),
    ),
    Way(
        "得|着|著|过|過|到哪|说好|說好",
        (
            r"[还還][记記]得|[记記]不[记記]得|[记記]得.*[吗嗎]|[来來][着著]|[聊做说說]到哪",
            r"(?:[说說提聊]|[讨討][论論]|告[诉訴]|推[荐薦])[过過]|[们們][说說]好",
        ),
    ),
)

WAYS = (*_IN_ENGLISH, *_IN_JAPANESE, *_IN_CHINESE)

# They make the reference, or name the kind of answer wanted, so a line need not hold them.
WORDS_THAT_ONLY_REFER = (
    r"(?i)\b(?:already|again|once|previously|originally|still|exact(?:ly)?|actually|really|maybe"
    r"|hey|ok(?:ay)?|hang on|right(?=\?)|any idea|like|one|way|thought|there was"
    r"|the other (?:day|night|week)|a while (?:back|ago)|at some point|in the past|last sprint"
    r"|in mind|(?:go|get) back to"
    r"|(?:came|come|end|ended) up(?: with)?|pick(?:ed)? up(?! where)|(?:settled?|land(?:ed)?) on"
    r"|(?:figured?|worked|turned) out|r[au]n into|dealt with|carry on|(?:refresh|jog) my memory"
    r"|forg[oe]t(?:ten)?|tr(?:y|ied|ying)|hit|seen|fix(?:ed)?|solved?|called|call|showed|gave|know"
    r"|suggest(?:ed)?|recommend(?:ed)?|proposed?|explained|complain(?:ed|ing)"
    r"|(?:approach|reason|cause|tip|trick|advice|suggestion|recommendation|workaround|solution)s?"
    r")\b"
)
CJK_WORDS_THAT_ONLY_REFER = (
    r"方[针針案]|例の|あの(?:とき|時)|いつか|やり方|お願い(?:します)?|一[样樣]"
    r"|(?:通|とお|どお)りに?|按照?(?=[我咱之以上昨那])|商量|(?<=[前们們天次])定的|(?<=的)[来來做办辦]$"
)
# A sentence with one of these leans on another for its subject.
POINTS_ELSEWHERE = r"(?i)\b(?:it|this|that|these|those|them|they|same|one|he|she|him|her)\b"
NAMES_A_THING = (
    r"(?i)\b(?:my|the) (?!other|last|previous|past|way|weekend|cause|reason|problem|issue|error"
    r"|bug|fix|solution|answer|command|name|plan|idea|rule|decision)\w"
)
# Where a sentence goes on to other things, these find what it refers to.
SUBJECTS = (
    rf"(?i)\bwhat (?:i|you|we){_HAVE} (?:said|told \w+|decided|agreed) about ([^,.?!]+)",
    rf"(?i)\b((?:the|that|my) (?!thing)(?:\w+ ){{1,3}})(?:i|you|we){_HAVE} "
    r"(?:told (?:you|me)|talked|spoke|was telling you) about\b(?! (?:the|my|our|your)\b)",
)
