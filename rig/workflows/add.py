"""Adding a fixture from a file, or from the device's microphone."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig.audio.decode import Recording, read_recording, seconds_of
from rig.bench.recording import record_microphone
from rig.errors import PrivateError, RigError, withholding
from rig.gates.suite import load_config
from rig.reports.privacy import hides_restricted
from rig.reports.screen import say
from rig.runs.job import Job
from rig.schema import validated
from rig.suite.editing import Added, add_fixture
from rig.suite.fixtures import MAX_FIXTURE_S, Expectation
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


def add_recording(job: Job, recording: Recording, source: str, expected: Mapping[str, Any]) -> Added:
    """`expected` has the fields of an Expectation. With no text, a person is asked for it."""
    if expected["text"] is None:
        if expected["restricted"] and hides_restricted(job.show_restricted):
            raise RigError(_NO_TEXT)
        expected = {**expected, "text": _confirmed_text(job, recording)}
    with withholding("Nothing was added, since an option is wrong.", when=expected["restricted"]):
        checked = validated(Expectation, **expected)
    return add_fixture(job.root, checked, recording, source)


def _confirmed_text(job: Job, recording: Recording) -> str:
    """The recogniser's guess is what is under test, so it is never golden until a person says so."""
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
        detail = error.detail if isinstance(error, PrivateError) else str(error)
        raise PrivateError(f"{error}{kept}", detail + kept) from None
    spare.unlink()
    return added
