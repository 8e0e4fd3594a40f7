"""Finding a model: downloaded and converted once, checked before use, offline from then on."""

import hashlib
import json
import mmap
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from filelock import FileLock

from firmware_bridge.exits import describe_exit
from rig.asr.settings import PINNED_REVISIONS, RecogniserSettings
from rig.errors import RigError
from rig.files import cache_dir, write_atomically
from rig.text import Say

_RECORD = "rig-model-1.json"
_DOWNLOADS = ["*.json", "model.safetensors", "model-*.safetensors", "model.bin", "vocabulary.*"]


@dataclass(frozen=True)
class Model:
    folder: Path  # in CTranslate2's layout
    weights_sha256: str  # of the weights as published, so that every machine agrees on it
    folder_sha256: str  # of the files in `folder`, to notice damage
    revision: str = ""  # the commit that it was fetched at, if it came from the hub


def find_model(settings: RecogniserSettings, say: Say, *, check: bool) -> Model:
    """The model in the cache, put there if need be. `check` reads all of it, and replaces a damaged one."""
    local = Path(settings.model)
    if local.is_dir():
        files = sorted((f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in local.iterdir())
        name = "local-" + hashlib.sha256(repr((local.resolve(), files)).encode()).hexdigest()[:16]
    else:
        name = re.sub(r"[^\w.-]+", "--", f"{settings.model}@{_revision(settings)}")
    folder = cache_dir() / "models" / name
    if model := _stored(folder, check):
        return model
    if settings.revision and not local.is_dir():  # a baseline pins the commit that a branch once gave
        others = (_stored(each, check) for each in folder.parent.glob("*") if each.is_dir())
        if model := next((each for each in others if each and each.revision == settings.revision), None):
            return model
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{name}.lock")):
        return _stored(folder, check) or _install(settings, folder, say)


def _revision(settings: RecogniserSettings) -> str:
    return settings.revision or PINNED_REVISIONS.get(settings.model, "main")


def _hash_files(paths: Iterable[Path]) -> str:
    digests = []
    for path in sorted(paths):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def _folder_hash(folder: Path) -> str:
    return _hash_files(path for path in folder.iterdir() if path.name != _RECORD)


def _stored(folder: Path, check: bool) -> Model | None:
    try:
        model = Model(folder, **json.loads((folder / _RECORD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None
    is_unfit = check and (_folder_hash(folder) != model.folder_sha256 or _with_real_heads(folder))
    return None if is_unfit else model


def _with_real_heads(folder: Path) -> dict[str, object] | None:
    """Its config.json, if that has to be mended.

    A distilled model may list its teacher's alignment heads, in layers that it lacks, and CTranslate2 would
    write out of bounds. Its own converter's default is the last half of the layers.
    """
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    if not (listed := config.get("alignment_heads")):
        return None
    layers, heads = (1 + max(each) for each in zip(*listed, strict=True))
    with (
        (folder / "model.bin").open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        if data.find(b"decoder/layer_%d/" % (layers - 1)) >= 0:
            return None
        layers = len(set(re.findall(rb"decoder/layer_\d+/", data)))
    return config | {"alignment_heads": list(product(range(layers // 2, layers), range(heads)))}


def _install(settings: RecogniserSettings, folder: Path, say: Say) -> Model:
    from rig.asr.convert import weight_files

    is_local = Path(settings.model).is_dir()
    source = Path(settings.model) if is_local else _download(settings, say)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    if (source / "model.bin").exists():
        weights = [source / "model.bin"]
        for name in (name for name in ("tokenizer.json", "config.json") if not (source / name).exists()):
            raise RigError(f"{settings.model} has no {name}. Copy the model's own beside model.bin.")
        for path in [*weights, *source.glob("*.json"), *source.glob("vocabulary.txt")]:
            shutil.copyfile(path, folder / path.name)
    elif weights := weight_files(source):
        say(f"Converting {settings.model} for CTranslate2, once")
        # In a process of its own, which gives back the memory before the model is loaded.
        # Not by multiprocessing, which would run the caller's script again, and wait for its own lock.
        command = [sys.executable, "-P", "-m", "rig.asr.convert", str(source), str(folder)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            why = done.stderr.strip().rpartition("\n")[2] or describe_exit(done.returncode)
            raise RigError(
                f"Could not convert {settings.model} ({source}) as a Whisper model: {why}. "
                "If the download is damaged, delete that folder and run again."
            )
    else:
        raise RigError(f"{settings.model} holds neither model.safetensors nor a CTranslate2 model.bin.")
    if mended := _with_real_heads(folder):
        (folder / "config.json").write_text(json.dumps(mended), "utf-8")
    record = {"weights_sha256": _hash_files(weights), "folder_sha256": _folder_hash(folder)}
    record |= {} if is_local else {"revision": source.name}  # the hub's client names a snapshot by its commit
    write_atomically(folder / _RECORD, json.dumps(record).encode())  # last: it marks the folder whole
    return Model(folder, **record)


def _download(settings: RecogniserSettings, say: Say) -> Path:
    # Windows refuses it links, and it would advise Developer Mode. One model gains nothing from them.
    os.environ.setdefault("HF_HUB_DISABLE_SYMLINKS_WARNING", "1")
    from huggingface_hub import snapshot_download

    say(f"Fetching {settings.model} from huggingface.co, once")
    try:
        return Path(
            snapshot_download(settings.model, revision=_revision(settings), allow_patterns=_DOWNLOADS)
        )
    except Exception as error:  # the hub's client raises its own, its HTTP library's and the system's
        raise RigError(
            f'The model "{settings.model}" is not a folder, is not in {cache_dir()} and could not be '
            f"downloaded: {str(error).strip().splitlines()[0]}\n"
            "Check recogniser.model in gates.yaml, or run once with a network."
        ) from None
