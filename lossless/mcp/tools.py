"""The MCP tools' answers, apart from the protocol, so that the watcher can give one too."""

import json
from collections.abc import Callable
from datetime import tzinfo
from pathlib import Path
from typing import Any, NamedTuple

from lossless import Memory, ModelView
from lossless.mcp.formatting import Formatter
from lossless.watcher import client

_WAIT_SECONDS = 5


class Caller(NamedTuple):
    """The arguments of `Memory.for_model`."""

    project: str | None
    session: str | None
    started_in: str


def answer(home: Path, caller: Caller, write: Callable[[ModelView, tzinfo], str]) -> str:
    memory = Memory(home, create=False)  # afresh, so that a new `exclude` holds at once
    view = memory.for_model(caller.project, session=caller.session, started_in=caller.started_in)
    text = write(view, memory.zone)
    return text if memory.exists else f"{text}\nThere is no memory in {home}."


def recall(home: Path, caller: Caller, **arguments: Any) -> str:
    """Return the watcher's answer if it has the model, which each server would otherwise load."""
    request = json.dumps([caller, arguments]).encode()
    # The watcher would take a relative path to start from its own folder.
    is_relative = arguments.get("project", "").startswith(".")
    answered = None if is_relative else client.ask(str(home), "recall", request, _WAIT_SECONDS)
    return str(json.loads(answered)) if answered else _recall(home, caller, **arguments)


def recall_for_a_server(home: Path, request: bytes) -> bytes:
    caller, arguments = json.loads(request)
    return json.dumps(_recall(home, Caller(*caller), **arguments)).encode()


def _recall(home: Path, caller: Caller, query: str, limit: int, offset: int, **filters: Any) -> str:
    def write(view: ModelView, zone: tzinfo) -> str:
        result = view.recall(query, limit, offset=offset, **filters)
        return Formatter(zone, view.sessions_of(result)).recall_answer(result, limit, offset)

    return answer(home, caller, write)
