"""The seven-field record, its line in a day file, and its id."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from json.encoder import encode_basestring as _quoted
from typing import Any, NamedTuple

from lossless.errors import BadInput, require_choice

ROLES = ("user", "assistant", "system")
TYPES = ("text", "action", "meta")
LINE_BITS = 24
# A passage's key is its line's id, and then these bits for its place in the line.
PASSAGE_BITS = 12
LAST_LINE = (1 << LINE_BITS) - 1
FIRST_TS = "1970-01-01T00:00:00.000000Z"
LAST_TS = "3000-01-01T00:00:00.000000Z"
OWN_ACTOR = "lossless"
SHORT_ID_CHARS = 8
# A session's id up to this long is a name that someone chose, and is not cut.
SESSION_NAME_CHARS = 20
NOTE_PREFIX = "note:"  # and a file's path make a note's session
# Wraps what Lossless hands to an assistant, so that it is known when it comes back.
OWN_TAG = "lossless-memory"
BLOB_NAME = r"[0-9a-f]{64}\.[a-z]{3,4}"
TOMBSTONE_PREFIX = "[forgotten "
# It stands where a string was taken out.
FORGOTTEN = "[forgotten]"
SESSION_FACTS_PREFIX = '{"about_session": '
SESSION_FACTS_ON_LINE = b'"text": "{\\"about_session\\": '
USER_SPEECH_ON_LINE = b'"role": "user", "type": "text"'
ABOUT_RECORD_PREFIX = '{"about_record": '
ABOUT_USAGE_PREFIX = '{"about_usage": '
FORGOTTEN_COMPANION = f"{TOMBSTONE_PREFIX}companion]"
COMPANION_PREFIXES = (ABOUT_RECORD_PREFIX, ABOUT_USAGE_PREFIX, FORGOTTEN_COMPANION)
# A prompt that waited in an assistant's queue. The second, with the same words, corrects the first.
UNSENT_PREFIX = "Queued, not sent:\n"
SENT_PREFIX = "Queued, then sent:\n"
QUEUED_ON_LINE = b'"text": "Queued, '

# How Claude Code and Codex hand a plan to a new session.
PLAN_PREFIXES = (
    "Implement the following plan:",
    "PLEASE IMPLEMENT THIS PLAN:",
    "A previous agent produced the plan below",
)

# A file's text before a change follows this and its path. Or an earlier result's time is named,
# if the file stood then as it does now.
FILE_TEXT_PREFIX = "File before the change"

# A fork of Codex writes its replay in one burst.
REPLAY_BURST = timedelta(seconds=1)
_FIRST_STATED_WINS = ("project", "repository", "remote", "began")
_MOVED = "folder since "
_LOST = "lost"
_TRANSFER = "moved"
MOVED_FROM = "moved from"
_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
is_timestamp = re.compile(
    r"\d{4}-\d\d-\d\dT([01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{6}Z", re.ASCII
).fullmatch
_encode = json.JSONEncoder(ensure_ascii=False).encode
_decode = json.JSONDecoder().raw_decode


class Record(NamedTuple):
    ts: str
    actor: str
    role: str
    type: str
    text: str
    model: str | None
    session: str

    @property
    def day(self) -> str:
        return self.ts[:10]

    @property
    def is_tombstone(self) -> bool:
        return self.actor == OWN_ACTOR and self.text.startswith(TOMBSTONE_PREFIX)

    @property
    def is_session_facts(self) -> bool:
        return self.actor == OWN_ACTOR and self.text.startswith(SESSION_FACTS_PREFIX)

    @property
    def is_companion(self) -> bool:
        return self.actor == OWN_ACTOR and self.text.startswith(COMPANION_PREFIXES)

    @property
    def is_bookkeeping(self) -> bool:
        return self.is_tombstone or self.is_session_facts or self.is_companion

    def checked(self) -> "Record":
        ts, actor, role, kind, text, model, session = self
        if not (type(ts) is type(actor) is type(text) is type(session) is str):
            for name in ("ts", "actor", "text", "session"):
                if not isinstance(value := getattr(self, name), str):
                    raise BadInput(f"{name} must be text, not {value!r:.80}.")
        if not (model is None or isinstance(model, str)):
            raise BadInput(f"model must be text or null, not {model!r:.80}.")
        if role not in ROLES or kind not in TYPES:
            require_choice("role", role, ROLES)
            require_choice("type", kind, TYPES)
        if not is_timestamp(ts):
            raise BadInput(f"ts must look like 2026-07-21T09:00:00.000000Z, not {ts!r:.80}.")
        return self

    def to_line(self) -> bytes:
        ts, actor, role, kind, text, model, session = self
        # Spelled out, which takes half the time of encoding a dict.
        return _as_a_line(
            f'{{"ts": {_quoted(ts)}, "actor": {_quoted(actor)}, "role": {_quoted(role)}, '
            f'"type": {_quoted(kind)}, "text": {_quoted(text)}, '
            f'"model": {"null" if model is None else _quoted(model)}, '
            f'"session": {_quoted(session)}}}'
        )

    @classmethod
    def from_line(cls, line: bytes) -> "Record":
        try:
            text = line.decode().strip(" \t\r\n\ufeff")
            fields, end = _decode(text)
            if end < len(text):
                raise ValueError
            return cls(**fields).checked()
        except BadInput:
            raise
        except TypeError:
            raise BadInput("It does not have exactly the seven fields.") from None
        except (ValueError, RecursionError):
            raise BadInput("It is not complete JSON.") from None

    @classmethod
    def on_day(cls, day: str, line: bytes) -> "Record":
        """Return the record on a line of this day's file."""
        record = cls.from_line(line)
        if not record.ts.startswith(day):
            raise BadInput(f"Its time, {record.ts}, belongs to another day's file.")
        return record


