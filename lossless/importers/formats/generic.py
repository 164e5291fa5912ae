"""Anything with a time, a role and a text: JSON Lines, a JSON array or CSV."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import islice
from typing import IO, Any
from unicodedata import normalize

from lossless import limits
from lossless.errors import BadInput
from lossless.importers import exported, json_stream, old_readings, unwrapping
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import (
    HEAD_BYTES,
    TOO_LONG,
    Source,
    SourceLine,
    checked_text,
    raw_bytes,
)
from lossless.importers.timestamps import TimeReader, day_month_evidence
from lossless.log.admission import Candidate, Earlier
from lossless.store.record import TYPES, Record

# In order of preference, for a row that has several.
_ALIASES = {
    "ts": "ts timestamp datetime createdat createtime created sentat date time 日時 时间 時間",
    "role": "role sender speaker author from who 役割 角色",
    "text": "text content message body msg utterance 本文 内容 內容",
    "actor": "actor name username",
    "type": "type kind",
    "model": "model modelname",
    "session": "session sessionid conversationid conversation threadid thread chatid",
    "project": "project",
    "withdrawn": "withdrawn",
}
_ROLE_WORDS = {
    "user": "user human me person you customer ユーザー 用户 用戶",
    "assistant": "assistant ai bot model agent gpt chatgpt claude gemini アシスタント 助手",
    "system": "system developer tool function",
}
_ROLES = {word: role for role, words in _ROLE_WORDS.items() for word in words.split()}
_TYPES = {kind: kind for kind in TYPES} | {"message": "text", "thinking": "meta", "doc": "action"}

# A line number, the input's own bytes, and its fields. The last two are made on demand.
Row = tuple[int, Callable[[], bytes], Callable[[], dict[str, Any]]]


@lru_cache(maxsize=64)
def _columns(keys: tuple[str, ...]) -> dict[str, str]:
    """Return which key holds each field."""
    named = {
        re.sub(r"[\W_]|\(.*\)", "", normalize("NFKC", key)).lower(): key for key in reversed(keys)
    }
    columns = {}
    for field, aliases in _ALIASES.items():
        if alias := next((alias for alias in aliases.split() if alias in named), None):
            columns[field] = field if field in keys else named[alias]
    if "date" in named and "time" in named and columns["ts"] == named["date"]:
        columns["clock"] = named["time"]
    return columns


def _is_turn(entry: dict[str, Any]) -> bool:
    return len(_columns(tuple(entry)).keys() & {"ts", "role", "text"}) >= 2


def _csv_header(source: Source) -> tuple[int, str] | None:
    """Return the header's line number and delimiter. A title may stand above it."""
    lines = enumerate(re.split(r"\r\n|\r|\n", source.head, maxsplit=200)[:200], 1)
    for number, line in islice(((number, line) for number, line in lines if line), 12):
        for delimiter in ",\t;|" if "{" not in line else "":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if _is_turn(dict.fromkeys(cells)):
                return number, delimiter
    return None


def recognises(source: Source) -> bool:
    if json_stream.is_document(source):
        return json_stream.starts_with(source, _is_turn)
    if source.first_objects:
        return any(map(_is_turn, source.first_objects))
    return bool(_csv_header(source) or re.match(r'\s*\{.*"(ts|role|text)"', source.head))


def is_complete(source: Source) -> bool:
    """Return whether an early row has all three fields.

    Folders hold other data with two of them.
    """
    for _, _, parse in islice(_rows(source), 40):
        with suppress(ValueError):
            return bool(_fields(parse()))
    return False


def _rows(source: Source) -> Iterator[Row]:
    if json_stream.is_document(source):
        for element in json_stream.elements(source, _is_turn):
            yield element.line, partial(raw_bytes, element.text), element.parse
    elif not source.first_objects and (header := _csv_header(source)):
        yield from _csv_rows(source, *header)
    else:
        for line in source.lines():
            yield from _rows_on(line)


def _rows_on(line: SourceLine) -> Iterator[Row]:
    raw = partial(bytes, line.raw)
    try:
        entries = line.objects()
    except BadInput:
        if not unwrapping.is_comment(line.raw[:200].decode("utf-8", "replace")):
            yield line.number, raw, line.parse  # which raises again, for the reader to report
    else:
        yield from ((line.number, raw, entry.copy) for entry in entries)


