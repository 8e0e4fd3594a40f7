"""`rig fixtures add` and `record`: a new fixture from a file, or from the device's microphone."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rig.audio.decode import Recording, read_recording, seconds_of, stream_recording
from rig.audio.samples import RATE_HZ, Wave, read_wav, sample_hash, write_wav
from rig.audio.sources import Layout
from rig.bench.recording import record_microphone
from rig.errors import RigError, withholding
from rig.files import AsRead, write_atomically
from rig.gates.suite import load_config, load_suite
from rig.privacy import git
from rig.privacy.consent import Admission, Sharing
from rig.privacy.text import Private, terminal_is_private
from rig.reports.screen import say
from rig.runs.job import Job
from rig.schema import validated
from rig.scoring.drift import plainly_another
from rig.scoring.language import ENGLISH, NAMES, code_of
from rig.scoring.phrases import alternatives
from rig.suite.editing import Added, editing, entries, place_for, set_apart
from rig.suite.fixtures import (
    INDEX,
    MAX_FIXTURE_S,
    Expectation,
    Fixture,
    Index,
    Provenance,
    audio_path,
    suite_language,
)
from rig.suite.suite import LAST_RECORDING, STAGING, state_dir

_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|(com|lpt)[1-9¹²³])\.", re.IGNORECASE)
_NO_TEXT = "Nothing was added. Give what is said with --text."


@dataclass(frozen=True)
class Part:
    """The part of a file to take, as it was typed."""

    channel: int | None = None
    start: str = "0"
    end: str | None = None
    raw_rate: int | None = None
    raw_channels: int | None = None
    raw_format: str | None = None
    track: int | None = None

    @property
    def start_s(self) -> float:
        return seconds_of("--start", self.start)

    @property
    def end_s(self) -> float | None:
        return None if self.end is None else seconds_of("--end", self.end)

    @property
    def is_cut(self) -> bool:
        return bool(self.start_s or self.end or self.channel or self.track)

    @property
    def flags(self) -> list[str]:
        given = {name.replace("_", "-"): value for name, value in asdict(self).items() if value is not None}
        return [word for name, value in given.items() for word in (f"--{name}", str(value))]

    @property
    def _layout(self) -> Layout:
        return Layout(
            self.track, self.raw_rate, self.raw_channels, self.raw_format and self.raw_format.lower()
        )

    def read(self, file: Path) -> Recording:
        return read_recording(
            file,
            channel=self.channel,
            start_s=self.start_s,
            end_s=self.end_s,
            max_s=MAX_FIXTURE_S,
            **asdict(self._layout),
        )

    def stream(self, file: Path, warnings: list[str]) -> AbstractContextManager[tuple[float, Iterator[Wave]]]:
        return stream_recording(file, self._layout, self.channel, self.start_s, self.end_s, warnings)


class Batch:
    """New fixtures, whose audio waits outside fixtures/ until all of them are known to be good."""

    def __init__(self, root: Path, index: Index, staging: Path) -> None:
        fixtures = {fixture.id: fixture for fixture in index.fixtures}
        self.added: list[Added] = []
        self.help_phrases = {f.help_phrase for f in index.fixtures if f.help_phrase}
        self.help_phrases |= set((config := load_config(root)[0]).help_phrases)
        self.language = config.language
        self._root, self._staging, self._admission = root, staging, Admission(root, index)
        self._ids = {fixture_id.casefold() for fixture_id in fixtures}
        self._id_by_hash = {fixture.sha256: fixture.id for fixture in fixtures.values()}
        self._in_slice = Counter(f.slice for f in fixtures.values() if not f.is_call)
        self._in_smoke = Counter(f.slice for f in fixtures.values() if f.smoke and not f.is_call)
        self._slices = {fixture.slice.casefold(): fixture.slice for fixture in fixtures.values()}

    def add(self, expected: Expectation, recording: Recording, source: str) -> None:
        sha256, path = sample_hash(recording.samples), audio_path(self._root, expected)
        if expected.id.casefold() in self._ids:
            raise RigError(f'the id "{expected.id}" is taken. Samples never change: give new audio a new id.')
        reserved = f"Windows can have no file named {path.name}, since that names a device there"
        if _DEVICE_NAME.match(path.name) and sys.platform == "win32":
            raise RigError(f"{reserved}. Choose another id.")
        if path.exists() and sample_hash(read_wav(path)) != sha256:
            raise RigError(f"{path} is in the way: it is no fixture, and holds other audio. Move it.")
        slice_name = self._slices.setdefault(expected.slice.casefold(), expected.slice)
        fixture = validated(
            Fixture,
            **expected.model_dump() | {"slice": slice_name},
            smoke=not expected.is_call and self._joins_smoke(slice_name),
            duration_s=round(len(recording.samples) / RATE_HZ, 3),
            sha256=sha256,
            provenance=Provenance(
                source=source, original_sha256=recording.original_sha256, steps=recording.steps
            ),
        )
        fixture = self._admission.admit(fixture, recording)
        if phrase := expected.unclaimed_phrase(
            each for own in self.help_phrases for each in alternatives(own)
        ):
            raise RigError(
                Private("its text holds one of the suite's help phrases", f'its text holds "{phrase}"'),
                "If it is a call, give its help phrase. If it is not, mark it with --near-miss, "
                "or in a manifest's column near_miss.",
            )
        self._ids.add(expected.id.casefold())
        warnings = recording.warnings + ((reserved,) if _DEVICE_NAME.match(path.name) else ())
        if (twin := self._id_by_hash.setdefault(sha256, expected.id)) != expected.id:
            warnings += (f'it has the same samples as "{twin}"',)
        if other := plainly_another(expected.text, expected.language):
            warnings += (
                f"its text looks like {NAMES[other]}, and it would be heard as {NAMES[expected.language]}. "
                f"If so, write `language: {other}` in its entry in {INDEX.as_posix()}",
            )
        write_wav(self._staging / path.name, recording.samples)
        self.added.append(Added(fixture, warnings, recording.file))

    def _joins_smoke(self, slice_name: str) -> bool:
        """Decided once and stored, so that the tier holds a third of each slice and never reshuffles."""
        self._in_slice[slice_name] += 1
        joins = 3 * self._in_smoke[slice_name] < self._in_slice[slice_name]
        self._in_smoke[slice_name] += joins
        return joins


@contextmanager
def adding(root: Path, *manifests: Path) -> Iterator[Batch]:
    """All that the block adds, if it ends well."""
    with (
        editing(root) as (index, document),
        TemporaryDirectory(prefix=STAGING, dir=state_dir(root)) as staging,
    ):
        batch, as_read = Batch(root, index, Path(staging)), AsRead([root / INDEX])
        yield batch
        as_read.require_unchanged(root / INDEX)  # before any audio is in place
        first = place_for(batch.added[0].fixture.id, len(index.fixtures) + 1) if batch.added else 0
        for place, fixture in enumerate((added.fixture for added in batch.added), first):
            entry = {name: getattr(fixture, name) for name in ("id", "text", "speaker", "slice")}
            entry |= fixture.model_dump(mode="json", exclude_defaults=True)
            entry |= {"language": fixture.language} if batch.language != ENGLISH else {}
            audio = Path(staging, f"{fixture.id}.wav").read_bytes()
            if fixture.restricted:
                set_apart(root, fixture, entry, audio)
            else:
                write_atomically(audio_path(root, fixture), audio)
            entries(document, "fixtures").insert(place, entry)
    if restricted := [each for each in batch.added if each.fixture.restricted]:
        # `git add -A` would take the original recording, and the manifest with its words.
        git.exclude(root, [*(each.original for each in restricted if each.original), *manifests])


def add_fixture(root: Path, expected: Expectation, recording: Recording, source: str) -> Added:
    with adding(root) as batch:
        batch.add(expected, recording, source)
    return batch.added[0]


def language_for(root: Path, given: object) -> str:
    """That of --language, or else the suite's."""
    try:
        return code_of(given) if given else suite_language(root)
    except ValueError as error:
        raise RigError(f'--language is "{given}": {error}.') from None