class Line(NamedTuple):
    """A record with its id."""

    id: int
    ts: str
    actor: str
    role: str
    type: str
    text: str
    model: str | None
    session: str
    withdrawn: bool = False  # it was rewound, regenerated, swiped away or edited

    @property
    def is_bookkeeping(self) -> bool:
        """Whether Lossless wrote it to state facts, or in place of a forgotten line."""
        return Record(*self[1:8]).is_bookkeeping

    @property
    def is_a_turn(self) -> bool:
        """Whether it is speech, a plan that stands for a prompt, or an image that was pasted."""
        is_pasted = self.role == "user" and bool(self.blobs)
        is_handed_over = is_pasted or self.text.startswith(PLAN_PREFIXES)
        return self.type == "text" or (self.type == "action" and is_handed_over)

    @property
    def blobs(self) -> list[str]:
        """The names of the files in the home's blobs/ that it refers to."""
        return blobs_in(self.type, self.text)

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


def blobs_in(kind: str, text: str) -> list[str]:
    """Return the blobs that a text refers to. A reference ends a line, and is never speech."""
    if kind == "text" or "[blobs/" not in text:
        return []
    return re.findall(rf"(?m)\[blobs/({BLOB_NAME})\]$", text)


def without_queue_prefix(text: str) -> str:
    return text.removeprefix(UNSENT_PREFIX).removeprefix(SENT_PREFIX)


def superseded(records: Iterable[tuple[int, Record]]) -> set[int]:
    """Return the ids of a day's records that call a prompt unsent which was sent later."""
    unsent: dict[tuple[str, str], list[int]] = {}
    sent = []
    for record_id, record in records:
        if record.type == "meta" and record.text.startswith(UNSENT_PREFIX):
            prompt = record.ts, record.text.removeprefix(UNSENT_PREFIX)
            unsent.setdefault(prompt, []).append(record_id)
        elif record.type == "meta" and record.text.startswith(SENT_PREFIX):
            sent.append((record.ts, record.text.removeprefix(SENT_PREFIX)))
    return {unsent[prompt].pop(0) for prompt in sent if unsent.get(prompt)}