class _CsvLines(Iterator[str]):
    """The lines for a CSV reader, which can go on after a row that is too long."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self.number = 0
        self.row: list[str] = []
        self._size = 0

    def begin_row(self) -> None:
        self.row, self._size = [], 0

    def __next__(self) -> str:
        line = self._read()
        if not line:
            raise StopIteration
        self.row.append(line)
        self._size += len(line)
        if self._size > limits.LINE_BYTES:
            quotes = sum(each.count('"') for each in self.row)
            while line and (quotes % 2 or not line.endswith(("\n", "\r"))):
                line = self._read()
                quotes += line.count('"')
            self.row = ["".join(self.row)[:HEAD_BYTES]]
            raise BadInput(TOO_LONG)
        return line

    def _read(self) -> str:
        line = self._file.readline(limits.LINE_BYTES + 1)
        self.number += line.endswith(("\n", "\r"))
        return line


def _csv_rows(source: Source, header_line: int, delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    with source.open_text() as file:
        lines = _CsvLines(file)
        first = next(islice(lines, header_line - 1, None))
        padded = f"{delimiter} " in first
        header = next(csv.reader([first], delimiter=delimiter, skipinitialspace=True))
        reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=padded)
        while True:
            lines.begin_row()
            number, fault = lines.number + 1, ""
            try:
                cells = next(reader)
            except StopIteration:
                return
            except BadInput as error:
                cells, fault = [], str(error)
            except csv.Error as error:
                cells, fault = [], f"It is not valid CSV: {error}. Check the quotes."
            if fault or (any(cell.strip() for cell in cells) and cells != header):
                text = "".join(lines.row)
                fields = partial(_csv_fields, header, cells, text, fault)
                yield number, partial(raw_bytes, text), fields


def _csv_fields(header: list[str], cells: list[str], text: str, fault: str) -> dict[str, Any]:
    checked_text(text)
    if fault:
        raise BadInput(fault)
    if any(cells[len(header) :]):
        raise BadInput(
            f"It has {len(cells)} cells under {len(header)} headings. "
            "Put quotes around text that contains the delimiter."
        )
    return {key: cell for key, cell in zip(header, cells, strict=False) if key.strip()}


def _fields(entry: dict[str, Any]) -> dict[str, Any]:
    fields = {field: entry[key] for field, key in _columns(tuple(entry)).items()}
    for field in ("ts", "role", "text"):
        if fields.get(field) is None:
            raise BadInput(f'It has no "{field}". Each line needs ts, role and text.')
    if fields.get("clock"):
        fields["ts"] = f"{fields['ts']} {fields['clock']}"
    return fields


def _date_order_shown(source: Source) -> str | None:
    orders = set()
    for _, _, parse in _rows(source):
        with suppress(ValueError):
            orders.add(day_month_evidence(_fields(parse())["ts"]))
    orders.discard(None)
    return orders.pop() if len(orders) == 1 else None


def _scalar(name: str, value: Any) -> str | None:
    if isinstance(value, dict | list):
        raise BadInput(f'"{name}" must be text, not a list or an object.')
    return None if value in (None, "") else str(value)


def _text(value: Any) -> str:
    parts = value if isinstance(value, list) else [value]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    if not all(isinstance(t, str | int | float) and not isinstance(t, bool) for t in texts):
        raise BadInput('"text" must be text, or a list of text blocks.')
    return "\n".join(map(str, texts))


def add_turn(
    entry: dict[str, Any],
    sink: Sink,
    times: TimeReader,
    restating: exported.Restating | None = None,
) -> Record:
    fields = _fields(entry)
    ts, config = times.read(fields["ts"]), sink.config
    speaker = normalize("NFKC", str(fields["role"])).strip(" .:").lower()
    by_name = {config.user_name.lower(): "user", config.assistant_name.lower(): "assistant"}
    if not (role := _ROLES.get(speaker) or by_name.get(speaker)):
        raise BadInput(
            f"The role {fields['role']!r:.60} is not user, assistant or system. "
            "Change it, or set user_name or assistant_name to it in config.toml."
        )
    default_type = "action" if speaker in ("tool", "function") else "text"
    if not (kind := _TYPES.get(str(fields.get("type") or default_type).strip().lower())):
        raise BadInput(f"The type {fields['type']!r:.60} is not text, action or meta. Change it.")
    actor, model, session, project = (
        _scalar(key, fields.get(key)) for key in ("actor", "model", "session", "project")
    )
    project = project and project.strip()
    record = Record(
        ts,
        actor or config.actor_for(role),
        role,
        kind,
        _text(fields["text"]),
        model,
        session or config.default_session(ts, project),
    )
    sink.folder = project or sink.project_of(record.session)
    labels, known = [], set(_columns(tuple(entry)).values())
    if restating and exported.is_exported(entry):
        labels, known = restating.take(entry, record), known | exported.FIELDS
    if project:
        sink.put_in_project(record, project)
    earlier = (
        old_readings.default_sessions(record, project) if project and not session else Earlier()
    )
    if str(fields.get("withdrawn")).lower() in ("true", "1"):
        labels.append(label := f"withdrawn {record.session}")
        if not sink.is_repeat(label):
            sink.statements.count_changes(label, record.session, 1)
    any_session = not (session or project)
    sink.offer(Candidate(record, any_session=any_session, earlier=earlier, labels=tuple(labels)))
    for key in sorted(entry.keys() - known):
        sink.note(f"The field {key!r:.60} has no place in a record and was left out.")
    return record


def read(source: Source, sink: Sink) -> None:
    config = sink.config
    times = sink.times(cache(lambda: config.date_order or _date_order_shown(source)))
    is_array, restating = json_stream.is_document(source), exported.Restating(sink)
    for number, raw, parse in _rows(source):
        if source.may_grow and not is_array and not raw().endswith((b"\n", b"\r", b"}")):
            sink.wait()  # a row that is cut short would read as a whole one
            continue
        with sink.reading(number, raw):
            add_turn(parse(), sink, times, restating)
    restating.finish()


FORMAT = Format(
    "generic", "JSONL, JSON or CSV with ts, role and text", recognises, read, is_certain=is_complete
)
