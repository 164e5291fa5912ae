"""A hook's input from any of the assistants, in Claude Code's terms."""

from pathlib import Path
from typing import NamedTuple

from lossless import assistants
from lossless.assistants.base import HookedAssistant, Payload
from lossless.errors import require_choice
from lossless.importers.formats import typed_text

_MACHINES = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")


class HookEvent(NamedTuple):
    assistant: HookedAssistant
    name: str
    own_name: str  # as the assistant calls it
    session: str
    transcript: Path | None
    cwd: str | None
    prompt: str  # without what an editor or a hook put around it
    is_a_machines: bool  # the assistant says that no person typed it
    is_a_subagents: bool
    follows_a_compaction: bool
    continues: bool  # a session that starts with its own history
    scheduled: list[str]  # prompts that the model has arranged to be sent
    # After a shell command: what it printed, or "" if it is known to have worked.
    output: str | None

    @classmethod
    def of(cls, payload: Payload, installed_for: str) -> "HookEvent | None":
        """Return the event, or None if it is to be ignored.

        `installed_for` is the assistant that the hook's command line names, if it names one.
        """
        assistant = assistants.named(_sender(payload, installed_for))
        if not isinstance(assistant, HookedAssistant) or assistant.ignores(payload):
            return None
        name = str(payload.get("hook_event_name"))
        crons = payload.get("session_crons") or payload.get("crons") or ()
        return cls(
            assistant=assistant,
            name=assistant.event_name(name),
            own_name=name,
            session=str(payload.get("session_id")),
            transcript=_transcript(payload),
            cwd=str(payload["cwd"]) if payload.get("cwd") else None,
            prompt=typed_text.typed_in(
                str(payload.get("submitted_prompt") or payload.get("prompt") or "")
            ),
            is_a_machines=payload.get("source") in _MACHINES,
            is_a_subagents=bool(payload.get("agent_id")),
            follows_a_compaction=name == "SessionStart" and payload.get("source") == "compact",
            continues=payload.get("source") in ("compact", "resume", "fork"),
            scheduled=[str(cron.get("prompt")) for cron in crons if isinstance(cron, dict)],
            output=assistant.command_output(name, payload),
        )

    @property
    def is_a_prompt(self) -> bool:
        return self.name == "UserPromptSubmit"

    @property
    def is_hurried(self) -> bool:
        """Whether the person is waiting for the model, which is waiting for the hook."""
        return self.name in ("SessionStart", "UserPromptSubmit")

    @property
    def is_cut_short(self) -> bool:
        """Whether the assistant will kill this hook within seconds."""
        return self.name in self.assistant.hurried_events

    @property
    def places(self) -> list[str]:
        """What `exclude` may cover: the folder and the transcript."""
        return [str(place) for place in (self.cwd, self.transcript) if place]

    def reply(self, text: str) -> Payload:
        """Return the hook's output that adds this text to the model's context."""
        return self.assistant.reply(self.own_name, text)


def _transcript(payload: Payload) -> Path | None:
    named = payload.get("transcript_path")
    return Path(named).expanduser().absolute() if named else None


def _sender(payload: Payload, installed_for: str) -> str:
    """Return the name of the assistant that sent an event."""
    if not installed_for:
        return guess_sender(payload)
    require_choice("--assistant", installed_for, assistants.HOOKED)
    borrowers = assistants.hooked(installed_for).borrowed_by
    if borrowers and (guessed := guess_sender(payload)) in borrowers:
        return guessed
    return installed_for


def guess_sender(payload: Payload) -> str:
    """Tell the assistant from its event, for a hook whose command line may not say.

    That is the plugin's, one that an earlier release installed, or one that another assistant has
    copied. A new assistant needs nothing here.
    """
    name, transcript = payload.get("hook_event_name"), _transcript(payload)
    if "cursor_version" in payload:
        return "cursor"
    if name in ("BeforeAgent", "AfterAgent", "AfterTool"):
        return "gemini"
    if "timestamp" in payload and "prompt_id" in payload:
        return "qwen"
    if "tool_result" in payload or ("timestamp" in payload and "transcript_path" not in payload):
        return "copilot-cli"
    if name == "PostToolUse" or (transcript and transcript.name.startswith("rollout-")):
        return "codex"
    owner = transcript and assistants.whose(transcript)
    return owner.name if owner else "claude-code"
