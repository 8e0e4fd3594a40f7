"""Makes rig/audio/wordless.flac: the starter suite's synthetic requests, played backwards."""

from pathlib import Path

import numpy as np
import soundfile

from rig.audio.effects import active_level_dbfs
from rig.audio.samples import RATE_HZ, gain, read_wav, to_samples, to_wave
from rig.audio.wordless import FILE, ORDINARY_DBFS

LENGTH_S, PAUSE_S = 24, 0.15


def main() -> None:
    waves = [to_wave(read_wav(path))[::-1] for path in sorted(Path("fixtures").glob("everyday-*.wav"))]
    levelled = (wave * gain(ORDINARY_DBFS - active_level_dbfs(wave)) for wave in waves)
    joined = np.concatenate([np.pad(wave, (0, round(PAUSE_S * RATE_HZ))) for wave in levelled])
    soundfile.write(FILE, to_samples(joined[: LENGTH_S * RATE_HZ]), RATE_HZ)


if __name__ == "__main__":
    main()
