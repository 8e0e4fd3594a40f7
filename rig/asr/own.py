"""What the two kinds of a team's own recogniser share: a limit on calls, and failures that quote nobody."""

import re
import threading
from abc import ABC, abstractmethod
from dataclasses import replace

from rig.asr.recogniser import Transcript
from rig.asr.settings import RecogniserIdentity
from rig.audio.samples import RATE_HZ, Samples, wav_bytes
from rig.errors import RigError
from rig.privacy.keys import keys_in_environment, masked, repeats_a_key
from rig.scoring.language import ENGLISH
from rig.scoring.normalise import Words

_MAX_CHARACTERS = 20_000  # of a transcript. The longest fixture holds a tenth of that
_QUOTED_CHARACTERS = 200
_SHORTEST_SAMPLES = RATE_HZ // 10  # no word fits in less, and OpenAI refuses it
# A model's control tokens, which some servers leave in: "language English<asr_text>", "<|en|>", "<en-US>".
_CONTROL = re.compile(
    r"(?:language [\w ,]{1,40})?<asr_text>|</asr_text>|<\|[^<>|]{1,40}\|>|<[a-z]{2,3}-[A-Z]{2}>|<EO[UB]>"
)


def _printable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which no file or terminal takes."""
    return " ".join(text.encode(errors="replace").decode().split())


class OwnRecogniser(ABC):
    def __init__(self, identity: RecogniserIdentity, parallel: int) -> None:
        self.identity, self.workers = identity, parallel
        self.quotes = True  # false once it has been given restricted audio, which any answer may then repeat
        self._secrets = keys_in_environment()
        self._slots = threading.Semaphore(parallel)
        self._abandoned = threading.Event()

    def load(self) -> None:  # noqa: B027
        """It has no model here."""

    @abstractmethod
    def _ask(self, wav: bytes, language: str) -> Transcript:
        """Raises RigError for any failure, which is never to be taken for silence."""

    def transcribe(self, samples: Samples, expected: Words = (), language: str = ENGLISH) -> Transcript:
        """It is never told the expected words, and gives no hearing score."""
        if len(samples) < _SHORTEST_SAMPLES:
            return Transcript("", 0, 0)
        with self._slots:
            self._pause(0)
            heard = self._ask(wav_bytes(samples), language)
        if len(heard.text) > _MAX_CHARACTERS:
            raise self._broken(f"gave a transcript of over {_MAX_CHARACTERS:,} characters")
        if repeats_a_key(heard.text, self._secrets):
            raise self._broken("gave a key in place of a transcript")
        return replace(
            heard, text=_printable(_CONTROL.sub(" ", heard.text)), decode_s=round(heard.decode_s, 3)
        )

    def close(self) -> None:
        """Calls that are under way end at once."""
        self._abandoned.set()

    def _pause(self, seconds: float) -> None:
        if self._abandoned.wait(seconds):
            raise self._broken("was not waited for")

    def _broken(self, what: str, saying: str = "") -> RigError:
        saying = masked(saying[:_MAX_CHARACTERS], self._secrets)
        said = _printable(saying)[:_QUOTED_CHARACTERS].rstrip(".") if self.quotes else ""
        return RigError(
            f'The recogniser "{self.identity.model}" {what}{said and f", saying: {said}"}',
            "That says nothing of the firmware. Mend it, then go on with `rig run --resume`.",
        )
