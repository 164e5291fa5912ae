"""The functions that SQL gets: recall(), recall_explain(), time_start(), time_end() and others."""

import json
import time
from collections.abc import Callable
from datetime import tzinfo
from functools import wraps
from typing import Any, NamedTuple

from lossless.display import parse_moment
from lossless.errors import BadInput, LosslessError
from lossless.meaning import model
from lossless.recall.result import Result
from lossless.recall.scope.filters import Filters
from lossless.store.record import parse_ts

_DEFAULT_LIMIT = 20
_NOT_FILTERS = ("offset", "now", "semantic")


class Searchable(NamedTuple):
    """The parts of a `Memory` that the SQL functions use."""

    recall: Callable[..., Result]
    zone: tzinfo


def register(
    connection: Any, memory: Searchable, time_limit: float | None, on_error: Callable[[str], None]
) -> None:
    def recall(query: Any, limit: Any = _DEFAULT_LIMIT, options: Any = None) -> str:
        answer = _answer(memory, query, limit, options)
        # A join would hide the row that says what is wrong, so a wrong option fails the statement.
        if "error" in answer and options and "error" not in _answer(memory, query, 0, None):
            on_error(f"recall(): {answer['error']}")
            raise BadInput(answer["error"])
        return json.dumps(answer["hits"])

    def recall_explain(query: Any, limit: Any = _DEFAULT_LIMIT, options: Any = None) -> str:
        answer = _answer(memory, query, limit, options)
        return json.dumps({key: value for key, value in answer.items() if key != "hits"})

    def end_of_range(end: str) -> Callable[[Any], str | None]:
        def function(phrase: Any) -> str | None:
            found = _answer(memory, phrase, 0, '{"semantic": "off"}').get("range")
            return found[end] if found else None

        return function

    def local_time(ts: Any) -> str | None:
        try:
            return parse_ts(ts).astimezone(memory.zone).isoformat(" ")[:19]
        except (TypeError, ValueError, OverflowError):
            return None

    functions: dict[str, tuple[Callable[..., Any], tuple[int, ...]]] = {
        "recall": (recall, (1, 2, 3)),
        "recall_explain": (recall_explain, (1, 2, 3)),
        "time_start": (end_of_range("start"), (1,)),
        "time_end": (end_of_range("end"), (1,)),
    }
    # Deterministic, or a join would call each once for every row.
    for name, (function, argument_counts) in functions.items():
        if time_limit:
            function = _off_the_clock(function, connection, time_limit)
        for count in argument_counts:
            connection.create_function(name, count, function, deterministic=True)
    connection.create_function("local_time", 1, local_time, deterministic=True)


def _answer(memory: Searchable, query: Any, limit: Any, options: Any) -> dict[str, Any]:
    text = "" if query is None else str(query)
    try:
        limit = _DEFAULT_LIMIT if limit == "" else _number(limit)
        return memory.recall(text, limit, **_options(memory, options)).to_dict()
    except LosslessError as error:
        # SQLite would replace an exception's message with its own. Most queries select `text`.
        return {"error": str(error), "hits": [{"error": str(error), "text": f"Error: {error}"}]}


def _number(value: Any) -> Any:
    # Parameters from a form are text.
    return int(value) if isinstance(value, str) and value.strip().isdecimal() else value


def _options(memory: Searchable, text: Any) -> dict[str, Any]:
    # An empty value counts as not given, since that is what an empty field of a form sends.
    try:
        given = json.loads(text or "{}")
        options = {key: value for key, value in given.items() if value not in (None, "")}
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise BadInput(
            f"The options must be a JSON object, such as json_object('project', 'billing'), "
            f"not {text!r:.80}."
        ) from None
    Filters.of({key: value for key, value in options.items() if key not in _NOT_FILTERS})
    if "offset" in options:
        options["offset"] = _number(options["offset"])
    if "now" in options:
        options["now"] = parse_moment("now", options["now"], memory.zone)
    return options


def _off_the_clock(
    function: Callable[..., Any], connection: Any, limit: float
) -> Callable[..., Any]:
    # Loading the model or rebuilding the index must not use up the statement's time limit.

    @wraps(function)
    def timed(*arguments: Any) -> Any:
        started, models = time.monotonic(), model.count_loaded()
        result = function(*arguments)
        if time.monotonic() - started > limit / 2 or model.count_loaded() > models:
            # This replaces Datasette's own handler, and Datasette removes it after the statement.
            deadline = time.monotonic() + limit
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
        return result

    return timed
