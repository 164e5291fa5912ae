"""Conversations whose edits and retries are branches."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

from lossless.errors import BadInput
from lossless.importers.sink import Sink
from lossless.importers.timestamps import tool_ts
from lossless.store.record import parse_ts

ROOT = ""  # the parent of a first message, where the source says that it is one
# A first message can be a little older than its conversation. A copied one is older by more.
_COPIED_AGE = timedelta(seconds=30)


class Node(NamedTuple):
    parent: Any
    time: Any
    message: dict[str, Any] | None
    lane: Any = None  # siblings in different lanes stand side by side


class Timed(NamedTuple):
    key: Any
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
        _, time, message, _ = nodes[key]
        if message:
            stated = time or stated
            with suppress(BadInput):  # the reader rejects this one message
                ts = max(ts, tool_ts(stated))
            yield Timed(key, message, stated, ts or start)
        # A time that is only inherited holds no later message back.
        floor = ts if stated is not start else ""
        stack += [(child, stated, floor) for child in reversed(children[key])]


def withdrawn_among(nodes: Mapping[Any, Node], current: Any, start: str) -> set[Any]:
    """Return the keys of the nodes that lost out to a sibling, and of all below them.

    The sibling that stands leads to `current`, or else to the latest message.
    """
    siblings = defaultdict(list)
    for key, node in nodes.items():
        if node.parent == ROOT or node.parent in nodes:
            siblings[node.parent, node.lane].append(key)
    if all(len(keys) == 1 for keys in siblings.values()):
        return set()
    latest_last = [each.key for each in sorted(parents_first(nodes, start), key=lambda x: x.ts)]
    ranks: dict[Any, int] = {}
    for rank, key in enumerate([current, *reversed(latest_last)]):
        while key in nodes and key not in ranks:
            ranks[key], key = rank, nodes[key].parent
    children = defaultdict(list)
    for key, node in nodes.items():
        children[node.parent].append(key)
    losers = [
        k
        for keys in siblings.values()
        for k in sorted(keys, key=lambda k: ranks.get(k, len(nodes) + 1))[1:]
    ]
    withdrawn = set()
    while losers:
        if (key := losers.pop()) not in withdrawn:
            withdrawn.add(key)
            losers += children[key]
    return withdrawn


class Branches:
    """An export's conversations, some of which begin with a copy of another's messages.

    Those are read last, so that a shared message is stored under the conversation that it began in.
    """

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._waiting: list[tuple[str, Callable[[], None]]] = []
        self._is_reading_branches = False

    def defers(self, created: Any, first_ts: str, read: Callable[[], None]) -> bool:
        """Return whether the conversation is a branch, which `finish` will then `read`."""
        if self._is_reading_branches or not created:
            return False
        is_a_branch = parse_ts(tool_ts(created)) - parse_ts(first_ts) > _COPIED_AGE
        if is_a_branch:
            self._waiting.append((tool_ts(created), read))
        return is_a_branch

    def is_copy(self, key: Any, time: Any, content: Any) -> bool:
        """Return whether an earlier conversation of the export had this message."""
        said = f"{time} {content}"
        has_its_id, has_its_words = map(self._sink.is_repeat, (f"{key} {said}", said))
        return bool(time) and (has_its_id or (has_its_words and self._is_reading_branches))

    def finish(self) -> None:
        self._is_reading_branches = True
        for _, read in sorted(self._waiting, key=lambda each: each[0]):
            read()
