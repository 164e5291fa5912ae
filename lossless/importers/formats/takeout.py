"""Gemini's part of "My Activity" in a Google Takeout: an entry for each prompt and its answer."""

import re
from collections import Counter
from contextlib import closing, suppress
from functools import partial
from typing import Any

from lossless.importers import json_stream, old_readings
from lossless.importers.formats.html_text import as_text
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source
from lossless.importers.timestamps import tool_ts
from lossless.log.blobs import media_type_of
from lossless.toolcalls.arguments import plain

# The label ahead of a prompt is in the account's language, and mostly ends with a colon.
_KNOWN_LABEL = (
    r"(?:Prompted|Asked|Said|Submitted query|Branched|Hiciste la petición)\s|送信した\S{4,8}:\s?"
)
_ANY_LABEL = r"[^:：\n]{1,30}[:：]\s?"
_LONGEST_LABEL, _ENOUGH_PROMPTS = 32, 3
_READ = {"header", "title", "time", "products", "activityControls", "safeHtmlItem"}


def _is_gemini(entry: dict[str, Any]) -> bool:
    product = f"{entry.get('header')} {entry.get('products')}"
    return {"title", "time"} <= entry.keys() and bool(re.search("Gemini|Bard", product))


def recognises(source: Source) -> bool:
    return any(map(_is_gemini, json_stream.first_objects(source)))


def read(source: Source, sink: Sink) -> None:
    began: dict[str, str] = {}
    label = _usual_label(source)
    with closing(json_stream.lines_of(source)) as lines:
        for line in lines:
            sink.take_line(line, partial(_entry, source, sink, label, began))
    for session, ts in began.items():
        sink.describe(ts, session, source="gemini-takeout")


def _usual_label(source: Source) -> str:
    """Return a pattern for the labels. An unknown one shows by opening most of the prompts."""
    titles: list[str] = []
    with closing(json_stream.lines_of(source)) as lines:
        for line in lines:
            with suppress(ValueError):
                answered = (x for x in line.objects() if _is_gemini(x) and x.get("safeHtmlItem"))
                titles += (str(entry["title"]).lstrip()[:_LONGEST_LABEL] for entry in answered)
    with_a_colon = Counter(found[0] for x in titles if (found := re.match(_ANY_LABEL, x)))
    usual = [x for x, count in with_a_colon.items() if count > max(len(titles) / 2, 1)]
    if not usual and len(titles) >= _ENOUGH_PROMPTS:
        # Without a colon, it is the words with which nearly all of them open.
        words = Counter(x[: at.end()] for x in titles for at in re.finditer(r"\s", x))
        shared = (x for x, count in words.items() if count >= 0.9 * len(titles))
        usual = [x for x in sorted(shared, key=len)[-1:] if not re.match(_KNOWN_LABEL, x)]
    return "|".join([_KNOWN_LABEL, *map(re.escape, usual)])


def _entry(
    source: Source, sink: Sink, labels: str, began: dict[str, str], entry: dict[str, Any]
) -> None:
    if not _is_gemini(entry):
        sink.note("Activity in other Google products was left out.")
        return sink.skip()
    ts, title = tool_ts(entry["time"]), str(entry["title"] or "").lstrip()
    link = re.search(r"/app/(\w+)", f"{entry.get('titleUrl')} {entry.get('details')}")
    session = link[1] if link else f"gemini-{sink.config.default_session(ts)}"
    began[session] = min(ts, began.get(session, ts))
    answers = [as_text(item.get("html") or "") for item in entry.get("safeHtmlItem") or []]
    label = re.match(labels, title)
    if label or answers:
        prompt = sink.record(ts, "user", "text", title[label.end() :] if label else title, session)
        sink.put(prompt, old_readings.takeout_prompt(prompt, title, is_answered=bool(answers)))
    else:
        sink.add(ts, "system", "meta", title, session)
        sink.note("Entries with no prompt's label and no answer, such as feedback, are `meta`.")
    for name in dict.fromkeys(
        filter(None, [*entry.get("attachedFiles", ()), entry.get("imageFile")])
    ):
        found = source.find_media(str(name).rpartition(".")[0] or str(name))
        if found:
            sink.add(ts, "user", "action", sink.blob(found[1], media_type_of(found[1])), session)
    others = {key: value for key, value in entry.items() if value and key not in _READ}
    sink.add(ts, "system", "meta", plain(others or None), session)
    for answer in answers:
        sink.add(ts, "assistant", "text", answer, session)


FORMAT = Format(
    "gemini-takeout",
    "Gemini in Google Takeout",
    recognises,
    read,
    copies_history=True,
    bookkeeping=frozenset({"header", "time", "products", "activityControls"}),
)