def session_facts(ts: str, session: str, facts: dict[str, Any]) -> Record:
    """Return the record that states a session's `source`, `project` or `title`."""
    text = f"{SESSION_FACTS_PREFIX}{_encode(facts)}}}"
    return Record(ts, OWN_ACTOR, "system", "meta", text, None, session)


def statement_of_loss(ts: str, session: str, what: str) -> Record:
    """Return the record that says that a session's "project" or a "folder" was forgotten.

    Without it, the session would be beyond the reach of `exclude`.
    """
    return session_facts(ts, session, {_LOST: what})


def is_statement_of_loss(record: Record) -> bool:
    return record.is_session_facts and _LOST in facts_in(record.text)


def restated(text: str, change: Callable[[str], str]) -> str:
    """Return the text of a `session_facts` record with each value changed, and its JSON whole."""
    facts = facts_in(text)
    changed = {
        key: value if key in (_LOST, _TRANSFER) else change(value) for key, value in facts.items()
    }
    if not facts:
        return change(text)
    return text if changed == facts else session_facts("", "", changed).text


def default_session(day: date, project: str | None = None) -> str:
    """Return the session for lines that name none: one for each local day and project."""
    return f"chat-{day}-{project}" if project else f"chat-{day}"


def is_default_session(session: str) -> bool:
    return bool(re.fullmatch(r"chat-\d{4}-\d\d-\d\d", session))


