"""The time to a green smoke verdict on real speech, against that of 0.1.0, which it takes from git."""

import csv
import os
import subprocess
import sys
from pathlib import Path

from benchmarks.real_suite import CALLS, build_front_end
from benchmarks.timing import RIG, Rows, Timed, timed

RELEASE, CLIPS, OF_THEM_CALLS = "9dd4e43", 47, 8  # as many as in the starter suite's smoke tier
_SHARED_GATES = """\
gates:
  - {name: signal, kind: signal, why: As in a new suite.}
  - {name: hearing, kind: hearing, why: As in a new suite.}
  - {name: wer, kind: relative, tolerance: 1%, why: As in a new suite.}
"""
_MARGIN = "  - {name: margin, kind: margin, why: As in a new suite.}\n"


def _manifest(file: Path) -> None:
    speech = Path(os.environ["RIG_TEST_DATA"]).resolve() / "speech"
    phrases = dict(list(CALLS["fresh"][1].items())[:OF_THEM_CALLS])
    with (speech / "manifest.csv").open(encoding="utf-8") as listing:
        rows = [row for row in csv.DictReader(listing) if row["id"].startswith("ls-")]
    with file.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(("id", "audio", "reference", "speaker", "help_phrase"))
        for row in sorted(rows, key=lambda row: row["id"] not in phrases)[:CLIPS]:
            own = (row["id"], speech / row["audio"], row["reference"], row["speaker"])
            writer.writerow((*own, phrases.get(row["id"], "")))


class Side:
    """One version of the rig, with a suite of its own in which every fixture is in the smoke tier."""

    def __init__(self, work: Path, *, released: bool) -> None:
        self._suite, self._released = work / ("then" if released else "now"), released
        self._source = work / "source" if released else Path(__file__).parents[1]
        self._device = ("--device", work / "build/rig-device")
        self._manifest = work / "manifest.csv"

    def _rig(self, *words: object) -> Timed:
        self._suite.mkdir(exist_ok=True)
        program = (sys.executable, "-P", *RIG[1:], "-C", self._suite)
        return timed(*program, *words, environment={"PYTHONPATH": str(self._source)})

    def prepare(self) -> None:
        self._rig("init", ".", "--empty")
        self._rig(
            "fixtures", "import", self._manifest, "--consent", "public", *["--public"] * (not self._released)
        )
        index = self._suite / "fixtures/fixtures.yaml"
        lines = [line for line in index.read_text().splitlines() if "smoke:" not in line]
        index.write_text("".join(f"{line}\n" + "    smoke: true\n" * ("- id:" in line) for line in lines))
        (self._suite / "gates.yaml").write_text(_SHARED_GATES + _MARGIN * (not self._released))
        self._rig("baseline", "update", "--accept-hard", "--reason", "benchmark", *self._device)

    def smoke(self) -> tuple[float, str]:
        """Uncached and on another seed, as for a build that changes every capture."""
        done = self._rig("run", "--no-cache", "--seed", 1, "--out", "out", *self._device)
        trials = (self._suite / "out/journal.jsonl").read_text().count('"type":"attempt"')
        return (
            done.seconds,
            f"{done.seconds:.0f} s for {trials} trials, {done.out.strip().splitlines()[-1][:4]}",
        )


def set_up(work: Path) -> None:
    (work / "source").mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parent.parent)
    subprocess.run(["tar", "-x", "-C", work / "source"], input=archive, check=True)
    build_front_end("speex", work / "build")
    _manifest(work / "manifest.csv")
    for released in (True, False):
        Side(work, released=released).prepare()


def compared(work: Path) -> Rows:
    (then_s, then), (now_s, now) = (Side(work, released=released).smoke() for released in (True, False))
    yield (
        "A green smoke verdict, against 0.1.0's",
        f"{now_s / then_s:.2f}x ({now}, against {then})",
        "at most 1.5x",
    )


def green_smoke(work: Path) -> Rows:
    set_up(work)
    yield from compared(work)
