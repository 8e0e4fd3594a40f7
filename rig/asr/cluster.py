"""Transcription on a Dask cluster. No worker is trusted until it has matched this machine on the canaries."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rig.asr.machine import cores, machine
from rig.asr.recogniser import Canary, MakeRecogniser, Recogniser, Transcript
from rig.asr.settings import RecogniserIdentity, RecogniserSettings
from rig.audio.samples import Samples
from rig.errors import RigError
from rig.scoring.language import ENGLISH
from rig.scoring.normalise import Words

CONNECT_S = 10
NO_WORKERS_S = 60

_checked: dict[str, Recogniser] = {}  # in a worker: by fingerprint
_checking = threading.Lock()


@dataclass(frozen=True)
class Recipe:
    """How a worker makes the recogniser, and what it has to match. It travels with every task."""

    make: MakeRecogniser
    settings: RecogniserSettings
    identity: RecogniserIdentity
    canaries: Sequence[tuple[Samples, str, Canary]]  # each with its language


def _on_worker(recipe: Recipe, samples: Samples, expected: Words, language: str) -> Transcript:
    """Nothing is cached here, so that residents' words stay on the machine that asked."""
    from distributed import get_worker

    fingerprint = recipe.identity.fingerprint
    with _checking:
        if fingerprint not in _checked:
            worker = get_worker()
            recogniser = recipe.make(recipe.settings, worker.state.nthreads, lambda _: None)
            if recogniser.identity.fingerprint != fingerprint:
                raise RigError(
                    f"The worker {worker.address} has another recogniser "
                    f"({recogniser.identity.libraries}, weights "
                    f"{recogniser.identity.weights_sha256[:9]}). Install the same versions and model on it."
                )
            heard = ((recogniser.transcribe(audio, (), own), due) for audio, own, due in recipe.canaries)
            if not all(Canary.of(transcript).agrees_with(due) for transcript, due in heard):
                raise RigError(
                    f"The worker {worker.address} ({machine()}) does not transcribe the canary clips as this "
                    "machine does. Pin recogniser.instruction_set, or take the worker out."
                )
            _checked[fingerprint] = recogniser
    return _checked[fingerprint].transcribe(samples, expected, language)


class Cluster:
    def __init__(self, address: str, recipe: Recipe) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise RigError("--scheduler needs Dask. Install the rig with its `dask` extra.") from None
        self.identity, self._recipe, self._address = recipe.identity, recipe, address
        try:
            self._client: Any = Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RigError(f"Could not reach the Dask scheduler at {self._address}: {error}") from None
        self.workers = max(2 * sum(self._client.nthreads().values()), cores())

    def load(self) -> None:
        """Each worker loads its own model, with its first task."""

    def transcribe(self, samples: Samples, expected: Words = (), language: str = ENGLISH) -> Transcript:
        """The scheduler gives a dead worker's tasks to another."""
        try:
            future = self._client.submit(_on_worker, self._recipe, samples, expected, language, pure=False)
            staffed_at = time.monotonic()
            while True:
                try:
                    transcript: Transcript = future.result(timeout=2)
                    return transcript
                except TimeoutError:
                    staffed_at = time.monotonic() if self._client.nthreads() else staffed_at
                    if time.monotonic() - staffed_at > NO_WORKERS_S:
                        raise RigError(
                            f"The cluster at {self._address} has had no worker for {NO_WORKERS_S} s."
                        ) from None
        except RigError:
            raise
        except Exception as error:  # Dask raises its own, its transport's and the worker's
            raise RigError(
                f"The cluster at {self._address} failed: {error!r}. Use `rig run --resume`."
            ) from None

    def close(self) -> None:
        self._client.close()
