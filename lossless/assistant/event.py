"""A hook's input from any of the assistants, in Claude Code's terms."""

from pathlib import Path
from typing import Any, NamedTuple

from lossless.importers.formats import typed_text

_IN_GEMINI = {"BeforeAgent": "UserPromptSubmit", "AfterAgent": "Stop", "PreCompress": "PreCompact"}


class Event(NamedTuple):
    name: str
    own_name: str  # as the assistant calls it
    session: str
    transcript: Path | None
    cwd: str | None
    prompt: str  # without what an editor or a hook put around it
    is_a_subagents: bool
    follows_a_compaction: bool
    scheduled: list[str]  # prompts that the model has arranged to be sent

    @classmethod
    def of(cls, payload: dict[str, Any]) -> "Event":
        name, named = str(payload.get("hook_event_name")), payload.get("transcript_path")
        crons = [cron for cron in payload.get("session_crons") or () if isinstance(cron, dict)]
        return cls(
            name=_IN_GEMINI.get(name, name),
            own_name=name,
            session=str(payload.get("session_id")),
            transcript=Path(named).expanduser().absolute() if named else None,
            cwd=str(payload["cwd"]) if payload.get("cwd") else None,
            prompt=typed_text.typed_in(str(payload.get("prompt") or "")),
            is_a_subagents=bool(payload.get("agent_id")),
            follows_a_compaction=name == "SessionStart" and payload.get("source") == "compact",
            scheduled=[str(cron.get("prompt")) for cron in crons],
        )

    @property
    def is_a_prompt(self) -> bool:
        return self.name == "UserPromptSubmit"

    @property
    def is_hurried(self) -> bool:
        """The person is waiting for the model, which is waiting for the hook."""
        return self.name in ("SessionStart", "UserPromptSubmit")

    @property
    def is_codexs(self) -> bool:
        return bool(self.transcript and self.transcript.name.startswith("rollout-"))

    @property
    def is_cut_short(self) -> bool:
        """Codex kills this hook after three seconds."""
        return self.name == "SessionEnd" and self.is_codexs

    @property
    def places(self) -> list[str]:
        """Return what `exclude` may cover: the folder and the transcript."""
        return [str(place) for place in (self.cwd, self.transcript) if place]
