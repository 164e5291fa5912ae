"""The two ways of running a model: an int8 graph in ONNX Runtime, and sentence-transformers."""

import os
from typing import Any, Protocol

# Importing ONNX Runtime otherwise makes a device id and reports to its maker, before any call
# could turn that off.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


class Encoder(Protocol):
    device: str

    def encode(self, texts: list[str]) -> Any:
        """Return a vector for each text, as rows of numbers."""
