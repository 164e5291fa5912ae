"""The two ways of running a model: sentence-transformers, and an int8 copy in ONNX Runtime."""

import os
from typing import Any, Protocol

# Importing ONNX Runtime otherwise makes a device id and reports to its maker, before any call
# could turn that off.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


class Encoder(Protocol):
    device: str
    max_tokens: int  # what follows them is silently dropped

    def encode(self, texts: list[str]) -> Any:
        """Return a vector for each text, as rows of numbers."""

    def token_offsets(self, text: str) -> list[tuple[int, int]]:
        """Return where each token begins and ends."""
