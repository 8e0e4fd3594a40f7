"""`rig locate` on a long recording: find what may be the call, and try each on the device."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from firmware_bridge import shell
from rig import probing
from rig.asr.machine import cores
from rig.asr.speech_in import Speech, speech_in
from rig.audio.decode import Recording
from rig.audio.samples import Samples
from rig.errors import FirmwareCrash, RigError
from rig.files import write_atomically
from rig.gates.suite import GatedSuite
from rig.invocation import as_typed
from rig.judging.candidates import Heard, Lead, best_first
from rig.privacy import git
from rig.privacy.consent import require_consent
from rig.reports.examples import as_stored
from rig.reports.players import Sound
from rig.reports.search import Candidate, OnDevice, Search, render_search
from rig.runs.job import Job
from rig.runs.under_test import NothingUnderTest, built
from rig.scoring.language import ENGLISH
from rig.scoring.phrases import alternatives
from rig.store import directory
from rig.store.folders import note_run_folder
from rig.suite.fixtures import load_fixtures
from rig.text import count
from rig.trial import Trial
from rig.workflows.add import Part

_WAITING = 48  # pieces of speech, at most. That fills Whisper's batches, and bounds the memory
_AUDIBLE_PEAK = 10_000


@dataclass(frozen=True)
class Wanted:
    file: Path
    part: Part
    phrase: str | None
    language: str | None


@dataclass(frozen=True)
class _Found:
    lead: Lead
    part: Part
    recording: Recording


def _phrases(suite: GatedSuite, given: str | None, language: str) -> list[str]:
    own = [each.help_phrase for each in load_fixtures(suite.root).values() if each.language == language]
    phrases = [given] if given else [*own, *suite.config.help_phrases]
    found = dict.fromkeys(each for phrase in phrases for each in alternatives(phrase))
    return list(found) or ["help"] * (language == ENGLISH)


def scan(
    job: Job, suite: GatedSuite, wanted: Wanted, language: str, notes: list[str]
) -> tuple[list[Heard], float]:
    """With the seconds that were searched. Nothing is cached, since most of it is nobody's fixture."""
    settings = suite.recogniser.whisper_for([*suite.languages, language])
    recogniser = job.make_recogniser(settings, cores(), job.progress.say)
    recogniser.load()

    def hear(speech: Speech) -> Heard:
        said = recogniser.transcribe(speech.samples, (), language)
        return Heard(speech.start_s, speech.end_s, said.text, said.logprob, speech.under_db, speech.alone)

    heard, waiting, read_s, minutes = list[Heard](), deque[Future[Heard]](), 0.0, 0
    pool = ThreadPoolExecutor(recogniser.workers)
    try:
        with wanted.part.stream(wanted.file, notes) as (length_s, waves):
            minutes_in_all = max(round(length_s / 60), 1)
            job.progress.say(f"Searching {count(minutes_in_all, 'minute')} of {wanted.file.name}")
            job.progress.start(minutes_in_all, 0)
            for read_s, found in speech_in(waves):
                waiting += (pool.submit(hear, speech) for speech in found)
                while len(waiting) > _WAITING:
                    heard.append(waiting.popleft().result())
                for _ in range(minutes, minutes := int(read_s / 60)):
                    job.progress.advance()
        return heard + [each.result() for each in waiting], read_s
    finally:
        pool.shutdown(cancel_futures=True)
        job.progress.finish()


def _cut_out(job: Job, wanted: Wanted, leads: Sequence[Lead], notes: list[str]) -> Iterator[_Found]:
    """Just as `rig fixtures add` would. What may no longer be played is left out."""
    for lead in leads:
        start_s, end_s = (wanted.part.start_s + each for each in (lead.heard.start_s, lead.heard.end_s))
        part = replace(wanted.part, start=f"{start_s:.2f}", end=f"{end_s:.2f}")
        recording = part.read(wanted.file)
        try:
            require_consent(job.root, wanted.file, recording, is_part=True)
        except RigError as error:
            notes.append(f"A candidate was left out: {error}")
            continue
        yield _Found(lead, part, recording)


