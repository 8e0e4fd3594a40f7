"""The default recogniser. Its model is loaded on request, or by the first samples that it is given."""

import threading
from importlib.metadata import version

from rig.asr import decoder
from rig.asr.decoder import Decoder
from rig.asr.models import find_model
from rig.asr.recogniser import Transcript
from rig.asr.settings import OlderDecoder, RecogniserIdentity, RecogniserSettings
from rig.audio.samples import Samples
from rig.errors import RigError
from rig.scoring.normalise import Words
from rig.text import Say


class Whisper:
    def __init__(self, settings: RecogniserSettings, workers: int, say: Say) -> None:
        self.workers = workers
        self.identity = RecogniserIdentity(
            settings.model,
            find_model(settings, say, check=False).weights_sha256,
            settings.window,
            settings.decoder if isinstance(settings, OlderDecoder) else decoder.VERSION,
            settings.instruction_set,
            ", ".join(f"{name} {version(name)}" for name in ("faster-whisper", "ctranslate2")),
        )
        self._settings, self._say = settings, say
        self._decoder: Decoder | None = None
        self._loading = threading.Lock()

    def transcribe(self, samples: Samples, golden: Words = ()) -> Transcript:
        return self._loaded().transcribe(samples, golden)

    def load(self) -> None:
        self._loaded()

    def _loaded(self) -> Decoder:
        with self._loading:
            if self._decoder is None:
                model = find_model(self._settings, self._say, check=True)
                if model.weights_sha256 != self.identity.weights_sha256:
                    raise RigError(f"{self._settings.model} changed during the run. Run again.")
                try:
                    self._decoder = Decoder(model.folder, self.identity, self.workers)
                except (RuntimeError, ValueError) as error:
                    raise RigError(f"{self._settings.model} does not load as Whisper: {error}") from None
            return self._decoder
