"""Makes rig/audio/programme.flac with Piper, as the starter suite is made. All that is said is invented."""

import numpy as np
import soundfile

from rig.audio.backgrounds import PROGRAMME
from rig.audio.effects import active_level_dbfs, band_pass, faded
from rig.audio.noise import music
from rig.audio.rooms import reverberate, simulated_room
from rig.audio.samples import RATE_HZ, gain, level_dbfs, to_samples
from rig.audio.wordless import ORDINARY_DBFS
from tools.starter.script import Voice
from tools.starter.voices import speak

LINES: tuple[tuple[Voice, str], ...] = (
    ("cori", "Good evening. The new bridge over the estuary opened to traffic this morning, two years late."),
    ("john", "That's right, and the first lorries were queuing along the coast road well before dawn."),
    ("ljspeech", "Tomorrow starts cloudy in the north, with showers spreading east by the afternoon."),
    ("john", "Now rub the butter into the flour, and leave the pastry somewhere cool for half an hour."),
    ("cori", "Could you use pears instead? Ours always ripen in the very same week."),
    ("john", "For twenty points, which planet takes the longest to travel round the sun?"),
    ("ljspeech", "Oh, we did this at school. Is it Neptune? Yes, that's my answer."),
    ("cori", "Each spring the geese leave these marshes, and fly three thousand miles to their nests."),
    ("john", "He crosses from the left, the keeper comes out, and it's just over the bar!"),
    ("ljspeech", "This little clock belonged to my grandfather, who bought it at a market in the thirties."),
    ("john", "Well, the case is walnut, and at auction it might fetch four hundred pounds."),
    ("cori", "You never told me that you had sold the boat. What else have you been hiding?"),
    ("ljspeech", "Plant the bulbs about six inches deep, and they will come up year after year."),
    ("cori", "Stay with us, because after the break we visit a village with its own railway."),
)
PAUSE_S, MUSIC_UNDER_DB, LOUDSPEAKER_HZ, RT60_S = (0.1, 0.4), 15, (120, 7_000), 0.4


def main() -> None:
    rng, lines = np.random.default_rng(0), []
    for voice, text in LINES:
        wave = faded(speak(voice, text, 1))
        pause = round(rng.uniform(*PAUSE_S) * RATE_HZ)
        lines.append(np.pad(wave * gain(ORDINARY_DBFS - active_level_dbfs(wave)), (0, pause)))
    talk = np.concatenate(lines)
    tune = music(len(talk), rng)
    sound = band_pass(
        talk + tune * gain(level_dbfs(talk) - MUSIC_UNDER_DB - level_dbfs(tune)), *LOUDSPEAKER_HZ
    )
    heard = reverberate(sound, simulated_room(RT60_S, rng))
    soundfile.write(PROGRAMME, to_samples(heard * gain(ORDINARY_DBFS - level_dbfs(heard))), RATE_HZ)


if __name__ == "__main__":
    main()
