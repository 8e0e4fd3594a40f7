"""Where the signal gate draws each line, on made-up measures. tools/mutate.py leans on these."""

import numpy as np
import pytest
from support.judging import SOUND

from rig.signal import comparison, endurance
from rig.signal.columns import TrialColumns
from rig.signal.comparison import compare
from rig.signal.defects import new_defects
from rig.signal.measures import GATED
from rig.signal.sensitivity import smallest_level_change
from rig.signal.summary import summarise

AGC = {"level_db_slope": -1}
SILENT = dict.fromkeys(SOUND)


def clips(count, **measures):
    return {f"c{number}": SOUND | measures for number in range(count)}


def played(baseline, name="level_db", *changes):
    """Each of `changes` is one clip's: a number, or one for each trial. Other clips are not played."""
    return {
        clip: [
            SOUND | {"speech_dbfs": own["speech_dbfs"], name: own[name] + by} for by in np.atleast_1d(change)
        ]
        for (clip, own), change in zip(baseline.items(), changes, strict=False)
    }


def blocks(baseline, name, *changes, **how):
    found = compare(baseline, played(baseline, name, *changes), **how)
    assert found.blocks == bool(found.findings)
    return found.blocks


@pytest.mark.parametrize("name", sorted(GATED))
def test_on_a_steady_path_the_tolerance_alone_decides_even_for_one_trial(name):
    limit, others = GATED[name].tolerance, [0] * 9
    assert not blocks(clips(10), name, limit, *others)
    assert blocks(clips(10), name, limit + 0.01, *others)
    assert blocks(clips(10), name, -limit - 0.01, *others) == GATED[name].either_way


def test_a_trial_that_cannot_be_measured_hides_nothing_in_the_others():
    trials = played(clips(3), "soft_db", 0, 9, 1) | {"c0": [SOUND | {"soft_db": None}], "unknown": [SOUND]}
    assert compare(clips(3), trials).moved == ["soft_db up 9 dB in 1 of 3 trials"]
    assert compare(clips(3), trials | {"c1": []}).changes["soft_db"] == 1


@pytest.mark.parametrize("spoilt", [{"swapped_percent": 36}, {"level_db": None, "capture_dbfs": -51}])
def test_one_wrecked_trial_blocks_and_its_other_measures_are_no_evidence(spoilt):
    baseline = clips(3, swapped_percent=30, swapped_percent_sd=9)
    trials = {clip: [SOUND | {"swapped_percent": 30}] for clip in baseline}
    assert not compare(baseline, trials).blocks
    trials["c1"][0] |= spoilt | {"top_db": 30}
    found = compare(baseline, trials)
    assert (found.blocks, found.moved, found.changes["top_db"]) == (True, [], 0)


def test_naming_has_no_say_in_the_verdict(monkeypatch):
    monkeypatch.setattr(comparison, "name_causes", lambda *_: [])
    assert compare(clips(3), played(clips(3), "level_db", 2)).blocks


SCATTERED = clips(12, level_db_sd=1)
REST = [0] * 11


@pytest.mark.parametrize(
    ("within", "beyond"),
    [
        ([11.5, *REST], [11.6, *REST]),  # one trial: 10 deviations
        ([[7.5, 7.5, 0], *REST], [[7.6, 7.6, 0], *REST]),  # most of a clip's trials: 6
        ([[9, 9, 0, 0], *REST], [[9, 9, 9, 0], *REST]),
        ([[9, 9], *REST], [[9, 9, 9], *REST]),
        ([2.6] * 12, [2.7] * 12),  # all: 3 errors of 0.33, and a sixth more for so few clips
        ([4] * 5 + [0] * 7, [4] * 7 + [0] * 5),
        ([5] * 4 + [0] * 8, [5] * 4 + [3] * 8),
        ([[6.5] * 2], [[9.6] * 2]),  # a clip alone
        ([[-6.5] * 2], [[-9.6] * 2]),
    ],
)
def test_scatter_in_the_baseline_widens_the_limit_and_more_evidence_narrows_it(within, beyond):
    assert (blocks(SCATTERED, "level_db", *within), blocks(SCATTERED, "level_db", *beyond)) == (False, True)


