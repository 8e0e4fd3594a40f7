"""What a page shows of a comparison agrees with what the gate found."""

import pytest

from firmware_bridge.faults import FAULTS
from rig.signal.comparison import compare
from rig.signal.figures import figures_of
from rig.signal.marks import marks

PLACED = {
    "lost", "repeated", "stuck", "dropout", "frozen", "overflow", "static", "clicks", "pop", "clipping",
    "gated", "swapped_bytes", "swapped_samples", "doubled_samples", "cut_start", "cut_end",
}  # fmt: skip


@pytest.mark.parametrize("fault", sorted(PLACED & set(FAULTS)))
def test_marks_bear_the_findings_name_and_start_at_its_time(starter, fault):
    finding = starter.findings(fault)[0]
    clip = finding.clips[0]
    sent, back = starter.trial(clip, 100, fault, list(starter.clips).index(clip))
    found = marks([finding.fault], sent, back)
    assert {each.fault for each in found} == {fault}
    assert finding.at_s is None or found[0].start_s == pytest.approx(finding.at_s, abs=0.02)
    assert marks(["level", "changed"], sent, back) == []


def test_damage_that_no_finding_names_is_not_marked(starter):
    sent, back = starter.trial("everyday-01", 100, "dropout")
    assert (marks(["stuck"], sent, back), bool(marks(["dropout"], sent, back))) == ([], True)


def figures(starter, fault, tolerances):
    found = compare(starter.baseline, starter.run(100, fault), tolerances)
    return figures_of(found, tolerances, set(starter.clips) - {"non_speech-01"}), found


def test_each_row_is_the_gates_own_change_with_what_is_left_of_its_limit(starter):
    shown, found = figures(starter, "level:-6", {"level_db": 2})
    rows = {row.name: row for row in shown.measures}
    assert (set(rows), rows["level_db"].change) == (set(found.changes), found.changes["level_db"])
    level, noise = rows["level_db"], rows["noise_dbfs"]
    assert (level.status, level.baseline, level.now, level.margin) == ("moved", 0, -6, -4)
    assert (noise.status, noise.margin) == ("within limit", pytest.approx(9, abs=2))  # only a rise counts
    assert {(point.baseline_db, round(point.now_db)) for point in shown.level_curve} == {(0, -6)}
    assert (shown.level_curve[0].limit_db, shown.level_curve[-1].limit_db) == (3, 2)  # soft, and loud


def test_the_margin_of_a_pass_is_that_of_the_trial_nearest_to_the_limit(starter):
    trials = starter.run(100) | {"everyday-01": starter.run(100, "level:-1.3")["everyday-01"]}
    level = figures_of(compare(starter.baseline, trials), {}, set(trials)).measures[0]
    assert (level.name, level.status, level.change, level.margin) == ("level_db", "within limit", -1.3, 0.2)
    assert level.clip == "everyday-01"


def test_a_silent_capture_has_no_figures_and_none_reads_as_within_its_limit(starter):
    shown, _ = figures(starter, "mute", {})
    assert ({row.status for row in shown.measures}, shown.response, shown.level_curve) == (
        {"not measured"},
        (),
        (),
    )
