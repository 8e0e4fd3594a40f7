"""The default recogniser. Its model is loaded on request, or by the first samples that it is given."""

import threading
from importlib.metadata import version

from rig.asr import decoder
from rig.asr.decoder import Decoder
from rig.asr.greedy import BATCH
from rig.asr.models import find_model
from rig.asr.recogniser import Transcript
from rig.asr.settings import RecogniserIdentity, RecogniserSettings
from rig.asr.turns import Turns
from rig.audio.samples import Samples
from rig.errors import RigError
from rig.scoring.language import ENGLISH
from rig.scoring.normalise import Words
from rig.text import Say

_CALLERS_PER_CORE = 2 * BATCH  # one batch at work, and others filling


class Whisper:
    """It computes on `workers` cores. More threads than that may call it, so that its batches fill."""

    def __init__(self, settings: RecogniserSettings, workers: int, say: Say) -> None:
        self.workers = workers * _CALLERS_PER_CORE
        self._cores, self._turns = workers, Turns(workers)
        model = find_model(settings, say, check=False)
        self.identity = RecogniserIdentity(
            settings.model,
            model.weights_sha256,
            settings.window,
            decoder.VERSION,
            settings.instruction_set,
            ", ".join(f"{name} {version(name)}" for name in ("faster-whisper", "ctranslate2")),
            model.revision,
        )
        self._settings, self._say = settings, say
        self._decoder: Decoder | None = None
        self._loading = threading.Lock()

    def transcribe(self, samples: Samples, expected: Words = (), language: str = ENGLISH) -> Transcript:
        return self._loaded().transcribe(samples, expected, language)

    def load(self) -> None:
        self._loaded().warm_up()

    def abandon(self) -> None:
        """Every `transcribe` that waits for a core raises CancelledError, now and from now on."""
        self._turns.abandon()

    def _loaded(self) -> Decoder:
        with self._loading:
            if self._decoder is None:
                model = find_model(self._settings, self._say, check=True)
                if model.weights_sha256 != self.identity.weights_sha256:
                    raise RigError(f"{self._settings.model} changed during the run. Run again.")
                try:
                    self._decoder = Decoder(model.folder, self.identity, self._cores, self._turns)
                except (RuntimeError, ValueError) as error:
                    raise RigError(f"{self._settings.model} does not load as Whisper: {error}") from None
            return self._decoder
