"""`lossless mcp`: read-only tools, over stdio."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from lossless import FILTERS, LosslessError, ModelView, assistants
from lossless.mcp import tools
from lossless.mcp.formatting import (
    BUDGET_CHARS,
    MAX_LINES,
    MAX_SESSIONS,
    Formatter,
    digest_answer,
    file_answer,
    repeats_answer,
)

_INSTRUCTIONS = (
    "Lossless holds this person's past conversations with assistants, word for word. Use recall "
    "whenever they refer to something said before, or after a compaction. Put the time into the "
    "question, quote what comes back rather than guessing, and cite each line by its #id. "
    "Use sessions to find a whole conversation, or the command that resumes it."
)
_RECALL = f"""Find verbatim lines from past conversations, by time first and then by words.

Put the time into the query, as the person said it, in English, Japanese or Chinese:
"budget last Tuesday night", "what did we decide yesterday", "先週の予算", "between May 8 and \
June 9", "last time", "3 sessions ago", 'after "the config change"', 'topic:"kiln budget"'.
A time alone lists that time's speech in order, and so do filters with no query. \
"Double quotes" demand a literal phrase.

Cite lines by #id. Read the notes: they say how the time was read and which fallback was used.
An answer is short, and says what was cut. \
A higher limit gives up to {BUDGET_CHARS:,} characters."""
_SESSIONS = """List past conversations by time, by words (titles too) or both.

"last week" gives the latest first, and "retry logic" the best first. Each has its id, project, \
branch, opening and closing words, and the shell command that resumes it."""
_SHOW = f"""Read one line whole by its id, with the lines around it in its conversation.

Use it to see what led up to a recalled line, or what followed. The tool calls and results \
between them are folded to a line each, with an id. Answers are at most \
{BUDGET_CHARS:,} characters; `start` continues a longer line."""
_DIGEST = """What was worked on in a time, such as "yesterday" or "last week", by session.

It gives each request, how it ended, commits, pull requests, changed files and unresolved \
failures, as verbatim excerpts with their #ids. With no time, it is the last day with work."""
_FILE = """A file's history across past conversations: each change, and the request that caused it.

Use it to learn why code is as it is. The end of a path will do."""
_REPEATS = """The errors that recur in this project, each with the command that worked next, and \
what the person keeps having to say."""
_LLL = """The local time, the current topic, the open topic markers and the person's latest turns.

Only the person writes markers. To set one, they start a prompt with "lll:"."""

# Claude Code would otherwise hide the tool behind a search.
_ALWAYS_LOADED = {"anthropic/alwaysLoad": True}

Offset = Annotated[int, Field(ge=0)]
Actor = Annotated[str | None, Field(description="A speaker's name")]
Role = Literal["user", "assistant", "system"] | None
Type = Annotated[
    Literal["text", "action", "meta"] | None,
    Field(description="action: tool calls and results. meta: thinking and summaries"),
]
SessionId = Annotated[str | None, Field(description="A session's id, or the start of one")]
Project = Annotated[str | None, Field(description="A project's folder or name")]
Source = Annotated[str | None, Field(description="Such as claude-code, codex or chatgpt")]
Time = Annotated[
    str | None, Field(description='Such as 2026-07-21 or "last week"; days are included')
]


def build(home: Path) -> MCPServer:
    server = MCPServer("lossless", instructions=_INSTRUCTIONS, log_level="WARNING")
    read_only = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    is_for_code = any(assistants.hooked(x).server_variable in os.environ for x in assistants.HOOKED)
    project = os.environ.get("CLAUDE_PROJECT_DIR") or (os.getcwd() if is_for_code else None)

    def caller(context: Context) -> tools.Caller:
        # Codex names its session in each call, and may start the server in any folder.
        session = str((context.request_context.meta or {}).get("sessionId") or "") or None
        return tools.Caller(project, session, os.getcwd())

    def answer(context: Context, write: Callable[[ModelView, tzinfo], str]) -> str:
        with _errors_for_the_model():
            return tools.answer(home, caller(context), write)

    @server.tool(
        description=_RECALL, annotations=read_only, structured_output=False, meta=_ALWAYS_LOADED
    )
    def recall(
        context: Context,
        query: str = "",
        limit: Annotated[int, Field(ge=1, description=f"At most {MAX_LINES} are given")] = 5,
        offset: Offset = 0,
        actor: Actor = None,
        role: Role = None,
        type: Type = None,
        session: SessionId = None,
        project: Project = None,
        source: Source = None,
        since: Time = None,
        until: Time = None,
    ) -> str:
        filters = _given(actor, role, type, session, project, source, since, until)
        page = {"limit": min(limit, MAX_LINES), "offset": offset}
        with _errors_for_the_model():
            return tools.recall(home, caller(context), query=query, **page, **filters)

    @server.tool(description=_SESSIONS, annotations=read_only, structured_output=False)
    def sessions(
        context: Context,
        query: str = "",
        limit: Annotated[int, Field(ge=1, description=f"At most {MAX_SESSIONS} are given")] = 5,
        offset: Offset = 0,
        actor: Actor = None,
        role: Role = None,
        type: Type = None,
        session: SessionId = None,
        project: Project = None,
        source: Source = None,
        since: Time = None,
        until: Time = None,
    ) -> str:
        filters = _given(actor, role, type, session, project, source, since, until)

        def write(view: ModelView, zone: tzinfo) -> str:
            found = view.sessions(query, limit=min(limit, MAX_SESSIONS), offset=offset, **filters)
            return Formatter(zone, {}).sessions_answer(found, offset)

        return answer(context, write)

    @server.tool(description=_DIGEST, annotations=read_only, structured_output=False)
    def digest(
        context: Context,
        when: str = "",
        session: SessionId = None,
        project: Project = None,
        source: Source = None,
        since: Time = None,
        until: Time = None,
    ) -> str:
        filters = _given(None, None, None, session, project, source, since, until)
        return answer(context, lambda view, zone: digest_answer(view.digest(when, **filters)))

    @server.tool(description=_FILE, annotations=read_only, structured_output=False)
    def file(context: Context, path: str) -> str:
        return answer(context, lambda view, zone: file_answer(view.changes(path), zone))

    @server.tool(description=_REPEATS, annotations=read_only, structured_output=False)
    def repeats(context: Context, project: Project = None, since: Time = None) -> str:
        filters = _given(None, None, None, None, project, None, since, None)
        return answer(context, lambda view, zone: repeats_answer(view.repeats(**filters), zone))

    @server.tool(description=_SHOW, annotations=read_only, structured_output=False)
    def show(
        context: Context,
        id: int,
        around: Annotated[int, Field(ge=0, description="Lines on each side, at most 10")] = 3,
        start: Annotated[int, Field(ge=0, description="The character to start from")] = 0,
    ) -> str:
        def write(view: ModelView, zone: tzinfo) -> str:
            lines = view.show(id, 0 if start else min(around, 10), actions=True)
            return Formatter(zone, view.sessions_of(lines)).show_answer(lines, id, start)

        return answer(context, write)

    @server.tool(description=_LLL, annotations=read_only, structured_output=False)
    def lll(context: Context) -> str:
        return answer(context, lambda view, zone: view.block())

    return server


@contextmanager
def _errors_for_the_model() -> Iterator[None]:
    try:
        yield
    except LosslessError as error:
        raise ToolError(str(error)) from error


def _given(*values: str | None) -> dict[str, Any]:
    """Return the filters, from their values in the usual order.

    Models send "" for one they do not use.
    """
    return {name: value for name, value in zip(FILTERS, values, strict=True) if value}
