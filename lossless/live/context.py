"""What the hook tells the model. It follows what the model has seen, and rewrites nothing."""

from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from typing import TYPE_CHECKING

from lossless.assistants.event import HookEvent
from lossless.config import Config
from lossless.importers.cursors import Cursor
from lossless.live.in_progress import LiveSession
from lossless.lll import block
from lossless.lll.markers import Markers
from lossless.log.claims import Claims
from lossless.log.days import Log
from lossless.store.files import read_bytes
from lossless.store.record import now_ts, split_id

if TYPE_CHECKING:
    from lossless.meaning.model import ModelSpec
    from lossless.privacy.audience import Audience


def note_compaction(event: HookEvent, live: LiveSession, in_transcript: str) -> None:
    """Record that the model lost the block and the reminders. Gemini sends no event for this."""
    compacted = now_ts() if event.follows_a_compaction else in_transcript
    if compacted > live.state.get("compacted", ""):
        live.state |= {"compacted": compacted, "markers": "lost", "shown": []}


def where_things_stand(log: Log, config: Config, event: HookEvent, live: LiveSession) -> str:
    """Return one line for a prompt, or the whole block if the model has not seen it as it is."""
    now = datetime.now(UTC).astimezone(config.zone)
    version = sha256(read_bytes(log.home.markers)).hexdigest()[:16]
    markers = Markers(log.home).all()
    seen = live.state.get("markers")
    unchanged = seen == version if seen else not markers
    live.state["markers"] = version
    if event.is_a_prompt and unchanged:
        return block.render_line(markers, now)
    from lossless.lll import trail

    turns = trail.recent_turns(log, _audience(log, config, event), now)
    return block.render_block(markers, turns, now, block.DEFAULT_CHARS)


def _audience(log: Log, config: Config, event: HookEvent) -> "Audience":
    from lossless.privacy.audience import Audience

    return Audience(log.home, config, event.cwd, sees_all=config.recall_on_prompt == "all")


def recalled(
    log: Log, config: Config, event: HookEvent, live: LiveSession, spec: "ModelSpec | None"
) -> str:
    """Return the earlier lines that a prompt, a failure or a session's start calls for."""
    if config.recall_on_prompt == "off":
        return ""
    from lossless.live import reminders

    @cache
    def claims() -> Claims:
        has_transcript = event.transcript and event.transcript.is_file()
        cursor = (
            Cursor(log, config, event.transcript) if event.transcript and has_transcript else None
        )
        return cursor.bookmark().claims if cursor else Claims()

    shown = live.state.get("shown", [])
    conversation = reminders.Conversation(
        session=event.session,
        audience=_audience(log, config, event),
        compacted=live.state.get("compacted", ""),
        holds=lambda line: claims().has(*split_id(line)),
        shown=shown,
    )
    context = reminders.Context()
    with reminders.as_it_stands(log.home) as db:
        if db:
            of = reminders.Reminders(db, config, conversation, datetime.now(UTC))
            if event.is_a_prompt:
                context = of.a_message(event.prompt, log, spec)
            elif event.output:
                context = of.a_failure(event.output)
            else:
                context = of.a_start(is_new=not event.continues)
    live.state["shown"] = [*shown, *(hit.id for hit in context.hits)]
    return context.text