def add_recording(job: Job, recording: Recording, source: str, given: Mapping[str, Any]) -> Added:
    """`given` has the fields of an Expectation, and `public`. With no text, a person is asked for it."""
    expected = dict(given)
    flags = Sharing.of_flags(restricted=expected["restricted"], public=expected.pop("public"))
    restricted = flags.replaced(synthetic=expected.get("synthetic", False)).is_restricted
    expected["language"] = language_for(job.root, expected.get("language"))
    if expected["text"] is None:
        if restricted and not terminal_is_private():
            raise RigError(_NO_TEXT)
        expected["text"] = _confirmed_text(job, recording, expected["language"])
    with withholding("Nothing was added, since an option is wrong.", when=restricted):
        checked = validated(Expectation, **expected | {"restricted": restricted})
    return add_fixture(job.root, checked, recording, source)


def what_stops_a_run(root: Path) -> list[str]:
    """A new fixture can leave an older one, or gates.yaml, with something to put right."""
    try:
        git.require_untracked(root)
        load_suite(root)
    except RigError as error:
        return [f"No run can start yet. {line}" for line in str(error).splitlines()]
    return []


def _confirmed_text(job: Job, recording: Recording, language: str) -> str:
    """The recogniser's guess is what is under test, so only a person can make it the expected text."""
    recogniser = job.make_recogniser(
        load_config(job.root)[0].recogniser.whisper_for([language]), 1, job.progress.say
    )
    heard = recogniser.transcribe(recording.samples, (), language).text
    if not sys.stdin.isatty():
        raise RigError(
            f'The recogniser hears: "{heard}"\nNothing was added. Listen, and give what is said with --text.'
        )
    say(f'The recogniser hears: "{heard}"')
    try:
        answer = input(
            'Listen. Type "yes" if that is exactly what is said, or else type the right words: '
        ).strip()
    except EOFError:
        answer = ""
    if answer.casefold() in ("", "n", "no", "y"):
        raise RigError(_NO_TEXT)
    return heard if answer.casefold() == "yes" else answer


def record_fixture(job: Job, seconds: float, expected: Mapping[str, Any]) -> Added:
    spare = state_dir(job.root) / LAST_RECORDING
    bench, port = job.load_bench(), job.options.port
    recording, firmware = record_microphone(bench, port, seconds, spare, job.progress.say)
    try:
        added = add_recording(job, recording, f"the microphone of {firmware}", expected)
    except RigError as error:
        kept = f"\nThe recording is kept for `rig fixtures add {spare}`."
        raise RigError(error.message + kept) from None
    spare.unlink()
    return added
