"""A model's int8 copy on the CPU, without torch."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
FACTS = "facts.json"


class OnnxEncoder:
    """Each text runs alone, on one core.

    So no time goes to padding, and a vector does not depend on the rest of its batch, as it
    would where one int8 scale is chosen for them all.
    """

    device = "cpu"

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        self.max_tokens = int(json.loads((folder / FACTS).read_bytes())["most_tokens"])
        with ThreadPoolExecutor(1) as beside:
            session = beside.submit(_open_session, folder / GRAPH)
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._session = session.result()
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def encode(self, texts: list[str]) -> Any:
        if len(texts) == 1:
            return [self._vector(texts[0])]
        with ThreadPoolExecutor(_cores()) as pool:
            return list(pool.map(self._vector, texts))

    def token_offsets(self, text: str) -> list[tuple[int, int]]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).offsets)

    def _vector(self, text: str) -> Any:
        ids = self._tokenizer.encode(text.strip()).ids
        if len(ids) > self.max_tokens:
            ids = [*ids[: self.max_tokens - 1], ids[-1]]  # the last marks the end
        return self._session.run(None, {"ids": [ids]})[0][0]


def _open_session(path: Path) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows has a second kind
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # errors are raised, and need no second copy on stderr
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