def test_only_the_trials_over_the_tolerance_are_blamed():
    found = compare(SCATTERED, played(SCATTERED, "level_db", *[4] * 10, 1.5, -4))
    assert found.moved == ["level_db up 4 dB in 10 of 12 trials"]
    assert found.changes["level_db"] == 4


def test_a_clip_that_agreed_with_itself_by_luck_is_given_the_others_scatter():
    lucky = SCATTERED | {"c0": SOUND}
    assert not blocks(lucky, "level_db", 11, *REST)
    assert blocks(lucky, "level_db", 2)  # on a fixed path, the clips that are not played say nothing of it
    assert not blocks({clip: own | AGC for clip, own in lucky.items()}, "level_db", [7] * 5)


def test_a_clip_on_the_edge_of_a_noise_gate_cannot_block_by_itself_on_decibels():
    for spread, name, expected in ((3.1, "top_db", False), (3, "top_db", True), (3.1, "dc_percent", True)):
        baseline = clips(12) | {"c0": SOUND | {"level_db_sd": spread}}
        assert blocks(baseline, name, 9, *REST) == blocks(baseline, name, 9) == expected
    assert blocks(clips(2, level_db_sd=3.1), "top_db", 9, 9)


ADAPTIVE = clips(16, level_db_sd=0.5, **AGC)
QUIETER = {
    clip: own | {"speech_dbfs": -40 if n < 4 else -20} for n, (clip, own) in enumerate(ADAPTIVE.items())
}


@pytest.mark.parametrize(
    ("within", "beyond"),
    [
        ([13.5] + [0] * 15, [13.6] + [0] * 15),  # one trial may have fallen the other way
        ([[9] * 3], [[4.6] * 4]),
        ([[9, 9, 9, 9, 4.5]], [[4.6] * 5]),
        ([9] * 3, [9] * 4),
        ([9, 9, 9, 0, 0, 0], [9, 9, 9, 9, 0, 0]),
        ([3] * 4 + [0] * 12, [3.1] * 4 + [0] * 12),  # a quarter of the clips, each 3 deviations out
        ([9] * 4 + [[0, 0]] + [0] * 11, [9] * 5 + [[0, 0]] + [0] * 10),
        ([2.9] * 8 + [0] * 8, [2.9] * 9 + [0] * 7),
    ],
)
def test_behind_an_agc_a_change_needs_several_trials_to_agree(within, beyond):
    assert (blocks(ADAPTIVE, "level_db", *within), blocks(ADAPTIVE, "level_db", *beyond)) == (False, True)


@pytest.mark.parametrize(("name", "size"), [("lost_ms", 2.1), ("delay_ms", 41), ("noise_dbfs", 24.1)])
def test_an_agc_is_no_excuse_for_a_defect_a_delay_or_a_gross_change(name, size):
    assert blocks(ADAPTIVE, name, size, *[0] * 15)
    assert not blocks(ADAPTIVE, name, size - 1, *[0] * 15)


def test_a_loss_in_quiet_speech_alone_blocks_and_is_said_so():
    found = compare(QUIETER, played(QUIETER, "level_db", -3, -3, -3, -3, *[0] * 12))
    assert [each.detail for each in found.findings] == [
        "quiet speech is down 3.0 dB, loud speech is unchanged, in 4 of 16 trials"
    ]
    assert not blocks(QUIETER, "level_db", *[0] * 4, *[-3] * 4, *[0] * 8)


def test_on_a_fixed_path_too_few_quiet_clips_are_no_group():
    def with_quiet(count):
        baseline = {
            clip: own | {"speech_dbfs": -36 if n < count else -35.9}
            for n, (clip, own) in enumerate(SCATTERED.items())
        }
        return blocks(baseline, "level_db", *[-8] * count, *[0] * (12 - count))

    assert (with_quiet(3), with_quiet(4)) == (False, True)


def test_the_gain_that_an_agc_gives_a_softer_repetition_is_no_change():
    def trial(louder_db, more_db=0):
        return SOUND | {"speech_dbfs": -40 + louder_db, "level_db": 20 - louder_db + more_db}

    summary = summarise([trial(louder) for louder in (-1.5, -1, 0, 0.5, 1)])
    assert (summary["level_db"], summary["level_db_slope"], summary["level_db_sd"]) == (20, -1, 0)
    assert not compare({"c": summary}, {"c": [trial(-3)] * 4}).blocks
    assert compare({"c": summary}, {"c": [trial(-1.5, -1.6)] * 4}).blocks


