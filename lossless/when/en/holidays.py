"""Holidays, which name a time only where they are not the subject."""

import re

from lossless.when.builders import dated, holiday
from lossless.when.en.patterns import CLAUSE_GOES_ON, PICKS, text_after
from lossless.when.holiday_dates import (
    EASTER,
    GOLDEN_WEEK,
    MID_AUTUMN,
    SPRING_FESTIVAL,
    Holiday,
    Listed,
)
from lossless.when.language import Rule, any_of, each
from lossless.when.moment import Moment, Trust

_FIXED = {
    "christmas|christmas day": dated(month=12, day=25, trust=Trust.CUED),
    "christmas eve": dated(month=12, day=24, trust=Trust.CUED),
    "new year's eve": dated(month=12, day=31, trust=Trust.CUED),
    "new year's day": dated(month=1, day=1, trust=Trust.CUED),
    "valentine's day": dated(month=2, day=14, trust=Trust.CUED),
    "halloween": dated(month=10, day=31, trust=Trust.CUED),
}
_MOVING: dict[str, Holiday] = {
    "easter|easter sunday|easter day": EASTER,
    "thanksgiving|thanksgiving day": Listed("US", "Thanksgiving"),
    "memorial day": Listed("US", "Memorial Day"),
    "labor day": Listed("US", "Labor Day"),
    "mother's day": Listed("US", "Mother's Day"),
    "father's day": Listed("US", "Father's Day"),
    "chinese new year|lunar new year|spring festival|the spring festival": SPRING_FESTIVAL,
    "mid-autumn festival|the mid-autumn festival": MID_AUTUMN,
    "golden week": GOLDEN_WEEK,
}
_HOLIDAYS = each(_FIXED | {names: holiday(which, Trust.ALONE) for names, which in _MOVING.items()})


def _holiday(match: re.Match[str]) -> Moment | None:
    lead, pick, name = match.groups()
    # In "Christmas presents" and "about Easter" it is the subject.
    follows = rf"{CLAUSE_GOES_ON}| (?:\d{{4}}|last|this|morning|evening|night|weekend|until|till)\b"
    if not re.match(follows, text_after(match)):
        return None
    if not lead and match.string.endswith(("about ", "for ", "regarding "), 0, match.start()):
        return None
    moment = _HOLIDAYS[name].with_choice(pick=PICKS.get(pick))
    # "Customs during Halloween" are any year's; what "we" said then is one year's.
    if lead and not (pick or re.search(r"\b(?:we|i|you|our|my)\b", match.string[:200])):
        return moment.with_trust(Trust.ALONE)
    has_year = re.match(r" \d{4}", text_after(match))
    return moment.with_trust(Trust.SURE) if lead or pick or has_year else moment


RULES: dict[str, list[Rule]] = {
    "christmas|new year|halloween|easter|thanksgiving|l day|r day|'s day|festival|golden": [
        (
            rf"(?:(at|over|during|around|throughout) )?(?:(last|this) )?({any_of(_HOLIDAYS)})",
            _holiday,
        ),
    ],
}