def merged_facts(statements: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return what a session's `session_facts` records state, given as their times and texts.

    `began` is the time at which its source was first stated.
    """
    facts: dict[str, str] = {}
    transfers = []
    for ts, text in sorted(statements, key=lambda x: (x[0], f'{{"{_LOST}": "project"' not in x[1])):
        stated = facts_in(text)
        stated.pop("began", None)
        if _TRANSFER in stated:
            transfers.append(stated)
            continue
        if lost := stated.pop(_LOST, None):
            stated[lost] = FORGOTTEN
        if not stated and '"project": ' in text:  # it is damaged
            stated["project"] = FORGOTTEN
        if "source" in stated:
            stated["began"] = ts
        if "folder" in stated:
            stated[_MOVED + ts] = stated.pop("folder")
        # A session stays with the folder in which it began, wherever its subagents work.
        facts = facts | stated | {key: facts[key] for key in _FIRST_STATED_WINS if key in facts}
    return _transferred(facts, max(transfers, key=lambda x: x[_TRANSFER])) if transfers else facts


def statement_of_transfer(ts: str, session: str, now: str, place: dict[str, str]) -> Record:
    """Return the record that gives a session to another project, or without a `place` back."""
    return session_facts(ts, session, {_TRANSFER: now} | place)


def _transferred(facts: dict[str, str], transfer: dict[str, str]) -> dict[str, str]:
    if "project" not in transfer:
        return facts
    others = {key: x for key, x in facts.items() if key not in ("project", "repository", "remote")}
    place = {key: x for key, x in transfer.items() if x and key != _TRANSFER}
    return others | place | {MOVED_FROM: facts.get("project", "")}


def first_project(facts: Mapping[str, str]) -> str | None:
    """Return the project in which a session began, wherever the person has moved it since."""
    return facts.get(MOVED_FROM, facts.get("project"))


def facts_stated_by(records: Iterable[Record]) -> dict[str, str]:
    """Return the `merged_facts` of a session's `session_facts` records."""
    return merged_facts((record.ts, record.text) for record in records)


def is_replay(record: Record, facts: Mapping[str, str]) -> bool:
    """Return whether Codex may have copied it from another conversation."""
    if record.type != "meta" or facts.get("source") != "codex" or record.is_bookkeeping:
        return False
    return parse_ts(record.ts) <= parse_ts(facts["began"]) + REPLAY_BURST


def moves(facts: Mapping[str, str]) -> list[tuple[str, str, str]]:
    """Return the start, end and folder of each stay that followed a move, from `merged_facts`."""
    starts = sorted(key.removeprefix(_MOVED) for key in facts if key.startswith(_MOVED))
    return [(start, end, facts[_MOVED + start]) for start, end in pairwise([*starts, LAST_TS])]


def facts_in(text: str) -> dict[str, str]:
    """Return what the text of a `session_facts` record states. Nothing, if it cannot be read."""
    try:
        stated = json.loads(text)["about_session"].items()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
    return {key: value for key, value in stated if isinstance(value, str)}


def json_line(value: Any) -> bytes:
    return _as_a_line(_encode(value))


def _as_a_line(line: str) -> bytes:
    if not line.isascii():
        # Some readers split lines at these three.
        for separator in "\x85\u2028\u2029":
            line = line.replace(separator, f"\\u{ord(separator):04x}")
    # The escape that this writes for a lone surrogate is also its JSON escape.
    return line.encode("utf-8", "backslashreplace") + b"\n"


def exact_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def well_formed(text: str) -> str:
    """Replace lone surrogates, which neither SQLite nor a UTF-8 stream accepts."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def format_ts(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")[:-6] + "Z"


def storable_ts(moment: datetime) -> str:
    if not 0 <= moment.timestamp() < 32_503_680_000:
        raise BadInput(f"The time {moment.isoformat()} is outside the years 1970 to 2999.")
    return format_ts(moment)


def aware(name: str, moment: datetime) -> datetime:
    if not isinstance(moment, datetime) or moment.utcoffset() is None:
        raise BadInput(f"{name} must be a datetime with a time zone, such as datetime.now(UTC).")
    if not 1970 <= moment.year < 3000:
        raise BadInput(f"{name} must lie in the years 1970 to 2999.")
    return moment


def parse_ts(ts: str) -> datetime:
    return datetime.fromisoformat(ts)


def is_real_timestamp(value: object) -> bool:
    """Return whether a value from a file that may be damaged is a timestamp."""
    try:
        return isinstance(value, str) and storable_ts(parse_ts(value)) == value
    except (ValueError, OverflowError):
        return False


def just_after(ts: str) -> str:
    """Return the exclusive end of a range that holds this instant."""
    return format_ts(parse_ts(ts) + datetime.resolution)


def now_ts() -> str:
    return format_ts(datetime.now(UTC))


@lru_cache(maxsize=256)
def day_number(day: str) -> int:
    return date.fromisoformat(day[:10]).toordinal() - _EPOCH_ORDINAL


def make_id(day: str, line: int) -> int:
    return day_number(day) << LINE_BITS | line


def id_bounds(day: str) -> tuple[int, int]:
    """Return the lowest and highest id that a day, or a timestamp's day, can hold."""
    lowest = make_id(day, 0)
    return lowest, lowest | LAST_LINE


def split_id(record_id: int) -> tuple[str, int]:
    """Return the day and the line number, counted from 1, that an id stands for."""
    if not 0 < record_id < 1 << 44:
        raise no_such_record(record_id)
    day = date.fromordinal((record_id >> LINE_BITS) + _EPOCH_ORDINAL)
    return day.isoformat(), record_id & LAST_LINE


def no_such_record(record_id: int) -> BadInput:
    return BadInput(f"No record has the id {record_id}. `lossless recall` prints each line's id.")


@lru_cache(maxsize=8192)
def is_day(name: str) -> bool:
    """Return whether a day file may have this name, such as 2026-07-21."""
    if not re.fullmatch(r"(?:19[7-9]|2\d\d)\d-\d\d-\d\d", name, re.ASCII):
        return False
    try:
        date.fromisoformat(name)
    except ValueError:
        return False
    return True