@pytest.mark.parametrize(
    ("signs", "room", "adaptive"),
    [(AGC, False, True), (AGC, True, True), ({"soft_db_sd": 0.2}, False, True),
     ({"soft_db_sd": 0.2}, True, False), ({"soft_db_sd": 0.1}, False, False)],
)  # fmt: skip
def test_a_path_is_adaptive_if_a_quarter_of_its_clips_show_it(signs, room, adaptive):
    assert TrialColumns(clips(4) | clips(1, **signs), {}, room).adaptive == adaptive
    assert not TrialColumns(clips(5) | clips(1, **signs), {}, room).adaptive


STEPS = {
    "hushed": SOUND | {"speech_dbfs": -45, "level_db_sd": 0.4, "top_db_sd": 1, "soft_db_sd": 1},
    "quiet": SOUND | {"speech_dbfs": -45, "soft_db_sd": 1},
    "last": SOUND | {"distortion_db": -5},
}


@pytest.mark.parametrize(
    ("step", "name", "limit"),
    [("last", "top_db", 4), ("last", "noise_dbfs", 4), ("last", "level_db", 1.5), ("hushed", "level_db", 5.5),
     ("quiet", "level_db", 3.5), ("quiet", "top_db", 24)],
)  # fmt: skip
def test_behind_an_agc_one_step_of_the_sequence_is_enough_but_for_the_tone_of_quiet_speech(step, name, limit):
    def sequence_blocks(change, playings=1, room=False):
        steps = {each: [own] * playings for each, own in STEPS.items()}
        steps[step] = [STEPS[step]] * (playings > 1) + [STEPS[step] | {name: change}] * max(playings - 1, 1)
        return endurance.compare_steps(STEPS, steps, {}, room=room).blocks

    assert (sequence_blocks(limit), sequence_blocks(limit + 0.1)) == (False, True)
    assert (sequence_blocks(limit, playings=5), sequence_blocks(limit + 0.1, playings=5)) == (False, True)
    assert sequence_blocks(limit + 0.1, room=True) == (name == "level_db" or step == "quiet")


def test_a_sequence_that_was_cut_short_is_judged_on_the_steps_that_it_has():
    steps = {name: [own] for name, own in STEPS.items()}
    steps["hushed"].append(STEPS["hushed"] | {"lost_ms": 20})
    assert endurance.compare_steps(STEPS, steps, {}, room=False).blocks


@pytest.mark.parametrize("steps", [False, True])
def test_pauses_that_nearly_round_to_silence_have_to_do_so_in_most_trials(steps):
    def blocked(floor_dbfs, name, *changes):
        baseline = clips(5, noise_dbfs=floor_dbfs)
        trials = {clip: [own | {name: by}] for (clip, own), by in zip(baseline.items(), changes, strict=True)}
        return compare(baseline, trials, steps=steps).blocks

    assert not blocked(-80.1, "silenced_percent", 20, 0, 0, 0, 0)
    assert blocked(-80.1, "silenced_percent", 4, 4, 4, 0, 0)
    assert blocked(-80.1, "gated_percent", 4, 0, 0, 0, 0)
    assert blocked(-80, "silenced_percent", 4, 0, 0, 0, 0)


ROOM = clips(12, distortion_db=-12)


@pytest.mark.parametrize(
    ("name", "changes", "expected"),
    [
        ("noise_dbfs", [14, *REST], False), ("noise_dbfs", [14.1, *REST], True),
        ("noise_dbfs", [[14, 14]], False), ("noise_dbfs", [5, 5, 5], True),
        ("top_db", [-4.1, *REST], True), ("soft_db", [-13, *REST], False), ("level_db", [1.6, *REST], True),
        ("click_count", [[90] * 5, *REST], False), ("click_count", [3] * 12, True),
        ("click_count", [9], False),
        ("whine_dbfs", [30, *REST], False), ("whine_dbfs", [30], False),
        ("whine_dbfs", [7] * 12, True), ("whine_dbfs", [[30, 30, 0], *REST], True),
        ("lost_ms", [2.1, *REST], True), ("lost_ms", [[2.1] * 3, *REST], True),
    ],
)  # fmt: skip
def test_in_a_room_a_passing_sound_is_no_fault(name, changes, expected):
    assert blocks(ROOM, name, *changes, room=True) == expected


