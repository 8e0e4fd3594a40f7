"""A recogniser that knows a few clips by heart, so that a whole run takes a second.

It listens for real: a word is heard only where the audio matches that part of a known clip. Run as a
script, this is `rig` with the stand-in in place of Whisper. tests/asr has the tests of Whisper itself.
"""

import os
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from rig.asr import decoder
from rig.asr.recogniser import Transcript
from rig.asr.settings import RecogniserIdentity
from rig.audio.samples import read_wav, sample_hash
from rig.scoring.normalise import spoken

STARTER = Path(__file__).parents[2] / "fixtures"
HELP_CLIP = "quiet_help-03"
HEARD = 0.7
CLIPS = {
    "everyday-03": "I need to go to the toilet.",
    "everyday-05": "Can you call my daughter Susan?",
    "everyday-09": "Please turn the light off.",
    HELP_CLIP: "I am on the floor, please help me, I cannot get up.",
}
_HEARD_BEFORE = {}  # by the samples' hash: many tests make the same captures


@cache
def _clip(name):
    return read_wav(STARTER / f"{name}.wav").astype(np.float32)


@cache
def _spectra(size):
    """A row for each clip. With "ortho", numpy stays in single precision."""
    return np.array([np.fft.rfft(_clip(name), size, norm="ortho").conj() for name in CLIPS])


@cache
def _cuts(name):
    """Where its words are taken to meet."""
    energy = np.cumsum(np.abs(_clip(name)))
    return np.searchsorted(energy, np.linspace(0, energy[-1], len(CLIPS[name].split()) + 1)[1:-1])


def _matches(aligned, name):
    """Each word of the clip, with the correlation of its part of the audio."""
    clip, cuts = _clip(name), _cuts(name)
    parts = zip(CLIPS[name].split(), np.split(clip, cuts), np.split(aligned[: len(clip)], cuts), strict=True)
    return [(word, float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9))) for word, a, b in parts]


def _best_matches(samples):
    """Of the clip that has the most words in them."""
    if (key := sample_hash(samples)) not in _HEARD_BEFORE:
        size = 1 << max(len(samples), 80_000).bit_length()
        wave = np.pad(samples.astype(np.float32), (0, size - len(samples)))
        lags = np.fft.irfft(np.fft.rfft(wave, norm="ortho") * _spectra(size)).argmax(axis=1)
        found = (_matches(np.roll(wave, -lag), name) for name, lag in zip(CLIPS, lags, strict=True))
        _HEARD_BEFORE[key] = max(found, key=lambda words: sum(match > HEARD for _, match in words))
    return _HEARD_BEFORE[key]


class StandIn:
    def __init__(self, settings, workers, say):
        self.identity = RecogniserIdentity(
            f"{settings.model} stand-in",
            f"stand-in {settings.model}",
            settings.window,
            decoder.VERSION,
            "",
            "",
        )
        self.workers = workers

    def load(self):
        """It has no model."""

    def transcribe(self, samples, expected=(), language="en"):
        best = _best_matches(samples)
        text = " ".join(word for word, match in best if match > HEARD)
        sureness = {spoken(word)[0]: round(max(match, 0) ** 2, 4) for word, match in best}
        by_word = [min(sureness.get(word, 0), 1) for word in expected]
        return Transcript(text, float(os.environ.get("STAND_IN_LOGPROB", -0.2)), 0.01, by_word)


def hearing(change):
    """A stand-in whose text is `change(text, samples)`."""

    class Changed(StandIn):
        def transcribe(self, samples, expected=(), language="en"):
            heard = super().transcribe(samples, expected)
            return replace(heard, text=change(heard.text, samples))

    return Changed


class Doomed(StandIn):
    """Counts its transcripts in a file for each WORKER, and kills the process of the one named "doomed"."""

    def transcribe(self, samples, expected=(), language="en"):
        if worker := os.environ.get("WORKER"):
            with Path(f"heard-by-{worker}").open("a") as file:
                file.write("x")
                if worker == "doomed" and file.tell() > 3:  # past its canaries
                    os.kill(os.getpid(), 9)
        return super().transcribe(samples, expected)


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1]))
    from rig.cli import main
    from rig.process import tune_process
    from rig.runs import late_calls
    from support.measures import share_measures

    late_calls.CALLS = int(os.environ.get("STAND_IN_LATE_CALLS", late_calls.CALLS))
    tune_process()
    share_measures()
    main(StandIn)
