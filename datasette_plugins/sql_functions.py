"""recall(), recall_explain(), time_start(), time_end() and local_time()."""

import json
import time
from collections.abc import Callable
from functools import wraps
from typing import Any

from lossless import LosslessError, Memory
from lossless.recall.result import Range
from lossless.record import parse_ts

_DEFAULT_LIMIT = 20


def register(connection: Any, memory: Memory, time_limit_ms: int) -> None:
    zone = memory._config.zone

    def answer(query: Any, limit: Any) -> dict[str, Any]:
        # SQL parameters from a form are text.
        if isinstance(limit, str) and limit.strip().isdecimal():
            limit = int(limit)
        try:
            return memory.recall(_text(query), _DEFAULT_LIMIT if limit == "" else limit).to_dict()
        except LosslessError as error:
            # SQLite would replace an exception's message with its own.
            return {"error": str(error), "hits": [{"error": str(error)}]}

    def recall(query: Any, limit: Any = _DEFAULT_LIMIT) -> str:
        return json.dumps(answer(query, limit)["hits"])

    def recall_explain(query: Any) -> str:
        return json.dumps({k: v for k, v in answer(query, _DEFAULT_LIMIT).items() if k != "hits"})

    def range_of(phrase: Any) -> Range | None:
        try:
            return memory.recall(_text(phrase), 0, semantic="off").range
        except LosslessError:
            return None

    def local_time(ts: Any) -> str | None:
        try:
            return parse_ts(ts).astimezone(zone).isoformat(" ")[:19]
        except (TypeError, ValueError, OverflowError):
            return None

    functions: list[tuple[str, int, Callable[..., Any]]] = [
        ("recall", 1, recall),
        ("recall", 2, recall),
        ("recall_explain", 1, recall_explain),
        ("time_start", 1, lambda phrase: (found := range_of(phrase)) and found.start),
        ("time_end", 1, lambda phrase: (found := range_of(phrase)) and found.end),
    ]
    # Deterministic, or a join would call each once for every row.
    for name, arguments, function in functions:
        function = _off_the_clock(function, connection, time_limit_ms / 1000)
        connection.create_function(name, arguments, function, deterministic=True)
    connection.create_function("local_time", 1, local_time, deterministic=True)


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def _off_the_clock(
    function: Callable[..., Any], connection: Any, limit: float
) -> Callable[..., Any]:
    """Loading the model or rebuilding the index must not use up the statement's time limit."""

    @wraps(function)
    def timed(*arguments: Any) -> Any:
        started = time.monotonic()
        result = function(*arguments)
        if time.monotonic() - started > limit / 2:
            # This replaces Datasette's own handler, and Datasette removes it after the statement.
            deadline = time.monotonic() + limit
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
        return result

    return timed
