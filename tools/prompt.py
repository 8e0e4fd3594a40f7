"""Makes rig/audio/prompt.flac with Piper, as the starter suite is made."""

import numpy as np
import soundfile

from rig.audio.effects import active_level_dbfs, faded
from rig.audio.prompt import FILE, TEXT
from rig.audio.samples import RATE_HZ, gain, to_samples
from rig.audio.wordless import ORDINARY_DBFS
from tools.starter.voices import speak

PAUSE_S = 0.25


def main() -> None:
    wave = np.pad(faded(speak("ljspeech", TEXT, 1)), (0, round(PAUSE_S * RATE_HZ)))
    soundfile.write(FILE, to_samples(wave * gain(ORDINARY_DBFS - active_level_dbfs(wave))), RATE_HZ)


if __name__ == "__main__":
    main()
