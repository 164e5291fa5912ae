"""A hook's input from any of the assistants, in Claude Code's terms."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from lossless.importers.formats import typed_text

_IN_GEMINI = {"BeforeAgent": "UserPromptSubmit", "AfterAgent": "Stop"}


class HookEvent(NamedTuple):
    name: str
    own_name: str  # as the assistant calls it
    session: str
    transcript: Path | None
    cwd: str | None
    prompt: str  # without what an editor or a hook put around it
    is_a_subagents: bool
    follows_a_compaction: bool
    continues: bool  # a session that starts with its own history
    scheduled: list[str]  # prompts that the model has arranged to be sent
    output: (
        str | None
    )  # after a shell command: what it printed, or "" if it is known to have worked
    is_copilots: bool

    @classmethod
    def of(cls, payload: dict[str, Any]) -> "HookEvent":
        name, named = str(payload.get("hook_event_name")), payload.get("transcript_path")
        crons = payload.get("session_crons") or payload.get("crons") or ()
        return cls(
            name=_IN_GEMINI.get(name, name),
            own_name=name,
            session=str(payload.get("session_id")),
            transcript=Path(named).expanduser().absolute() if named else None,
            cwd=str(payload["cwd"]) if payload.get("cwd") else None,
            prompt=typed_text.typed_in(str(payload.get("prompt") or "")),
            is_a_subagents=bool(payload.get("agent_id")),
            follows_a_compaction=name == "SessionStart" and payload.get("source") == "compact",
            continues=payload.get("source") in ("compact", "resume", "fork"),
            scheduled=[str(cron.get("prompt")) for cron in crons if isinstance(cron, dict)],
            output=_output(name, payload),
            is_copilots="timestamp" in payload and "transcript_path" not in payload,
        )

    @property
    def is_a_prompt(self) -> bool:
        return self.name == "UserPromptSubmit"

    @property
    def is_hurried(self) -> bool:
        """Whether the person is waiting for the model, which is waiting for the hook."""
        return self.name in ("SessionStart", "UserPromptSubmit")

    @property
    def is_codexs(self) -> bool:
        return bool(self.transcript and self.transcript.name.startswith("rollout-"))

    @property
    def is_cut_short(self) -> bool:
        """Whether Codex will kill this hook after three seconds."""
        return self.name == "SessionEnd" and self.is_codexs

    def reply(self, text: str) -> dict[str, Any]:
        """Return the hook's output that adds this text to the model's context."""
        added = {"hookEventName": self.own_name, "additionalContext": text}
        return added if self.is_copilots else {"hookSpecificOutput": added}

    @property
    def places(self) -> list[str]:
        """Return what `exclude` may cover: the folder and the transcript."""
        return [str(place) for place in (self.cwd, self.transcript) if place]


def is_to_be_ignored(payload: dict[str, Any]) -> bool:
    # Cursor runs Claude Code's hooks on other fields, and Qwen takes results for a prompt.
    follows_results = payload.get("prompt") == "" and "prompt_id" in payload
    return "cursor_version" in payload or (follows_results and "timestamp" in payload)


def _output(name: str, payload: dict[str, Any]) -> str | None:
    response = payload.get("tool_response")
    if name == "PostToolUseFailure":
        return "" if payload.get("is_interrupt") else str(payload.get("error") or "")
    if name == "AfterTool":  # Gemini states an exit code only if it is not 0
        text = str(response.get("llmContent")) if isinstance(response, dict) else ""
        return text if "\nExit Code: " in text else ""
    if name == "PostToolUse" and isinstance(payload.get("tool_result"), dict):  # Copilot CLI
        text = str(payload["tool_result"].get("text_result_for_llm"))
        return text if re.search(r"with exit code (?!0)-?\d+>\s*\Z", text) else ""
    if name == "PostToolUse":  # Codex states none
        return response if isinstance(response, str) else ""
    return None
