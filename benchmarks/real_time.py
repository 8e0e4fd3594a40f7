"""How long an acoustic run holds a bench, against the audio that it plays."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import RIG, Rows, run_once, timed
from rig.audio.samples import RATE_HZ
from rig.capture import Stimulus
from rig.files import cache_dir
from rig.gates.suite import load_suite
from rig.paths.memory import lead_in
from rig.recorded_run import Run
from rig.runs.sequence import STEPS, step_stimulus
from rig.runs.stimulus import Stimuli
from rig.store.journal import read_journal
from tools.sound_server import sound_server


def _played(run: Run, stimuli: Stimuli) -> Iterator[Stimulus]:
    """Each stimulus that gave a capture, and its lead-in. An attempt that had to be made again is waste."""
    system, seed = run.header.system, run.header.options.seed
    leading = [lead_in(system.start.lead_in_s)] if system.start and system.start.lead_in_s else []
    for attempt in map(run.valid_attempt, run.header.plan):
        if attempt and attempt.prompt_check:
            yield from (*leading, stimuli.without_words(attempt.key))
        if attempt and attempt.capture:
            yield from (*leading, stimuli.make(attempt.key))
    for number, sequence in enumerate((each for each in run.unbroken if each.valid), 1):
        for at, step in enumerate(sequence.steps):
            if step.capture:
                follows_on = at > 0 and step.name in STEPS
                yield from () if follows_on else leading
                yield step_stimulus(step.name, seed, number, system)


def played_s(run: Run, stimuli: Stimuli) -> float:
    """Out of the loudspeaker. No wait counts, nor what is injected to measure the audio path's memory."""
    return sum(len(each.before) + len(each.speech) for each in _played(run, stimuli)) / RATE_HZ


def real_time(work: Path) -> Rows:
    """The starter suite's smoke tier, once, through a sound server into the virtual device."""
    timed(*RIG, "init", work)
    (work / "gates.yaml").write_text("format: 1")
    with sound_server() as variables:
        variables |= {"RIG_CACHE": str(cache_dir())}
        words = [*RIG, "device", "--mic", "room_microphone"]
        with subprocess.Popen(words, env=os.environ | variables, stdout=subprocess.PIPE, text=True) as device:
            assert device.stdout
            (work / "bench.yaml").write_text(
                f"name: benchmark\nport: {device.stdout.readline()}speaker: {{device: room_speaker}}"
            )
            try:
                took = run_once(work, "--path", "acoustic", "--no-cache", environment=variables)
            finally:
                device.terminate()
    run = read_journal(work / "out")
    audio_s = played_s(run, Stimuli(load_suite(work), run.header.options.seed))
    yield "Acoustic run", f"{took.seconds / audio_s:.3f}x the {audio_s:.0f} s that it plays", "at most 1.05x"