def test_a_clip_blocks_by_itself_in_a_room_too_and_on_clicks_elsewhere():
    assert blocks(clips(12, level_db_sd=1), "level_db", [8] * 3, *REST, room=True)
    assert blocks(clips(12, click_count_sd=1), "click_count", [8] * 3, *REST)
    assert not blocks(clips(2) | clips(1, distortion_db=-5), "noise_dbfs", 9, 3)


def test_in_a_room_behind_an_agc_a_sound_during_a_few_trials_is_no_fault():
    baseline = clips(16, distortion_db=-5, **AGC)
    assert not blocks(baseline, "noise_dbfs", *[9] * 4, *[0] * 12, room=True)
    assert blocks(baseline, "noise_dbfs", *[9] * 4, *[0] * 12)


ACCEPTED = clips(20) | clips(5, lost_ms_most=20, lost_ms_share=0.4)


def test_an_accepted_defect_may_come_in_any_clip_but_not_larger_or_more_often():
    assert not blocks(ACCEPTED, "lost_ms", *[0] * 19, 42)
    assert blocks(ACCEPTED, "lost_ms", *[0] * 19, 42.1)
    assert not blocks(ACCEPTED, "lost_ms", *[0] * 19, [20] * 5)
    twice = [[20, 0, 0]] * 20
    assert not blocks(ACCEPTED, "lost_ms", *twice)
    assert blocks(ACCEPTED, "lost_ms", *[[20, 20, 0, 0, 0]] * 20)
    assert not blocks(ACCEPTED, "lost_ms", *[[20, 2, 0, 0, 0]] * 20)
    assert blocks(ACCEPTED, "lost_ms", *[[20, 20, 0, 0, 0]] * 20, room=True)
    # Of 100 trials, 17.5 are expected to have it, with a deviation of 3.6.
    assert not blocks(ACCEPTED, "lost_ms", *[[20, 20, 0, 0, 0]] * 13, *[[20, 0, 0, 0, 0]] * 7)
    assert blocks(ACCEPTED, "lost_ms", *[[20, 20, 0, 0, 0]] * 14, *[[20, 0, 0, 0, 0]] * 6)
    assert blocks(ACCEPTED, "dropout_ms", *[0] * 19, 3)


def test_a_baseline_keeps_how_large_and_how_common_a_defect_was():
    summary = summarise([SOUND | {"lost_ms": size} for size in (0, 2, 20, 40)])
    assert (summary["lost_ms_most"], summary["lost_ms_share"]) == (40, 0.5)


@pytest.mark.parametrize(
    ("known", "size", "new"),
    [({}, 20, True), ({}, 2, False), (ACCEPTED, 20, False), (ACCEPTED, 50, True),
     (clips(20, lost_ms_sd=9), 20, False), (clips(20, lost_ms=0.5, lost_ms_sd=0.5), 20, True)],
)  # fmt: skip
def test_a_defect_is_new_unless_the_last_baseline_had_as_much(known, size, new):
    trials = {
        "c0": [SOUND | {"level_db": -30}, SILENT, SOUND],
        "added": [SOUND | {"lost_ms": size}, SOUND, SOUND],
    }
    assert [each.fault for each in new_defects(known, trials, {}, room=False)] == ["lost"] * new


@pytest.mark.parametrize(
    ("measures", "faults"),
    [
        ({"stuck_ms": 28, "dropout_ms": 140}, {"stuck", "dropout"}),
        ({"lost_ms": 20, "click_count": 5}, {"lost", "clicks"}),
        ({"replayed_ms": 20, "repeated_ms": 20}, {"repeated"}),
        ({"swapped_percent": 90}, {"swapped_bytes"}),
    ],
)
def test_each_defect_has_to_be_accepted_by_its_own_name(measures, faults):
    assert {each.fault for each in new_defects({}, {"c": [SOUND | measures]}, {}, room=False)} == faults


