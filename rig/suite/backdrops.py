"""Recordings that are played without being fixtures: a noise, a room, a history or a soak's background.

Results are kept private, and withdrawn, by fixture. A resident's voice behind another clip would escape both.
"""

from pathlib import Path

from rig.audio.decode import read_recording
from rig.audio.samples import Samples, sample_hash
from rig.errors import RigError
from rig.suite.fixtures import INDEX, Index, load_index


def _index(root: Path) -> Index:
    return load_index(root) if (root / INDEX).is_file() else Index(format=1)


def _refuse_tombstone(index: Index, file: Path, sha256: str) -> None:
    if gone := next((stone for stone in index.withdrawn if stone.sha256 == sha256), None):
        raise RigError(f'{file} was withdrawn on {gone.withdrawn} as "{gone.id}", so it may not be played.')


def refuse_if_withdrawn(root: Path, file: Path, samples: Samples) -> None:
    _refuse_tombstone(_index(root), file, sample_hash(samples))


def read_backdrop(root: Path, file: Path, max_s: float) -> Samples:
    """Raises RigError if its samples are those of a restricted or withdrawn fixture, whatever its name."""
    samples = read_recording(file, max_s=max_s).samples
    index, sha256 = _index(root), sample_hash(samples)
    _refuse_tombstone(index, file, sha256)
    if private := next((f for f in index.fixtures if f.restricted and f.sha256 == sha256), None):
        raise RigError(
            f'{file} is the restricted fixture "{private.id}". As a noise or a background, '
            "it would reach reports and bundles, and a withdrawal would not find it.",
            "Use a recording that is not restricted.",
        )
    return samples
