"""Conversations whose edits and retries are branches."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from lossless.errors import BadInput
from lossless.importers.timestamps import tool_ts


class Node(NamedTuple):
    parent: Any
    time: Any
    message: dict[str, Any] | None


class Timed(NamedTuple):
    message: dict[str, Any]
    stated: Any  # its own time, or its nearest timed ancestor's
    ts: str  # the same, but never ahead of its parent


def parents_first(nodes: Mapping[Any, Node], start: str) -> Iterator[Timed]:
    children = defaultdict(list)
    for key, node in nodes.items():
        children[node.parent if node.parent in nodes else None].append(key)
    visited = set()
    # Every node is a fallback root, for those that a loop of parents cuts off.
    stack: list[tuple[Any, Any, str]] = [
        (k, start, "") for k in reversed([*children[None], *nodes])
    ]
    while stack:
        key, stated, ts = stack.pop()
        if key in visited:
            continue
        visited.add(key)
        _, time, message = nodes[key]
        if message:
            stated = time or stated
            with suppress(BadInput):  # the reader rejects this one message
                ts = max(ts, tool_ts(stated))
            yield Timed(message, stated, ts or start)
        # A time that is only inherited holds no later message back.
        floor = ts if stated is not start else ""
        stack += [(child, stated, floor) for child in reversed(children[key])]
