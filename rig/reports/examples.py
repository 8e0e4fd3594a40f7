"""The few trials that a report puts before the reader's eyes and ears."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from pathlib import Path

from rig.audio.samples import read_wav
from rig.errors import RigError
from rig.gates.gate import Trial, by_clip
from rig.judging.report import Report
from rig.recorded_run import Run
from rig.reports.html import AudioExample
from rig.runs.stimulus import Stimuli
from rig.signal.examination import damage_spans
from rig.signal.measures import DEFECTS, time_of
from rig.suite.suite import Suite

MOST = 8
WHEN_NOTHING_FAILED = 2


def _candidates(report: Report) -> Iterator[tuple[str, str]]:
    """Clips with a caption: each failed gate's first, then each one's second."""
    failed = [gate.problems for gate in report.gates if gate.status == "fail"]
    yield from ((p.clip, p.detail) for rank in zip_longest(*failed) for p in rank if p)
    if not failed:
        worst = sorted(report.clips, key=lambda c: (bool(c.waiver), c.passed / c.runs, not c.help_phrase))
        yield from ((c.clip, f"{c.passed} of {c.runs} runs passed") for c in worst[:WHEN_NOTHING_FAILED])


def _how_telling(report: Report, trial: Trial) -> tuple[bool, bool, bool, int]:
    times = {
        each.at_s for each in report.findings if each.at_s is not None and each.clips[:1] == (trial.clip,)
    }
    is_cited = any(trial.measures.get(time_of(name)) in times for name in DEFECTS)
    return trial.help_heard is False, is_cited, trial.outcome == "fail", trial.errors


def choose_examples(suite: Suite, run: Run, report: Report, folder: Path) -> list[AudioExample]:
    captured = by_clip(trial for trial in report.trials if trial.capture)
    stimuli = Stimuli(suite, run.header.options.seed)
    examples: dict[str, AudioExample] = {}
    for clip, caption in _candidates(report):
        if clip in captured and clip not in examples and len(examples) < MOST:
            trial = max(captured[clip], key=partial(_how_telling, report))
            with suppress(RigError):  # a stored run may have lost its captures, or the suite its audio
                if stimuli.identity(trial.key) == run.header.stimuli[clip]:
                    stimulus, capture = stimuli.make(trial.key).samples, read_wav(folder / str(trial.capture))
                    # Echo would be marked as damage. With no finding, so would a product's own filters.
                    marked = report.findings and not stimuli.has_playback(trial.key)
                    damage = damage_spans(stimulus, capture) if marked else []
                    examples[clip] = AudioExample(trial, caption, stimulus, capture, damage)
    return list(examples.values())
