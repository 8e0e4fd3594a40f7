"""A stimulus as each of a firmware's input channels gets it."""

import numpy as np

from rig.audio.effects import faded
from rig.audio.microphones import echo_of, spread
from rig.audio.samples import Samples, Wave, gain, to_samples
from rig.capture import Stimulus

_NOISE_DIRECT_SHARE = 0.5  # a television across the room is half its own sound, and half the room's
_ECHO_DEGREES, _ECHO_DIRECT_SHARE = 90, 0.9
_IDLE_DBFS = -69  # a microphone that hears nothing still hisses


def render(stimulus: Stimulus, roles: str, spacing_m: float) -> Samples:
    """`before` and then the rest, with a column for each of `roles`, such as MRM.

    The first microphone hears exactly what mono firmware would.
    """
    if roles == "M" and stimulus.only_channel is None and not stimulus.playback:
        return np.concatenate([to_samples(stimulus.before), stimulus.samples])[:, None]
    channels = np.zeros((len(stimulus.before) + len(stimulus.speech), len(roles)))
    microphones = [index for index, role in enumerate(roles) if role == "M"]
    if stimulus.only_channel is None:
        channels[:, microphones] = _in_the_room(stimulus, len(microphones), spacing_m)
    else:
        hiss = np.random.default_rng(0).normal(0, gain(_IDLE_DBFS), (len(channels), len(microphones)))
        channels[:, microphones] = hiss
        channels[:, stimulus.only_channel] = np.concatenate([stimulus.before, stimulus.speech])
    if playback := stimulus.playback:
        echo = faded(echo_of(playback.sound, playback.rt60_s))
        channels[:, microphones] += spread(
            echo, len(microphones), spacing_m, _ECHO_DEGREES, _ECHO_DIRECT_SHARE
        )
        if "R" in roles:
            channels[:, roles.index("R")] = (
                playback.sound if playback.reference is None else playback.reference
            )
    return to_samples(channels)


def _in_the_room(stimulus: Stimulus, microphones: int, spacing_m: float) -> Wave:
    def heard(wave: Wave, degrees: float, direct_share: float) -> Wave:
        return spread(wave, microphones, spacing_m, degrees, direct_share)

    diffuse = np.zeros(len(stimulus.speech)) if stimulus.diffuse is None else stimulus.diffuse()
    clip = heard(stimulus.speech - diffuse, stimulus.talker_degrees, 1) + heard(diffuse, 0, 0)
    clip[:, 0] = stimulus.speech  # the sum of its two parts could round otherwise
    if stimulus.noise is not None:
        clip += heard(stimulus.noise, stimulus.noise_degrees, _NOISE_DIRECT_SHARE)
    return np.concatenate([heard(stimulus.before, stimulus.noise_degrees, _NOISE_DIRECT_SHARE), clip])