def test_a_second_defect_is_no_side_effect_of_a_smaller_one():
    def named(dropout_ms):
        trials = {"c0": [SOUND | {"stuck_ms": 28, "dropout_ms": dropout_ms}]}
        return {each.fault for each in compare(clips(1), trials).findings}

    assert (named(13), named(140)) == ({"stuck"}, {"stuck", "dropout"})


@pytest.mark.parametrize(
    ("baseline", "trial", "fault"),
    [
        ({}, SILENT, "mute"),
        ({}, SILENT | {"constant_percent": 94}, "constant"),
        ({"match_db": 24}, SOUND | {"lost_ms": None}, "garbled"),
        ({"match_db": 23.9}, SOUND | {"lost_ms": None}, None),
        ({"rate_match_db": 30}, SOUND | {"rate_ppm": None}, "garbled"),
        ({"rate_match_db": 29}, SOUND | {"rate_ppm": None}, None),
        ({"match_db": 0}, SOUND | {"dc_percent": None}, "garbled"),
        ({}, SOUND | {"soft_db": None}, None),
        ({"top_db": None}, SOUND | {"top_db": None}, None),
    ],
)
def test_what_the_baseline_could_measure_never_passes_unmeasured(baseline, trial, fault):
    found = compare(clips(1, **baseline), {"c0": [trial]})
    assert (found.blocks, [each.fault for each in found.findings]) == (bool(fault), [fault] * bool(fault))


def test_clips_that_were_only_just_found_block_once_most_of_them_are_not():
    def losing(lost, count):
        baseline = clips(count, match_db=20)
        return compare(
            baseline, {c: [SOUND | {"lost_ms": None if n < lost else 0}] for n, c in enumerate(baseline)}
        ).blocks

    assert (losing(4, 7), losing(4, 8), losing(3, 3)) == (True, False, False)


def test_a_stray_finding_does_not_explain_away_what_moved_in_every_trial():
    trials = played(clips(12), "top_db", *[-9] * 12)
    trials["c3"][0] |= {"lost_ms": 15, "lost_each_ms": 15, "lost_at_s": 1.25}
    assert [(f.fault, len(f.clips), f.at_s) for f in compare(clips(12), trials).findings] == [
        ("bandwidth", 12, None),
        ("lost", 1, 1.25),
    ]


def test_what_no_cause_accounts_for_is_said_plainly():
    trials = {clip: [SOUND | {"dc_percent": 2, "delay_ms": 90, "soft_db": -5}] for clip in clips(3)}
    (found,) = compare(clips(3), trials).findings
    assert found.fault == "changed"
    assert "soft_db down 5 dB in 3 of 3 trials" in found.detail


@pytest.mark.parametrize(
    ("baseline", "played_clips"), [(clips(12), 1), (SCATTERED, 12), (ADAPTIVE, 16), (ADAPTIVE, 1)]
)
def test_a_loss_of_the_stated_size_blocks_nine_times_in_ten_and_half_of_it_does_not(baseline, played_clips):
    size = smallest_level_change(
        TrialColumns(baseline, played(baseline, "level_db", *[0] * played_clips)), 1.5
    )
    rng, spread = np.random.default_rng(1), baseline["c0"].get("level_db_sd", 0)

    def share_blocked(loss):
        return np.mean(
            [blocks(baseline, "level_db", *rng.normal(-loss, spread, played_clips)) for _ in range(20)]
        )

    assert share_blocked(size + 0.02) >= 0.85
    assert share_blocked(size / 2) <= 0.15


@pytest.mark.parametrize(
    ("first", "long", "last", "fault"),
    [
        (SOUND, SOUND, SILENT, "once_per_boot"),
        (SOUND, SOUND, SOUND | {"level_db": -20.1}, "decay"),
        (SOUND | {"level_db": 10}, SOUND, SOUND | {"level_db": -10}, None),
        (SOUND, SOUND | {"fade_db": -20.1}, SOUND, "decay"),
        (SOUND, SOUND | {"fade_db": -20}, SOUND, None),
        (SILENT, SILENT, SILENT, None),  # the trials show that, or else it lets no wordless speech through
        (SOUND | {"match_db": None}, SOUND, SILENT, None),
    ],
)
def test_a_path_that_wears_out_is_told_without_a_baseline(first, long, last, fault):
    found = endurance.worn_out({"first": [first], "long": [long], "last": [last]})
    assert (found and found.fault) == fault
