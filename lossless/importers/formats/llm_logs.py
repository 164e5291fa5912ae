"""The `llm` tool's logs.db, in its current schema and its legacy one."""

import json
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any

from lossless.importers.call_results import Piece
from lossless.importers.formats import databases
from lossless.importers.formats.databases import Database, Row
from lossless.importers.protocol import Format
from lossless.importers.sink import Sink
from lossless.importers.source import Source, json_bytes
from lossless.importers.timestamps import tool_ts
from lossless.log.companions import Tokens
from lossless.store.record import parse_ts
from lossless.toolcalls.arguments import plain


def recognises(source: Source) -> bool:
    return databases.has_tables(source, "_llm_migrations")


def read(source: Source, sink: Sink) -> None:
    with databases.opened(source) as logs:
        _Reader(logs, sink).read()


class _Reader:
    def __init__(self, logs: Database, sink: Sink) -> None:
        self._logs = logs
        self._sink = sink
        self._described: set[str] = set()
        self._system_prompts: set[tuple[str, int]] = set()

    def read(self) -> None:
        for response in self._in_order("responses"):
            if not self._logs.get("turns", "id", response["id"]):
                session = response.get("conversation_id") or response["id"]
                self._call(response, session, "conversations", self._legacy_pieces(response))
        for turn in self._in_order("turns"):
            self._call(turn, turn["thread_id"] or turn["id"], "threads", self._turn_pieces(turn))

    def _in_order(self, table: str) -> Iterator[Row]:
        if table in self._logs.tables:
            for row in self._logs.query(f"select id from {table} order by datetime_utc, id"):
                yield self._logs.get(table, "id", row["id"])

    def _call(self, row: Row, session: Any, table: str, pieces: Iterator[Piece]) -> None:
        with self._sink.reading(None, partial(json_bytes, {k: str(v) for k, v in row.items()})):
            session, asked = str(session), tool_ts(row["datetime_utc"])
            answered = tool_ts(parse_ts(asked) + timedelta(milliseconds=row["duration_ms"] or 0))
            if session not in self._described:
                self._described.add(session)
                title = self._logs.get(table, "id", session).get("name")
                self._sink.describe(asked, session, source="llm", title=title)
            for piece in pieces:
                if piece.role == "assistant":
                    self._sink.add_piece(piece, answered, session, row["model"])
                elif (
                    piece.kind != "meta" or (session, hash(piece.text)) not in self._system_prompts
                ):
                    self._system_prompts.add((session, hash(piece.text)))
                    self._sink.add_piece(piece, asked, session)
            tokens = Tokens(row.get("input_tokens"), row.get("output_tokens"))
            self._sink.count_tokens(answered, session, row["model"], row["id"], tokens)

    def _legacy_pieces(self, response: Row) -> Iterator[Piece]:
        def related(table: str) -> list[Row]:
            return self._logs.rows(table, "where response_id = ?", response["id"])

        yield Piece("system", "meta", response.get("system") or "")
        for link in related("system_fragments"):
            yield Piece("system", "meta", self._fragment(link["fragment_id"]))
        for link in related("prompt_fragments"):
            yield Piece("user", "action", self._fragment(link["fragment_id"]))
        for link in related("prompt_attachments"):
            yield Piece("user", "action", self._attachment(link["attachment_id"]))
        for result in related("tool_results"):
            yield self._result(result, result["output"])
        yield Piece("user", "text", response["prompt"] or "")
        yield Piece("assistant", "meta", response.get("reasoning") or "")
        yield Piece("assistant", "text", response["response"] or "")
        for call in related("tool_calls"):
            arguments = json.loads(call["arguments"])
            yield self._sink.tools.call(call.get("tool_call_id"), call["name"], arguments)

    def _turn_pieces(self, turn: Row) -> Iterator[Piece]:
        """Yield the answer, and the input since the one before. Messages are shared by threads."""
        parent, chain = turn["parent_message_hash"], {}
        at, is_input = turn["tip_message_hash"], False
        while at and at not in chain:
            message = self._logs.get("messages", "hash", at)
            is_input |= at == parent
            if is_input and message["role"] == "assistant":
                break
            chain[at], at = message["role"], message["parent_hash"]
        for message_hash, role in reversed(chain.items()):
            clause = "where message_hash = ? order by position"
            for part in self._logs.rows("parts", clause, message_hash):
                yield from self._part(part, role if role in ("user", "assistant") else "system")

    def _part(self, part: Row, role: str) -> Iterator[Piece]:
        payload = json.loads(part["payload"] or "{}")
        match part["type"]:
            case "text" | "reasoning":
                kind = "text" if part["type"] == "text" and role != "system" else "meta"
                pieces = payload.get("text_ref") or []
                for piece in pieces:
                    if "fragment" in piece:
                        fragment_kind = "action" if kind == "text" else kind
                        yield Piece(role, fragment_kind, self._fragment(piece["fragment"]))
                literal = "".join(piece.get("literal", "") for piece in pieces)
                # llm puts a line feed after each fragment.
                joins = sum("fragment" in piece for piece in pieces)
                typed = literal[:joins].lstrip("\n") + literal[joins:]
                yield Piece(role, kind, part["text"] or payload.get("text") or typed)
            case "tool_call":
                call_id, arguments = payload.get("tool_call_id"), payload.get("arguments")
                yield self._sink.tools.call(call_id, part["tool_name"], arguments)._replace(
                    role=role
                )
            case "tool_result":
                result = self._result(
                    {"name": part["tool_name"]} | payload, payload.get("output", payload)
                )
                yield result
                for attachment in payload.get("attachments") or []:
                    yield result._replace(text=self._attachment(attachment["id"]), former_text=None)
            case "attachment":
                yield Piece(role, "action", self._attachment(payload["attachment"]["id"]))
            case _:
                yield Piece(role, "meta", plain(part))

    def _result(self, result: Row, output: Any) -> Piece:
        call_id = result.get("tool_call_id") or result.get("name")
        return self._sink.tools.result(call_id, plain(output), failed=bool(result.get("exception")))

    def _fragment(self, fragment_id: Any) -> str:
        return plain(self._logs.get("fragments", "id", fragment_id)["content"])

    def _attachment(self, attachment_id: Any) -> str:
        row = self._logs.get("attachments", "id", attachment_id)
        if row["content"]:
            return self._sink.blob(bytes(row["content"]), row["type"])
        return f"attachment: {row['path'] or row['url']}"


FORMAT = Format("llm", "llm logs.db", recognises, read)
