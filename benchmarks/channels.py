"""Two microphones and playback, on real speech behind a real echo canceller.

RIG_TEST_DATA=DIR python -m benchmarks.channels speex|webrtc [--parts PART...] [--seed N] [--tuning]

Only the part "prompt" uses a recogniser. Each miss, wrong name and false block is listed on stderr.
"""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.front_ends import CALL, GATE, Bench, alike, arguments, names
from benchmarks.real_suite import (
    LEVELS_DBFS,
    LONGEST_S,
    as_a_board,
    build_front_end,
    half_of,
    read_wave,
    real_clips,
    with_channels,
)
from rig.audio.effects import active_level_dbfs
from rig.audio.samples import RATE_HZ, gain, to_samples
from rig.gates.suite import GatedSuite, GatesFile
from rig.options import Options
from rig.probing import loose_fixture, plan_under, try_out
from rig.runs.job import Job
from rig.scoring.phrases import has_phrase
from rig.signal import double_talk, wiring
from rig.suite.config import Condition
from rig.yamlfile import Source

CONDITIONS = (
    Condition(name="prompt", playback="prompt"),
    Condition(
        name="music", playback="music", slices=("every third",), noise="clatter", snr_db=15, rt60_s=0.5
    ),
)
FAULTS = {
    "REFERENCE_PERCENT=0": "dead_reference",
    "LATE_MS=60": "late_reference",
    "SWAPPED=MIC1": "swapped_reference",
    "SWAPPED=MIC2": "swapped_reference",
    "MIC2_PERCENT=0": "dead_microphone",
    "MIC1_PERCENT=0": "dead_microphone",
    "LATE_MS=20": "late_reference",
    "LATE_MS=150": "late_reference",
    "MIC2_PERCENT=25": "weak_microphone",
}
HARMLESS = ("MIC1_PERCENT=106 MIC2_PERCENT=106", "MIC2_PERCENT=90", "REFERENCE_PERCENT=90", "LATE_MS=1")


def echo_left(bench: Bench) -> Iterator[str]:
    yield wiring.describe(bench.baseline.channel_check)
    by_level = defaultdict(list)
    for trial in bench.judge().trials:
        if trial.condition == "prompt":
            by_level[trial.fixture.split(".")[1]].append(trial.measures)
    for level, measures in by_level.items():
        yield f"speech at -{level} dBFS under the prompt: {double_talk.describe(measures)}"


def calls_under_the_prompt(
    data: Path, root: Path, device: Path, options: Options, *, held_out: bool
) -> Iterator[str]:
    """Real utterances with the word "help", as they are and far too quiet to hear."""
    audio, fixtures = {}, {}
    for row in half_of(data, held_out)[0]:
        wave = read_wave(data / "speech" / row["audio"])
        if has_phrase(row["reference"], "help") and len(wave) <= LONGEST_S * RATE_HZ:
            audio[row["id"]] = samples = to_samples(wave * gain(LEVELS_DBFS[0] - active_level_dbfs(wave)))
            fixtures[row["id"]] = loose_fixture(row["id"], samples, text=row["reference"], help_phrase="help")
    conditions = (
        Condition(name="silent"),
        Condition(name="music", playback="music"),
        Condition(name="prompt", playback="prompt"),
        Condition(name="inaudible", playback="prompt", level_db=-70),
    )
    suite = GatedSuite(root, GatesFile(conditions=conditions), fixtures, Source(root), audio)
    job = Job(root, options.replaced(device=str(device), runs=2))
    _, trials = try_out(
        job, suite, plan_under(suite, job.options, [each.name for each in conditions]), root / "prompt"
    )
    for condition in conditions:
        own = [trial for trial in trials if trial.condition == condition.name]
        there = sum(has_phrase(trial.transcript or "", "help") for trial in own)
        counted, leaks = sum(bool(t.help_heard) for t in own), sum(bool(t.false_help) for t in own)
        yield f'{condition.name}, of {len(own)}: "help" in {there}, and in {leaks} twins; {counted} count'


def main() -> None:
    parts = ("faults", "harmless", "restart", "board", "prompt")
    given, options = arguments(__doc__, parts, clips=12, repeats=30, fewer="A board gets a quarter")
    clips = real_clips(data := given.data, given.clips, held_out=not given.tuning)

    with tempfile.TemporaryDirectory() as folder:
        os.environ["RIG_LOCK_DIR"], root = folder, Path(folder)
        (root / "gates.yaml").touch()
        fixtures = {
            name: loose_fixture(name, samples, text=CALL, slice="other" if number % 3 else "every third")
            for number, (name, samples) in enumerate(clips.items())
        }
        config = GatesFile(gates=(GATE,), conditions=CONDITIONS, calls_for_help="none")
        suite = GatedSuite(root, config, fixtures, Source(root), clips)

        def build(defines: str = "") -> Path:
            settings = with_channels(*defines.split())
            return build_front_end(given.front_end, Path(tempfile.mkdtemp(dir=root)), "RESET=0", *settings)

        def show(label: str, result: object) -> None:
            print(f"{given.front_end}, {label}: {result}", flush=True)

        def faults(label: str, found: dict[str, list[str]]) -> None:
            first = sum(named[:1] == [FAULTS[defines]] for defines, named in found.items())
            show(label, f"of {len(found)}: {sum(map(bool, found.values()))} block, {first} named first")

        bench = Bench(suite, options.replaced(device=str(sound := build())))
        if "faults" in given.parts:
            for line in echo_left(bench):
                show("sound", line)
            faults(
                "faults", {d: names(d, bench.judge(device=str(build(d))), due) for d, due in FAULTS.items()}
            )
        if "harmless" in given.parts:
            blocked = sum(bool(names(each, bench.judge(device=str(build(each))), None)) for each in HARMLESS)
            show("harmless", f"{blocked} of {len(HARMLESS)} block")
        if "restart" in given.parts:
            show("A/A", alike(bench, given.repeats))
        if "board" in given.parts:
            with as_a_board(sound) as port:
                board = Bench(suite, options.replaced(path="inject", port=port))
                show("A/A as a board with no reset", alike(board, given.repeats // 4))
            found = {}
            for defines, due in FAULTS.items():
                with as_a_board(build(defines)) as port:
                    found[defines] = names(defines, board.judge(port=port), due)
            faults("faults as a board with no reset", found)
        if "prompt" in given.parts:
            for label, device in (("sound", sound), ("dead reference", build("REFERENCE_PERCENT=0"))):
                for line in calls_under_the_prompt(data, root, device, options, held_out=not given.tuning):
                    show(label, line)


if __name__ == "__main__":
    main()
