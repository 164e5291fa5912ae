"""Conversations as a document, a piece at a time. Remembered text stays text in each format."""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import tzinfo
from importlib.util import find_spec
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from lossless.browse.sessions import Session
from lossless.display import counted, labels, local_time, one_line, visible, without_colours
from lossless.log.blobs import EXTENSIONS
from lossless.privacy.masking import Masker
from lossless.rendering import markdown, tool_calls
from lossless.rendering import plain_markdown as md
from lossless.rendering.tool_calls import Step
from lossless.store.files import read_bytes
from lossless.store.record import Line
from lossless.toolcalls import edits
from lossless.toolcalls.calls import Call

_LINES_AT_A_TIME = 200
_MEDIA_TYPES = {extension: kind for kind, extension in EXTENSIONS.items()}
_HTML_OPENING = Markup("""<!doctype html>
<html><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{}</title><style>body {{ padding: 0 1rem; line-height: 1.5; }}
{}</style></head><body class="lossless"><main>
""")


class ExportContext(NamedTuple):
    """What a document needs beside its lines."""

    zone: tzinfo
    blobs: Path
    kinds: set[str]  # the types of record that were asked for
    masker: Masker | None  # None for an exact document
    calls_of: Callable[[list[Line]], dict[int, Call]]
    line_of: Callable[[int], Line]
    release: Callable[[list[Line]], list[Line]]  # gives lines as the document may show them


Conversations = list[tuple[Session, Callable[[], Iterable[Line]]]]


class _Reading:
    """One conversation as turns and steps, and a count of what they leave out."""

    def __init__(self, session: Session, lines: Iterable[Line], setting: ExportContext) -> None:
        self._session = session
        self._lines = iter(lines)
        self._setting = setting
        self._speech = 0
        self.left_out: Counter[str] = Counter()

    @property
    def facts(self) -> str:
        session = self._session
        facts = [session.source, session.project, session.branch, f"session {session.session}"]
        described = " · ".join(filter(None, [*facts, f"times in {self._setting.zone}"]))
        masked = " · keys and passwords are masked" * bool(self._setting.masker)
        return visible(one_line(described, 500)) + masked

    @property
    def omissions(self) -> str:
        """A sentence or two on what was left out, once all has been read."""
        parts = ", ".join(counted(count, noun) for noun, count in self.left_out.items() if count)
        said = [f"Left out: {parts}."] * bool(parts)
        said += ["The option --actions, or “with calls” on the page, adds the calls."] * bool(
            self.left_out["call"]
        )
        if "text" in self._setting.kinds and self._speech < self._session.speech:
            whole = counted(self._session.speech, "line")
            said.append(
                f"The filters pass {self._speech:,} of this conversation's {whole} of speech."
            )
        return " ".join(said)

    def __iter__(self) -> Iterator[Line | Step]:
        seen: set[int] = set()
        while chunk := list(islice(self._lines, _LINES_AT_A_TIME)):
            calls = self._setting.calls_of([line for line in chunk if line.type != "text"])
            others = [line for line in chunk if self._is_wanted(line) and not line.is_a_turn]
            steps = tool_calls.steps(others, calls, self._setting.line_of)
            shown = [line for line in chunk if line.is_a_turn and self._is_wanted(line)]
            shown += (line for step in steps.values() for line in step.lines)
            released = {line.id: line for line in self._setting.release(shown)}
            for line in chunk:
                if line.is_a_turn and line.id in released:
                    self._speech += line.type == "text"
                    yield released[line.id]
                elif line.id in steps and (first := steps[line.id].lines[0].id) not in seen:
                    seen.add(first)
                    if first in released:
                        yield self._as_released(steps[line.id], released)
                elif line.type == "action" and not self._is_wanted(line):
                    is_a_result = line.id in calls and calls[line.id].id != line.id
                    self.left_out[
                        "call" if line.id in calls else "other attachment"
                    ] += not is_a_result
                elif line.type == "meta" and not (self._is_wanted(line) or line.is_bookkeeping):
                    self.left_out[_kind_of_meta(line)] += 1

    def _is_wanted(self, line: Line) -> bool:
        kinds = self._setting.kinds
        return line.type in kinds or ("text" in kinds and line.is_a_turn)

    def _as_released(self, step: Step, released: dict[int, Line]) -> Step:
        call, masker = step.call, self._setting.masker
        if call and masker and released[call.id].text != step.lines[0].text:
            masked = masker.mask_arguments(call.arguments, step.lines[0].text, edits.REPLACEMENTS)
            call = call._replace(tool=masker.mask(call.tool), arguments=masked)
        return Step([released[line.id] for line in step.lines if line.id in released], call)


def _kind_of_meta(line: Line) -> str:
    if line.role == "assistant":
        return "thinking block"
    is_an_interruption = "interrupted" in line.text[:60]
    return "interruption" if is_an_interruption else "summary or system note"


def as_markdown(conversations: Conversations, setting: ExportContext) -> Iterator[str]:
    for session, lines in conversations:
        reading = _Reading(session, lines(), setting)
        yield f"# {md.text(session.heading)}\n\n{md.text(reading.facts)}\n\n"
        for item in reading:
            for line in item.lines if isinstance(item, Step) else [item]:
                reading.left_out["image"] += len(line.blobs)
            if isinstance(item, Step):
                yield _step_as_markdown(item, setting)
            else:
                is_styled = item.role == "assistant" or item.type == "action"
                text = (
                    "(an image or a file)"
                    if item.blobs and item.text.startswith("[blobs/")
                    else item.text
                )
                byline = f"**{md.text(_speaker(item))}** {md.text(_stamp(item, setting))}"
                yield f"{byline}\n\n{md.quotation(text, keeps_style=is_styled)}\n\n"
        if reading.omissions:
            shown = " HTML has the images." * bool(reading.left_out["image"])
            yield f"*{md.text(reading.omissions + shown)}*\n\n"


