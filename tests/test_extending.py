"""The steps of "Adding something" in docs/development.md, taken on a copy of the source."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.running import REPOSITORY, append, command, edit, journal

from rig.audio.samples import read_wav
from rig.gates.registry import KINDS
from rig.signal.examination import measure
from rig.signal.measures import MEASURES
from tools import measure_table

BOOTS_GATE = """
from typing import Literal

from rig.gates.gate import Evidence, Gate, Outcome, Traits


class BootsGate(Gate):
    TRAITS = Traits(reads="device", paths=("loopback",))
    kind: Literal["boots"]
    at_most: int

    def judge(self, evidence: Evidence) -> Outcome:
        found = evidence.problems(evidence.trials, lambda t: f"{t.boots} boots" * (t.boots > self.at_most))
        return Outcome("fail" if found else "pass", "counted", found)
"""


@pytest.fixture
def source(suite, tmp_path):
    return Path(shutil.copytree(REPOSITORY / "rig", tmp_path / "source" / "rig"))


def changed_rig(source, *words):
    environment = os.environ | {"PYTHONPATH": str(source.parent)}
    done = subprocess.run(command(*words), env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.slow
def test_an_observation_is_one_field_and_a_gate_on_it_is_one_file_and_one_line(source):
    edit(source / "records.py", '    log: str = ""\n', '    log: str = ""\n    boots: int = 7\n')
    edit(
        source / "bench" / "devices.py",
        'Capture("captured", samples,',
        'Capture("captured", samples, boots=3,',
    )
    (source / "gates" / "boots.py").write_text(BOOTS_GATE)
    edit(source / "gates" / "registry.py", '"signal:SignalGate",', '"signal:SignalGate", "boots:BootsGate",')
    append("gates.yaml", "  - {name: stays_up, kind: Boots, At most: 2, why: It has to.}\n")
    code, out = changed_rig(source, "run", "--only", "light", "--out", "out")
    assert (code, "light: 3 boots in 5 of 5 runs" in out, "FAIL: stays_up" in out) == (1, True, True), out
    assert {line["boots"] for line in journal() if line["type"] == "attempt"} == {3}
    assert {trial["boots"] for trial in json.loads(Path("out/report.json").read_text())["trials"]} == {3}
    edit("gates.yaml", "At most: 2", "at_most: 3")
    assert changed_rig(source, "judge", "out")[0] == 0


def test_no_kind_of_gate_is_told_by_its_name():
    for file in (REPOSITORY / "rig").rglob("*.py"):
        assert not re.search(rf"\.kind (==|!=|in|not in) .*\"({'|'.join(KINDS)})\"", file.read_text()), file


def test_the_manual_lists_every_kind_of_gate_with_its_keys():
    section = (REPOSITORY / "docs/gates.md").read_text().split("## Kinds of gate")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)`(\*?) \|(.*?)\|", section, re.MULTILINE)
    listed = {kind: (bool(star), keys) for kind, star, keys in rows}
    for kind, gate in KINDS.items():
        assert listed[kind][0] == gate.TRAITS.needs_baseline, kind
        for key in gate.model_fields.keys() - {
            "name",
            "kind",
            "severity",
            "why",
            "requirement",
            "slices",
            "tiers",
        }:
            assert f"`{key}`" in listed[kind][1], kind


def test_the_measures_that_are_taken_and_those_in_the_manual_are_the_declared_ones():
    samples = read_wav(REPOSITORY / "fixtures/everyday-01.wav")
    assert sorted(measure(samples, samples)) == sorted(each.name for each in MEASURES)
    page = measure_table.PAGE.read_text("utf-8")
    assert page == measure_table.with_table(page), "run `python -m tools.measure_table`"
