"""Tool calls, each with its results, as a person would want to read them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from markupsafe import Markup

from lossless import display
from lossless.rendering import code
from lossless.store.record import Line
from lossless.toolcalls import edits
from lossless.toolcalls.calls import Call
from lossless.toolcalls.edits import CONTENTS, REPLACEMENTS

SHOWN_CHARS = 6000
_LABEL_CHARS = 90


class Step(NamedTuple):
    """A call and its results, or a record that stands alone."""

    lines: list[Line]
    call: Call | None

    @property
    def has_failed(self) -> bool:
        return bool(self.call and self.call.failed)

    @property
    def is_thinking(self) -> bool:
        return not self.call and (self.lines[0].role, self.lines[0].type) == ("assistant", "meta")

    @property
    def name(self) -> str:
        if self.is_thinking:
            return "thinking"
        return display.visible(self.call.tool if self.call else self.lines[0].actor)

    @property
    def label(self) -> str:
        first, call = self.lines[0], self.call
        if not call:
            text = display.without_colours(first.text[: _LABEL_CHARS * 20])
            is_a_file = first.blobs and text.startswith("[blobs/")
            return "an image or a file" if is_a_file else _one_line(text)
        if call.files:
            return _one_line(", ".join(map(display.project_name, call.files)))
        text = call.command or first.text.removeprefix(call.tool)
        return display.folded(first._replace(text=text), _LABEL_CHARS)

    def whole(self, line: Line) -> Markup:
        """Return a record that is too long for `body`, uncut and plain."""
        return _pre(display.visible(display.without_colours(line.text)))

    def body(self, line: Line) -> Markup:
        call = self.call
        if call and line.id == call.id:
            return (
                _pre(code.signed_lines(_shown(call.patch).split("\n")))
                if _is_a_patch(call)
                else _arguments(call.arguments, call)
            )
        is_a_file = call and call.files.get(call.path or "") == "read" and not call.failed
        path = call.path if call and is_a_file else None
        return _pre(code.coloured(_shown(line.text), path=path or ""))


def steps(
    lines: list[Line], calls: Mapping[int, Call], line_of: Callable[[int], Line]
) -> dict[int, Step]:
    """Return the steps of a page, each by the id of its first line there.

    A call comes with all its results, and a result with its call, even from another page.
    """
    here = {line.id: line for line in lines}
    found, placed = {}, set()
    for line in lines:
        call = calls.get(line.id)
        if call and call.id not in placed:
            placed.add(call.id)
            ids = call.id, *(call.result_ids or ())
            found[line.id] = Step([here.get(i) or line_of(i) for i in ids], call)
        elif not call and not (line.is_bookkeeping and line.text.startswith('{"about_session"')):
            found[line.id] = Step([line], None)
    return found


def _is_a_patch(call: Call) -> bool:
    return bool(call.patch) and (call.tool == "exec" or not call.command)


def _arguments(value: Any, call: Call, name: str = "") -> Markup:
    if isinstance(value, list) and value and name != "command":
        return Markup("").join(
            _arguments(item, call, f"{name}.{at}") for at, item in enumerate(value)
        )
    if isinstance(value, dict) and value:
        parts = []
        for key, item in value.items():
            if isinstance(item, str) and isinstance(value.get(REPLACEMENTS.get(key)), str):
                parts.append(_pre(_diff(item, value[REPLACEMENTS[key]])))
            elif not any(
                new == key and isinstance(value.get(old), str) for old, new in REPLACEMENTS.items()
            ):
                parts.append(_arguments(item, call, f"{name}.{key}" if name else key))
        return Markup("").join(parts)
    if name in ("command", "cmd") and call.command:
        return _pre(code.coloured(_shown(call.command), language="bash"))
    if isinstance(value, str) and (name in CONTENTS or not name):
        return _pre(code.coloured(_shown(value), path=call.path or ""))
    text = value if isinstance(value, str) else display.as_json(value)
    return (
        Markup('<p class="verbatim">{}: {}</p>').format(_shown(name), _shown(text))
        if name
        else Markup("")
    )


def _diff(old: str, new: str) -> Markup:
    return code.signed_lines(edits.diff(old, new), SHOWN_CHARS)


def _shown(text: str | None) -> str:
    return display.visible(display.without_colours((text or "")[:SHOWN_CHARS]))


def _pre(content: str) -> Markup:
    return Markup("<pre>{}</pre>").format(content)


def _one_line(text: str) -> str:
    return display.visible(display.one_line(text, _LABEL_CHARS))
