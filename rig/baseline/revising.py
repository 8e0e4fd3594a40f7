"""Scoring a baseline's clips against a revised answer, with nothing played."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rig.asr.recogniser import Transcript
from rig.audio.samples import Samples, read_wav, sample_hash
from rig.baseline import fit
from rig.baseline.acceptance import refusal
from rig.baseline.file import Baseline
from rig.baseline.results import scores_to_keep
from rig.baseline.summary import ClipSummary
from rig.downstream.asking import Downstream
from rig.gates.suite import GatedSuite
from rig.judging.trials import with_analysis
from rig.records import Analysis, Clip, Key, capture_name
from rig.runs.job import Job
from rig.runs.transcriber import Transcriber
from rig.schema import MAX_REPETITIONS
from rig.store import folders
from rig.suite.fixtures import Fixture
from rig.trial import Trial


@dataclass
class _Rehearer:
    """Hears a baseline's captures again, from the run directory that still has them."""

    job: Job
    suite: GatedSuite
    baseline: Baseline

    @cached_property
    def _folders(self) -> list[Path]:
        return folders.stored_runs(self.suite.root)

    @cached_property
    def _transcriber(self) -> Transcriber | None:
        """None unless this machine hears as the baseline's did."""
        if not self.suite.recogniser.is_whisper:
            return None
        transcriber = Transcriber(self.job, self.suite, self.suite.recogniser)
        if not transcriber.recogniser.identity.should_agree_with(self.baseline.recogniser):
            return None
        for name, then in self.baseline.canaries.clips.items():
            here = name in self.suite.fixtures and name not in self.suite.unavailable
            if here and not transcriber.canary(
                self.suite.samples(name), self.suite.fixtures[name]
            ).agrees_with(then):
                return None
        return transcriber

    def _capture(self, sha256: str) -> Samples | None:
        files = (folder / capture_name(sha256) for folder in self._folders)
        found = (read_wav(file) for file in files if file.is_file())
        return next((samples for samples in found if sample_hash(samples).startswith(sha256)), None)

    def hear(self, clip: ClipSummary, fixture: Fixture) -> list[Transcript]:
        """Nothing unless every capture is here."""
        captures = [samples for name in clip.captures if (samples := self._capture(name)) is not None]
        if len(captures) < clip.repetitions or not self._transcriber:
            return []
        return [self._transcriber.transcribe(samples, fixture) for samples in captures]


def _scored(
    clip: Clip,
    planned: int,
    transcripts: Sequence[Transcript],
    suite: GatedSuite,
    downstream: Downstream | None,
    *,
    device_decides: bool,
) -> list[Trial]:
    fixture, trials = suite.fixtures[clip.fixture], []
    for place, transcript in enumerate(transcripts, 1):
        number = place if place <= planned else MAX_REPETITIONS + place - planned
        analysis = Analysis.of(Key(*clip, number), transcript, fixture.answer_hash, {})
        if downstream and fixture.has_task:
            control, audio = (
                downstream.answer(t, fixture.language, private=fixture.restricted)
                for t in (fixture.text, transcript.text)
            )
            analysis = analysis.replaced(control=control, audio=audio)
        trials.append(
            with_analysis(Trial(*clip, number, "invalid", device_decides=device_decides), analysis, suite)
        )
    return trials


def revise(
    job: Job, suite: GatedSuite, baseline: Baseline, names: Sequence[str]
) -> tuple[dict[str, ClipSummary], list[Trial]]:
    """The new entries, and the trials behind them. A clip that has to be played again is left out.

    Stored transcripts serve, unless the hearing score is now about other words or the fixture is restricted.
    """
    if len(baseline.listeners) > 1:  # each has to hear it
        return {}, []
    entries, trials, rehearer = dict[str, ClipSummary](), list[Trial](), _Rehearer(job, suite, baseline)
    with ExitStack() as stack:
        downstream = None
        if names and suite.config.downstream:
            downstream = stack.enter_context(closing(Downstream(suite.config.downstream, suite.root)))
        for clip in map(Clip.named, names):
            then, fixture = baseline.clips[clip.name], suite.fixtures[clip.fixture]
            if downstream and downstream.identity != baseline.downstream and then.control_passed is not None:
                raise refusal(
                    [
                        f"Its downstream was {baseline.downstream}, and is now {downstream.identity}. "
                        f"Scoring {clip.name} again would accept that change unseen. "
                        f"Go back to the older one, or use {fit.advice_for(job.options, suite, '--all')}."
                    ]
                )
            same_score = then.hearing_hash == fixture.hearing_hash or not baseline.recogniser.is_pinned
            enough = bool(then.transcripts) and same_score
            heard = (
                [Transcript(text, 0, 0) for text in then.transcripts]
                if enough
                else rehearer.hear(then, fixture)
            )
            planned, decides = then.repetitions - then.added, suite.device_decides(fixture, job.options)
            if own := _scored(clip, planned, heard, suite, downstream, device_decides=decides):
                trials += own
                scores = dict(scores_to_keep(own, suite))
                if enough:  # nothing was heard again, so the hearing scores stand
                    scores = {name: value for name, value in scores.items() if not name.endswith("hearing")}
                entries[clip.name] = then.replaced(
                    answer_hash=fixture.answer_hash, hearing_hash=fixture.hearing_hash, **scores
                )
    return entries, trials
