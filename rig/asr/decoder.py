"""Whisper, decoded so that the text depends on the samples alone."""

import math
import os
import re
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rig.asr.recogniser import Transcript
from rig.asr.settings import RecogniserSettings
from rig.audio.samples import FULL_SCALE, RATE_HZ, Samples

VERSION = 1  # raise it when a change here can alter a transcript

FRAMES_PER_S = 100
FULL_WINDOW_S = 30
SHORTEST_WINDOW_S = 15  # below this, the model loops on noisy speech
WINDOW_MARGIN_S = 2
NO_SPEECH_PROBABILITY, NO_SPEECH_LOGPROB = 0.6, -1.0  # Whisper's own rule for "nobody spoke"
MAX_TOKENS = 224
# A short window lowers the no-speech probability. There, noise comes out as one doubtful filler word.
FILLERS, FILLER_LOGPROB = frozenset({"you", "the", "i", "oh", "so", "and", "a", "uh"}), -0.5
_REPEAT = re.compile(r"(?:^| )((?:\S+ ){2,})\1|(?:^| )(\S+ )\2{2}")


def split_at_pauses(samples: Samples) -> list[Samples]:
    """Pieces of at most 30 s, each cut in the quietest half second of its last third."""
    longest, earliest, pause = FULL_WINDOW_S * RATE_HZ, 20 * RATE_HZ, RATE_HZ // 2
    cuts = [0]
    while len(samples) - cuts[-1] > longest:
        energy = np.cumsum(samples[cuts[-1] + earliest : cuts[-1] + longest].astype(np.int64) ** 2)
        cuts.append(cuts[-1] + earliest + int(np.argmin(energy[pause:] - energy[:-pause])) + pause // 2)
    return [samples[start:end] for start, end in pairwise([*cuts, len(samples)])]


def loops(text: str) -> bool:
    """Whether a phrase comes twice running, or a word three times."""
    return bool(_REPEAT.search(" ".join(re.findall(r"[\w']+", text.lower())) + " "))


class Decoder:
    """Safe to call from `workers` threads at once. They share the weights, and compute on one core each."""

    def __init__(self, folder: Path, settings: RecogniserSettings, workers: int) -> None:
        if settings.instruction_set != "auto":  # the libraries read these once, on first use
            os.environ["CT2_FORCE_CPU_ISA"] = isa = settings.instruction_set.upper()
            os.environ["MKL_ENABLE_INSTRUCTIONS"] = "SSE4_2" if isa == "GENERIC" else isa
            os.environ["ONEDNN_MAX_CPU_ISA"] = {"GENERIC": "SSE41", "AVX512": "AVX512_CORE"}.get(isa, isa)
        from faster_whisper import WhisperModel
        from faster_whisper.tokenizer import Tokenizer
        from faster_whisper.transcribe import get_suppressed_tokens

        self._whisper = WhisperModel(
            str(folder), device="cpu", compute_type="float32", cpu_threads=1, num_workers=workers
        )
        self._tokenizer = Tokenizer(
            self._whisper.hf_tokenizer, self._whisper.model.is_multilingual, "transcribe", "en"
        )
        self._start = [*self._tokenizer.sot_sequence, self._tokenizer.no_timestamps]
        self._suppressed = list(get_suppressed_tokens(self._tokenizer, [-1]))
        self._short = settings.window == "short"

    def transcribe(self, samples: Samples) -> Transcript:
        began = time.perf_counter()
        pieces = [self._piece(piece) for piece in split_at_pauses(samples)]
        text = " ".join(text for text, _ in pieces if text)
        logprob = sum(logprob for _, logprob in pieces) / len(pieces)
        return Transcript(text, round(logprob, 4), round(time.perf_counter() - began, 3))

    def _piece(self, samples: Samples) -> tuple[str, float]:
        if len(samples) < RATE_HZ // 20 or samples.min() == samples.max():  # no room for a word, or no sound
            return "", 0.0
        features = self._whisper.feature_extractor(samples.astype(np.float32) / FULL_SCALE)[:, :-1]
        duration_s = math.ceil(len(samples) / RATE_HZ)
        window_s = max(SHORTEST_WINDOW_S, duration_s + WINDOW_MARGIN_S)
        if self._short and window_s < FULL_WINDOW_S:
            # Nobody speaks 8 tokens a second, so the limit ends a loop early.
            text, logprob, ended = self._decode(features, window_s, 8 * duration_s + 16)
            if text.lower() in FILLERS and logprob < FILLER_LOGPROB:
                return "", logprob
            if ended and not loops(text):
                return text, logprob
        return self._decode(features, FULL_WINDOW_S, MAX_TOKENS)[:2]

    def _decode(self, features: NDArray[np.float32], window_s: int, tokens: int) -> tuple[str, float, bool]:
        padded = np.pad(features, ((0, 0), (0, window_s * FRAMES_PER_S - features.shape[1])))
        tokens = min(tokens, MAX_TOKENS)
        result = self._whisper.model.generate(
            self._whisper.encode(padded),
            [self._start],
            beam_size=1,
            max_length=2 * tokens,  # CTranslate2 generates at most half of this
            return_scores=True,
            return_no_speech_prob=True,
            suppress_tokens=self._suppressed,
        )[0]
        ids = result.sequences_ids[0]
        logprob = result.scores[0] * len(ids) / (len(ids) + 1)
        silent = result.no_speech_prob > NO_SPEECH_PROBABILITY and logprob <= NO_SPEECH_LOGPROB
        return "" if silent else self._tokenizer.decode(ids).strip(), logprob, len(ids) < tokens