def _on_device(job: Job, found: Sequence[_Found], language: str, folder: Path) -> list[Trial]:
    """One trial of each. Raises NothingUnderTest if none of the team's code would take part."""
    expected = [
        (
            each.recording,
            {"text": each.lead.heard.text, "help_phrase": each.lead.phrase, "language": language},
        )
        for each in found
    ]
    suite = probing.suite_of_recordings(job.root, {f"candidate-{n}": e for n, e in enumerate(expected, 1)})
    job = built(
        job.with_options(path="inject" if job.options.port else "loopback", purpose="locate", runs=1), suite
    )
    options = job.options
    if not (options.port or options.pipeline or options.device or options.fault):
        raise NothingUnderTest("Give --pipeline, --device or --port to see what the firmware does with each.")
    _, trials = probing.try_out(job, suite, probing.plan_under(suite, options, [""]), folder)
    by_fixture = {trial.fixture: trial for trial in trials}
    return [by_fixture.get(name) or Trial(name, "", 1, "invalid") for name in suite.fixtures]


def _candidate(found: _Found, trial: Trial | None, wanted: Wanted) -> Candidate:
    heard, phrase, part = found.lead.heard, found.lead.phrase, found.part
    words = ["--text", heard.text, *(["--help-phrase", phrase] if phrase else [])]
    words += ["--language", wanted.language] if wanted.language else []
    named = ["--id", f"call-{round(part.start_s)}", "--speaker", "CODE", "--consent", "FORM"]
    device = trial and OnDevice(
        text=trial.transcript,
        help_heard=trial.help_heard,
        events=tuple(each.label for each in trial.events.raised) if trial.events else None,
        problem="" if trial.transcript is not None else next(iter(trial.reasons), "It was not played."),
    )
    return Candidate(
        start_s=part.start_s,
        end_s=float(part.end or 0),
        text=heard.text,
        why=found.lead.why,
        device=device,
        command=as_typed(
            shell.join(["rig", "fixtures", "add", str(wanted.file), *part.flags, *named, *words])
        ),
    )


def _sounds(found: _Found, trial: Trial | None, folder: Path) -> list[Sound]:
    """Both are turned up alike, since a quiet call would be inaudible."""
    sounds = [Sound("Recorded", found.recording.samples)]
    if trial:
        name = "After the DSP"
        sounds.append(
            as_stored(name, folder / trial.capture) if trial.capture else Sound(name, why_none="none came")
        )
    present: list[Samples] = [each.samples for each in sounds if each.samples is not None]
    times = max(
        _AUDIBLE_PEAK // max(1, *(int(np.abs(each.astype(int)).max(initial=0)) for each in present)), 1
    )
    return [each if each.samples is None else replace(each, samples=each.samples * times) for each in sounds]


def search(job: Job, wanted: Wanted) -> tuple[Search, Path]:
    suite, notes = probing.suite_of_recordings(job.root, {}), list[str]()
    language = wanted.language or suite.config.language
    opening = replace(wanted.part, end=str(wanted.part.start_s + 1)).read(wanted.file)
    require_consent(job.root, wanted.file, opening, is_part=wanted.part.is_cut)
    git.exclude(job.root, [wanted.file])  # or `git add -A` would take it
    phrases = _phrases(suite, wanted.phrase, language)
    with directory.holding(folder := job.folder("locate")):
        note_run_folder(job.root, folder)  # for a withdrawal to find
        directory.remove_search(folder)
        heard, searched_s = scan(job, suite, wanted, language, notes)
        found = list(_cut_out(job, wanted, best_first(heard, phrases, language), notes))
        trials: Sequence[Trial | None] = [None] * len(found)
        try:
            trials = _on_device(job, found, language, folder / directory.SEARCH_RUN) if found else trials
            exit_code = int(any(trial and trial.fault for trial in trials))
        except RigError as error:  # the search took minutes, so its candidates are still shown
            notes.append(f"The device was not tried. {error}")
            exit_code = (
                1 if isinstance(error, FirmwareCrash) else 0 if isinstance(error, NothingUnderTest) else 2
            )
        if any(trials) and not any(trial and trial.events for trial in trials):
            notes.append("The device's own events need an `event` gate, and a native build or a board.")
        if not phrases:
            notes.append("The suite has no help phrase in this language. Give one with --help-phrase.")
        notes.append("It finds speech. A cry with no words, or a call under a louder voice, may be missed.")
        candidates = tuple(_candidate(*each, wanted) for each in zip(found, trials, strict=True))
        result = Search(
            file=wanted.file.name,
            searched_s=round(searched_s, 1),
            candidates=candidates,
            notes=notes,
            exit_code=exit_code,
        )
        sounds = [_sounds(*each, folder / directory.SEARCH_RUN) for each in zip(found, trials, strict=True)]
        # The page goes first, since a withdrawal knows a search by it.
        write_atomically(page := folder / directory.SEARCH_PAGE, render_search(result, sounds).encode())
        write_atomically(folder / "locate.json", result.model_dump_json(indent=1).encode())
    return result, page
