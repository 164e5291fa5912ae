"""The two ways of running a model: sentence-transformers, and an int8 copy in ONNX Runtime."""

from typing import Any, Protocol


class Encoder(Protocol):
    device: str
    max_tokens: int  # what follows them is silently dropped

    def encode(self, texts: list[str]) -> Any:
        """Return a vector for each text, as rows of numbers."""

    def token_offsets(self, text: str) -> list[tuple[int, int]]:
        """Return where each token begins and ends."""
