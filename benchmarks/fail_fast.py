"""How soon `rig run --fail-fast` ends with each fault of the catalogue, against a whole run."""

import csv
import json
import os
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.real_suite import build_front_end, real_utterances
from benchmarks.timing import RIG, Rows, timed
from firmware_bridge.faults import FAULTS
from rig.audio.samples import write_wav

TARGET_SHARE = 0.1


class Stopped(NamedTuple):
    fault: str
    seconds: float
    verdict: str
    named: str | None


def _each_fault(suite: Path, *device: object) -> Iterator[Stopped]:
    for fault in FAULTS:
        words = ["run", "--fail-fast", "--no-cache", "--fault", fault, "--out", "out", *device]
        seconds = timed(*RIG, "-C", suite, *words).seconds
        report = json.loads((suite / "out/report.json").read_bytes())
        named = next((each["fault"] for each in report["findings"]), None)
        yield Stopped(fault, seconds, report["verdict"], named)


def compare(what: str, suite: Path, *device: object) -> Rows:
    """The whole run is of the sound build."""
    whole = timed(*RIG, "-C", suite, "run", "--no-cache", "--out", "out", *device)
    verdict = json.loads((suite / "out/report.json").read_bytes())["verdict"]
    found = sorted(_each_fault(suite, *device), key=lambda each: -each.seconds)
    shares = [each.seconds / whole.seconds for each in found]
    late = [
        f"{each.fault} {share:.0%}" for each, share in zip(found, shares, strict=True) if share > TARGET_SHARE
    ]
    wrong = [f"{each.fault} as {each.named}" for each in found if each.named != each.fault]
    yield (
        f"`--fail-fast`, {what}",
        f"median {median(shares):.1%}, at most {shares[0]:.1%} ({found[0].fault}) of a whole run's "
        f"{whole.seconds:.0f} s ({verdict}); over the target: {', '.join(late) or 'none'}",
        f"at most {TARGET_SHARE:.0%}",
    )
    yield (
        "What those runs said",
        f"{sum(each.verdict == 'fail' for each in found)} of {len(found)} failed; "
        f"named otherwise: {', '.join(wrong) or 'none'}",
        "all fail",
    )


def fail_fast(work: Path) -> Rows:
    """The starter suite's smoke tier through the transparent device."""
    timed(*RIG, "init", work)
    yield from compare("starter suite", work)


def fail_fast_front_end(work: Path) -> Rows:
    """The signal gate on 24 clips of real speech, quiet and noisy ones among them, behind speexdsp."""
    device = "--device", build_front_end("speex", work / "build")
    suite, clips = work / "suite", real_utterances(Path(os.environ["RIG_TEST_DATA"]), 24, 1, held_out=True)
    with (work / "list.csv").open("w", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [
                ("id", "audio", "reference", "speaker"),
                *((f.id, f"{f.id}.wav", f.text, f.speaker) for f, _ in clips),
            ]
        )
    for fixture, samples in clips:
        write_wav(work / f"{fixture.id}.wav", samples, durable=False)
    timed(*RIG, "init", suite, "--empty")
    timed(*RIG, "-C", suite, "fixtures", "import", work / "list.csv", "--consent", "public", "--public")
    (suite / "gates.yaml").write_text(
        "gates: [{name: signal, kind: signal, why: Words hide a broken signal.}]"
    )
    timed(*RIG, "-C", suite, "baseline", "update", "--reason", "benchmark", "--accept-hard", *device)
    yield from compare("real speech behind speexdsp", suite, *device, "--tier", "full", "--seed", 1)
