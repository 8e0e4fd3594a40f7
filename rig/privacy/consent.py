"""Which recordings may be added and played. A recording is known by its sound, not by its file's name."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

from rig.audio.decode import Recording, read_recording
from rig.audio.samples import Samples, sample_hash
from rig.errors import RigError
from rig.privacy import sketches
from rig.schema import Section, validated
from rig.suite.fixtures import INDEX, Expectation, Fixture, Index, Tombstone, load_index, read_samples
from rig.text import names

Covers = Literal["recording", "speaker", "consent"]
Known = TypeVar("Known", Fixture, Tombstone)


def _index(root: Path) -> Index:
    return load_index(root) if (root / INDEX).is_file() else Index(format=1)


def has_restricted(root: Path) -> bool:
    """True if there is no telling."""
    try:
        return "RIG_RESTRICTED" in os.environ or any(each.restricted for each in _index(root).fixtures)
    except RigError:
        return True


class Sharing(Section):
    """What flags, or a manifest's row, say of who may hear a new fixture. None is for nothing said."""

    restricted: bool | None = None
    public: bool | None = None
    synthetic: bool = False

    @classmethod
    def of_flags(cls, *, restricted: bool, public: bool) -> "Sharing":
        if restricted and public:
            raise RigError("Give --public or --restricted, not both.")
        return cls(restricted=restricted or None, public=public or None)

    @property
    def is_restricted(self) -> bool:
        """A person's recording is, until somebody says otherwise."""
        if self.restricted or self.public is False:
            return True
        return not (self.public or self.restricted is False or self.synthetic)


def sketch_of(root: Path, known: Fixture | Tombstone) -> str:
    """One that a sweep derived has none. Its parent stands for it, and its noise is not its own."""
    if isinstance(known, Fixture) and not (known.sketch or known.absent or known.derived_from):
        with suppress(RigError):  # `rig fixtures verify` reports it
            return sketches.sketch(read_samples(root, known))
    return known.sketch


def _original_of(known: Fixture | Tombstone) -> str:
    if isinstance(known, Tombstone):
        return known.original_sha256
    return "" if known.derived_from else known.provenance.original_sha256


class _Sound:
    def __init__(self, root: Path, samples: Samples, original_sha256: str) -> None:
        self._root, self._samples, self.original_sha256 = root, samples, original_sha256
        self._sha256 = sample_hash(samples)

    @cached_property
    def _moments(self) -> sketches.Hashes:
        return sketches.moments(self._samples)

    def shares_file_with(self, known: Fixture | Tombstone) -> bool:
        return bool(self.original_sha256) and _original_of(known) == self.original_sha256

    def holds(self, known: Fixture | Tombstone) -> bool:
        if known.sha256 == self._sha256:
            return True
        sketch = sketch_of(self._root, known)
        return bool(sketch) and sketches.distance(sketch, self._moments) <= sketches.DIFFERING_BITS

    def first_of(self, every: Iterable[Known], speaker: str | None) -> Known | None:
        """Another part of the same file counts too, unless it is known to be another `speaker`."""
        for known in every:
            same_voice = speaker is None or known.speaker.casefold() == speaker.casefold()
            if (same_voice and self.shares_file_with(known)) or self.holds(known):
                return known
        return None


def tombstone(root: Path, fixture: Fixture, why: str, covers: Covers) -> Tombstone:
    return validated(
        Tombstone,
        id=fixture.id,
        withdrawn=date.today(),
        why=why,
        sha256=fixture.sha256,
        was_call=fixture.may_be_call,
        original_sha256=_original_of(fixture),
        sketch=sketch_of(root, fixture),
        speaker=fixture.speaker,
        covers=covers,
        consent=fixture.consent,
    )


def _covers(stone: Tombstone, expected: Expectation) -> bool:
    """The same speaker may consent again, on another form."""
    same_consent = stone.covers != "recording" and stone.consent.casefold() == expected.consent.casefold()
    return same_consent and (
        stone.covers == "consent" or stone.speaker.casefold() == expected.speaker.casefold()
    )


def kin_by_record(index: Index, ids: Collection[str]) -> set[str]:
    """These, their copies under other ids, what was derived from them, and what a tombstone covers."""
    family, size = set(ids), 0
    stones = [stone for stone in index.withdrawn if stone.id in family]
    family |= {each.id for each in index.fixtures if any(_covers(stone, each) for stone in stones)}
    every = index.with_tombstones
    while len(family) > size:
        size, hashes = len(family), {each.sha256 for each in every if each.id in family}
        family |= {each.id for each in index.fixtures if each.derived_from in family or each.sha256 in hashes}
    return family


