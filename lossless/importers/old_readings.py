"""How earlier releases read what is now read otherwise, so that a new import mends an old home.

Each function returns the `Earlier` for a record. Nothing is doubled, a wrong reading is withdrawn,
and what was forgotten of the old record stays out of the new one. See also `log/migrations.py`.
"""

import json
import re
from collections.abc import Iterable
from datetime import date, timedelta
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

from lossless.log.admission import Earlier
from lossless.store.record import Record, default_session, session_facts
from lossless.toolcalls.arguments import plain

if TYPE_CHECKING:
    from lossless.importers.call_results import Piece


def unread(latest: tuple[Record, ...]) -> Earlier:
    """Describe a line that formats 1 and 2 skipped. It stays out if its neighbour was forgotten."""
    return Earlier(part_of=latest)


def misread(*records: Record) -> Earlier:
    """Format 1 or 2 stored it as these records, under the wrong speaker or with the wrong text."""
    return Earlier(retires=records)


def part_of_a_message(part: Record, whole: Record, earlier: Earlier) -> Earlier:
    """Format 1 stored a message whole, where a program's words stood beside the person's."""
    if part == whole or (
        whole.type != "text" and (part.role, part.text) == (whole.role, whole.text)
    ):
        return earlier
    if whole.type == "text":
        return earlier.with_more(retires=[whole])
    if part.type == "text":
        return earlier.with_more(part_of=[whole])
    return earlier.with_more(same_as=[whole])


def facts_without_a_branch(ts: str, session: str, facts: dict[str, Any]) -> Earlier:
    """Format 1 kept no branch."""
    without = {key: value for key, value in facts.items() if key != "branch"}
    return Earlier(same_as=(session_facts(ts, session, without),))


def default_sessions(record: Record, project: str) -> Earlier:
    """Format 2 did not read a row's project, and another zone puts it on another local day."""
    days = (date.fromisoformat(record.day) + timedelta(days=shift) for shift in (-1, 0, 1))
    sessions = (default_session(day, each) for day in days for each in (project, None))
    return Earlier(same_as=tuple(record._replace(session=session) for session in sessions))


def raw_lines(session: str, lines: Iterable[tuple[str, Any]]) -> Earlier:
    """Format 1 kept lines whose role it did not know as JSON. Each is given with its time."""
    texts = ((ts, json.dumps(entry, ensure_ascii=False)) for ts, entry in lines)
    return Earlier(
        part_of=tuple(Record(ts, "system", "system", "meta", x, None, session) for ts, x in texts)
    )


def codex_by_the_hook(file: str, lines: Iterable[tuple[str, Any]]) -> Earlier:
    """Describe a rollout's line as the hook of format 1 kept it: whole, under the file's name."""
    return raw_lines(PureWindowsPath(file).name.partition(".")[0], lines)


def gemini_message(record: Record, message: dict[str, Any]) -> Earlier:
    """Format 1 knew two types of message, and only with an id."""
    if message.get("type") in ("user", "gemini") and "id" in message:
        return Earlier()
    as_meta = record._replace(role="system", type="meta")
    as_stored = as_meta, as_meta._replace(text=json.dumps(message, ensure_ascii=False))
    return Earlier(part_of=as_stored) if record.type == "text" else Earlier(same_as=as_stored)


def chatgpt_speech(record: Record, message: dict[str, Any]) -> Earlier:
    """Format 1 took speech for `meta` if its role had another name, or its content no type."""
    content, role = message.get("content"), message.get("author", {}).get("role")
    if record.type != "text" or not isinstance(content, dict):
        return Earlier()
    if "content_type" not in content:
        record = record._replace(text=plain({key: x for key, x in content.items() if x}))
    elif role in ("user", "assistant"):
        return Earlier()
    role = role if role in ("user", "assistant") else "system"
    return Earlier(part_of=(record._replace(role=role, type="meta"),))


def of_a_piece(
    latest: tuple[Record, ...], piece: "Piece", record: Record, earlier: Earlier
) -> Earlier:
    """Add what the reader has noted on the piece that this record was made from."""
    if piece.former_text:
        earlier = earlier.with_more(same_as=[record._replace(text=piece.former_text)])
    if piece.misread_as and piece.misread_as != record.text:
        earlier = earlier.with_more(retires=[record._replace(text=piece.misread_as)])
    return earlier.with_more(part_of=latest) if piece.is_new else earlier


def takeout_prompt(record: Record, title: str, *, is_answered: bool) -> Earlier:
    """Format 2 knew fewer labels, and took any words ahead of a colon for one."""
    known = r"(?:Prompted|Asked|Said|Submitted query|Hiciste la petición)\s|送信した\S{4,8}:\s?"
    label = re.match(known + (r"|[^:：\n]{1,30}[:：]\s?" if is_answered else ""), title)
    if not (label or is_answered):
        return Earlier(part_of=(record._replace(role="system", type="meta", text=title),))
    former = record._replace(text=title[label.end() :] if label else title)
    return Earlier() if former == record else misread(former)
