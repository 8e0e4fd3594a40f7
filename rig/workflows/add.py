"""Adding a fixture from a file, or from the device's microphone."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig.audio.decode import Recording, read_recording
from rig.audio.samples import write_wav
from rig.bench.recording import record_microphone
from rig.errors import RigError
from rig.gates.suite import load_config
from rig.reports.privacy import hides_restricted
from rig.reports.screen import say
from rig.runs.job import Job
from rig.schema import validated
from rig.suite.editing import Added, add_fixture
from rig.suite.fixtures import MAX_FIXTURE_S, Expectation
from rig.suite.suite import state_dir

_NO_TEXT = "Nothing was added. Give what is said with --text."


@dataclass(frozen=True)
class Part:
    """The part of a file to take, as it was typed."""

    channel: int | None = None
    start: str = "0"
    end: str | None = None
    raw_rate: int | None = None

    def read(self, file: Path) -> Recording:
        start_s = _seconds("--start", self.start)
        end_s = None if self.end is None else _seconds("--end", self.end)
        return read_recording(
            file,
            channel=self.channel,
            start_s=start_s,
            end_s=end_s,
            raw_rate_hz=self.raw_rate,
            max_s=MAX_FIXTURE_S,
        )


def _seconds(flag: str, text: str) -> float:
    parts = text.strip().removesuffix("s").replace(",", ".").split(":")
    try:
        return sum(float(part) * unit for part, unit in zip(parts, (3600, 60, 1)[-len(parts) :], strict=True))
    except ValueError:
        raise RigError(
            f'{flag} is "{text}". Write seconds, such as 75.5, or a time, such as 1:02:03.5.'
        ) from None


def add_recording(job: Job, recording: Recording, source: str, expected: Mapping[str, Any]) -> Added:
    """`expected` has the fields of an Expectation. With no text, a person is asked for it."""
    if expected["text"] is None:
        if expected["restricted"] and hides_restricted(job.show_restricted):
            raise RigError(_NO_TEXT)
        expected = {**expected, "text": _confirmed_text(job, recording)}
    return add_fixture(job.root, validated(Expectation, **expected), recording, source)


def _confirmed_text(job: Job, recording: Recording) -> str:
    """The recogniser's guess is what is under test, so it is never golden until a person says so."""
    recogniser = job.make_recogniser(load_config(job.root)[0].recogniser, 1, job.progress.say)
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
    spare = state_dir(job.root) / "last-recording.wav"
    recording, firmware = record_microphone(job.load_bench(), job.options.port, seconds, job.progress.say)
    write_wav(spare, recording.samples)
    try:
        added = add_recording(job, recording, f"the microphone of {firmware}", expected)
    except RigError as error:
        raise RigError(f"{error}\nThe recording is kept for `rig fixtures add {spare}`.") from None
    spare.unlink()
    return added
