"""report.html: one file that needs no network."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from rig.audio.samples import RATE_HZ, Samples
from rig.errors import printable
from rig.gates.gate import Trial, by_clip
from rig.judging.report import Report
from rig.reports import pictures, wording
from rig.scoring.align import align
from rig.scoring.normalise import spoken
from rig.text import names

SHOWN_LOGS = 20
Damage = Sequence[tuple[float, float, str]]  # from, to (seconds of the capture), and what
_DIFF_PARTS = re.compile(r"(\[-.*?-\]|\{\+.*?\+\})")


@dataclass(frozen=True)
class AudioExample:
    """A trial to look at and listen to."""

    trial: Trial
    caption: str
    stimulus: Samples
    capture: Samples
    damage: Damage


def _diff_parts(diff: str) -> Iterator[tuple[str, str]]:
    for part in filter(None, _DIFF_PARTS.split(diff)):
        tag = {"[-": "del", "{+": "ins"}.get(part[:2])
        yield (tag, part[2:-2]) if tag else ("span", part)


@lru_cache(maxsize=16)
def _drawn(pcm: bytes, peak: int) -> dict[str, str]:
    """Remembered, since a transparent device's capture is its stimulus over again."""
    samples = np.frombuffer(pcm, np.int16)
    return {
        "audio": pictures.audio_uri(samples),
        "spectrogram": pictures.spectrogram_uri(samples),
        "waveform": pictures.waveform_points(samples, peak),
    }


def plots(sides: Sequence[tuple[str, Samples, Damage]]) -> Iterator[dict[str, Any]]:
    """All on one scale of time and of amplitude."""
    longest = max((len(samples) for _, samples, _ in sides), default=0) or 1
    peak = max((int(np.abs(samples.astype(int)).max(initial=0)) for _, samples, _ in sides), default=0)
    for name, samples, damage in sides:
        share = 100 * RATE_HZ / max(len(samples), 1)
        yield {
            "name": name,
            "seconds": len(samples) / RATE_HZ,
            "width": 100 * len(samples) / longest,
            "columns": pictures.COLUMNS,
            **_drawn(samples.tobytes(), peak),
            "marks": [(start * share, (end - start) * share, label) for start, end, label in damage],
            "labels": sorted({label for _, _, label in damage}),
        }


def _sides(example: AudioExample) -> Iterator[dict[str, Any]]:
    return plots([("Stimulus", example.stimulus, ()), ("Capture", example.capture, example.damage)])


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def template(name: str) -> Template:
    pages = Environment(
        loader=PackageLoader("rig.reports"), autoescape=True, undefined=StrictUndefined, finalize=_as_text,
        trim_blocks=True, lstrip_blocks=True,
    )  # fmt: skip
    pages.filters |= {"percent": wording.percent, "diff_parts": _diff_parts, "sides": _sides, "names": names}
    pages.filters |= {
        "score": wording.score,
        "slide": wording.slide,
        "comparison_table": wording.comparison_table,
    }
    return pages.get_template(name)


def render_html(report: Report, examples: Sequence[AudioExample]) -> str:
    trials, texts = by_clip(report.trials), {clip.clip: clip.text for clip in report.clips}

    def diff(trial: Trial) -> str:
        return "" if trial.transcript is None else align(texts[trial.clip], trial.transcript).diff()

    def facts(trial: Trial) -> list[object]:
        """What the grid shows when a cell is picked."""
        reasons = [
            *trial.reasons,
            *([f'the reference heard "{trial.reference.transcript}"'] if trial.reference else []),
        ]
        words = "; ".join(reasons), trial.transcript or "", diff(trial) if trial.errors else ""
        golden = spoken(texts[trial.clip])
        scores = (
            list(zip(golden, trial.word_hearing, strict=True))
            if len(golden) == len(trial.word_hearing)
            else []
        )
        return [trial.outcome, trial.capture, *map(printable, (*words, trial.log[-2000:])), scores]

    logged = sorted((t for t in report.trials if t.log.strip()), key=lambda t: t.outcome == "pass")
    groups = wording.groups(report)
    return template("report.html").render(
        report=report,
        headline=wording.headline(report),
        on_recognisers=wording.on_recognisers(report),
        what_ran=wording.what_ran(report),
        failed=wording.failures(report, "fail"),
        warned=wording.failures(report, "warn"),
        groups=groups,
        widest=max([0.1, *(m.wer_interval.high if m.wer_interval else m.wer or 0 for _, m in groups)]),
        clips=sorted(report.clips, key=lambda c: (bool(c.waiver), c.status == "pass", c.passed == c.runs)),
        trials=trials,
        facts={clip: [facts(trial) for trial in own] for clip, own in trials.items()},
        examples=examples,
        diff=diff,
        logs=logged[:SHOWN_LOGS],
        more_logs=len(logged) - SHOWN_LOGS,
        hears=report.comparison and wording.HEARS[report.comparison.result],
        is_cause=partial(wording.is_cause, report),
    )
