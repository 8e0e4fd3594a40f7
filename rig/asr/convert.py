"""OpenAI's safetensors to a float32 CTranslate2 model, without PyTorch."""

import json
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

TIMESTAMP_STEP_S = 0.02


def weight_files(source: Path) -> list[Path]:
    return sorted(source.glob("model.safetensors")) or sorted(source.glob("model-*.safetensors"))


def convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    generation = json.loads((source / "generation_config.json").read_bytes())
    sizes = (f"{half}_{size}" for half in ("encoder", "decoder") for size in ("layers", "attention_heads"))
    spec = WhisperSpec(*(config[name] for name in sizes))
    with ExitStack() as stack:
        files = [stack.enter_context(safe_open(path, "numpy")) for path in weight_files(source)]
        _Weights({name: file for file in files for name in file.keys()}).fill(spec)  # noqa: SIM118

    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    by_id = sorted(tokenizer.get_vocab().items(), key=lambda item: item[1])
    tokens = [token for token, _ in by_id][: config["vocab_size"]]
    # Older tokenizers stop before the timestamp tokens, which close the vocabulary.
    tokens += [f"<|{step * TIMESTAMP_STEP_S:.2f}|>" for step in range(config["vocab_size"] - len(tokens))]
    spec.register_vocabulary(tokens)
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation.get("alignment_heads", [])
    spec.validate()
    spec.optimize(quantization="float32")
    spec.save(str(target))
    for name in ("tokenizer.json", "preprocessor_config.json"):
        shutil.copyfile(source / name, target / name)


class _Weights:
    """Puts each tensor of the Hugging Face layout in its place in a WhisperSpec."""

    def __init__(self, file_by_tensor: dict[str, Any]) -> None:
        self._files = file_by_tensor

    def _tensor(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._files[f"model.{name}"].get_tensor(f"model.{name}"), np.float32)

    def _linear(self, spec: Any, *names: str) -> None:
        """Several names are stacked into one layer. Whisper's key projections have no bias."""
        weights = [self._tensor(f"{name}.weight") for name in names]
        spec.weight = np.concatenate(weights)
        spec.bias = np.concatenate(
            [
                np.zeros(len(weight), np.float32) if name.endswith("k_proj") else self._tensor(f"{name}.bias")
                for name, weight in zip(names, weights, strict=True)
            ]
        )

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")

    def _attention(self, spec: Any, name: str, groups: list[list[str]]) -> None:
        self._norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(spec.linear, groups, strict=True):
            self._linear(linear, *(f"{name}.{part}_proj" for part in group))

    def fill(self, spec: Any) -> None:
        self._linear(spec.encoder.conv1, "encoder.conv1")
        self._linear(spec.encoder.conv2, "encoder.conv2")
        embeddings = self._tensor("decoder.embed_tokens.weight")
        spec.decoder.embeddings.weight = spec.decoder.projection.weight = embeddings
        for side, half in (("encoder", spec.encoder), ("decoder", spec.decoder)):
            half.position_encodings.encodings = self._tensor(f"{side}.embed_positions.weight")
            self._norm(half.layer_norm, f"{side}.layer_norm")
            for index, layer in enumerate(half.layer):
                name = f"{side}.layers.{index}"
                self._attention(layer.self_attention, f"{name}.self_attn", [["q", "k", "v"], ["out"]])
                if side == "decoder":
                    self._attention(layer.attention, f"{name}.encoder_attn", [["q"], ["k", "v"], ["out"]])
                self._norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
                self._linear(layer.ffn.linear_0, f"{name}.fc1")
                self._linear(layer.ffn.linear_1, f"{name}.fc2")


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
