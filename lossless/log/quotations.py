"""Lossless's own output, when it comes back in a transcript. Only references to lines are kept."""

import re
from datetime import datetime, timedelta

from lossless.store.record import OWN_TAG, Record

# Gemini escapes the brackets, and a hook's raw output is JSON. The end may have been cut off.
_OPENING = rf"(?:<|&lt;){OWN_TAG}(?:>|&gt;)"
_OUR_FIRST_WORDS = (
    r"(?:\s|\\+n)*(?:Now: |Earlier lines|Lines that start with|The prompt may refer|Quoted:"
    r"|Pinned by the person|Lossless )"
)
_ELEMENT = (
    rf"(?s)(?:\A\s*{_OPENING}|{_OPENING}(?={_OUR_FIRST_WORDS}))"
    rf".*?(?:(?:<|&lt;)\\?/{OWN_TAG}(?:>|&gt;)|\Z)"
)
_APPENDED = (
    rf"(?s)\n+(?:<[\w:-]+>\n?|Tool \S+ \w+\. Additional guidance from \w+ hooks:\n)?"
    rf"{_OPENING}(?={_OUR_FIRST_WORDS}).*/{OWN_TAG}(?:>|&gt;)(?:\s*</[\w:-]+>)*\s*\Z"
)
# The time goes with the id, which means another line once the record is in another home.
_CITED = r'(?:#|"id": )(\d{11,14})\b( \w{3} \d{4}-\d\d-\d\d \d\d:\d\d)?'


def before_a_reminder(result: str) -> str:
    """Return a tool's result without the reminder that a hook has had appended to it."""
    found = re.search(_APPENDED, result) if OWN_TAG in result else None
    return result[: found.start()] if found and found.start() else result


def references_to(output: str) -> str:
    """Return an element that names the lines which this output quotes."""
    cited = dict.fromkeys(f"#{number}{time}" for number, time in re.findall(_CITED, output))
    return "\n".join([f"<{OWN_TAG}>", "Quoted:", *cited, f"</{OWN_TAG}>"])


def without_quotations(record: Record) -> Record:
    """Return the record with references in place of what Lossless quoted in it."""
    if (record.role, record.type) != ("system", "meta") or OWN_TAG not in record.text:
        return record
    return record._replace(text=re.sub(_ELEMENT, lambda x: references_to(x[0]), record.text))


def ids_in(text: str) -> set[int]:
    return {int(number) for number, _ in re.findall(_CITED, text)}


def cited_in(record: Record) -> dict[int, str]:
    """Return the ids that a record of Lossless's own output cites, each with its local time."""
    text = (
        without_quotations(record).text if (record.role, record.type) == ("system", "meta") else ""
    )
    elements = "".join(re.findall(_ELEMENT, text)) if OWN_TAG in text else ""
    return {int(number): time.strip() for number, time in re.findall(_CITED, elements)}


def is_the_time_of(ts: str, cited: str) -> bool:
    """Return whether a cited local time is this instant, in whatever time zone it was written."""
    try:
        offset = datetime.fromisoformat(cited[len("Mon ") :]) - datetime.fromisoformat(ts[:16])
    except ValueError:
        return False
    return abs(offset) <= timedelta(hours=14) and not offset % timedelta(minutes=15)
