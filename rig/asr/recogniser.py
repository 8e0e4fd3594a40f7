"""The interface of a recogniser, and the canaries that show whether two machines' recognisers agree."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from rig.asr.settings import RecogniserIdentity, RecogniserSettings
from rig.audio.samples import Samples
from rig.schema import Record
from rig.scoring.language import ENGLISH
from rig.scoring.normalise import Words
from rig.text import Say

CANARY_LOGPROB = 0.02  # processors differ in the last bits, and by far less than this


@dataclass(frozen=True)
class Transcript:
    text: str
    logprob: float  # mean per token
    decode_s: float = 0  # only a team's own recogniser is timed
    hearing: Sequence[float] = ()  # the probability of each expected word, if the recogniser can give it
    retries: int = 0  # of the request for it


class Recogniser(Protocol):
    identity: RecogniserIdentity
    workers: int  # how many threads may call `transcribe` to good effect

    def load(self) -> None:
        """Do now the slow work that the first `transcribe` would do."""

    def transcribe(self, samples: Samples, expected: Words = (), language: str = ENGLISH) -> Transcript:
        """`expected` is for the hearing score alone, and has no say in the text."""


# Takes the settings, the number of workers, and where to say what takes time. Dask has to pickle it.
MakeRecogniser = Callable[[RecogniserSettings, int, Say], Recogniser]


class Canary(Record):
    text_sha256: str
    logprob: float

    @classmethod
    def of(cls, transcript: Transcript) -> "Canary":
        return cls(
            text_sha256=hashlib.sha256(transcript.text.encode()).hexdigest()[:16], logprob=transcript.logprob
        )

    @property
    def is_empty(self) -> bool:
        return self.text_sha256 == Canary.of(Transcript("", 0, 0)).text_sha256

    def keyed(self, key: Callable[[str], str]) -> "Canary":
        """With its hash as its fixture allows it to be stored."""
        return self if self.is_empty else self.replaced(text_sha256=key(self.text_sha256))

    def agrees_with(self, other: "Canary") -> bool:
        return self.text_sha256 == other.text_sha256 and abs(self.logprob - other.logprob) <= CANARY_LOGPROB
