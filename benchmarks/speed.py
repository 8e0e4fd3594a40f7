"""Every speed figure, in one run: `RIG_TEST_DATA=DIR python -m benchmarks.speed [PART...]`.

Each time is of a whole process, start-up included. Run it on a quiet machine.
"""

import compileall
import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.fail_fast import fail_fast, fail_fast_front_end
from benchmarks.green_smoke import green_smoke
from benchmarks.history import history
from benchmarks.real_time import real_time
from benchmarks.timing import RIG, Rows, real_speech, run_once, timed
from rig.asr.machine import cores, machine
from rig.asr.models import find_model
from rig.asr.settings import RecogniserSettings
from rig.audio.samples import write_wav
from rig.baseline.acceptance import Approval, make_baseline
from rig.baseline.file import baseline_path, write_baseline
from rig.gates.suite import load_suite
from rig.judging.trials import score_trials
from rig.recorded_run import Run
from rig.records import Key
from rig.scoring.align import align
from rig.store.journal import read_journal, write_journal


def recogniser(work: Path) -> Rows:
    """LibriSpeech clips, clean, and in a real living room with a restaurant's babble at 10 dB."""
    data = Path(os.environ["RIG_TEST_DATA"]).resolve()
    noisy = {"name": "noisy", "impulse_response": f"{data}/rir/living-room-close.flac", "snr_db": 10}
    gates = json.dumps({"conditions": [noisy | {"noise": f"{data}/noise/restaurant.flac"}]})
    suite = real_speech(work, lambda rows: [row for row in rows if row["id"].startswith("ls-")], gates)
    model = find_model(RecogniserSettings(), print, check=False).folder
    (work / "cache").mkdir()
    (work / "cache" / "models").symlink_to(model.parent)
    first, *cached = (
        run_once(suite, "--tier", "full", environment={"RIG_CACHE": str(work / "cache")}) for _ in range(4)
    )
    cached_s = median(each.seconds for each in cached)
    trials, fixtures = (
        json.loads((suite / "out/report.json").read_text())["trials"],
        load_suite(suite).fixtures,
    )
    plain = timed(
        sys.executable, "-m", "benchmarks.plain_loop", model, *(suite / "out" / t["capture"] for t in trials)
    )
    against = f"against {plain.seconds:.0f} s for {len(trials)} captures"
    yield (
        "Uncached run",
        f"{plain.seconds / first.seconds:.2f}x as fast ({first.seconds:.0f} s {against})",
        "5x",
    )
    yield "Cached run", f"{plain.seconds / cached_s:.0f}x as fast ({cached_s:.1f} s)", "80x"
    yield "Peak memory of the uncached run", f"{first.peak_mb:.0f} MB", "under 1,500 MB"
    for condition in ("", "noisy"):
        own = [
            (t, text)
            for t, text in zip(trials, json.loads(plain.out), strict=True)
            if t["condition"] == condition
        ]
        words, ours = sum(t["words"] for t, _ in own), sum(t["errors"] for t, _ in own)
        theirs = sum(align(fixtures[t["fixture"]].text, text).errors for t, text in own)
        yield (
            f"WER, {condition or 'clean'}",
            f"{ours / words:.1%} against {theirs / words:.1%} ({words} words)",
            "within 1 point",
        )


def growth(work: Path) -> Rows:
    small = run_once(real_speech(work / "small", lambda rows: rows[::10]), "--tier", "full", "--no-cache")
    large = run_once(real_speech(work / "large", lambda rows: rows), "--tier", "full", "--no-cache")
    yield "Ten times the fixtures: time", f"{large.seconds / small.seconds:.1f}x", "at most 11x"
    yield (
        "Ten times the fixtures: memory",
        f"{large.peak_mb / small.peak_mb:.2f}x, peak {large.peak_mb:.0f} MB",
        "under 1,500 MB",
    )


def judging(work: Path, copies: int = 5, runs: int = 10) -> Rows:
    """The starter suite, five times over, with ten runs of each fixture and all of its gates."""
    timed(*RIG, "init", work)
    timed(*RIG, "-C", work, "run", "--tier", "full", "--out", "out")
    suite, small = load_suite(work), read_journal(work / "out")
    index = (work / "fixtures/fixtures.yaml").read_text()
    for copy in range(1, copies):
        index += (
            (work / "fixtures/fixtures.yaml")
            .read_text()
            .split("fixtures:\n")[1]
            .replace("- id: ", f"- id: {copy}.")
        )
        for name in suite.fixtures:
            write_wav(work / f"fixtures/{copy}.{name}.wav", suite.samples(name), durable=False)
    (work / "fixtures/fixtures.yaml").write_text(index)
    suite = load_suite(work)
    sources = {
        Key(name, "", run + 1): Key(name.split(".")[-1], "", run % 5 + 1)
        for run in range(runs)
        for name in suite.fixtures
    }
    stimuli = {name: fixture.sha256[:16] for name, fixture in suite.fixtures.items()}
    large = replace(
        Run(small.header.model_copy(update={"plan": tuple(sources), "stimuli": stimuli})),
        canaries=small.canaries,
        unbroken=small.unbroken,
    )
    for key, source in sources.items():
        large.add(replace(small.attempts[source][0], key=key))
        large.add(small.analyses[source].model_copy(update={"key": key}))
    write_journal(work / "out", large)
    write_baseline(
        baseline_path(work, large.header.system),
        make_baseline(suite, large, score_trials(large, suite), Approval("benchmark")),
    )
    seconds = timed(*RIG, "-C", work, "judge", "out").seconds
    yield (
        f"`rig judge`, {len(sources):,} trials of {len(suite.fixtures)} fixtures",
        f"{seconds:.1f} s",
        "about 5 s",
    )


def start_up(_: Path) -> Rows:
    ours, bare = (
        median(timed(*words).seconds for _ in range(7))
        for words in ([*RIG, "--help"], [sys.executable, "-c", ""])
    )
    yield "`rig --help`", f"{ours:.2f} s ({ours / bare:.0f}x a bare Python)", "about 0.4 s"


def main() -> None:
    parts = {
        part.__name__: part
        for part in (
            recogniser,
            green_smoke,
            growth,
            fail_fast,
            fail_fast_front_end,
            real_time,
            history,
            judging,
            start_up,
        )
    }
    if not os.environ.get("RIG_TEST_DATA") or set(sys.argv[1:]) - set(parts):
        sys.exit(f"{__doc__}\nThe parts are {', '.join(parts)}.")
    for package in ("rig", "firmware_bridge"):  # pip does this on installing, as it did for the plain loop
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    print(f"{machine()}, {cores()} cores\n\n| Work | Result | Target |\n|---|---|---|", flush=True)
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as work:
            for row in parts[name](Path(work)):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
