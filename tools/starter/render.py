"""One clip of the script, as audio."""

import re
import zlib
from collections.abc import Callable

import numpy as np

from rig.audio.effects import active_level_dbfs, band_pass
from rig.audio.noise import music, noise_at_snr, room_tone
from rig.audio.rooms import reverberate, simulated_room
from rig.audio.samples import RATE_HZ, Samples, Wave, gain, level_dbfs, to_samples
from tools.starter.script import Clip, Voice
from tools.starter.sounds import SOUNDS, whistle

Speak = Callable[[Voice, str, float], Wave]

PEAK_DBFS = -4.1
ROOM_TONE_DBFS = -62
SOUND_S = 3
LEAD_S, TAIL_S = 0.15, 0.3
PAUSE_S = (0.6, 1.1)
BREATH_S, TURN_GAP_S = 0.15, 0.3
FAR_RT60_S = 0.5  # stands in for distance: more of the room, less of the direct sound
FADE_SAMPLES = RATE_HZ // 100


def render(clip: Clip, speak: Speak) -> Samples:
    """Seeded by the id alone, so adding a clip changes no other."""
    rng = np.random.default_rng(zlib.crc32(clip.id.encode()))
    if clip.voice:
        wave = _scene(clip, _foreground(clip, clip.voice, speak, rng), speak, rng)
    else:
        wave = _in_room(SOUNDS[str(clip.sound)](SOUND_S * RATE_HZ, rng), clip.rt60_s, rng)
        wave *= gain(clip.level_dbfs - level_dbfs(wave))
    tone = room_tone(len(wave), rng)
    wave += tone * gain(ROOM_TONE_DBFS - level_dbfs(tone))
    edge = np.minimum(np.arange(len(wave)), np.arange(len(wave))[::-1])
    wave *= np.minimum(edge / FADE_SAMPLES, 1)
    return to_samples(wave * min(1, gain(PEAK_DBFS) / np.abs(wave).max()))


def quiet_part_s(clip: Clip, speak: Speak) -> str:
    """Its start and end, for a clip whose quiet part follows one stretch of speech."""
    if not (clip.voice and clip.help_phrase and (found := re.match(r"(.*?) *\((.*?)\)", clip.text))):
        return ""
    first_s, quiet_s = (len(speak(clip.voice, piece, clip.stretch)) / RATE_HZ for piece in found.groups())
    start_s = LEAD_S + first_s + BREATH_S
    return f"{start_s:.2f}-{start_s + quiet_s:.2f}"


def treatment(clip: Clip) -> str:
    """What `render` does to the clip, in words."""
    if not clip.voice:
        return f"synthetic {clip.sound} at {clip.level_dbfs:g} dBFS"
    parts = [
        f"timing x{clip.stretch:g}",
        f"{clip.level_dbfs:g} dBFS",
        f"simulated room RT60 {clip.rt60_s:g} s",
    ]
    if "..." in clip.text:
        parts.append("pauses")
    if "(" in clip.text:
        parts.append(f"quiet part at {clip.quiet_dbfs:g} dBFS")
    if clip.whistle_snr_db is not None:
        parts.append(f"hearing-aid whistle at {clip.whistle_snr_db:g} dB SNR")
    if clip.prompt:
        parts.append(f"first turn by {clip.prompt.voice}")
    if clip.behind:
        parts.append(f"{clip.behind.voice} talking behind at {clip.behind.snr_db:g} dB SNR")
    if clip.tv:
        parts.append(f"TV ({clip.tv.voice} over music) at {clip.tv.snr_db:g} dB SNR")
    return "; ".join(parts)


def _foreground(clip: Clip, voice: Voice, speak: Speak, rng: np.random.Generator) -> Wave:
    """Everything that the reference holds."""
    parts = [_silence(LEAD_S)]
    if clip.prompt:
        prompt = speak(clip.prompt.voice, clip.prompt.text, 1)
        parts += [_at(prompt, clip.level_dbfs - 3), _silence(TURN_GAP_S)]
    for piece in filter(None, map(str.strip, re.split(r"(\.\.\.|\(.*?\))", clip.text))):
        if piece == "...":
            parts.append(_silence(rng.uniform(*PAUSE_S)))
        elif piece.startswith("("):
            # A weak voice loses its treble as well as its level.
            weak = band_pass(speak(voice, piece.strip("()"), clip.stretch), 80, 2_500, order=1)
            parts += [_silence(BREATH_S), _at(weak, clip.quiet_dbfs), _silence(BREATH_S)]
        else:
            parts.append(_at(speak(voice, piece, clip.stretch), clip.level_dbfs))
    return _in_room(np.concatenate([*parts, _silence(TAIL_S)]), clip.rt60_s, rng)


def _scene(clip: Clip, speech: Wave, speak: Speak, rng: np.random.Generator) -> Wave:
    noises: list[tuple[Wave, float]] = []
    if clip.whistle_snr_db is not None:
        noises.append((whistle(len(speech), rng), clip.whistle_snr_db))
    if clip.behind:
        talk = speak(clip.behind.voice, clip.behind.text, 1)
        noises.append((_in_room(talk, FAR_RT60_S, rng), clip.behind.snr_db))
    if clip.tv:
        talk = speak(clip.tv.voice, clip.tv.text, 0.95)
        programme = talk + noise_at_snr(talk, music(len(talk), rng), 8, len(talk), rng)
        loudspeaker = band_pass(programme, 200, 5_000, order=2)
        noises.append((_in_room(loudspeaker, FAR_RT60_S, rng), clip.tv.snr_db))
    return sum((noise_at_snr(speech, noise, snr_db, len(speech), rng) for noise, snr_db in noises), speech)


def _in_room(wave: Wave, rt60_s: float, rng: np.random.Generator) -> Wave:
    return reverberate(wave, simulated_room(rt60_s, rng))


def _at(speech: Wave, dbfs: float) -> Wave:
    return speech * gain(dbfs - active_level_dbfs(speech))


def _silence(seconds: float) -> Wave:
    return np.zeros(round(seconds * RATE_HZ))
