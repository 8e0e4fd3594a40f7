"""journal.jsonl: a run's records, one to a line, only ever added to."""

import os
import threading
from dataclasses import replace
from pathlib import Path
from typing import IO, Annotated

from pydantic import Field, TypeAdapter, ValidationError

from rig.audio.samples import Samples, sample_hash, wav_bytes
from rig.errors import RigError
from rig.files import refuse_git_leftovers, write_atomically
from rig.options import HARDWARE_PATHS
from rig.recorded_run import Run
from rig.records import Analysis, Attempt, Canaries, Entry, Header, Measured, Step, Unbroken, capture_name
from rig.schema import explain
from rig.store.directory import JOURNAL

_ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="type")])


def read_journal(folder: Path) -> Run:
    """A last line that a kill cut short is left out."""
    if not (path := folder / JOURNAL).is_file():
        raise RigError(f"{folder} is not a run directory: it has no {JOURNAL}.")
    return parse_journal(path.open("rb"), path)


def parse_journal(file: IO[bytes], path: object) -> Run:
    """Closes `file`. `path` names it in errors."""
    run = None
    with file as lines:
        for number, line in enumerate(lines, 1):
            if not line.endswith(b"\n"):
                break
            try:
                entry = _ENTRY.validate_json(line)
            except ValidationError as invalid:
                refuse_git_leftovers(path, b"\n" * (number - 1) + line)
                raise RigError(
                    f"{path}:{number} is not a journal record: {explain(invalid.errors()[0])}"
                ) from None
            if isinstance(entry, Header) == (run is not None):
                raise RigError(f"{path}:{number}: a journal holds one run record, on its first line.")
            if isinstance(entry, Header):
                run = Run(entry)
            elif run and (wrong := _contradiction(entry, run)):
                raise RigError(f"{path}:{number} contradicts itself: {wrong}. Start a new run.")
            elif run:
                run.add(entry)
    if run is None:
        raise RigError(f"{path} is empty: the run ended before its first trial. Start it again.")
    return run


def _contradiction(entry: Entry, run: Run) -> str | None:
    """What the rig would never have written after the records of `run`."""
    match entry:
        case Attempt() if run.valid_attempt(entry.key):
            return f"repetition {entry.key.repetition} of {entry.key.clip} was made twice"
        case Attempt():
            return _against_status(entry)
        case Analysis() | Measured() if entry.key in run.analyses:
            return f"repetition {entry.key.repetition} of {entry.key.clip} has two readings"
        case Analysis() | Measured() if not ((attempt := run.valid_attempt(entry.key)) and attempt.capture):
            return f"repetition {entry.key.repetition} of {entry.key.clip} has a reading, and no capture"
        case Analysis() if len(entry.listeners) != len(run.header.listeners):
            return "a reading and its run disagree on whether there is a reference recogniser"
        case Analysis() if bool(run.attempts[entry.key][-1].prompt_check) == (
            entry.prompt_transcript is None
        ):
            return "a reading and its trial disagree on whether there was a prompt check"
        case Analysis() | Measured() if not (entry.measures or entry.key.rung):
            return "a reading has no measures"
        case Unbroken() if not entry.steps or any(step.capture and not step.measures for step in entry.steps):
            return "the unbroken sequence has no measures"
        case Unbroken():
            return next(filter(None, map(_against_status, entry.steps)), None)
        case Canaries() if not entry.clips or len(entry.listeners) != len(run.header.listeners):
            return "a check of the machine has no canary clip"
    return None


def _against_status(made: Attempt | Step) -> str | None:
    has_audio = made.status == "captured" and not (isinstance(made, Step) and made.fixture)
    if (bool(made.capture), bool(made.fault)) == (has_audio, made.status == "fault"):
        return None
    return f'its status is "{made.status}", with the fault {made.fault} and the capture {made.capture}'


class Journal:
    """Keeps the file and the `run` in memory in step. Any thread may add to it."""

    def __init__(self, folder: Path, run: Run) -> None:
        self.folder, self.run = folder, run
        self.durable = run.header.options.path in HARDWARE_PATHS  # bench time is worth a sync to disk
        self._lock = threading.Lock()
        path = folder / JOURNAL
        if path.exists():
            os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
        else:
            self.add(run.header)

    def store(self, samples: Samples | None) -> str | None:
        """Writes a capture, and gives the hash by which records name it."""
        if samples is None:
            return None
        sha256 = sample_hash(samples)
        file, content = self.folder / capture_name(sha256), wav_bytes(samples)
        # An earlier trial may have had the same capture. Windows replaces no file that a thread is reading.
        if not (file.exists() and file.read_bytes() == content):
            write_atomically(file, content, durable=self.durable)
        return sha256

    def add(self, entry: Entry) -> None:
        with self._lock, (self.folder / JOURNAL).open("ab") as file:
            file.write(_ENTRY.dump_json(entry) + b"\n")
            file.flush()
            if self.durable:
                os.fsync(file.fileno())
            self.run.add(entry)

    def note(self, entry: Entry) -> None:
        """In memory alone."""
        with self._lock:
            self.run.add(entry)

    def so_far(self) -> Run:
        """A copy, which later records leave as it is."""
        with self._lock:
            run = self.run
            return replace(
                run,
                canaries=list(run.canaries),
                attempts={key: list(own) for key, own in run.attempts.items()},
                measured=dict(run.measured),
                analyses=dict(run.analyses),
                unbroken=list(run.unbroken),
            )


def journal_bytes(run: Run) -> bytes:
    return b"".join(_ENTRY.dump_json(entry) + b"\n" for entry in run.entries())


def write_journal(folder: Path, run: Run) -> None:
    write_atomically(folder / JOURNAL, journal_bytes(run))
