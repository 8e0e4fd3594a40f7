"""whisper.cpp's own server on loopback, with a model that is written for it from OpenAI's weights."""

import contextlib
import json
import socket
import struct
import subprocess
from pathlib import Path

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

from rig.asr.settings import PINNED_REVISIONS
from support.native import run_tool
from support.needs import need_program
from support.running import wait_until
from support.servers import free_port

_SIZES = (
    "vocab_size max_source_positions d_model encoder_attention_heads encoder_layers "
    "max_target_positions d_model decoder_attention_heads decoder_layers num_mel_bins"
)
_RENAMED = {
    "model.": "", "encoder.layer_norm": "encoder.ln_post", "decoder.layer_norm": "decoder.ln",
    "embed_positions.weight": "positional_embedding", "embed_tokens": "token_embedding", "layers": "blocks",
    "final_layer_norm": "mlp_ln", "_layer_norm": "_ln", "self_attn": "attn", "encoder_attn": "cross_attn",
    "q_proj": "query", "k_proj": "key", "v_proj": "value", "out_proj": "out", "fc1": "mlp.0", "fc2": "mlp.2",
}  # fmt: skip


def _integers(*values):
    return struct.pack(f"<{len(values)}i", *values)


def _tokens(folder):
    """In the vocabulary, a byte that cannot be printed stands as a character from 256 up."""
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    byte_of = {chr(b): b for b in plain} | {
        chr(256 + n): b for n, b in enumerate(sorted({*range(256)} - {*plain}))
    }
    vocabulary = json.loads((folder / "vocab.json").read_bytes())
    return [bytes(map(byte_of.get, token)) for token in sorted(vocabulary, key=vocabulary.get)]


def write_model(name, path):
    patterns = ["*.json", "model.safetensors"]
    folder = Path(snapshot_download(name, revision=PINNED_REVISIONS.get(name), allow_patterns=patterns))
    config, filters = json.loads((folder / "config.json").read_bytes()), FeatureExtractor().mel_filters
    with path.open("wb") as file:
        file.write(b"lmgg" + _integers(*(config[size] for size in _SIZES.split()), 1))
        file.write(_integers(*filters.shape) + filters.astype("<f4").tobytes())
        file.write(_integers(len(tokens := _tokens(folder))))
        file.writelines(_integers(len(token)) + token for token in tokens)
        for key, weights in load_file(folder / "model.safetensors").items():
            for old, new in _RENAMED.items():
                key = key.replace(old, new)
            half = weights.ndim > 1 and "positional" not in key
            shape = (*weights.shape, 1) if "conv" in key and "bias" in key else weights.shape
            file.write(_integers(len(shape), len(key), half, *shape[::-1]) + key.encode())
            file.write(weights.astype(np.float16 if half else np.float32).tobytes())
    run_tool("whisper-quantize", path, small := path.with_suffix(".q8"), "q8_0")  # which is twice as fast
    return small


@contextlib.contextmanager
def whisper_server(model):
    """Yields the address that an OpenAI client would be given."""

    def listening():
        assert process.poll() is None, "whisper-server did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    port = free_port()
    words = [
        need_program("whisper-server"),
        "-m",
        model,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "-t",
        "2",
    ]
    words += ["--no-flash-attn", "--inference-path", "/v1/audio/transcriptions"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(listening)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()
