"""`lossless mcp`: three read-only tools, over stdio."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from lossless.assistant import live, quoting
from lossless.errors import LosslessError
from lossless.memory import Memory
from lossless.recall.answer import Question

_INSTRUCTIONS = (
    "Lossless holds this person's past conversations with assistants, word for word. Use recall "
    "whenever they refer to something said before, or after a compaction. Put the time into the "
    "question, quote what comes back rather than guessing, and cite each line by its #id."
)
_RECALL = f"""Find verbatim lines from past conversations, by time first and then by words.

Put the time into the query, as the person said it, in English, Japanese or Chinese:
"budget last Tuesday night", "what did we decide yesterday", "先週の予算", "between May 8 and \
June 9", "last time", "3 sessions ago", 'after "the config change"', 'topic:"kiln budget"'.
A time alone lists that time's speech in order. "Double quotes" demand a literal phrase.

Cite lines by #id. Read the notes: they say how the time was read and which fallback was used.
Answers are at most {quoting.BUDGET_CHARS:,} characters and say what was cut and how to page."""
_SHOW = f"""Read one line whole by its id, with the lines around it in its conversation.

Use it to see what led up to a recalled line, or what followed. Answers are at most \
{quoting.BUDGET_CHARS:,} characters; `start` continues a longer line."""
_LLL = """The local time, the current topic, the open topic markers and the person's latest turns.

Only the person writes markers. To set one, they start a prompt with "lll:"."""


@contextmanager
def _told_to_the_model() -> Iterator[None]:
    try:
        yield
    except LosslessError as error:
        raise ToolError(str(error)) from error


def build(memory: Memory) -> MCPServer:
    server = MCPServer("lossless", instructions=_INSTRUCTIONS, log_level="WARNING")
    read_only = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    zone = memory._config.zone

    @server.tool(description=_RECALL, annotations=read_only, structured_output=False)
    def recall(
        query: str,
        limit: Annotated[
            int, Field(ge=1, description=f"At most {quoting.MOST_LINES} are given")
        ] = 20,
        offset: Annotated[int, Field(ge=0)] = 0,
        role: Literal["user", "assistant"] | None = None,
        type: Annotated[
            Literal["text", "action", "meta"] | None,
            Field(description="action: tool calls and results. meta: thinking and summaries"),
        ] = None,
    ) -> str:
        asking = live.in_progress(memory._home, os.environ.get("CLAUDE_PROJECT_DIR", os.getcwd()))
        question = Question(query, min(limit, quoting.MOST_LINES), offset, role=role, type=type)
        question = question._replace(
            current_session=asking.get("session"), current_prompt=asking.get("prompt")
        )
        with _told_to_the_model():
            return quoting.recall_answer(memory._ask(question), zone, offset)

    @server.tool(description=_SHOW, annotations=read_only, structured_output=False)
    def show(
        id: int,
        around: Annotated[int, Field(ge=0, description="Lines on each side, at most 10")] = 3,
        start: Annotated[int, Field(ge=0, description="The character to start from")] = 0,
    ) -> str:
        with _told_to_the_model():
            lines = memory.show(id, 0 if start else min(around, 10))
            return quoting.show_answer(lines, id, start, zone)

    @server.tool(description=_LLL, annotations=read_only, structured_output=False)
    def lll() -> str:
        with _told_to_the_model():
            return memory.lll.render()

    return server
