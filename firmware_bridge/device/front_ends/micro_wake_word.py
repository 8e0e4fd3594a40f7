"""microWakeWord as a pipeline. It passes its audio on, and raises an event at each wake word.

pip install pymicro-wakeword
rig run --pipeline "python micro_wake_word.py okay_nabu"

The model is one of the library's own, or the JSON file of one that you trained. Its name is the label.
"""

import sys
from pathlib import Path

from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, Model

CHUNK_BYTES = 320  # 10 ms


def main(model: str) -> None:
    is_file = model.endswith(".json")
    spotter = MicroWakeWord.from_config(Path(model)) if is_file else MicroWakeWord.from_builtin(Model(model))
    features, samples = MicroWakeWordFeatures(), 0
    while chunk := sys.stdin.buffer.read(CHUNK_BYTES):
        sys.stdout.buffer.write(chunk)
        samples += len(chunk) // 2
        for window in features.process_streaming(chunk):
            if spotter.process_streaming(window):  # in several windows running, which the rig counts once
                print("rig-event", spotter.id, samples, file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
