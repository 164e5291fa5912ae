"""Making a model's int8 ONNX copy, once for each person and model.

It runs in a process of its own, which takes the exporter's warnings and gigabytes with it.
"""

import importlib.util
import json
import logging
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from lossless.errors import Busy, NoModel
from lossless.meaning.encoders import by_onnx, by_torch
from lossless.store.files import locked

_WILL_NOT_EXPORT = 3
_MIN_COSINE = 0.95
# Of other lengths than the traced example, since a trace can take a length for a constant.
_CHECKS = ["Yes", "The Kiln's budget is 4,700. " * 12, "明日は歯医者に行く。", "我的猫生病了。"]


def folder_for(key: str) -> Path:
    from platformdirs import user_cache_path

    cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME") or user_cache_path("lossless", False)
    return Path(cache, "int8-models", key)


def is_made(folder: Path) -> bool:
    return (folder / by_onnx.FACTS).is_file()


def is_worth_trying(folder: Path) -> bool:
    """Return whether to export the model. A failure is retried once the libraries change."""
    if is_made(folder) or not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        return False
    with suppress(OSError, ValueError):
        return _refusal(folder).read_text() != _library_versions()
    return True


def make(name: str, folder: Path) -> None:
    """Export the model. If that fails, torch goes on running it."""
    partial = folder.with_suffix(".partial")
    with suppress(OSError, Busy):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(folder.with_suffix(".lock"), wait=1):
            if is_made(folder):
                return
            discard(partial)
            discard(folder)
            logging.getLogger("lossless").warning(
                "Making a quicker copy of the model. This is done once, in about a minute."
            )
            command = [sys.executable, "-P", "-m", __name__, name, str(partial)]
            status = subprocess.run(command, input=b"", capture_output=True).returncode
            if status == 0:
                partial.rename(folder)
            discard(partial)
            if status == _WILL_NOT_EXPORT:
                _refusal(folder).write_text(_library_versions())


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _refusal(folder: Path) -> Path:
    return folder.with_suffix(".refused")


def _library_versions() -> str:
    from importlib.metadata import version

    return " ".join(map(version, ("torch", "transformers", "sentence-transformers")))


def _export(name: str, folder: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    transformer = by_torch.open_transformer(name, download=False).to("cpu")
    expected = transformer.encode(_CHECKS, normalize_embeddings=True)
    traced = folder / "float" / by_onnx.GRAPH
    traced.parent.mkdir(parents=True)
    _trace(transformer, traced)
    # Without the reduced range, sums overflow on x86 CPUs that lack VNNI.
    options = {"weight_type": QuantType.QInt8, "per_channel": True, "reduce_range": True}
    quantize_dynamic(traced, folder / by_onnx.GRAPH, **options)
    shutil.rmtree(traced.parent)
    transformer.tokenizer.backend_tokenizer.save(str(folder / by_onnx.TOKENIZER), pretty=False)
    facts = {"model": name, "most_tokens": by_torch.max_tokens(transformer)}
    (folder / by_onnx.FACTS).write_text(json.dumps(facts))
    for found, wanted in zip(by_onnx.OnnxEncoder(folder).encode(_CHECKS), expected, strict=True):
        if not found @ wanted >= _MIN_COSINE * (found @ found) ** 0.5:
            raise ValueError("The copy gives other vectors than the model.")


def _trace(transformer: Any, path: Path) -> None:
    """Export the path from one text's tokens to its vector, with the model's own pooling."""
    import torch

    class Whole(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.transformer = transformer

        def forward(self, ids: Any) -> Any:
            features = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
            return self.transformer(features)["sentence_embedding"]

    example = transformer.tokenizer(["An example to trace."], return_tensors="pt")["input_ids"]
    with torch.no_grad():
        torch.onnx.export(
            Whole().eval(),
            (example,),
            str(path),
            input_names=["ids"],
            dynamic_axes={"ids": {1: "tokens"}},
            opset_version=17,
            dynamo=False,
        )


if __name__ == "__main__":
    try:
        _export(sys.argv[1], Path(sys.argv[2]))
    except (OSError, MemoryError, NoModel):
        raise  # not the model's fault, so the next `embed` tries again
    except Exception as error:
        print(error, file=sys.stderr)
        sys.exit(_WILL_NOT_EXPORT)