def _step_as_markdown(step: Step, setting: ExportContext) -> str:
    first, call = step.lines[0], step.call
    blocks = [md.fenced(line.text) for line in step.lines]
    if call and call.command:
        blocks[0] = md.fenced(call.command, "sh") + _other_arguments(call, "command", "cmd")
    elif (
        call
        and call.path
        and call.files.get(call.path) == "edit"
        and (diff := edits.diff_of(call, call.path))
    ):
        blocks[0] = f"{md.code(call.path)}\n\n{md.fenced(chr(10).join(diff), 'diff')}"
        blocks[0] += _other_arguments(call, "edits", *chain(*edits.REPLACEMENTS.items()))
    byline = (
        f"**{md.text(step.name)}** {md.text(_stamp(first, setting))}{' · failed' * step.has_failed}"
    )
    return "\n\n".join([byline, *blocks, ""])


def _other_arguments(call: Call, *shown: str) -> str:
    given = call.arguments.items() if isinstance(call.arguments, dict) else ()
    rest = [f"{name}: {x}" for name, x in given if name not in shown and x != call.path]
    return f"\n\n{md.text(one_line(' · '.join(rest), 2000))}" if rest else ""


def as_html(conversations: Conversations, setting: ExportContext) -> Iterator[str]:
    """Yield one file that loads nothing, in the style of the conversation page."""
    title = conversations[0][0].heading if len(conversations) == 1 else "Conversations"
    yield _HTML_OPENING.format(title, Markup(_style()))
    for session, lines in conversations:
        reading = _Reading(session, lines(), setting)
        yield Markup('<h1>{}</h1><p class="quiet">{}</p>\n<div class="chat">').format(
            session.heading, reading.facts
        )
        for are_steps, run in groupby(reading, lambda item: isinstance(item, Step)):
            if are_steps:
                yield _steps_as_html([item for item in run if isinstance(item, Step)], setting)
            else:
                yield from (_turn_as_html(item, setting) for item in run if isinstance(item, Line))
        yield Markup('</div><p class="quiet">{}</p>\n').format(reading.omissions)
    yield "</main></body></html>\n"


def _turn_as_html(line: Line, setting: ExportContext) -> str:
    text = "" if line.blobs and line.text.startswith("[blobs/") else without_colours(line.text)
    is_styled = line.role == "assistant" or line.type == "action"
    body = markdown.render(text) if is_styled else visible(text)
    role = ("assistant" if line.role == "assistant" else "user") + " withdrawn" * line.withdrawn
    return Markup(
        '<article class="turn {}"><p class="byline"><strong>{}</strong> {}</p>'
        '<div class="{}" dir="auto">{}</div>{}</article>\n'
    ).format(
        role,
        _speaker(line),
        _stamp(line, setting),
        "markdown" if is_styled else "verbatim",
        body,
        _attachments(line, setting),
    )


def _steps_as_html(steps: list[Step], setting: ExportContext) -> str:
    failed = sum(step.has_failed for step in steps)
    summary = counted(len(steps), "step") + f", {failed} failed" * bool(failed)
    labelled = " · ".join(f"{step.name} {step.label}" for step in steps[:4])
    parts = [Markup('<details class="folded"><summary>{}: {}</summary>').format(summary, labelled)]
    for step in steps:
        tag = Markup('<span class="tag failed">failed</span> ') if step.has_failed else ""
        parts.append(
            Markup('<details class="step"><summary>{}<strong>{}</strong> {}</summary>').format(
                tag, step.name, step.label
            )
        )
        for line in step.lines:
            body = step.body(line) if len(line.text) <= tool_calls.SHOWN_CHARS else step.whole(line)
            parts.append(
                Markup('<div><p class="byline">{}</p>{}{}</div>').format(
                    _stamp(line, setting), body, _attachments(line, setting)
                )
            )
        parts.append(Markup("</details>"))
    return "".join([*parts, "</details>\n"])


def _style() -> str:
    spec = find_spec("datasette_plugins")
    assert spec and spec.origin
    folder = Path(spec.origin).with_name("static")
    return "".join((folder / name).read_text("utf-8") for name in ("theme.css", "pages.css"))


def _speaker(line: Line) -> str:
    if line.type == "action" and line.role != "user":
        return "plan"
    return visible(one_line(line.actor, 60)) or line.role


def _stamp(line: Line, setting: ExportContext) -> str:
    marks = [label for label in labels(line, setting.zone) if label != "action"]
    return " · ".join([local_time(line.ts, setting.zone), f"#{line.id}", *marks])


def _attachments(line: Line, setting: ExportContext) -> Markup:
    tags = []
    for name in line.blobs:
        media_type = _MEDIA_TYPES.get(name.rpartition(".")[2], "application/octet-stream")
        content = read_bytes(setting.blobs / name)
        url = f"data:{media_type};base64,{b64encode(content).decode()}"
        if not content:
            tags.append(Markup('<p class="quiet">The attachment {} is missing.</p>').format(name))
        elif media_type.startswith("image/"):
            tags.append(Markup('<img alt="An image from this line" src="{}">').format(url))
        else:
            tags.append(
                Markup('<p><a download="{}" href="{}">Save the file</a></p>').format(name, url)
            )
    return Markup("").join(tags)


DOCUMENTS = {"markdown": as_markdown, "html": as_html}
