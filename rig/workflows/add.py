"""Adding fixtures: from a file, from a table of files, or from the device's microphone."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig.audio.decode import Recording, read_recording, seconds_of
from rig.bench.recording import record_microphone
from rig.errors import RigError, withholding
from rig.gates.suite import load_config, load_suite
from rig.privacy import git
from rig.privacy.consent import Admission, is_restricted
from rig.privacy.text import terminal_is_private
from rig.reports.screen import say
from rig.runs.job import Job
from rig.schema import validated
from rig.suite.editing import Added, Rules, add_all
from rig.suite.fixtures import MAX_FIXTURE_S, Expectation
from rig.suite.manifest import import_manifest
from rig.suite.suite import LAST_RECORDING, state_dir

_NO_TEXT = "Nothing was added. Give what is said with --text."


@dataclass(frozen=True)
class Part:
    """The part of a file to take, as it was typed."""

    channel: int | None = None
    start: str = "0"
    end: str | None = None
    raw_rate: int | None = None
    raw_channels: int | None = None

    def read(self, file: Path) -> Recording:
        start_s = seconds_of("--start", self.start)
        end_s = None if self.end is None else seconds_of("--end", self.end)
        return read_recording(
            file,
            channel=self.channel,
            start_s=start_s,
            end_s=end_s,
            raw_rate_hz=self.raw_rate,
            raw_channels=self.raw_channels,
            max_s=MAX_FIXTURE_S,
        )


def _rules(root: Path) -> Rules:
    return Rules(load_config(root)[0].help_phrases, lambda index: Admission(root, index).admit)


def _refuse_both(*, restricted: bool, public: bool) -> None:
    if restricted and public:
        raise RigError("Give --public or --restricted, not both.")


def _hide_sources(root: Path, added: Sequence[Added], *more: Path) -> None:
    """`git add -A` would take the original recording, and the manifest with its words."""
    if restricted := [each for each in added if each.fixture.restricted]:
        git.exclude(root, [*(each.original for each in restricted if each.original), *more])


def add_fixture(root: Path, expected: Expectation, recording: Recording, source: str) -> Added:
    added = add_all(root, _rules(root), lambda batch: batch.add(expected, recording, source))
    _hide_sources(root, added)
    return added[0]


def add_recording(job: Job, recording: Recording, source: str, given: Mapping[str, Any]) -> Added:
    """`given` has the fields of an Expectation, and `public`. With no text, a person is asked for it."""
    expected = dict(given)
    _refuse_both(restricted=expected["restricted"], public=(public := expected.pop("public")))
    restricted = is_restricted(
        restricted=expected["restricted"] or None,
        public=public or None,
        synthetic=expected.get("synthetic", False),
    )
    if expected["text"] is None:
        if restricted and not terminal_is_private():
            raise RigError(_NO_TEXT)
        expected["text"] = _confirmed_text(job, recording)
    with withholding("Nothing was added, since an option is wrong.", when=restricted):
        checked = validated(Expectation, **expected | {"restricted": restricted})
    return add_fixture(job.root, checked, recording, source)


def import_table(
    root: Path, manifest: Path, consent: str, *, restricted: bool, public: bool
) -> tuple[list[Added], list[str]]:
    """With warnings about the table. --public is for the rows that do not say, and --restricted for all."""
    _refuse_both(restricted=restricted, public=public)
    for_all, for_the_rest = restricted, public or None

    def decide(*, restricted: bool | None, public: bool | None, synthetic: bool) -> bool:
        public = for_the_rest if public is None else public
        return for_all or is_restricted(restricted=restricted, public=public, synthetic=synthetic)

    added, warnings = import_manifest(root, manifest, consent, _rules(root), decide)
    _hide_sources(root, added, manifest)
    return added, warnings


def what_stops_a_run(root: Path) -> list[str]:
    """A new fixture can leave an older one, or gates.yaml, with something to put right."""
    try:
        git.require_untracked(root)
        load_suite(root)
    except RigError as error:
        return [f"No run can start yet. {line}" for line in str(error).splitlines()]
    return []


def _confirmed_text(job: Job, recording: Recording) -> str:
    """The recogniser's guess is what is under test, so only a person can make it the expected text."""
    recogniser = job.make_recogniser(load_config(job.root)[0].recogniser.whisper, 1, job.progress.say)
    heard = recogniser.transcribe(recording.samples).text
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
