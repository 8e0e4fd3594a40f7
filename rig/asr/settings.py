"""The `recogniser:` section of gates.yaml, and the recogniser that it comes to."""

import hashlib
from dataclasses import asdict, dataclass
from typing import Literal

from rig.schema import Section

PINNED_REVISIONS = {
    "openai/whisper-base.en": "911407f4214e0e1d82085af863093ec0b66f9cd6",
    "openai/whisper-tiny.en": "87c7102498dcde7456f24cfd30239ca606ed9063",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
}


class RecogniserSettings(Section):
    model: str = "openai/whisper-base.en"
    revision: str | None = None
    window: Literal["short", "full"] = "short"
    instruction_set: Literal["auto", "generic", "avx", "avx2", "avx512"] = "auto"


class OlderDecoder(RecogniserSettings):
    """Makes a run decode as its baseline did, so that an upgrade of the rig is never taken for a change."""

    decoder: int


@dataclass(frozen=True)
class RecogniserIdentity:
    model: str
    weights_sha256: str
    window: str
    decoder: int
    instruction_set: str
    libraries: str

    @property
    def fingerprint(self) -> str:
        """With the samples, all that a transcript depends on. The model's name is only a label."""
        return hashlib.sha256(repr(list(asdict(self).values())[1:]).encode()).hexdigest()[:16]

    def should_agree_with(self, other: "RecogniserIdentity") -> bool:
        """Whether a different transcript from `other` would be the machine's doing."""
        return all(
            getattr(self, name) == getattr(other, name) for name in ("weights_sha256", "window", "decoder")
        )

    @property
    def skips_speech(self) -> bool:
        """The first version of the decoder did not notice a sentence that Whisper left out."""
        return self.decoder == 1