def kin(root: Path, index: Index, ids: Collection[str]) -> set[str]:
    """Also other cuts of the same sound. A sketch can be wrong, so the file or the speaker must agree."""
    family = kin_by_record(index, ids)
    members = [m.replaced(sketch=sketch_of(root, m)) for m in index.with_tombstones if m.id in family]
    for other in (each for each in index.fixtures if each.id not in family and not each.absent):
        original = _original_of(other)
        alike = [
            m for m in members if m.speaker == other.speaker or (original and _original_of(m) == original)
        ]
        if alike and not other.derived_from:
            with suppress(RigError):  # `rig fixtures verify` reports it
                sound = _Sound(root, read_samples(root, other), original)
                family |= {other.id} if any(map(sound.holds, alike)) else set()
    return kin_by_record(index, family)


def left_behind(index: Index) -> list[str]:
    """A merge can bring a fixture together with its tombstone. Only a person changes the index."""
    return [
        f"{names(found)} came from {stone.id}, which was withdrawn. Run `rig fixtures withdraw {stone.id}`."
        for stone in index.withdrawn
        if (found := sorted(kin_by_record(index, [stone.id]) & index.by_id.keys()))
    ]


class Admission:
    """For new fixtures, each of which is also held against those before it."""

    def __init__(self, root: Path, index: Index) -> None:
        self._root, self._withdrawn, self._fixtures = root, index.withdrawn, list(index.fixtures)

    def admit(self, fixture: Fixture, recording: Recording) -> Fixture:
        """Gives it as it is to be stored. Raises RigError if it may not be added."""
        sound = _Sound(self._root, recording.samples, _original_of(fixture))
        for stone in self._withdrawn:
            if stone.id.casefold() == fixture.id.casefold() or _covers(stone, fixture):
                what = "its consent" if _covers(stone, fixture) else "this id"
                raise RigError(f'{what} was withdrawn on {stone.withdrawn} with "{stone.id}": {stone.why}')
        if gone := sound.first_of(self._withdrawn, fixture.speaker):
            raise RigError(f'this recording was withdrawn on {gone.withdrawn} as "{gone.id}": {gone.why}')
        if fixture.restricted:
            public = (each for each in self._fixtures if not (each.restricted or each.synthetic))
            twins = (each for each in public if each.sha256 == fixture.sha256 or sound.shares_file_with(each))
            if twin := next(filter(sound.holds, twins), None):
                raise RigError(
                    f'this recording is already public as "{twin.id}". '
                    f"Add it with --public too, or first run `rig fixtures restrict {twin.id}`."
                )
            fixture = fixture.replaced(
                sketch="" if fixture.derived_from else sketches.sketch(recording.samples)
            )
        elif private := sound.first_of((each for each in self._fixtures if each.restricted), fixture.speaker):
            raise RigError(
                f'this recording is restricted as "{private.id}", so it cannot be added as public.'
            )
        self._fixtures.append(fixture)
        return fixture


def _refuse_without_consent(index: Index, sound: _Sound, file: Path) -> None:
    if gone := sound.first_of(index.withdrawn, None):
        raise RigError(f'{file} was withdrawn on {gone.withdrawn} as "{gone.id}", so it may not be played.')
    if lapsed := sound.first_of((each for each in index.fixtures if each.has_expired), None):
        raise RigError(
            f'{file} holds the fixture "{lapsed.id}", and may not be played: {lapsed.unavailable}.'
        )


def require_consent(root: Path, file: Path, recording: Recording, *, is_part: bool) -> None:
    """For a recording that is played without being a fixture. A part may be of somebody else in that file."""
    sound = _Sound(root, recording.samples, "" if is_part else recording.original_sha256)
    _refuse_without_consent(_index(root), sound, file)


def read_backdrop(root: Path, file: Path, max_s: float) -> Samples:
    """A noise, a room, a history or a soak's background.

    Results are kept private, and withdrawn, by fixture. A voice behind another clip would escape both.
    """
    index, recording = _index(root), read_recording(file, max_s=max_s)
    _refuse_without_consent(index, sound := _Sound(root, recording.samples, recording.original_sha256), file)
    if private := sound.first_of((each for each in index.fixtures if each.restricted), None):
        raise RigError(
            f'{file} holds the restricted fixture "{private.id}". As a noise or a background, '
            "it would reach reports and bundles, and a withdrawal would not find it",
            "Use a recording that is not restricted.",
        )
    return recording.samples
