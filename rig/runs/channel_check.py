"""The channel check: wordless speech on each input channel in turn, which shows how they are wired.

It is the same for every seed. An echo canceller behind an AGC can settle in either of two states, and a
different sound each time would read as a change. Baselines are made from it, so it is frozen.
"""

from functools import cache

import numpy as np

from rig.audio.samples import RATE_HZ, Samples, Wave, gain
from rig.audio.wordless import talk
from rig.capture import Playback, Stimulus
from rig.runs.stimulus import ALONE_S, LEAD_S, LEARNING_S, TAIL_S
from rig.signal import wiring
from rig.signal.measures import Measures
from rig.signal.playback import measure_echo, measure_talk

_TALK_S = 2  # short, or an AGC would bring a weak microphone up to the others
_UNLEARNING_S = 2  # a canceller that expects an echo makes one, until it finds that there is none
_PLAYBACK_DBFS, _HISS_DBFS = -20, -69
_STARTS_S = (0.2, 4.65, 13.7)  # in the wordless speech, each just before a sentence
_MEASURED_FROM_S = 9.4


def _hiss(seconds: float) -> Wave:
    return np.random.default_rng(1).normal(0, gain(_HISS_DBFS), round(seconds * RATE_HZ))


def _speech_on(channel: int, unmeasured_s: float = 0) -> Stimulus:
    speech = np.pad(talk(_TALK_S), (round(LEAD_S * RATE_HZ), round(TAIL_S * RATE_HZ)))
    before = talk(unmeasured_s, from_s=_STARTS_S[1]) + _hiss(unmeasured_s)
    return Stimulus(speech + _hiss(len(speech) / RATE_HZ), before=before, only_channel=channel)


def _echo(from_s: float = _STARTS_S[0], early_ms: int = 0, reference_gain: float = 1) -> Stimulus:
    """Only what the canceller learns from differs, so that all are measured on the same sound."""
    early = early_ms * RATE_HZ // 1000
    sound = np.concatenate(
        [talk(LEARNING_S, _PLAYBACK_DBFS, from_s), talk(ALONE_S, _PLAYBACK_DBFS, _MEASURED_FROM_S)]
    )
    playback = Playback("speech", sound, reference=np.pad(sound[early:], (0, early)) * reference_gain)
    return Stimulus(_hiss(ALONE_S), before=_hiss(LEARNING_S), playback=playback)


@cache
def check_stimuli(roles: str) -> dict[str, Stimulus]:
    """By step, for firmware that has these injected channels."""
    if len(roles) < 2:
        return {}
    microphones = [index for index, role in enumerate(roles) if role == "M"]
    steps = {wiring.microphone(number): _speech_on(index) for number, index in enumerate(microphones, 1)}
    if "R" in roles:
        steps[wiring.REFERENCE] = _speech_on(roles.index("R"), _UNLEARNING_S)
        steps[wiring.NO_REFERENCE] = _echo(reference_gain=0)
        steps |= {name: _echo(early_ms=ms) for ms, name in wiring.EARLY.items()}
        # Last, so that a canceller which is never reset is left with the right filter.
        steps |= {name: _echo(from_s) for name, from_s in zip(wiring.ON_TIME, _STARTS_S, strict=True)}
    return {wiring.PREFIX + name: stimulus for name, stimulus in steps.items()}


def check_measures(stimulus: Stimulus, capture: Samples) -> Measures:
    if stimulus.playback:
        return measure_echo(capture, len(stimulus.speech))
    return {"talk_db": measure_talk(stimulus.samples, capture)["talk_db"]}
