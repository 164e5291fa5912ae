"""The `llm` command."""

from pathlib import Path

from lossless.assistants.base import Assistant, folder_from


class Llm(Assistant):
    name = "llm"
    title = "llm"
    resume = "llm chat --cid"

    def histories(self) -> dict[str, Path]:
        from click import get_app_dir

        folder = folder_from("LLM_USER_PATH", Path(get_app_dir("io.datasette.llm")))
        return {self.title: folder / "logs.db"}


ASSISTANT = Llm()
