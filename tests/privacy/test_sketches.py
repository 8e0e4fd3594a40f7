import numpy as np
from support.stand_in import STARTER

from rig.audio.samples import read_wav
from rig.privacy.sketches import DIFFERING_BITS, distance, moments, sketch

SPEECH = sorted(STARTER.glob("everyday-*.wav"))
# As a tombstone holds it, for everyday-01. It has to be recognised by every later release.
STORED = "8a42e17bfd669faead14d809bdd3cced4f283cff8b8b08035726e9f355391b09"


def test_a_stored_sketch_still_knows_its_recording():
    assert distance(STORED, moments(read_wav(SPEECH[0]))) <= 2  # processors differ in the last digit


def test_a_sketch_knows_its_own_recording_within_a_longer_one_and_no_other():
    clips = list(map(read_wav, SPEECH))
    night = moments(np.concatenate(clips[::2])[37:] // 5)
    assert [distance(sketch(clip), night) <= DIFFERING_BITS for clip in clips] == [
        n % 2 == 0 for n in range(len(clips))
    ]


def test_silence_and_a_tone_are_nobodys():
    tone = (8000 * np.sin(np.arange(32_000) * 0.3)).astype(np.int16)
    assert sketch(tone) == sketch(np.zeros(100, np.int16)) == ""
