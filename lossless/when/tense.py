"""Whether a sentence looks back or ahead, which settles what "on Friday" means in it."""

import re
from enum import Enum


class Tense(Enum):
    PAST = "past"
    FUTURE = "future"
    UNKNOWN = "unknown"


_REACH = 120
_SENTENCE_ENDS = r"[.!?]\s|[。！？\n;]"
_CUES = (
    r"\b(?:(?P<ahead>will|won't|\w+'ll|gonna|going to|shall|let's|plan(?:ning|s)?|upcoming"
    r"|hop(?:e|ing)|wants?|need to|have to|can't wait|looking forward|due|scheduled|booked"
    r"|postponed|see you|am|is|are|\w+'m|\w+'re|it's|starts|begins|opens|leaves?|excited"
    r"|(?:it|he|she) (?!was|has)\w+s|arrives|comes|'ve got|have (?:\w+ )?got)"
    r"|was|were|did|had|went|got|saw|came|took|made|met|ran|won|lost|left|bought|told|said|ate|found"
    r"|built|done|gave|flew|drove|sent|spent|began|broke|wrote|been|since"
    r"|(?<!come )(?<!be )(?<!go )back in"
    r"|[a-z]{2,}(?<!e)ed)\b"
)
# A clause with a subject of its own has its own tense.
_NEW_CLAUSE = r"(?:,|\b(?:and|but|so)) (?=(?:i|we|you|it|he|she|they)\b)"
_IN_JAPANESE = (
    r"(?P<ahead>予定|予約|つもり|たい|よう|ます|締切|締め切り|までに|ことに)"
    r"|[たっん]だった|でした|(?<!あし)(?<!わ)(?<!あな)た(?![いちくめぶ])|んだ(?<=[込読飲遊休]んだ)"
)
_IN_CHINESE = (
    r"(?P<ahead>要|[会會](?![议議了])|[将將]|打算|[准準][备備]|[计計][划劃]|[约約]|安排)"
    r"|了|[过過]|已"
)
_OF_AN_AGENDA = (
    r"\b(?:what(?:'s| is) (?:on|happening|planned|scheduled)|due|(?:any|my|our) plans|coming up"
    r"|(?:am i|are we) (?:free|busy|doing)|(?:need|have) to do)\b"
    r"|予定|用事|やること|空いて|安排|有空|要做|打算"
)
_OF_ANYTHING = r"\b(?:any(?:thing)?|something|have|got)\b|ある|あります|有(?:什|没有|沒有|啥|事)"
_OF_THE_PAST = (
    r"\b(?:was|were|did|had|said|told|talked|discussed|done|been|happened)\b"
    r"|(?<!あし)(?<!わ)た(?!ち)|話|言|[了过過说說聊]"
)


def asks_what_is_to_come(question: str) -> bool:
    """Return whether it is like "am I free on Friday?", and not "what was due on Friday?"."""
    lowered = question.lower().replace("’", "'")
    return bool(re.search(_OF_AN_AGENDA, lowered)) and not re.search(_OF_THE_PAST, lowered)


def asks_whether_there_is_anything(question: str) -> bool:
    """Return whether it is like "anything on Friday?" or "what have I got?", in the present."""
    lowered = question.lower()
    return bool(re.search(_OF_ANYTHING, lowered)) and not re.search(_OF_THE_PAST, lowered)


def around(text: str, start: int, end: int) -> Tense:
    """Return the tense around a phrase. The cue that is nearest to it decides."""
    before = re.split(_SENTENCE_ENDS, text[max(start - _REACH, 0) : start])[-1]
    after = re.split(_SENTENCE_ENDS, text[end : end + _REACH])[0]
    if not text[start:end].isascii():
        # The predicate follows the time in both languages.
        is_japanese = re.search("[ぁ-ゖ]", before + after)
        if is_japanese and re.search("予[約定]|ことに", after):
            return Tense.FUTURE
        cue = re.search(_IN_JAPANESE if is_japanese else _IN_CHINESE, after)
    else:
        before, after = (side.lower().replace("’", "'") for side in (before, after))
        # "I moved it to Friday" is past, and Friday is not.
        if re.search(r"\b(?:for|by|until|till|to) (?:the )?$", before):
            return Tense.FUTURE
        # "Her birthday's Jan 8th" has its verb, and "Tom's Friday party" has none.
        if before.endswith("'s ") and not re.match(r" (?!and|but|so)\w", after):
            return Tense.FUTURE
        clause = re.split(_NEW_CLAUSE, before)[-1]
        cues = list(re.finditer(_CUES, clause)) or list(re.finditer(_CUES, before))
        # The participle of "is planned" or "will be finished" is no past tense.
        if len(cues) > 1 and cues[-2]["ahead"] and cues[-1].start() - cues[-2].end() < 5:
            cues.pop()
        cue = cues[-1] if cues else re.search(_CUES, after)
    if cue is None:
        return Tense.UNKNOWN
    return Tense.FUTURE if cue["ahead"] else Tense.PAST
