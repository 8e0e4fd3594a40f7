"""What Whisper and a keyword spotter each hear of the same real speech. For docs/figures.md.

RIG_TEST_DATA=DIR python -m benchmarks.spotter [--tuning]
"""

import argparse
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.real_suite import build_front_end, real_utterances
from rig.audio.samples import Samples
from rig.gates.event import EventGate
from rig.gates.suite import GatedSuite, GatesFile
from rig.judging.trials import score_trials
from rig.options import Options
from rig.runs.job import Job
from rig.runs.plan import Plan, make_plan
from rig.runs.runner import perform
from rig.suite.fixtures import Fixture
from rig.yamlfile import Source

UTTERANCES, MIXES, PHRASE_WORDS = 30, 2, 3
GATE = EventGate(name="wake", kind="event", label="help", deadline_s=1, why="It is what is measured here.")
CHANGES = ((), ("MAX_GAIN_DB=15",), ("OPUS_BPS=16000",), ("OPUS_BPS=9000",), ("OPUS_BPS=6000",))


def known_words() -> set[str]:
    models = subprocess.check_output(["pkg-config", "--variable=modeldir", "pocketsphinx"], text=True)
    dictionary = Path(models.strip()) / "en-us" / "cmudict-en-us.dict"
    return {line.split()[0] for line in dictionary.read_text().splitlines()}


def calls(data: Path, *, held_out: bool) -> Iterator[tuple[Fixture, Samples]]:
    """The longest three words in a row that the spotter can pronounce stand for a help phrase."""
    known = known_words()
    for fixture, samples in real_utterances(data, UTTERANCES, MIXES, held_out=held_out):
        words = re.findall(r"[\w']+", fixture.text.lower())
        runs = (words[at : at + PHRASE_WORDS] for at in range(len(words) - PHRASE_WORDS + 1))
        if phrases := [" ".join(run) for run in runs if known.issuperset(run)]:
            yield fixture.replaced(help_phrase=max(phrases, key=len)), samples


def heard(suite: GatedSuite, settings: tuple[str, ...]) -> list[tuple[bool, bool]]:
    """By Whisper and by the spotter, for each call. The spotter listens only for that call's phrase."""
    found = []
    with tempfile.TemporaryDirectory() as folder:
        keywords = Path(folder) / "keywords.txt"
        device = str(build_front_end("speex", Path(folder), f"KEYWORDS={keywords}", *settings))
        for name, fixture in suite.fixtures.items():
            keywords.write_text(f"{fixture.help_phrase} /1e-20/\n")
            options = Options(tier="full", only=(name,), runs=1, device=device)
            (out := Path(folder) / name).mkdir()
            run = perform(
                Job(suite.root, options), suite, Plan(make_plan(suite, options).trials, 0, gated=False), out
            )
            (trial,) = score_trials(run, suite)
            assert run.is_whole, run.stopped
            assert GATE.made(trial, suite), "a trial that was not watched would count as raised"
            found.append((bool(trial.help_heard), GATE.wrong(trial, suite) is None))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the other half of the speakers")
    given = parser.parse_args()
    if not os.environ.get("RIG_TEST_DATA"):
        parser.error("set RIG_TEST_DATA to the folder that holds speech/, noise/ and rir/")
    clips = list(calls(Path(os.environ["RIG_TEST_DATA"]), held_out=not given.tuning))
    fixtures, audio = {f.id: f for f, _ in clips}, {f.id: samples for f, samples in clips}
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder)).joinpath("gates.yaml").touch()
        suite = GatedSuite(root, GatesFile(gates=(GATE,)), fixtures, Source(root), audio)
        print(f"{len(clips)} calls by {len({f.speaker for f, _ in clips})} speakers")
        before = None
        for settings in CHANGES:
            now = heard(suite, settings)
            before = before or now
            whisper, spotter = map(sum, zip(*now, strict=True))
            alone = sum(all(then) and each == (True, False) for then, each in zip(before, now, strict=True))
            name = " ".join(settings) or "unchanged"
            print(f"{name}: Whisper {whisper}, spotter {spotter}; lost to it alone {alone}", flush=True)


if __name__ == "__main__":
    main()
