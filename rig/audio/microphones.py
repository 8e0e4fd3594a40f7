"""What a row of microphones hears, given what the first of them does. Baselines are made from this."""

from functools import cache

import numpy as np

from rig.audio.rooms import simulated_room
from rig.audio.samples import RATE_HZ, Wave

SPACING_M = 0.04
TALKER_DEGREES, NOISE_DEGREES = 20.0, -60.0  # from straight ahead; positive is nearer the first microphone
SOUND_M_PER_S = 343

_TAPS = 4096
# Reflections in which two microphones differ: all-pass sections, with a delay of this many samples.
_SECTIONS, _SECTION_SAMPLES, _SECTION_GAIN = 6, (7, 90), 0.6
_ECHO_DELAY_SAMPLES = RATE_HZ // 250  # the converters each way
_ECHO_RT60_S = 0.3
_ECHO_DISTANCE_SHARE = 0.1  # of a talker's metre: the room's tail is that much weaker beside the direct sound
_LOUDSPEAKER_LOWEST_HZ = 200


@cache
def _filters(microphones: int, spacing_m: float, degrees: float, direct_share: float) -> Wave:
    """A column for each microphone, centred in time.

    Direct sound differs between microphones by a delay, and a diffuse field has the coherence sin(kd)/kd.
    The Cholesky factor of their sum says how to mix unrelated copies of a sound so as to get it.
    """
    places_m = spacing_m * np.arange(microphones)
    apart_s = (places_m[:, None] - places_m) / SOUND_M_PER_S
    hz = np.fft.rfftfreq(_TAPS, 1 / RATE_HZ)[:, None, None]
    direct = np.exp(-2j * np.pi * hz * apart_s * np.sin(np.radians(degrees)))
    coherence = direct_share * direct + (1 - direct_share) * np.sinc(2 * hz * apart_s)
    mixing = np.linalg.cholesky(coherence + 1e-9 * np.eye(microphones))

    # The copies are causal, or a microphone would hear an echo before the echo reference had it.
    lags = np.random.default_rng(0).integers(*_SECTION_SAMPLES, (microphones, _SECTIONS))
    delays = np.exp(-2j * np.pi * hz * lags / RATE_HZ)
    copies = ((_SECTION_GAIN + delays) / (1 + _SECTION_GAIN * delays)).prod(axis=2)
    copies[:, 0] = 1
    taps = np.fft.irfft(np.einsum("fkj,fj->fk", mixing, copies), axis=0)
    centred: Wave = np.roll(taps, _TAPS // 2, axis=0) * np.hanning(_TAPS + 1)[:-1, None]
    return centred


def spread(wave: Wave, microphones: int, spacing_m: float, degrees: float, direct_share: float) -> Wave:
    """A column for each microphone. The first is `wave` itself.

    `direct_share` of its power comes straight from `degrees`, and the rest from all round.
    """
    if microphones == 1 or not len(wave):
        return np.repeat(wave[:, None], microphones, axis=1)
    from scipy.signal import oaconvolve

    others = oaconvolve(wave[:, None], _filters(microphones, spacing_m, degrees, direct_share)[:, 1:], axes=0)
    return np.column_stack([wave, others[_TAPS // 2 :][: len(wave)]])


def echo_of(sound: Wave, rt60_s: float | None) -> Wave:
    """The device's own playback at its first microphone, at about the level of `sound`.

    A small loudspeaker has no bass, and distorts more as it gets louder. No linear canceller removes that.
    """
    from scipy.signal import butter, oaconvolve, sosfilt

    room = simulated_room(rt60_s or _ECHO_RT60_S, np.random.default_rng(1))
    room[1:] *= _ECHO_DISTANCE_SHARE
    played = sosfilt(butter(2, _LOUDSPEAKER_LOWEST_HZ, "highpass", fs=RATE_HZ, output="sos"), np.tanh(sound))
    echo: Wave = oaconvolve(played, np.pad(room, (_ECHO_DELAY_SAMPLES, 0)))[: len(sound)]
    return echo
