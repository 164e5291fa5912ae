"""What a JSON Lines export states beside each line: its session's facts, and its call."""

from typing import Any

from lossless.errors import BadInput
from lossless.importers.sink import Sink
from lossless.log.companions import About, whole_number
from lossless.store.record import Record, is_real_timestamp

FIELDS = frozenset({"id", "about_session", "about_call", "result_of"})


def is_exported(entry: dict[str, Any]) -> bool:
    return whole_number(entry.get("id")) is not None and isinstance(entry.get("withdrawn"), bool)


class Restating:
    """Serves one source. Call `finish` at its end."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._calls: dict[str, dict[str, Any]] = {}
        self._answered: set[str] = set()

    def take(self, entry: dict[str, Any], line: Record) -> list[str]:
        """State what an entry says of its session, ahead of its line. Returns the line's labels."""
        statements = [(ts, dict(facts)) for ts, facts in entry.get("about_session", ())]
        if not all(is_real_timestamp(ts) for ts, _ in statements):
            raise BadInput('A time in "about_session" is not valid. Export the line again.')
        if statements:
            self._sink.restate(line.session, statements)
        if "about_call" in entry:
            self._calls[key := f"{line.session} {entry['id']}"] = dict(entry["about_call"])
            return [f"call {key}"]
        if "result_of" in entry:
            self._answered.add(key := f"{line.session} {entry['result_of']}")
            return [f"result {key}"]
        return []

    def finish(self) -> None:
        """State each call as its own format's reader does, so that its home gains nothing twice."""
        for key, stated in self._calls.items():
            label, state = f"call {key}", self._sink.statements.about_call
            for name in ("tool", "shape"):
                if stated.get(name) is not None:
                    state(label, About(**{name: stated[name]}), None)
            ending = About(**{name: stated.get(name) for name in ("call", "failed", "exit_code")})
            # An empty result has no line, and the filters may have left another out.
            is_answered = key in self._answered or stated.get("results") == []
            if is_answered or ending != About():
                state(label, ending, f"result {key}" if is_answered else None)
